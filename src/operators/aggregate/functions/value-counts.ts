import { FLOAT_SLOT_BYTES, type Usage } from '../../../state/memory/usage.js';
import type { PackedKeys } from '../../../state/rows/column-keys.js';
import { KeyTable } from '../../../state/versions/key-table.js';
import { viewOf } from '../../../types/bytes.js';
import { grown } from '../accumulator.js';

/** A key starts with this many bytes for its slot, and goes on with the value. */
export const SLOT_BYTES = 8;

/** Links are ids plus one. */
const UNLINKED = 0;
const LAST = -1;
const DEAD_KEYS_MIN = 4096;

/** How often each slot has each value, off the JavaScript heap: one hash table for all, and a linked list for each. */
export class ValueCounts {
  readonly #table = new KeyTable();
  #counts: Float64Array = new Float64Array(0);
  #links: Int32Array = new Int32Array(0);
  /** The link to each slot's newest value. */
  #heads: Int32Array = new Int32Array(0);
  /** How many counts are above 0. */
  #liveCount = 0;

  grow(capacity: number): void {
    this.#heads = grown(this.#heads, capacity);
  }

  /** The id of each key from the row `from` up to `to`. The ids are good until the next call. */
  idsOf({ bytes, offsets, nulls }: PackedKeys, from: number, to: number): Int32Array {
    const table = this.#table;
    // A table that has served a far larger load would take long to empty each time.
    if (table.size > 2 * this.#liveCount + DEAD_KEYS_MIN) this.compact(table.byteCount < 256 * table.size);
    const ids = table.idsOf({ bytes, offsets: offsets.subarray(from, to + 1), nulls: nulls.subarray(from, to) }, true);
    if (table.size > this.#counts.length) {
      this.#counts = grown(this.#counts, 2 * table.size);
      this.#links = grown(this.#links, 2 * table.size);
    }
    return ids;
  }

  countOf(id: number): number {
    return this.#counts[id];
  }

  setCount(slot: number, id: number, count: number): void {
    this.#liveCount += Math.sign(count) - Math.sign(this.#counts[id]);
    this.#counts[id] = count;
    if (this.#links[id] !== UNLINKED) return;
    this.#links[id] = this.#heads[slot] || LAST;
    this.#heads[slot] = id + 1;
  }

  /** Gives the bytes of each value that the slot has, the newest first. */
  forEach(slot: number, take: (bytes: Buffer, start: number, end: number, count: number) => void): void {
    const { bytes, offsets } = this.#table.keys;
    for (let link = this.#heads[slot]; link > 0; link = this.#links[link - 1]) {
      const count = this.#counts[link - 1];
      if (count > 0) take(bytes, offsets[link - 1] + SLOT_BYTES, offsets[link], count);
    }
  }

  clear(slot: number): void {
    for (let link = this.#heads[slot]; link > 0; ) {
      const id = link - 1;
      link = this.#links[id];
      this.#liveCount -= Math.sign(this.#counts[id]);
      this.#counts[id] = 0;
      this.#links[id] = UNLINKED;
    }
    this.#heads[slot] = 0;
  }

  measure(usage: Usage, slotCount: number): void {
    usage.addKeys(this.#table);
    usage.arrayBytes += (1.5 * this.#table.size + 0.5 * slotCount) * FLOAT_SLOT_BYTES;
  }

  /** Forgets the keys whose counts are 0. */
  compact(keepsRoom: boolean): void {
    const [table, counts, links] = [this.#table, this.#counts, this.#links];
    const [{ size }, { bytes, offsets }] = [table, table.keys];
    const view = viewOf(bytes);
    const kept: { ids: number[]; slots: number[]; counts: number[] } = { ids: [], slots: [], counts: [] };
    for (let id = 0; id < size; id++) {
      if (links[id] === UNLINKED) continue;
      const slot = view.getInt32(offsets[id]);
      this.#heads[slot] = 0;
      if (counts[id] === 0) continue;
      kept.ids.push(id);
      kept.slots.push(slot);
      kept.counts.push(counts[id]);
    }
    table.retain(kept.ids, keepsRoom);
    this.#counts = keepsRoom ? counts.fill(0, 0, size) : new Float64Array(table.size);
    this.#links = keepsRoom ? links.fill(UNLINKED, 0, size) : new Int32Array(table.size);
    this.#liveCount = 0;
    kept.slots.forEach((slot, id) => this.setCount(slot, id, kept.counts[id]));
  }
}
