import type { TableDeclaration } from './connector.js';

/** Plain data from which `connectorFrom` makes the same connector on another thread. Its options may hold secrets. */
export interface ConnectorRecipe extends Omit<TableDeclaration, 'options' | 'kafkaToken' | 'span'> {
  readonly options: Readonly<Record<string, string>>;
  /** The file that stands in for the table's own connector. */
  readonly input?: string;
}

export function recipeOf(declaration: TableDeclaration, input?: string): ConnectorRecipe {
  const { name, fields, primaryKey, partitionedBy, baseDir, options } = declaration;
  return { name, fields, primaryKey, partitionedBy, baseDir, options: options.toRecord(), input };
}
