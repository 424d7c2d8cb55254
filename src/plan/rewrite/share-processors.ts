import { columnExpr } from '../../expr/expression.js';
import type { ProcessNode } from '../../operators/process/node.js';
import { project } from '../../operators/project/node.js';
import type { SinkNode } from '../nodes.js';
import { mapPlan } from './map-plan.js';

/** Makes all readers of a processor read one node, so that its code runs once. It comes last, as other rewrites copy nodes. */
export function shareProcessors(sinks: readonly SinkNode[]): SinkNode[] {
  const shared = new Map<number, ProcessNode>();
  return mapPlan(sinks, (node) => {
    if (node.kind !== 'process') return node;
    const first = shared.get(node.program.index) ?? node;
    shared.set(node.program.index, first);
    if (first === node) return node;
    return project(
      first,
      node.output.map((column, index) => ({ column, expr: columnExpr(first.output[index]) })),
    );
  });
}
