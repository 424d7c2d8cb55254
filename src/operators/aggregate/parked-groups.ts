import { ALL_KEYS, type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { decodeFloat, encodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { MemoryBudget } from '../../state/memory/budget.js';
import { ExternalSort } from '../../state/memory/external-sort.js';
import { type SpillMap, SpillMaps } from '../../state/memory/spill-maps.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { viewOf } from '../../types/bytes.js';
import { assert } from '../../types/errors.js';
import { parked, type SlotStates } from './accumulator.js';
import { type GroupRank, type GroupSpill, SPILL_PURPOSE, type SpilledGroup } from './group-spill.js';

const RANK_BYTES = 2 * FLOAT_BYTES;

/** Spilled groups that come back whenever a row needs them. */
export class ParkedGroups implements GroupSpill {
  earliestDue = Infinity;
  readonly #memory: MemoryBudget;
  readonly #states: SlotStates;
  readonly #maps: SpillMaps;
  /** From a key to its group's rank and state. */
  readonly #groups: SpillMap;
  /** From a rank to its key, for the groups that have a timer. */
  readonly #timers: SpillMap;

  constructor(memory: MemoryBudget, states: SlotStates) {
    this.#memory = memory;
    this.#states = states;
    this.#maps = new SpillMaps(memory, SPILL_PURPOSE);
    this.#groups = this.#maps.create();
    this.#timers = this.#maps.create();
  }

  put(slot: number, key: Buffer, { due, serial }: GroupRank): void {
    const rank = encodeOrderedFloat(due) + encodeFloat(serial);
    const text = toByteString(key);
    this.#groups.put(text, rank + toByteString(encodeValue(parked(this.#states, slot, this.#maps))));
    if (due < Infinity) this.#timers.put(rank, text);
    this.earliestDue = Math.min(this.earliestDue, due);
  }

  take(key: Buffer): SpilledGroup | undefined {
    const text = toByteString(key);
    const stored = this.#groups.get(text);
    if (stored === undefined) return undefined;
    const [due, serial] = [decodeFloat(stored, 0), decodeFloat(stored, FLOAT_BYTES)];
    this.#groups.delete(text);
    if (due < Infinity) this.#timers.delete(encodeOrderedFloat(due) + encodeFloat(serial));
    return { key, due, serial, state: decodeValue(toBytes(stored), RANK_BYTES), byteCount: stored.length };
  }

  *takeDue(time: number): Generator<SpilledGroup, void> {
    for (const [rank, key] of this.#timers.entries({ from: encodeOrderedFloat(this.earliestDue), below: undefined })) {
      this.earliestDue = decodeFloat(rank, 0);
      if (this.earliestDue > time) return;
      yield this.#takeKnown(key);
    }
    this.earliestDue = Infinity;
  }

  *takeAll(): Generator<SpilledGroup, void> {
    const sort = new ExternalSort(this.#memory, SPILL_PURPOSE);
    for (const [key, stored] of this.#groups.entries(ALL_KEYS)) {
      const record = toBytes(stored.slice(FLOAT_BYTES, RANK_BYTES) + key);
      sort.add(viewOf(record), 0, record.length);
    }
    for (const { bytes, offsets } of sort.drain())
      for (let at = 1; at < offsets.length; at++)
        yield this.#takeKnown(bytes.toString('latin1', offsets[at - 1] + FLOAT_BYTES, offsets[at]));
  }

  close(): void {
    this.#maps.close();
  }

  #takeKnown(key: ByteString): SpilledGroup {
    const group = this.take(toBytes(key));
    assert(group !== undefined, 'a spilled group is missing');
    return group;
  }
}
