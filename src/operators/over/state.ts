import { formatAggregate } from '../aggregate/aggregates.js';
import type { StateDefinition } from '../definition.js';
import { keptColumns, layoutOf } from '../layout.js';
import { orderedRowsOf, orderingSignatureOf, partitionGrowth, partitionsOf, releaseRulesOf } from '../order/state.js';
import { greatest, least } from '../passes/dealer.js';
import { dealByKey, type KeyedMaps } from '../passes/rescale.js';
import { listed, type Spelling, spellKept } from '../passes/signature.js';
import type { OverNode } from './node.js';
import { memoryMsOf, type OverFunction, readsOf } from './over-rules.js';

const PARTITION_MAPS: KeyedMaps = { partitions: 0, frames: 0, timers: 1 };

export const OVER_STATE: StateDefinition<OverNode> = {
  noun: 'OVER window',
  combinesRows: true,
  growth(node, plan) {
    if (node.ttlMs !== Infinity || node.partitionBy.length === 0) return undefined;
    const isWindowed = typeof node.release === 'object' && node.release.window !== undefined;
    return isWindowed || memoryMsOf(node) !== undefined ? undefined : partitionGrowth(node, 'key', plan.tableOf(node));
  },
  signature: (node, spelling) => ({
    ...orderingSignatureOf(node, spelling),
    functions: node.calls.map((call) => spellFunction(call, spelling)),
    frame:
      node.frame &&
      listed({ unit: node.frame.unit, from: node.frame.start, to: node.frame.end, nanos: node.frame.inNanos }),
    columns: spellKept(node, node.input, spelling, readsOf(node)),
    rules: [...releaseRulesOf(node, spelling), ...listed({ ttlMs: node.ttlMs })],
  }),
  whyImmovable: () => undefined,
  rescale: (_, rescaling) => dealByKey(rescaling, { rows: 1, ...PARTITION_MAPS }, [greatest, least]),
  holdings: (node, place) => [
    orderedRowsOf(place, node, keptColumns(node.input.output, layoutOf(node.output), readsOf(node))),
    partitionsOf(place, node, PARTITION_MAPS, [...readsOf(node), ...node.orderBy.map(({ expr }) => expr)]),
  ],
};

export function spellFunction(call: OverFunction, { spell }: Spelling): string {
  if (call.kind === 'aggregate') return formatAggregate(call.call, spell);
  if (call.kind === 'shift') return `SHIFT(${spell(call.value)}, ${call.offset}, ${spell(call.fallback)})`;
  return call.kind === 'tile' ? `NTILE(${call.count})` : `${call.name}()`;
}
