import { unmarked } from '../../expr/key-marks.js';
import type { OperatorDefinition } from '../definition.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAsNext } from '../passes/later-runs.js';
import { reading } from '../passes/pruning.js';
import { mapBatches } from '../stateless.js';
import type { ExchangeNode } from './node.js';

export const EXCHANGE: OperatorDefinition<ExchangeNode> = {
  expressions: ({ distribution }) =>
    distribution.kind === 'hash' ? [...distribution.keys, distribution.everywhere] : [],
  runsUserCode: () => false,
  distribution: () => ({}),
  numbered: () => undefined,
  goesRowByRow: true,
  updateMode: () => 'as-input',
  uniqueKey: ({ input }, uniqueKeyOf) => uniqueKeyOf(input),
  derivations: () => [],
  prune(node, needed, pruning) {
    const input = pruning.prune(node.input, reading(needed, EXCHANGE.expressions(node)));
    return { ...node, input, output: input.output };
  },
  withHiddenColumn: carryHiddenColumn,
  timing: ({ input }, timingOf) => timingOf(input),
  forLaterRuns: takesAsNext,
  explain({ name, distribution }, words) {
    if (distribution.kind === 'hash')
      return { title: `Exchange ${name}: by ${words.exprs(distribution.keys.map(unmarked))}` };
    return { title: `Exchange ${name}: to ${distribution.kind === 'single' ? 'one' : 'any'} task` };
  },
  effect: () => [],
  state: null,
  handlesFailedRows: true,
  // With one task, every row is where it belongs.
  create: (_, { output }) => mapBatches(output, (batch) => batch),
};
