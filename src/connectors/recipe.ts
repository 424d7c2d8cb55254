import type { ConnectorRecipe, TableDeclaration } from './connector.js';

export function recipeOf(declaration: TableDeclaration, input?: string): ConnectorRecipe {
  const { name, fields, primaryKey, partitionedBy, baseDir, options } = declaration;
  return { name, fields, primaryKey, partitionedBy, baseDir, options: options.toRecord(), input };
}
