import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { describeOrdering, orderingReadsOf, pruneOrdered } from '../order/planning.js';
import { type Description, expiryOf, keptOf, type Words } from '../passes/explain.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { restartsIfWhole, timingAfter } from '../passes/later-runs.js';
import { passedIdOf } from '../passes/unique-key.js';
import type { TopNNode } from './node.js';
import { TOP_N_STATE } from './state.js';
import { TopN } from './top-n.js';

export const TOP_N: OperatorDefinition<TopNNode> = {
  expressions: orderingReadsOf,
  runsUserCode: () => false,
  distribution: ({ partitionBy }) => ({ ...IN_PLACE, keys: [partitionBy] }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: ({ bounded }) => (bounded ? 'updates-if-durable' : 'updates'),
  uniqueKey({ partitionBy, count, rank }) {
    const ids = partitionBy.map(passedIdOf);
    if (!ids.every((id) => id !== undefined)) return undefined;
    return count === 1 ? ids : [...ids, rank.id];
  },
  derivations: () => [],
  prune: (node, needed, pruning) => pruneOrdered(node, [], needed, pruning),
  withHiddenColumn: carryHiddenColumn,
  timing: timingAfter,
  forLaterRuns: restartsIfWhole,
  explain: describeTopN,
  effect: 'signature',
  state: TOP_N_STATE,
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    new TopN(output, context, { ...node, name, input: node.input.output, output: layoutOf(node.output) }),
};

function describeTopN(node: TopNNode, words: Words): Description {
  return {
    title: `${node.count === 1 ? 'Deduplicate' : `Top ${node.count}`} (updating)`,
    details: [
      ...describeOrdering(node, words),
      node.retracts && 'takes retractions',
      `keeps: ${keptOf(node.input, node, [], words)}`,
      expiryOf(node, 'key', words),
    ],
  };
}
