import type { Expr } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import type { Operator } from '../../operators/operator.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { BlockStep } from '../create-block-operator.js';
import type { SourceNode } from '../create-operator.js';
import type { Outlet } from '../dataflow.js';
import { SinkEnd } from '../sink-end.js';
import type { NamedNode } from '../state-names.js';
import type { Task } from '../task.js';
import type { SegmentSpec } from './messages.js';

/** A segment, and where it lies in the task. */
export interface CutSegment {
  readonly spec: SegmentSpec;
  /** The task's own operators for the steps, which are passed by. */
  readonly operators: readonly Operator[];
  /** What each step reads. */
  readonly inlets: readonly Outlet[];
  readonly dimensions: readonly DimensionNode[];
  /** Where the rows go on, unless they are encoded for `sink`. */
  readonly outlet: Outlet;
  readonly sink: SinkEnd | undefined;
}

/**
 * The longest segment after a source. In stream mode it is empty, and other threads only decode: rows must meet the
 * watermark before any step.
 */
export function cutSegment(task: Task, sources: readonly SourceNode[]): CutSegment {
  const { dataflow, context } = task;
  const steps: BlockStep[] = [];
  const operators: Operator[] = [];
  const inlets: Outlet[] = [];
  const dimensions: DimensionNode[] = [];
  let outlet = dataflow.outletOf(sources[0]);
  let sink: SinkEnd | undefined;
  while (!context.streaming && sources.length === 1 && outlet.consumers.length === 1) {
    const [{ node, operator, outlet: next }] = outlet.consumers;
    if (operator instanceof SinkEnd && operator.writer?.encoded !== undefined) sink = operator;
    const step = standAlone(node, task);
    if (step === undefined) break;
    steps.push(step);
    operators.push(operator);
    inlets.push(outlet);
    if (node.kind === 'temporal-join') dimensions.push(node.dimension);
    outlet = next;
  }
  const lendsBatches = sources.length === 1 && outlet.keepsNoBatch;
  const spec = { steps, encoding: sink?.writer?.encoded?.request, lendsBatches, timeZone: context.env.timeZone };
  return { spec, operators, inlets, dimensions, outlet, sink };
}

/** The node without the plan behind it, if it can run on another thread. */
function standAlone(node: NamedNode, { dataflow }: Task): BlockStep | undefined {
  switch (node.kind) {
    case 'project':
      return node.exprs.some(isExternal) ? undefined : { ...node, input: columnsOnly(node.input) };
    case 'filter':
      return isExternal(node.condition) ? undefined : { ...node, input: columnsOnly(node.input) };
    case 'unnest':
      return isExternal(node.collection) ? undefined : { ...node, input: columnsOnly(node.input) };
    case 'temporal-join': {
      const { dimension } = node;
      if ([...node.keys, node.time, node.condition].some(isExternal)) return undefined;
      if (!dataflow.dimensionOf(dimension).canBeShared) return undefined;
      return {
        ...node,
        input: columnsOnly(node.input),
        dimension: { ...dimension, input: columnsOnly(dimension.input) },
      };
    }
    default:
      return undefined;
  }
}

/** Users' functions live on the main thread. */
function isExternal(expr: Expr | undefined): boolean {
  return expr?.kind === 'call' && (expr.external === true || expr.args.some(isExternal));
}

function columnsOnly({ output }: PlanNode): PlanNode {
  return { kind: 'values', rows: [], output };
}
