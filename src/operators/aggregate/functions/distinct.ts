import { type ByteString, prefixRange, toBytes } from '../../../state/byte-string.js';
import { decodeFloat, encodeFloat, FLOAT_BYTES } from '../../../state/codecs/ordered-bytes.js';
import type { SpillMap, SpillMaps } from '../../../state/memory/spill-maps.js';
import { FLOAT_SLOT_BYTES, type Usage } from '../../../state/memory/usage.js';
import { encodeKeys, type PackedKeys } from '../../../state/rows/column-keys.js';
import { KeyReader } from '../../../state/rows/value-keys.js';
import { batchFromRows } from '../../../types/batch.js';
import { viewOf } from '../../../types/bytes.js';
import { type Column, numberColumn } from '../../../types/column.js';
import { BIGINT, type DataType } from '../../../types/data-type.js';
import type { Value } from '../../../types/value.js';
import { type Accumulator, type AggregateCall, type CallRows, grown, type Sign } from '../accumulator.js';
import { Counts } from './moments.js';
import { SLOT_BYTES, ValueCounts } from './value-counts.js';

type Saved = readonly (readonly [value: Value, count: number])[];
/** `set` is 0 if no value is spilled. */
type Parked = readonly [set: number, inner: Value];

/** Hands each value to `inner` when it is first seen, and retracts it when its last row is retracted. */
export class DistinctSets implements Accumulator {
  readonly values = new ValueCounts();
  readonly #types: readonly DataType[];
  readonly #nullable: boolean;
  readonly #inner: Accumulator;
  /** A frame of `OVER` takes the rows of a batch one by one. */
  readonly #keys = new WeakMap<CallRows, PackedKeys>();
  /** The counts of parked values, by the number of their set and their bytes. A count in memory is newer. */
  #spilled: SpillMap | undefined;
  /** The number of each slot's set there, or 0. */
  #sets: Float64Array = new Float64Array(0);
  #setCount = 0;

  constructor({ args, keepsNulls }: AggregateCall, inner: Accumulator) {
    this.#types = args.map(({ type }) => type);
    this.#nullable = keepsNulls;
    this.#inner = inner;
  }

  update(rows: CallRows, slots: Int32Array, from: number, to: number, sign: Sign): void {
    let keys = this.#keys.get(rows);
    if (keys === undefined) this.#keys.set(rows, (keys = this.#encode(rows.columns, rows.length)));
    this.#add(rows, keys, slots, from, to, sign);
  }

  /** Adds values that the slot has not had and will not have again, so that they need not be kept. */
  addUnique(slot: number, bytes: Buffer, starts: readonly number[]): void {
    const { length } = starts;
    if (this.#inner instanceof Counts) return this.#inner.merge(slot, length);
    const rows = starts.map((start) => this.#decode(bytes, start));
    const { columns } = batchFromRows(this.#types, rows);
    this.#inner.update(
      { length, columns, skips: new Uint8Array(length) },
      new Int32Array(length).fill(slot),
      0,
      length,
      1,
    );
  }

  grow(capacity: number): void {
    this.#sets = grown(this.#sets, capacity);
    this.values.grow(capacity);
    this.#inner.grow(capacity);
  }

  save(slot: number): Saved {
    const saved: [Value, number][] = [];
    const add = (bytes: Buffer, start: number, count: number): void => {
      const row = this.#decode(bytes, start);
      saved.push([row.length === 1 ? row[0] : row, count]);
    };
    if (this.#sets[slot] === 0) {
      this.values.forEach(slot, (bytes, start, _, count) => add(bytes, start, count));
      return saved.reverse();
    }
    this.#spill(slot);
    for (const [key, count] of this.#spilledOf(slot)) add(toBytes(key), FLOAT_BYTES, decodeFloat(count, 0));
    return saved;
  }

  park(slot: number, maps: SpillMaps): Parked {
    this.#spilled ??= maps.create();
    this.#spill(slot);
    const set = this.#sets[slot];
    this.#sets[slot] = 0;
    return [set, this.#inner.save(slot)];
  }

  merge(slot: number, state: Value): void {
    if (typeof (state as Saved | Parked)[0] === 'number') {
      const [set, inner] = state as Parked;
      this.#sets[slot] = set;
      return this.#inner.merge(slot, inner);
    }
    const saved = state as Saved;
    if (saved.length === 0) return;
    const values = saved.map(([value]) => (this.#types.length === 1 ? [value] : (value as Value[])));
    const { length, columns } = batchFromRows(this.#types, values);
    const [rows, slots] = [{ length, columns, skips: new Uint8Array(length) }, new Int32Array(length).fill(slot)];
    this.#add(rows, this.#encode(columns, length), slots, 0, length, 1, saved);
  }

  clear(slot: number): void {
    if (this.#sets[slot] > 0) for (const [key] of this.#spilledOf(slot)) this.#spilled?.delete(key);
    this.#sets[slot] = 0;
    this.values.clear(slot);
    this.#inner.clear(slot);
  }

  measure(usage: Usage, slotCount: number): void {
    usage.arrayBytes += slotCount * FLOAT_SLOT_BYTES;
    this.values.measure(usage, slotCount);
    this.#inner.measure(usage, slotCount);
  }

  result(slot: number): Value {
    return this.#inner.result(slot);
  }

  /** Each row counts once, or as often as `saved` says. */
  #add(rows: CallRows, keys: PackedKeys, slots: Int32Array, from: number, to: number, sign: Sign, saved?: Saved): void {
    const { bytes, offsets, nulls: skips } = keys;
    const { values } = this;
    const view = viewOf(bytes);
    for (let row = from; row < to; row++) {
      skips[row] = slots[row] < 0 ? 1 : rows.skips[row];
      view.setInt32(offsets[row], slots[row]);
    }
    const ids = values.idsOf(keys, from, to);
    for (let row = from; row < to; row++) {
      if (skips[row] === 1) continue;
      const slot = slots[row];
      const id = ids[row - from];
      let before = values.countOf(id);
      const amount = saved === undefined ? sign : saved[row][1];
      if (this.#sets[slot] > 0 && (before === 0 || amount < 0))
        before = this.#withSpilled(
          this.#spillKeyOf(slot, bytes, offsets[row] + SLOT_BYTES, offsets[row + 1]),
          before,
          amount,
        );
      const after = Math.max(0, before + amount);
      values.setCount(slot, id, after);
      if (before > 0 === after > 0) skips[row] = 1;
    }
    this.#inner.update({ length: rows.length, columns: rows.columns, skips }, slots, from, to, sign);
  }

  /** A value's count, which may be spilled. One that `amount` ends is deleted, as 0 in memory would not hide it. */
  #withSpilled(key: ByteString, inMemory: number, amount: number): number {
    const stored = inMemory > 0 ? undefined : this.#spilled?.get(key);
    const count = stored === undefined ? inMemory : decodeFloat(stored, 0);
    if (count > 0 && count + amount <= 0) this.#spilled?.delete(key);
    return count;
  }

  #spill(slot: number): void {
    this.values.forEach(slot, (bytes, start, end, count) => {
      this.#sets[slot] ||= ++this.#setCount;
      this.#spilled?.put(this.#spillKeyOf(slot, bytes, start, end), encodeFloat(count));
    });
  }

  #spillKeyOf(slot: number, bytes: Buffer, start: number, end: number): ByteString {
    return encodeFloat(this.#sets[slot]) + bytes.toString('latin1', start, end);
  }

  #spilledOf(slot: number): Iterable<[key: ByteString, count: ByteString]> {
    return this.#spilled?.entries(prefixRange(encodeFloat(this.#sets[slot]))) ?? [];
  }

  /** Keys with room for a slot before each. */
  #encode(columns: readonly Column[], length: number): PackedKeys {
    const room = numberColumn(new Uint8Array(length), new Float64Array(length));
    const nullable = [false, ...this.#types.map(() => this.#nullable)];
    return encodeKeys([BIGINT, ...this.#types], [room, ...columns.slice(0, this.#types.length)], length, nullable);
  }

  #decode(bytes: Buffer, start: number): Value[] {
    const reader = new KeyReader(bytes);
    reader.at = start;
    return this.#types.map((type) => reader.read(type, this.#nullable));
  }
}
