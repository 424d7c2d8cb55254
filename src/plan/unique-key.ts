import type { Expr } from '../expr/expression.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';
import { computedOf } from '../operators/project/node.js';
import type { Planning } from './bind/binder.js';
import type { ScanNode } from './nodes.js';

/** The ids of columns in which no two of the node's rows ever agree, if such are known. */
export function uniqueKeyOf(node: PlanNode, planning: Planning): readonly number[] | undefined {
  switch (node.kind) {
    case 'scan':
      return upsertKeyOf(node, planning)?.map(({ id }) => id);
    case 'aggregate': {
      const bounds = node.window ? [node.window.start, node.window.end] : [];
      return [...node.keys.map(({ column }) => column), ...bounds].map(({ id }) => id);
    }
    case 'top-n': {
      const ids = node.partitionBy.map(passedIdOf);
      if (!ids.every((id) => id !== undefined)) return undefined;
      return node.count === 1 ? ids : [...ids, node.rank.id];
    }
    case 'filter':
      return uniqueKeyOf(node.input, planning);
    case 'project': {
      const computed = computedOf(node);
      const ids = uniqueKeyOf(node.input, planning)?.map(
        (id) => computed.find(({ expr }) => passedIdOf(expr) === id)?.column.id,
      );
      return ids?.every((id) => id !== undefined) ? ids : undefined;
    }
    default:
      return undefined;
  }
}

/** The primary key of a source that gives changes. */
export function upsertKeyOf({ connector, output }: ScanNode, planning: Planning): PlanColumn[] | undefined {
  const names = connector.updating ? (planning.tables.get(connector)?.primaryKey ?? []) : [];
  const columns = names.map((name) => output.find((column) => column.name === name));
  return columns.length > 0 && columns.every((column) => column !== undefined) ? columns : undefined;
}

function passedIdOf(expr: Expr): number | undefined {
  if (expr.kind === 'call' && expr.name === '$NOT_NULL') return passedIdOf(expr.args[0]);
  return expr.kind === 'column' ? expr.id : undefined;
}
