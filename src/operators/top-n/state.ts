import type { StateDefinition } from '../definition.js';
import { keptColumns, layoutOf } from '../layout.js';
import { orderedRowsOf, orderingSignatureOf, partitionGrowth, partitionsOf } from '../order/state.js';
import { greatest } from '../passes/dealer.js';
import { dealByKey, type KeyedMaps } from '../passes/rescale.js';
import { listed, spellKept } from '../passes/signature.js';
import type { TopNNode } from './node.js';

const PARTITION_MAPS: KeyedMaps = { expiries: 1, timers: 2 };

export const TOP_N_STATE: StateDefinition<TopNNode> = {
  noun: 'ranking',
  combinesRows: true,
  growth(node, plan) {
    if (node.ttlMs !== Infinity || (node.partitionBy.length === 0 && !node.retracts)) return undefined;
    return partitionGrowth(node, node.retracts ? 'row' : 'key', plan.tableOf(node));
  },
  signature: (node, spelling) => ({
    ...orderingSignatureOf(node, spelling),
    columns: spellKept(node, node.input, spelling),
    rules: listed({ count: node.count, retracts: node.retracts, ttlMs: node.ttlMs }),
  }),
  whyImmovable: () => undefined,
  rescale: (_, rescaling) => dealByKey(rescaling, { rows: 1, ...PARTITION_MAPS }, [greatest]),
  holdings: (node, place) => [
    orderedRowsOf(place, node, keptColumns(node.input.output, layoutOf(node.output))),
    partitionsOf(place, node, PARTITION_MAPS, []),
  ],
};
