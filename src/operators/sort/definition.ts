import type { OperatorDefinition } from '../definition.js';
import { describeOrdering, describeRelease, orderingReadsOf, pruneOrdered } from '../order/planning.js';
import { orderedRowsOf, orderingSignatureOf, releaseRulesOf } from '../order/state.js';
import { type Description, keptOf, type Words } from '../passes/explain.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAsNext, Timing, timingAfter } from '../passes/later-runs.js';
import { stayInFirstTask } from '../passes/rescale.js';
import { spellKept } from '../passes/signature.js';
import type { SortNode } from './node.js';
import { orderBy } from './sort.js';

export const SORT: OperatorDefinition<SortNode> = {
  expressions: orderingReadsOf,
  runsUserCode: () => false,
  distribution: () => ({ keys: [[]] }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: () => [],
  prune: (node, needed, pruning) => pruneOrdered(node, [], needed, pruning),
  withHiddenColumn: carryHiddenColumn,
  timing(node, timingOf) {
    const timing = timingAfter(node, timingOf);
    return timing === Timing.anyTime && node.release === undefined ? Timing.atEnd : timing;
  },
  forLaterRuns: takesAsNext,
  explain: describeSort,
  effect: 'signature',
  state: {
    noun: 'ORDER BY',
    combinesRows: false,
    growth: () => undefined,
    signature: (node, spelling) => ({
      ...orderingSignatureOf(node, spelling),
      columns: spellKept(node, node.input, spelling),
      rules: releaseRulesOf(node, spelling),
    }),
    whyImmovable: () => undefined,
    rescale: stayInFirstTask,
    holdings: (node, place) => [orderedRowsOf(place, node, node.output)],
  },
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    orderBy(output, context, { ...node, name, input: node.input.output, kept: node.output }),
};

function describeSort(node: SortNode, words: Words): Description {
  return {
    title: 'Sort',
    details: [
      ...describeOrdering(node, words),
      ...describeRelease(node, words),
      `keeps: ${keptOf(node.input, node, [], words)}`,
    ],
  };
}
