import type { PackedKeys } from '../../state/rows/column-keys.js';
import { KeyTable, NO_KEY } from '../../state/versions/key-table.js';
import { FULL_BYTES, reallocate } from '../../state/versions/off-heap.js';
import type { RowBytes } from '../rows/byte-strings.js';
import type { Partners } from './pairing.js';

/** Rows that came together. Each ends where the next starts, if `starts` was given with one more than there are rows. */
export interface Part {
  readonly ids: Int32Array;
  readonly starts: Uint32Array;
  readonly times: Float64Array | undefined;
}

/** All the rows of one side, packed off the JavaScript heap in the order of their coming. */
export class HashTable {
  readonly keys = new KeyTable();
  /** Empty once it is sealed. */
  parts: Part[] = [];
  bytes: Buffer = Buffer.alloc(0);
  #usedBytes = 0;
  #partBytes = 0;

  /** The most that it may take before long: growing and sealing each hold old arrays beside new ones. */
  get peakBytes(): number {
    return 2 * (this.#usedBytes + this.#partBytes + this.keys.byteCount);
  }

  /** Whether it is near the most that its arrays can address. */
  get isFull(): boolean {
    return this.keys.isFull || Math.max(this.#usedBytes, this.#partBytes) > FULL_BYTES;
  }

  /** It keeps `times`, and copies the rest. */
  add({ bytes, starts }: RowBytes, keys: PackedKeys, times: Float64Array | undefined): void {
    const at = this.#usedBytes;
    this.#usedBytes += bytes.length;
    if (this.#usedBytes > this.bytes.length)
      this.bytes = Buffer.from(reallocate(this.bytes.buffer, at, this.#usedBytes));
    this.bytes.set(bytes, at);
    this.parts.push({ ids: this.keys.idsOf(keys, true), starts: starts.map((start) => at + start), times });
    this.#partBytes += 2 * starts.byteLength + (times?.byteLength ?? 0);
  }

  /** Empties it and keeps its arrays, so no slice of a row may be in use. */
  clear(): void {
    this.keys.retain([], true);
    this.parts = [];
    this.#usedBytes = this.#partBytes = 0;
  }

  /** Puts the rows in order, with those that have no key after all others. No more can be added. */
  seal(): Partners {
    const keyCount = this.keys.size;
    // The count of id `i` goes to `i + 2`, so that `i + 1` serves as its cursor and then as the next one's start.
    const firsts = new Uint32Array(keyCount + 3);
    for (const { ids } of this.parts) for (const id of ids) firsts[(id === NO_KEY ? keyCount : id) + 2]++;
    for (let index = 1; index < firsts.length; index++) firsts[index] += firsts[index - 1];
    const starts = new Uint32Array(firsts[keyCount + 2]);
    const times = this.parts[0]?.times && new Float64Array(starts.length);
    for (const part of this.parts) {
      for (let row = 0; row < part.ids.length; row++) {
        const position = firsts[(part.ids[row] === NO_KEY ? keyCount : part.ids[row]) + 1]++;
        starts[position] = part.starts[row];
        if (times && part.times) times[position] = part.times[row];
      }
    }
    this.parts = [];
    if (times) for (let id = 0; id < keyCount; id++) sortByTime(starts, times, firsts[id], firsts[id + 1]);
    return { bytes: this.bytes, starts, firsts, times };
  }
}

/** Where the rows start that have had no partner, in the order of their coming. */
export function unmatchedOf({ starts }: Partners, matched: Uint8Array): Uint32Array {
  return starts.filter((_, position) => matched[position] === 0).sort();
}

function sortByTime(starts: Uint32Array, times: Float64Array, from: number, to: number): void {
  let sortedTo = from + 1;
  while (sortedTo < to && times[sortedTo - 1] <= times[sortedTo]) sortedTo++;
  if (sortedTo >= to) return;
  const order = Array.from({ length: to - from }, (_, index) => from + index).sort((a, b) => times[a] - times[b]);
  starts.set(
    order.map((position) => starts[position]),
    from,
  );
  times.subarray(from, to).sort();
}
