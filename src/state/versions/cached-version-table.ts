import type { MaybePromise } from '../../types/value.js';
import { ALL_KEYS, type ByteString, keyAfter, toByteString } from '../byte-string.js';
import { allOf, andThen, repeat } from '../maybe-promise.js';
import type { OrderedMap } from '../ordered-map.js';
import type { PackedKeys } from '../rows/column-keys.js';
import { CHUNK_BYTES_TARGET, ChunkReader, isWholeHistory, versionCountOf } from './chunk.js';
import { ChunkDirectory } from './chunk-directory.js';
import { type CacheBudget, recentKeys } from './eviction.js';
import { chunksOf, HeadCursor } from './head-cursor.js';
import type { VersionShape } from './merge-tail.js';
import { reallocate } from './off-heap.js';
import type { NewVersion } from './version-index.js';
import { VersionTable } from './version-table.js';

const KEPT_SHARE = 0.5;
/** A table further over its allowance than this, as when another has grown, gives its spare room back. */
const ROOM_KEPT_UP_TO = 1.25;
/** Each key that is asked for and missing brings this many more with it, until the table is read or the cache half full. */
const WARM_KEYS_PER_MISS = 16;
/** Taking a key in and evicting another costs more than a local read. One that is in real use soon gets its turn. */
const MISSES_PER_ADMISSION = 16;
const CHANGE_OVERHEAD_BYTES = 100;
const VERSION_OVERHEAD_BYTES = 12;

/**
 * A table whose index is a write-back cache of whole keys, in front of their chunks in a map. Ids and `index` change
 * at `load`, `sweep` and a commit, and calls of those must not overlap.
 */
export class CachedVersionTable extends VersionTable {
  /** An estimate of what `flush` would write. */
  unflushedBytes = 0;
  readonly #map: OrderedMap;
  /** Holds where the sweep stands, under the table's name. */
  readonly #sweeps: OrderedMap;
  readonly #budget: CacheBudget;
  /** Whether the index has every key of the map, so that a key it lacks is new. */
  #whole = false;
  /** Reads the map into the index bit by bit, until it is whole or turns out not to fit. */
  #warming: HeadCursor | undefined;
  /** The keys from this id on have been asked for, and not read yet. */
  #loadedCount = 0;
  #usedAt: Uint32Array = new Uint32Array(16);
  #isDirty: Uint8Array = new Uint8Array(16);
  #dirty: number[] = [];
  #tick = 0;
  #hasEvicted = false;
  #missCount = 0;
  #directories = new Map<number, ChunkDirectory>();
  #directoryBytes = 0;
  /** What the last eviction had to keep, if that was more than the allowance. */
  #keptBytes = 0;
  #sweptHorizon = -Infinity;
  #passHorizon: number | undefined;

  constructor(shape: VersionShape, map: OrderedMap, sweeps: OrderedMap, budget: CacheBudget) {
    super(shape, { keepsPayloadsApart: true });
    this.#map = map;
    this.#sweeps = sweeps;
    this.#budget = budget;
    this.#warming = new HeadCursor(map, ALL_KEYS);
    budget.members.add(this);
  }

  override get isResident(): boolean {
    return false;
  }

  get dirtyKeyCount(): number {
    return this.#dirty.length;
  }

  get cachedBytes(): number {
    return this.index.usedBytes + this.#usedAt.length * 5 + this.#directoryBytes;
  }

  /** A key that has no versions may get an id even without `adds`: that remembers the miss. */
  override load(keys: PackedKeys, adds: boolean): MaybePromise<Int32Array> {
    this.trim();
    const ids = this.index.keys.idsOf(keys, adds || !this.#whole);
    const tick = this.#nextTick();
    const usedAt = this.#usedAt;
    for (let row = 0; row < ids.length; row++) if (ids[row] >= 0) usedAt[ids[row]] = tick;
    return andThen(this.#readMissing(), () => ids);
  }

  override loadKey(key: ByteString, adds: boolean): MaybePromise<number> {
    this.trim();
    const id = this.idOf(key, adds || !this.#whole);
    const tick = this.#nextTick();
    if (id >= 0) this.#usedAt[id] = tick;
    const reading = this.#readMissing();
    return reading === undefined ? id : reading.then(() => id);
  }

  /** For one lookup in a table too large for its cache: the key's only chunk, if it is better read than loaded. */
  chunkPastCache(key: ByteString): ByteString | undefined {
    if (!this.#hasEvicted || !this.#map.home.backend?.isLocal || this.idOf(key, false) >= 0) return undefined;
    if (++this.#missCount % MISSES_PER_ADMISSION === 0) return undefined;
    const head = this.#map.get(key);
    return typeof head === 'string' && isWholeHistory(head) ? head : undefined;
  }

  override put(key: number, version: NewVersion): void {
    this.#changed(key, version.time, version.time);
    this.unflushedBytes += VERSION_OVERHEAD_BYTES + version.payloadEnd - version.payloadStart;
    super.put(key, version);
  }

  protected override dropped(key: number, upTo: number): void {
    this.#changed(key, -Infinity, upTo);
  }

  /** Goes through the map if the cache does not hold it all, and loads only the keys that have something to drop. */
  override sweep(horizon: number, keyCount: number): MaybePromise<void> {
    if (this.#whole) return super.sweep(horizon, keyCount);
    if (horizon <= this.#sweptHorizon) return undefined;
    const { name } = this.#map;
    return andThen(this.#sweeps.get(name), (from = '') => {
      if (from === '') this.#passHorizon = horizon;
      const cursor = new HeadCursor(this.#map, { from, below: undefined });
      let left = keyCount;
      const visit = (found: boolean): MaybePromise<boolean> => {
        if (!found) {
          if (from !== '') this.#sweeps.delete(name);
          this.#sweptHorizon = this.#passHorizon ?? -Infinity;
          return false;
        }
        if (--left <= 0) this.#sweeps.put(name, keyAfter(cursor.key));
        if (!(secondTimeOf(cursor.head) < horizon)) return left > 0;
        return andThen(this.loadKey(cursor.key, false), (id) => {
          this.settle();
          this.prune(id, horizon);
          return left > 0;
        });
      };
      return repeat(() => andThen(cursor.next(), visit));
    });
  }

  /** Writes the chunks that have changed to the map. */
  flush(): void {
    if (this.#dirty.length === 0) return;
    this.settle();
    const { index } = this;
    for (const id of this.#dirty) {
      this.#isDirty[id] = 0;
      const key = toByteString(index.keys.keyOf(id));
      const directory = this.#directories.get(id);
      if (directory === undefined) {
        this.#keepDirectory(id, ChunkDirectory.writeWhole(index, id, key, this.#map));
      } else {
        this.#directoryBytes -= directory.byteCount;
        directory.flush(index, id, key, this.#map);
        this.#directoryBytes += directory.byteCount;
      }
    }
    this.#dirty = [];
    this.unflushedBytes = 0;
  }

  /** Evicts the keys that were used least recently, if the table is over its allowance. */
  trim(): void {
    const bytes = this.cachedBytes;
    const allowance = this.#budget.allowance(this);
    if (bytes <= allowance || this.#loadedCount < this.index.keys.size) return;
    // One batch's keys may not fit, and evicting again at once would not help.
    if (bytes <= this.#keptBytes * 1.25) return;
    this.flush();
    this.#hasEvicted = true;
    const [usedAt, directories] = [this.#usedAt, this.#directories];
    const kept = recentKeys(this.index, usedAt, this.#tick, (KEPT_SHARE * allowance) / bytes);
    this.index.retain(kept, bytes < allowance * ROOM_KEPT_UP_TO && this.index.keys.byteCount < allowance / 2);
    this.#forgetKeys();
    kept.forEach((oldId, id) => {
      usedAt[id] = usedAt[oldId];
      this.#keepDirectory(id, directories.get(oldId));
    });
    this.#usedAt = usedAt.slice(0, kept.length);
    this.#keptBytes = this.cachedBytes > allowance ? this.cachedBytes : 0;
  }

  /** A cache goes on taking keys in, and so keeps its room. */
  override seal(): void {
    this.settle();
  }

  /** Forgets the cache with all that it has not flushed, and gives back its share of the budget. */
  override discard(): void {
    super.discard();
    this.#forgetKeys();
    this.#budget.members.delete(this);
  }

  #forgetKeys(): void {
    const { index } = this;
    this.#whole = false;
    this.#warming = undefined;
    this.#loadedCount = index.keys.size;
    this.#usedAt = new Uint32Array(index.keys.size);
    this.#isDirty = new Uint8Array(index.keys.size);
    this.#dirty = [];
    this.#directories = new Map();
    this.#directoryBytes = 0;
  }

  #nextTick(): number {
    this.#fitKeys();
    return (this.#tick = (this.#tick + 1) >>> 0);
  }

  #fitKeys(): void {
    const { size } = this.index.keys;
    if (size <= this.#usedAt.length) return;
    this.#usedAt = new Uint32Array(reallocate(this.#usedAt.buffer, this.#usedAt.byteLength, size * 4));
    this.#isDirty = new Uint8Array(reallocate(this.#isDirty.buffer, this.#isDirty.length, size));
  }

  #changed(id: number, from: number, to: number): void {
    const directory = this.#directories.size === 0 ? undefined : this.#directories.get(id);
    if (directory !== undefined) this.unflushedBytes += directory.mark(from, to) * CHUNK_BYTES_TARGET;
    if (this.#isDirty[id] === 1) return;
    this.#isDirty[id] = 1;
    this.#dirty.push(id);
    const { payloads, versionCount } = this.index;
    const versionBytes = VERSION_OVERHEAD_BYTES + (payloads.usedBytes - payloads.deadBytes) / (versionCount + 1);
    const rewritten = directory === undefined ? Math.round(this.index.countOf(id) * versionBytes) : 0;
    this.unflushedBytes += CHANGE_OVERHEAD_BYTES + rewritten;
  }

  #keepDirectory(id: number, directory: ChunkDirectory | undefined): void {
    if (directory === undefined) return;
    this.#directories.set(id, directory);
    this.#directoryBytes += directory.byteCount;
  }

  #readMissing(): Promise<void> | undefined {
    const { keys } = this.index;
    if (this.#whole) this.#loadedCount = keys.size;
    const missing = keys.size - this.#loadedCount;
    if (missing === 0) return undefined;
    const reading = andThen(this.#warmUp(missing * WARM_KEYS_PER_MISS), () => {
      const reads: MaybePromise<ByteString[]>[] = [];
      const firstId = this.#loadedCount;
      // Warming up has read some of them, or all that exist.
      for (let id = firstId; id < keys.size && !this.#whole; id++) {
        reads.push(this.index.countOf(id) > 0 ? [] : this.#read(toByteString(keys.keyOf(id))));
      }
      return andThen(allOf(reads), (found) => {
        found.forEach((chunks, offset) => this.#install(firstId + offset, chunks));
        this.#loadedCount = keys.size;
      });
    });
    return reading instanceof Promise ? reading : undefined;
  }

  #read(key: ByteString): MaybePromise<ByteString[]> {
    return andThen(this.#map.get(key), (head) => (head === undefined ? [] : chunksOf(this.#map, key, head)));
  }

  #warmUp(keyCount: number): MaybePromise<void> {
    const cursor = this.#warming;
    if (cursor === undefined) return undefined;
    // If a read fails, the cursor has passed a key that the index lacks, and must not be used again.
    this.#warming = undefined;
    let left = keyCount;
    const visit = (found: boolean): MaybePromise<boolean> => {
      this.#whole = !found;
      if (!found || this.cachedBytes > KEPT_SHARE * this.#budget.allowance(this)) return false;
      const id = this.idOf(cursor.key, true);
      this.#fitKeys();
      return andThen(this.index.countOf(id) > 0 ? [] : chunksOf(this.#map, cursor.key, cursor.head), (chunks) => {
        this.#install(id, chunks);
        if (--left === 0) this.#warming = cursor;
        return left > 0;
      });
    };
    return repeat(() => andThen(cursor.next(), visit));
  }

  #install(id: number, chunks: readonly ByteString[]): void {
    if (chunks.length === 0) return;
    const { index } = this;
    const directory = chunks.length > 1 ? new ChunkDirectory() : undefined;
    // With room for one more, as a key is often loaded to be written.
    index.reserve(
      id,
      chunks.reduce((count, chunk) => count + versionCountOf(chunk), 1),
    );
    for (const chunk of chunks) {
      const reader = new ChunkReader(chunk, index.payloads);
      while (reader.read()) index.append(id, reader.version, reader.record);
      if (reader.loss !== undefined) index.addLoss(id, reader.loss.time, reader.loss.fine, reader.loss.reach);
      if (reader.next !== undefined) directory?.addFence(reader.next);
    }
    this.#keepDirectory(id, directory);
  }
}

/** A key has something to prune only once the horizon is past its second version. */
function secondTimeOf(head: ByteString): number {
  const reader = new ChunkReader(head, 'brief');
  return reader.read() && reader.read() ? reader.version.time : (reader.next?.time ?? Infinity);
}
