import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { decodeFloat, encodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { decodeValue } from '../../state/rows/value-codec.js';
import type { OperatorContext } from '../operator.js';
import { grown } from './accumulator.js';
import { KeySlots } from './key-slots.js';
import type { CompactKeys } from './group-keys.js';
import { type GrowingStates, StateParts } from './state-parts.js';

export interface GroupLimits {
  /** How many groups stay in memory between batches, where the storage has a back end. */
  readonly cachedMax: number;
  /** How long by the clock a group outlasts its last row. A table with a finite one has no other timers. */
  readonly ttlMs: number;
}

/** The groups of a batch. */
export interface Opened {
  /** For each row; -1 for one with no key. */
  readonly slots: Int32Array;
  /** Each slot once, and the first row that has it. */
  readonly touched: readonly number[];
  readonly firstRows: readonly number[];
}

type OnFlush = (slots: readonly number[]) => void;

const CHUNK_GROUPS = 4096;
/** Expiry is rounded up to this share of the time to live, so that a busy group's timer seldom moves. */
const TTL_GRAIN = 1 / 8;

/**
 * Gives each key a slot of `states`, and a timer. With a back end it is a write-back cache in front of two maps:
 * the groups by key, and their timers by time. A slot is good until the next `trim`, `due`, `all` or `expire`.
 */
export class GroupTable {
  readonly #context: OperatorContext;
  readonly #states: GrowingStates;
  readonly #limits: GroupLimits;
  readonly #stored:
    | { readonly groups: OrderedMap; readonly timers: OrderedMap; readonly parts: StateParts }
    | undefined;
  readonly #onFlush: OnFlush | undefined;
  readonly #keys = new KeySlots();
  #dues: Float64Array = new Float64Array(0);
  /** The timer that each group is stored with; NaN if it is not stored. */
  #storedDues: Float64Array = new Float64Array(0);
  /** The number of the last `open` that met each slot. */
  #stamps: Float64Array = new Float64Array(0);
  #stamp = 0;
  readonly #changed = new Set<number>();
  /** No timer is earlier. */
  #earliestDue = Infinity;
  /** Whether every stored group is in memory. */
  #isWhole = true;

  /** `onFlush` is told of the groups that have changed, when they are written. */
  constructor(context: OperatorContext, name: string, states: GrowingStates, limits: GroupLimits, onFlush?: OnFlush) {
    const { storage } = context;
    this.#context = context;
    this.#states = states;
    this.#limits = limits;
    this.#onFlush = onFlush;
    this.#stored = storage.hasBackend
      ? {
          groups: storage.map(`${name}/groups`).raw,
          timers: storage.map(`${name}/timers`).raw,
          parts: new StateParts(storage.map(`${name}/parts`).raw, states),
        }
      : undefined;
  }

  async restore(): Promise<void> {
    this.#isWhole = !(await this.#stored?.groups.cursor({ from: '', below: undefined }).next());
    if (!this.#isWhole) this.#earliestDue = -Infinity;
  }

  keyOf(slot: number): Buffer {
    return this.#keys.keyOf(slot);
  }

  dueOf(slot: number): number {
    return this.#dues[slot];
  }

  /** Finds or makes the group of each key, to be changed. */
  async open(keys: CompactKeys): Promise<Opened> {
    const repeats = 'distinct' in keys ? keys : undefined;
    const slots = await this.#load('distinct' in keys ? keys.distinct : keys);
    const [touched, firstRows]: number[][] = [[], []];
    const [stamps, stamp] = [this.#stamps, ++this.#stamp];
    for (let row = 0; row < slots.length; row++) {
      if (slots[row] < 0 || stamps[slots[row]] === stamp) continue;
      stamps[slots[row]] = stamp;
      touched.push(slots[row]);
      firstRows.push(repeats?.firstRows[row] ?? row);
    }
    const { ttlMs } = this.#limits;
    const expiry = Math.ceil((this.#context.now() + ttlMs) / (ttlMs * TTL_GRAIN)) * ttlMs * TTL_GRAIN;
    for (const slot of touched) this.setDue(slot, ttlMs < Infinity ? expiry : this.#dues[slot]);
    return { slots: repeats ? spread(slots, repeats.places) : slots, touched, firstRows };
  }

  /** Also marks the group as changed. */
  setDue(slot: number, time: number): void {
    this.#dues[slot] = time;
    this.#earliestDue = Math.min(this.#earliestDue, time);
    if (this.#stored ?? this.#onFlush) this.#changed.add(slot);
  }

  remove(slot: number): void {
    if (this.#stored && !Number.isNaN(this.#storedDues[slot])) {
      const key = toByteString(this.keyOf(slot));
      this.#stored.groups.delete(key);
      this.#stored.parts.remove(slot, key);
      this.#moveTimer(key, this.#storedDues[slot], Infinity);
    }
    this.#release(slot);
  }

  /** The groups whose timers are at or before `time`, the earliest first. Remove each, or set it a later time. */
  async *due(time: number): AsyncGenerator<number[]> {
    const from = this.#earliestDue;
    if (time < from || from === Infinity) return;
    const upTo = Math.min(time, Number.MAX_VALUE);
    const found: number[] = [];
    const dues = this.#dues;
    let earliest = Infinity;
    for (let slot = 0; slot < this.#keys.slotCount; slot++) {
      if (dues[slot] <= upTo) found.push(slot);
      else if (dues[slot] < earliest) earliest = dues[slot];
    }
    this.#earliestDue = earliest;
    yield* chunksOf(found.sort((a, b) => dues[a] - dues[b]));
    if (this.#isWhole || this.#stored === undefined) return;
    const cursor = this.#stored.timers.cursor({ from: encodeOrderedFloat(from), below: undefined });
    for (let hasMore = true; hasMore; this.trim()) {
      const keys: ByteString[] = [];
      while (keys.length < CHUNK_GROUPS && (hasMore = await cursor.next())) {
        const due = decodeFloat(cursor.key, 0);
        if (due > upTo) this.#earliestDue = Math.min(this.#earliestDue, due);
        if (!(hasMore = due <= upTo)) break;
        keys.push(cursor.key.slice(FLOAT_BYTES));
      }
      // A group in memory may have a later timer than it is stored with.
      const slots = Array.from(await this.#load(packed(keys))).filter((slot) => this.#dues[slot] <= upTo);
      yield* chunksOf(slots);
    }
  }

  /** Every group, to be read. */
  async *all(): AsyncGenerator<number[], void> {
    if (this.#isWhole || this.#stored === undefined) return yield* chunksOf(this.#keys.slots());
    this.flush();
    const cursor = this.#stored.groups.cursor({ from: '', below: undefined });
    for (let hasMore = true; hasMore; this.trim()) {
      const keys: ByteString[] = [];
      while (keys.length < CHUNK_GROUPS && (hasMore = await cursor.next())) keys.push(cursor.key);
      yield* chunksOf(Array.from(await this.#load(packed(keys))));
    }
  }

  /** Removes the groups that have outlived their time. */
  async expire(before?: (slot: number) => void): Promise<void> {
    if (this.#limits.ttlMs === Infinity) return;
    for await (const slots of this.due(this.#context.now())) {
      for (const slot of slots) {
        before?.(slot);
        this.remove(slot);
      }
    }
  }

  /** Call it after each batch. If memory is over the limit, all groups go to the storage. */
  trim(): void {
    if (this.#stored === undefined) return this.flush();
    if (this.#keys.size <= this.#limits.cachedMax) return;
    this.flush();
    for (const slot of this.#keys.slots()) this.#release(slot);
    this.#isWhole = false;
  }

  /** Writes the groups that have changed. */
  flush(): void {
    if (this.#changed.size === 0) return;
    this.#onFlush?.([...this.#changed]);
    for (const slot of this.#stored ? this.#changed : []) {
      const key = toByteString(this.keyOf(slot));
      const due = this.#dues[slot];
      this.#stored?.groups.put(key, encodeFloat(due) + this.#stored.parts.write(slot, key));
      this.#moveTimer(key, this.#storedDues[slot], due);
      this.#storedDues[slot] = due;
    }
    this.#changed.clear();
  }

  async #load(keys: PackedKeys): Promise<Int32Array> {
    const { slots, fresh } = this.#keys.assign(keys);
    if (this.#keys.slotCount > this.#dues.length) this.#grow(2 * this.#keys.slotCount);
    for (const slot of fresh) [this.#dues[slot], this.#storedDues[slot]] = [Infinity, Number.NaN];
    if (this.#isWhole || this.#stored === undefined) return slots;
    const stored = await this.#stored.groups.getMany(fresh.map((slot) => toByteString(this.keyOf(slot))));
    for (const [index, bytes] of stored.entries()) {
      if (bytes === undefined) continue;
      const slot = fresh[index];
      this.#dues[slot] = this.#storedDues[slot] = decodeFloat(bytes, 0);
      const saved = decodeValue(toBytes(bytes), FLOAT_BYTES);
      if (typeof saved !== 'number' || this.#states.additions === undefined) this.#states.merge(slot, saved);
      else await this.#stored.parts.read(slot, toByteString(this.keyOf(slot)), saved);
    }
    return slots;
  }

  #grow(capacity: number): void {
    this.#dues = grown(this.#dues, capacity);
    this.#storedDues = grown(this.#storedDues, capacity);
    this.#stamps = grown(this.#stamps, capacity);
    this.#states.grow(capacity);
  }

  #release(slot: number): void {
    this.#states.clear(slot);
    this.#dues[slot] = Infinity;
    this.#changed.delete(slot);
    this.#stored?.parts.release(slot);
    this.#keys.release(slot);
  }

  #moveTimer(key: ByteString, from: number, to: number): void {
    if (from === to) return;
    if (from < Infinity) this.#stored?.timers.delete(encodeOrderedFloat(from) + key);
    if (to < Infinity) this.#stored?.timers.put(encodeOrderedFloat(to) + key, '');
  }
}

/** Turns `places` into the slots at them. */
function spread(slots: Int32Array, places: Int32Array): Int32Array {
  for (let row = 0; row < places.length; row++) places[row] = slots[places[row]];
  return places;
}

function* chunksOf(slots: readonly number[]): Generator<number[], void> {
  for (let at = 0; at < slots.length; at += CHUNK_GROUPS) yield slots.slice(at, at + CHUNK_GROUPS);
}

export function packed(keys: readonly ByteString[]): PackedKeys {
  const offsets = new Uint32Array(keys.length + 1);
  keys.forEach((key, index) => (offsets[index + 1] = offsets[index] + key.length));
  return { bytes: toBytes(keys.join('')), offsets, nulls: new Uint8Array(keys.length) };
}
