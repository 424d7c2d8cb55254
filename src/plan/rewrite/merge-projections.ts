import { type Expr, replaceColumns } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { computedOf, isPassed, type ProjectNode } from '../../operators/project/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { SinkNode } from '../nodes.js';
import { mapInputs } from '../tree.js';

/** Keeps merged expressions well inside the stack of whatever walks them. */
const DEPTH_MAX = 100;

/** Makes one projection of neighbouring ones, and drops those that compute nothing. */
export function mergeProjections(sinks: readonly SinkNode[]): SinkNode[] {
  const dimensions = new Map<DimensionNode, DimensionNode>();

  const mergeDimension = (dimension: DimensionNode): DimensionNode => {
    const merged = dimensions.get(dimension) ?? { ...dimension, input: byId(dimension.input) };
    dimensions.set(dimension, merged);
    return merged;
  };

  const merge = (node: PlanNode): PlanNode => {
    const merged = mapInputs(node, node.kind === 'union' ? byPosition : byId);
    if (merged.kind === 'project') return absorb(merged);
    if (merged.kind === 'limit') return { ...merged, output: merged.input.output };
    return merged.kind === 'temporal-join' ? { ...merged, dimension: mergeDimension(merged.dimension) } : merged;
  };

  /** For a reader that finds its columns by id, and minds no others. */
  const byId = (node: PlanNode): PlanNode => {
    const merged = merge(node);
    return merged.kind === 'project' && computedOf(merged).every(isPassed) ? merged.input : merged;
  };

  /** For a reader that takes the columns as they come. */
  const byPosition = (node: PlanNode): PlanNode => {
    const merged = merge(node);
    return merged.kind === 'project' && changesNothing(merged) ? merged.input : merged;
  };

  return sinks.map((sink) => ({ ...sink, input: byPosition(sink.input) }));
}

function changesNothing(node: ProjectNode): boolean {
  const before = node.input.output;
  return (
    node.output.length === before.length &&
    computedOf(node).every(
      (computed, index) =>
        isPassed(computed) && computed.column.id === before[index].id && computed.column.name === before[index].name,
    )
  );
}

/** Takes in the projection below, unless something would then be computed twice. */
function absorb(node: ProjectNode): ProjectNode {
  const { input } = node;
  if (input.kind !== 'project') return node;
  const below = new Map(computedOf(input).map(({ column, expr }) => [column.id, expr]));
  const written = new Set<number>();
  let repeats = false;
  const exprs = node.exprs.map((expr) =>
    replaceColumns(expr, (column) => {
      const replacement = below.get(column.id) ?? column;
      repeats ||= replacement.kind === 'call' && written.has(column.id);
      written.add(column.id);
      return replacement;
    }),
  );
  return repeats || exprs.some((expr) => depthOf(expr) > DEPTH_MAX) ? node : { ...node, input: input.input, exprs };
}

function depthOf(expr: Expr): number {
  return expr.kind === 'call' ? 1 + expr.args.reduce((most, arg) => Math.max(most, depthOf(arg)), 0) : 0;
}
