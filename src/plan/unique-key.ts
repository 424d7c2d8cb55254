import type { UniqueKey } from '../operators/definition.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';
import type { Planning } from './bind/planning.js';
import type { ScanNode } from './nodes.js';
import { definitionOf } from './operators.js';

/** The ids of columns in which no two of the node's rows ever agree, if such are known. */
export function uniqueKeyOf(node: PlanNode, planning: Planning): UniqueKey {
  if (node.kind === 'scan') return upsertKeyOf(node, planning)?.map(({ id }) => id);
  return definitionOf(node).uniqueKey(node, (input) => uniqueKeyOf(input, planning));
}

/** The primary key of a source that gives changes. */
export function upsertKeyOf({ connector, output }: ScanNode, planning: Planning): PlanColumn[] | undefined {
  const names = connector.updating ? (planning.tables.get(connector)?.primaryKey ?? []) : [];
  const columns = names.map((name) => output.find((column) => column.name === name));
  return columns.length > 0 && columns.every((column) => column !== undefined) ? columns : undefined;
}
