import { compileExpression } from '../../expr/compile.js';
import { toBytes } from '../../state/byte-string.js';
import { FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import { type Batch, rowAt, withColumns } from '../../types/batch.js';
import { DOUBLE } from '../../types/data-type.js';
import type { StateDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { ValueState } from '../value-state.js';
import { type Dealer, greatest, least } from '../passes/dealer.js';
import { cellsOf, type Holding, type Sieve, type StepPlace, typesOf } from '../passes/erase.js';
import { columnLabelsOf } from '../refit.js';
import { packTexts, unpackRows } from '../rows/byte-strings.js';
import { JoinedEvents } from './joined-events.js';
import { resultColumnsOf } from './matcher.js';
import type { TemporalJoinNode } from './node.js';
import { dealWaiting, type EventsToDeal, waitingIn } from './stored-events.js';

export const TEMPORAL_JOIN_STATE: StateDefinition<TemporalJoinNode> = {
  noun: 'temporal join',
  combinesRows: false,
  growth: () => undefined,
  // Its events wait with all their columns, so any key and any condition can be worked out anew.
  signature: () => ({}),
  whyImmovable: () => undefined,
  async rescale(node, rescaling) {
    const { dealer, env, name } = rescaling;
    const events = { name, env, columns: node.input.output, place: rescaling.eventPlacerOf(node) };
    await dealWaiting(dealer, events);
    await dealJoined(dealer, events);
    await dealer.merge(`${name}/progress`, least);
  },
  holdings: eventsOf,
};

/** The events that are kept for corrections. Those that move get new numbers, as each task has counted its own. */
async function dealJoined(dealer: Dealer, { name, columns, place }: EventsToDeal): Promise<void> {
  dealer.dealt.add(`${name}/joined`).add(`${name}/joined-by-time`);
  const figures = await dealer.merge(`${name}/corrections`, least, greatest, greatest);
  if (figures === undefined) return;
  const firstNewId = figures[2] as number;
  let nextId = firstNewId;
  const all = dealer.storages.map((storage) => new JoinedEvents(storage, name));
  for (const [task, events] of all.slice(0, dealer.from).entries()) {
    for await (const joined of events.of()) {
      const keyEnd = joined.place.length - 2 * FLOAT_BYTES;
      const [time, id] = decodeKey([DOUBLE, DOUBLE], toBytes(joined.place.slice(keyEnd))) as number[];
      const row = packTexts([joined.event], () => 0);
      const target = id < firstNewId ? place(unpackRows(row, columns), task)[0] : task;
      if (target === task) continue;
      events.remove(joined.place);
      all[target].add(joined.place.slice(0, keyEnd), time, nextId++, joined);
    }
  }
  for (const storage of dealer.later) new ValueState(storage, `${name}/corrections`).save(figures.with(2, nextId));
}

function eventsOf(join: TemporalJoinNode, place: StepPlace): Holding[] {
  const { storage, env, name, keyColumns } = place;
  const input = join.input.output;
  const keys = keyColumns.map((_, at) => compileExpression(join.keys[at], layoutOf(input), env));
  const withKeys = (batch: Batch): Batch => withColumns(batch, [...batch.columns, ...keys.map((key) => key(batch))]);
  const joined = [...input, ...resultColumnsOf(join)];
  const columns = [...joined, ...keyColumns];
  async function sift(stays: Sieve): Promise<number> {
    const saved = await new ValueState(storage, `${name}/corrections`).load();
    const fits = saved?.[3] === columnLabelsOf(joined).join(', ');
    const events = new JoinedEvents(storage, name);
    let count = 0;
    for await (const { place: at, event, result } of events.of()) {
      const batch = fits
        ? withKeys(
            unpackRows(
              packTexts([event + result], () => 0),
              joined,
            ),
          )
        : undefined;
      if (stays(batch && cellsOf(columns, rowAt(batch, typesOf(columns), 0)))) continue;
      events.remove(at);
      count++;
    }
    return count;
  }
  const { table } = join.dimension;
  return [
    { ...waitingIn(place, input, { columns: keyColumns, of: withKeys }), label: `the events that wait for ${table}` },
    { label: `the events that are kept for corrections against ${table}`, columns, opaque: [], sift },
  ];
}
