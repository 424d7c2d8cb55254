import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { decodeFloat, encodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { CacheLimit, FLOAT_SLOT_BYTES, Usage } from '../../state/memory/usage.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { decodeValue } from '../../state/rows/value-codec.js';
import { copyBytes } from '../../types/gather.js';
import type { OperatorContext } from '../operator.js';
import { grown } from './accumulator.js';
import { KeySlots } from './key-slots.js';
import type { CompactKeys } from './group-keys.js';
import type { GroupSpill, SpilledGroup } from './group-spill.js';
import { ParkedGroups } from './parked-groups.js';
import { PartialGroups } from './partial-groups.js';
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

export interface GroupTableOptions {
  /** Told of the groups that have changed, when they are written. */
  readonly onFlush?: ((slots: readonly number[]) => void) | undefined;
  /** Set if groups are only added to, and are read once, at the end of the input. They then spill at less cost. */
  readonly isReadAtEnd?: boolean;
  /** Set if `open` is given a number for each row, by which the groups are then numbered. */
  readonly hasOrdinals?: boolean;
}

const CHUNK_GROUPS = 4096;
const CHUNK_BYTES = 2 ** 22;
/** What a slot takes on the heap while the groups are put in order. */
const SORTING_BYTES = 24;
/** Expiry is rounded up to this share of the time to live, so that a busy group's timer seldom moves. */
const TTL_GRAIN = 1 / 8;

/**
 * Gives each key a slot of `states`, and a timer. With a back end it is a write-back cache in front of two maps:
 * the groups by key, and their timers by time. Without one, groups spill past the memory budget, which changes neither
 * them nor their order. A slot is good until the next `trim`, `due`, `all` or `expire`.
 */
export class GroupTable {
  readonly #context: OperatorContext;
  readonly #states: GrowingStates;
  readonly #limits: GroupLimits;
  readonly #stored:
    | { readonly groups: OrderedMap; readonly timers: OrderedMap; readonly parts: StateParts }
    | undefined;
  readonly #onFlush: GroupTableOptions['onFlush'];
  readonly #isReadAtEnd: boolean;
  /** Absent with a back end. */
  readonly #limit: CacheLimit | undefined;
  #spill: GroupSpill | undefined;
  readonly #keys = new KeySlots();
  #dues: Float64Array = new Float64Array(0);
  /** Numbers the groups in the order of their first rows. */
  #serials: Float64Array = new Float64Array(0);
  /** That of the next group; Infinity where its first row is to give it one. */
  #serial: number;
  /** The timer that each group is stored with; NaN if it is not stored. */
  #storedDues: Float64Array = new Float64Array(0);
  /** The number of the last `open` that met each slot. */
  #stamps: Float64Array = new Float64Array(0);
  #stamp = 0;
  readonly #changed = new Set<number>();
  /** No timer is earlier, but for those that are spilled. */
  #earliestDue = Infinity;
  /** Whether every stored group is in memory. */
  #isWhole = true;

  constructor(
    context: OperatorContext,
    name: string,
    states: GrowingStates,
    limits: GroupLimits,
    { onFlush, isReadAtEnd = false, hasOrdinals = false }: GroupTableOptions = {},
  ) {
    const { storage } = context;
    this.#context = context;
    this.#states = states;
    this.#limits = limits;
    this.#onFlush = onFlush;
    this.#serial = hasOrdinals ? Infinity : 0;
    this.#isReadAtEnd = isReadAtEnd && onFlush === undefined && limits.ttlMs === Infinity;
    this.#limit = storage.hasBackend ? undefined : new CacheLimit(context.memory);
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

  serialOf(slot: number): number {
    return this.#serials[slot];
  }

  /** Finds or makes the group of each key, to be changed. */
  async open(keys: CompactKeys, ordinals?: Float64Array): Promise<Opened> {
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
    const serials = this.#serials;
    for (let at = 0; ordinals !== undefined && at < touched.length; at++)
      serials[touched[at]] = Math.min(serials[touched[at]], ordinals[firstRows[at]]);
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

  /**
   * The groups whose timers are at or before `time`: the earliest first, and then by their first rows. Remove each, or
   * set it a later time.
   */
  async *due(time: number): AsyncGenerator<number[]> {
    const from = Math.min(this.#earliestDue, this.#spill?.earliestDue ?? Infinity);
    if (time < from || from === Infinity) return;
    const upTo = Math.min(time, Number.MAX_VALUE);
    const found: number[] = [];
    const [dues, serials] = [this.#dues, this.#serials];
    let earliest = Infinity;
    for (let slot = 0; slot < this.#keys.slotCount; slot++) {
      if (dues[slot] <= upTo) found.push(slot);
      else if (dues[slot] < earliest) earliest = dues[slot];
    }
    this.#earliestDue = earliest;
    if (this.#spill !== undefined && this.#spill.earliestDue <= upTo) {
      this.#evict(this.#spill, this.#isReadAtEnd ? undefined : found);
      return yield* this.#bringBack(this.#spill.takeDue(upTo));
    }
    yield* chunksOf(found.sort((a, b) => dues[a] - dues[b] || serials[a] - serials[b]));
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

  /** Every group, to be read. With no back end, they come in the order of their first rows. */
  async *all(): AsyncGenerator<number[], void> {
    if (this.#spill !== undefined) {
      this.#evict(this.#spill);
      return yield* this.#bringBack(this.#spill.takeAll());
    }
    if (this.#isWhole || this.#stored === undefined) {
      const serials = this.#serials;
      return yield* chunksOf(Array.from(this.#keys.slots()).sort((a, b) => serials[a] - serials[b]));
    }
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

  /** Call it after each batch. If memory is over the limit, all groups go to the storage or are spilled. */
  trim(): void {
    if (this.#limit !== undefined) {
      this.flush();
      if (!this.#limit.isPassedBy(this.#usage())) return;
      const Spill = this.#isReadAtEnd ? PartialGroups : ParkedGroups;
      this.#evict((this.#spill ??= new Spill(this.#context.memory, this.#states)));
    } else if (this.#keys.size > this.#limits.cachedMax) {
      this.flush();
      this.#releaseAll(true);
      this.#isWhole = false;
    }
  }

  /** Gives back its memory and its spill files. */
  close(): void {
    this.#limit?.release();
    this.#spill?.close();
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

  #usage(): Usage {
    const usage = new Usage();
    const { slotCount } = this.#keys;
    usage.arrayBytes += slotCount * 4 * FLOAT_SLOT_BYTES;
    usage.heapBytes += slotCount * SORTING_BYTES;
    this.#keys.measure(usage);
    this.#states.measure(usage, slotCount);
    return usage;
  }

  /** Spills the groups in these slots, or all. */
  #evict(spill: GroupSpill, slots?: readonly number[]): void {
    this.flush();
    for (const slot of slots ?? this.#keys.slots()) {
      spill.put(slot, this.keyOf(slot), { due: this.#dues[slot], serial: this.#serials[slot] });
      if (slots !== undefined) this.#release(slot);
    }
    if (slots === undefined) this.#releaseAll(true);
  }

  /** Gives spilled groups slots again, a chunk at a time. */
  *#bringBack(groups: Iterable<SpilledGroup>): Generator<number[], void> {
    if (this.#isReadAtEnd) {
      this.#releaseAll(false);
      this.#limit?.release();
    }
    for (const chunk of spilledChunksOf(groups)) {
      const { slots } = this.#assign(packedBytes(chunk.map(({ key }) => key)));
      chunk.forEach((group, index) => this.#restore(slots[index], group));
      yield Array.from(slots);
      if (this.#isReadAtEnd) this.#releaseAll(true);
      else this.trim();
    }
  }

  #restore(slot: number, { due, serial, state }: SpilledGroup): void {
    this.#dues[slot] = due;
    this.#serials[slot] = serial;
    this.#earliestDue = Math.min(this.#earliestDue, due);
    this.#states.merge(slot, state);
  }

  #assign(keys: PackedKeys): { slots: Int32Array; fresh: number[] } {
    const assigned = this.#keys.assign(keys);
    if (this.#keys.slotCount > this.#dues.length) this.#grow(2 * this.#keys.slotCount);
    for (const slot of assigned.fresh) {
      this.#dues[slot] = Infinity;
      this.#storedDues[slot] = Number.NaN;
      this.#serials[slot] = this.#serial++;
    }
    return assigned;
  }

  async #load(keys: PackedKeys): Promise<Int32Array> {
    const { slots, fresh } = this.#assign(keys);
    for (const slot of this.#spill && !this.#isReadAtEnd ? fresh : []) {
      const group = this.#spill?.take(this.keyOf(slot));
      if (group !== undefined) this.#restore(slot, group);
    }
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
    this.#serials = grown(this.#serials, capacity);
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

  #releaseAll(keepsRoom: boolean): void {
    for (const slot of this.#keys.slots()) this.#release(slot);
    this.#keys.clear(keepsRoom);
    for (const set of this.#states.distinctSets ?? []) set.values.compact(keepsRoom);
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

function* spilledChunksOf(groups: Iterable<SpilledGroup>): Generator<SpilledGroup[], void> {
  let [chunk, bytes]: [SpilledGroup[], number] = [[], 0];
  for (const group of groups) {
    bytes += group.byteCount;
    if (chunk.push(group) < CHUNK_GROUPS && bytes < CHUNK_BYTES) continue;
    yield chunk;
    [chunk, bytes] = [[], 0];
  }
  if (chunk.length > 0) yield chunk;
}

function packedBytes(keys: readonly Buffer[]): PackedKeys {
  const offsets = offsetsOf(keys);
  const bytes = Buffer.allocUnsafe(offsets[keys.length]);
  keys.forEach((key, index) => copyBytes(key, 0, key.length, bytes, offsets[index]));
  return { bytes, offsets, nulls: new Uint8Array(keys.length) };
}

function offsetsOf(keys: readonly { readonly length: number }[]): Uint32Array {
  const offsets = new Uint32Array(keys.length + 1);
  keys.forEach((key, index) => (offsets[index + 1] = offsets[index] + key.length));
  return offsets;
}

export function packed(keys: readonly ByteString[]): PackedKeys {
  return { bytes: toBytes(keys.join('')), offsets: offsetsOf(keys), nulls: new Uint8Array(keys.length) };
}
