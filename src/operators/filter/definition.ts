import { isVolatile } from '../../expr/call.js';
import { compilePredicate } from '../../expr/compile.js';
import { keepRows } from '../../types/batch.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf, narrowing } from '../layout.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAsNext, timingAfter } from '../passes/later-runs.js';
import { pruneThrough } from '../passes/pruning.js';
import { mapRows } from '../stateless.js';
import type { FilterNode } from './node.js';

export const FILTER: OperatorDefinition<FilterNode> = {
  expressions: ({ condition }) => [condition],
  runsUserCode: () => false,
  distribution: () => IN_PLACE,
  numbered: () => undefined,
  goesRowByRow: true,
  updateMode: () => 'as-input',
  uniqueKey: ({ input }, uniqueKeyOf) => uniqueKeyOf(input),
  derivations: () => [],
  prune: (node, needed, pruning) => pruneThrough(node, [node.condition], needed, pruning),
  withHiddenColumn: carryHiddenColumn,
  timing: (node, timingOf) => (isVolatile(node.condition) ? timingAfter(node, timingOf) : timingOf(node.input)),
  forLaterRuns: takesAsNext,
  explain: ({ condition }, words) => ({ title: `Filter: ${words.expr(condition)}` }),
  effect: ({ condition }, spelling) => [`WHERE ${spelling.spell(condition)}`],
  state: null,
  handlesFailedRows: true,
  create({ condition, input, output }, wiring) {
    const layout = layoutOf(input.output);
    const passing = compilePredicate(condition, layout, wiring.context.env);
    const narrow = narrowing(layout, layoutOf(output));
    return mapRows(wiring, input.output, (batch) => keepRows(narrow(batch), passing(batch)));
  },
};
