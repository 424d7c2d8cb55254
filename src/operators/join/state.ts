import { rowAt } from '../../types/batch.js';
import type { StateDefinition } from '../definition.js';
import type { NamedColumn } from '../layout.js';
import { least } from '../passes/dealer.js';
import { cellsOf, type Holding, type Sieve, type StepPlace, typesOf } from '../passes/erase.js';
import { SET_TTL } from '../passes/growth.js';
import { byKeys, dealByKey } from '../passes/rescale.js';
import { listed, spelled, spellKept } from '../passes/signature.js';
import { unpackRows } from '../rows/byte-strings.js';
import { keyFieldsOf, keyValuesOf } from '../temporal-join/keys.js';
import { dealWaiting, waitingIn } from '../temporal-join/stored-events.js';
import { otherSide } from './join-rules.js';
import type { JoinNode } from './node.js';
import { packEntries, StoredSide } from './stored-side.js';

export const JOIN_STATE: StateDefinition<JoinNode> = {
  noun: 'join',
  combinesRows: true,
  growth({ ttlMs, inputs }, plan) {
    if (ttlMs !== Infinity) return undefined;
    const [left, right] = inputs.map((input) => plan.tableOf(input));
    const bound = inputs.some((input) => plan.isUpdating(input))
      ? ''
      : "bound the distance between their WATERMARK columns in ON (b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' HOUR), ";
    return `the join of ${left} with ${right} keeps every row of both, which have no end, so its state grows for ever; ${bound}join FOR SYSTEM_TIME AS OF, or ${SET_TTL} to forget rows after that long`;
  },
  signature(node, spelling) {
    const { type, inputs, keys, condition, band, dues, build, bounded, padsEarly, ttlMs } = node;
    const freedBy = dues && (dues[0].window ? 'window' : 'interval');
    return {
      key: spelled(spelling, ...keys.flat()),
      condition: spelled(spelling, condition),
      time: band && [...spelled(spelling, ...band.times), `${band.lowMs} to ${band.highMs} ms`],
      columns: inputs.map((input) => `(${spellKept(node, input, spelling, [condition]).join(', ')})`),
      rules: listed({ [type]: true, padsEarly, freedBy, readsFirst: (!dues || bounded) && build, ttlMs }),
    };
  },
  whyImmovable: () => undefined,
  async rescale(node, rescaling) {
    const { dealer, env, name } = rescaling;
    const maps = { left: 0, right: 0, 'left/timers': 1, 'right/timers': 1 };
    await dealByKey(rescaling, maps, [least], (keys, key) => keyValuesOf(keyFieldsOf(keys), key));
    if (node.build === undefined) return;
    const side = otherSide(node.build);
    const [keys, columns] = [node.keys[side], node.inputs[side].output];
    const hash = rescaling.hashOf(keys);
    const place = byKeys(keys, (values) => hash(values, dealer.to), columns, env);
    await dealWaiting(dealer, { name, columns, place, env });
  },
  holdings: ({ inputs, build }, place) => [
    sideOf(place, `${place.name}/left`, inputs[0].output),
    sideOf(place, `${place.name}/right`, inputs[1].output),
    ...(build === undefined ? [] : [waitingIn(place, inputs[otherSide(build)].output)]),
  ],
};

function sideOf({ storage }: StepPlace, name: string, columns: readonly NamedColumn[]): Holding {
  async function sift(stays: Sieve): Promise<number> {
    const side = new StoredSide(storage, name);
    let count = 0;
    for await (const entries of side.all()) {
      const batch = unpackRows(packEntries(entries), columns);
      for (const [row, entry] of entries.entries()) {
        if (stays(cellsOf(columns, rowAt(batch, typesOf(columns), row)))) continue;
        count += entry.copies;
        side.save({ ...entry, copies: 0 });
      }
    }
    return count;
  }
  return { columns, opaque: [], sift };
}
