import type { Comparison, ScanFilter } from '../../connectors/filters.js';
import { isNested } from '../../expr/cast.js';
import { conjunctsOf, type Expr, replaceColumns } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { sameType } from '../../types/data-type.js';
import type { ScanNode, SinkNode } from '../nodes.js';
import { mapPlan } from './map-plan.js';

/** Each comparison, and the one that says the same with its sides swapped. */
const MIRRORED: Readonly<Record<Comparison, Comparison>> = {
  '=': '=',
  '<>': '<>',
  '<': '>',
  '<=': '>=',
  '>': '<',
  '>=': '<=',
};

/** Tells each scan which of the conditions directly above it compare one of its columns with a constant. */
export function offerFilters(sinks: readonly SinkNode[]): SinkNode[] {
  return mapPlan(sinks, (node) =>
    node.kind === 'filter' ? { ...node, input: offered(node.input, conjunctsOf(node.condition)) } : node,
  );
}

function offered(node: PlanNode, conditions: readonly Expr[]): PlanNode {
  if (node.kind === 'filter') return { ...node, input: offered(node.input, conditions) };
  if (node.kind === 'project') {
    const exprs = new Map(node.output.map(({ id }, index) => [id, node.exprs[index]]));
    const below = conditions.map((condition) => replaceColumns(condition, (column) => exprs.get(column.id) ?? column));
    return { ...node, input: offered(node.input, below) };
  }
  // A change that fails a filter can still end a row that passed it. And one reader serves all the scans of a pipe.
  if (node.kind !== 'scan' || node.connector.updating || !node.connector.replayable) return node;
  const filters = conditions.flatMap((condition) => filterOf(condition, node) ?? []);
  return filters.length === 0 ? node : { ...node, filters: [...(node.filters ?? []), ...filters] };
}

function filterOf(condition: Expr, { wanted, output }: ScanNode): ScanFilter | undefined {
  if (condition.kind !== 'call' || condition.external || !isComparison(condition.name)) return undefined;
  const isMirrored = condition.args[0].kind === 'literal';
  const [column, constant] = isMirrored ? condition.args.toReversed() : condition.args;
  if (column.kind !== 'column' || constant.kind !== 'literal' || constant.value === null) return undefined;
  const field = wanted.find((_, index) => output[index].id === column.id);
  if (field === undefined || isNested(column.type) || !sameType(column.type, constant.type)) return undefined;
  return { field, operator: isMirrored ? MIRRORED[condition.name] : condition.name, value: constant.value };
}

function isComparison(name: string): name is Comparison {
  return Object.hasOwn(MIRRORED, name);
}
