import { columnExpr } from '../expr/expression.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';

/** The node for an input that numbers its rows in the column `ordinal`, which it gives last. */
export function numberingOf(node: PlanNode): ((ordinal: PlanColumn) => PlanNode) | undefined {
  if (node.kind === 'temporal-join') {
    const { dimension, rules, time, eventTime } = node;
    const { isReadFirst, watermark } = dimension.rules;
    if (rules.correctionMs !== undefined || dimension.followsLog !== undefined) return undefined;
    if (!(isReadFirst || (watermark === 'declared' && time !== undefined && eventTime !== undefined))) return undefined;
    return (ordinal) => ({ ...node, output: [...node.output, ordinal] });
  }
  if (node.kind !== 'aggregate' || node.window || node.retracts) return undefined;
  return (ordinal) => {
    const args = [columnExpr(ordinal)];
    const call = { function: { name: 'MIN' }, args, type: ordinal.type, distinct: false, order: [], keepsNulls: false };
    return { ...node, calls: [...node.calls, { call, column: ordinal }], output: [...node.output, ordinal] };
  };
}
