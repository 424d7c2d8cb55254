import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { orderingReadsOf, pruneOrdered } from '../order/planning.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { restartsIfWhole, timingAfter } from '../passes/later-runs.js';
import { describeOver } from './explain.js';
import type { OverNode } from './node.js';
import { readsOf } from './over-rules.js';
import { over } from './over.js';
import { OVER_STATE, spellFunction } from './state.js';

export const OVER: OperatorDefinition<OverNode> = {
  expressions: (node) => [...orderingReadsOf(node), ...readsOf(node)],
  runsUserCode: ({ calls }) => calls.some((each) => each.kind === 'aggregate' && each.call.function.external),
  distribution: ({ partitionBy }) => ({ ...IN_PLACE, keys: [partitionBy] }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: (node) =>
    node.calls.map((call) => ({
      kind: 'mixed',
      column: call.column,
      from: readsOf(node),
      partitionBy: node.partitionBy,
      origin: (spelling) => spellFunction(call, spelling),
    })),
  prune(node, needed, pruning) {
    const calls = node.calls.filter(({ column }) => needed.has(column.id));
    if (calls.length === 0) return pruning.prune(node.input, needed);
    const used = { ...node, calls, frame: calls.some(({ kind }) => kind === 'aggregate') ? node.frame : undefined };
    return pruneOrdered(used, readsOf(used), needed, pruning);
  },
  withHiddenColumn: carryHiddenColumn,
  timing: timingAfter,
  forLaterRuns: restartsIfWhole,
  explain: describeOver,
  effect: 'signature',
  state: OVER_STATE,
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    over(output, context, { ...node, name, input: node.input.output, output: layoutOf(node.output) }),
};
