import { isVolatile } from '../../expr/call.js';
import { columnIdsOf, type Expr } from '../../expr/expression.js';
import { exprsOf } from '../../operators/aggregate/aggregates.js';
import type { PlanNode } from '../../operators/node.js';
import { NULL_TYPE } from '../../types/data-type.js';
import { filter } from '../bind/conditions.js';
import type { ColumnMaker } from '../columns.js';
import type { SinkNode } from '../nodes.js';
import { mapPlan } from './map-plan.js';

/** Lets a `HOP` or a `CUMULATE` begin the aggregation that reads it, where that needs no column of the window. */
export function combineWindows(sinks: readonly SinkNode[], columns: ColumnMaker): SinkNode[] {
  return mapPlan(sinks, (node): PlanNode => {
    if (node.kind !== 'aggregate' || node.window === undefined || node.retracts) return node;
    const [condition, window] =
      node.input.kind === 'filter' ? [node.input.condition, node.input.input] : [undefined, node.input];
    if (window.kind !== 'window' || !['hop', 'cumulate'].includes(window.mark.shape.kind)) return node;
    const keys = node.keys.map(({ expr }) => expr);
    const calls = node.calls.map(({ call }) => call);
    const isOfRow = (expr: Expr): boolean =>
      !isVolatile(expr) && !window.made.some(({ id }) => columnIdsOf(expr).has(id));
    const read = [...keys, ...calls.flatMap(exprsOf), ...(condition ? [condition] : [])];
    if (window.made[1].id !== node.window.end.id || !read.every(isOfRow)) return node;
    const column = columns.make('$partial', { kind: 'array', element: NULL_TYPE });
    const input = {
      ...window,
      input: filter(window.input, condition),
      combining: { keys, calls, column, bounded: node.bounded },
      output: [...window.output, column],
    };
    return { ...node, input, window: { ...node.window, partials: column } };
  });
}
