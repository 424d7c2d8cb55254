import type { OperatorDefinition } from '../definition.js';
import { Limit } from './limit.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { restartsIfWhole, timingAfter } from '../passes/later-runs.js';
import { stayInFirstTask } from '../passes/rescale.js';
import type { LimitNode } from './node.js';

export const LIMIT: OperatorDefinition<LimitNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution: () => ({ keys: [[]] }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: () => [],
  prune(node, needed, pruning) {
    const input = pruning.prune(node.input, needed);
    return { ...node, input, output: input.output };
  },
  withHiddenColumn: carryHiddenColumn,
  timing: timingAfter,
  forLaterRuns: restartsIfWhole,
  explain: ({ count, offset }) => ({
    title: `Limit: ${count === Infinity ? 'all' : count}${offset > 0 ? `, after ${offset}` : ''}`,
  }),
  effect: ({ count, offset }) => [`LIMIT ${count} OFFSET ${offset}`],
  state: {
    noun: 'limit',
    combinesRows: false,
    growth: () => undefined,
    signature: () => ({}),
    whyImmovable: () => undefined,
    rescale: stayInFirstTask,
    holdings: () => [],
  },
  handlesFailedRows: false,
  create: ({ offset, count }, { output, context, name }) => new Limit(output, context, name, offset, count),
};
