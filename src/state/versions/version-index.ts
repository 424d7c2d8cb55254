import { DeferredEntries } from './deferred-entries.js';
import { Entries } from './entries.js';
import { KeyTable, type SharedKeys } from './key-table.js';
import { type Loss, Losses } from './losses.js';
import { mergeTail, type VersionShape } from './merge-tail.js';
import { allocate, FULL_BYTES } from './off-heap.js';
import { PayloadArena } from './payload-arena.js';
import { TILE_ROWS } from './prefetch.js';
import { RecentMatches } from './recent-matches.js';
import { Runs, type SharedRuns } from './runs.js';

/** A version on its way in. Callers fill one such object again and again. */
export class NewVersion {
  time = -Infinity;
  fine = 0;
  end = Infinity;
  endFine = 0;
  isDelete = false;
  /** The rank of its split. Of versions with equal times the greatest rank wins, and then the last put. */
  rank = 0;
  payload: Buffer = Buffer.alloc(0);
  payloadStart = 0;
  payloadEnd = 0;
}

/** A finished index, for other threads to read. */
export interface SharedIndex {
  readonly shape: VersionShape;
  readonly keys: SharedKeys;
  readonly runs: SharedRuns;
  readonly payloads: ArrayBufferLike;
  readonly losses: ArrayBufferLike;
  readonly versionCount: number;
}

export interface IndexOptions {
  readonly shared?: SharedIndex;
  /** Set for a cache, which goes by the size of its payloads for what it has to write. */
  readonly keepsPayloadsApart?: boolean;
}

const tileFirsts = new Int32Array(TILE_ROWS);
const tileCounts = new Int32Array(TILE_ROWS);

// Versions that replace others take room until they are sorted in, so only so many wait for that.
const UNSORTED_VERSIONS_MIN = 1 << 16;
const DEFERRED_VERSIONS_MIN = 1 << 22;

/**
 * Each key's versions in time order, off the JavaScript heap. A version that comes out of order is only appended;
 * `settle` sorts it in, and must be called before anything is read. Entries move at any change.
 */
export class VersionIndex {
  readonly shape: VersionShape;
  readonly keys: KeyTable;
  readonly runs: Runs;
  /** Whatever changes or moves a key's entries makes it forget them. */
  readonly recent = new RecentMatches();
  payloads: PayloadArena;
  versionCount: number;
  #losses: Losses;
  readonly #deferred: DeferredEntries;
  #unsortedKeys: number[] = [];
  #unsortedCount = 0;

  constructor(shape: VersionShape, { shared, keepsPayloadsApart = false }: IndexOptions = {}) {
    this.shape = shape;
    this.keys = new KeyTable(shared?.keys);
    this.runs = new Runs(shape.hasEnds, shared?.runs);
    this.payloads = new PayloadArena(
      shared?.payloads ?? allocate(0),
      shared?.payloads.byteLength ?? 0,
      !keepsPayloadsApart,
    );
    this.versionCount = shared?.versionCount ?? 0;
    this.#losses = new Losses(shared?.losses);
    this.#deferred = new DeferredEntries(shape.hasEnds);
  }

  get entries(): Entries {
    return this.runs.entries;
  }

  /** All that is allocated, used or not. */
  get byteCount(): number {
    return this.keys.byteCount + this.#losses.byteCount + this.runs.byteCount + this.payloads.bytes.length;
  }

  /** Without the room at the end of the arrays, which takes no memory until it is written. */
  get usedBytes(): number {
    return this.keys.byteCount + this.#losses.byteCount + this.runs.usedBytes + this.payloads.usedBytes;
  }

  /** The most that it may take before long: for a moment, sorting or growing holds an old array and a new one. */
  get peakBytes(): number {
    return this.usedBytes + this.#deferred.heldBytes + Math.max(this.#entryBytes, 2 * this.keys.byteCount);
  }

  /** Whether it is near the most that its arrays can address. */
  get isFull(): boolean {
    return this.keys.isFull || Math.max(this.#entryBytes, this.payloads.usedBytes) > FULL_BYTES;
  }

  get #entryBytes(): number {
    return this.versionCount * Entries.bytesEach(this.shape.hasEnds);
  }

  firstOf(key: number): number {
    return this.runs.firstOf(key);
  }

  countOf(key: number): number {
    return this.runs.countOf(key);
  }

  /** Whether the key may have lost a version that starts in this millisecond or later. */
  lostAfter(key: number, time: number): boolean {
    return this.#losses.isAfter(key, time);
  }

  lossOf(key: number): Loss | undefined {
    return this.#losses.of(key);
  }

  /** Widens what the key is known to have lost. */
  addLoss(key: number, time: number, fine: number, reach: number): void {
    this.recent.forget(key);
    this.#losses.add(key, time, fine, reach);
  }

  put(key: number, version: NewVersion): void {
    if (this.#deferred.count > 0) this.settle();
    const entry = this.#push(key);
    this.#fill(this.entries, entry, version, this.#addRecord(version));
    this.#noteOrder(key);
    if (this.#unsortedCount > Math.max(UNSORTED_VERSIONS_MIN, this.versionCount / 2)) this.settle();
  }

  /** As `put`, but much faster where many versions come before the next `settle`: only that finds them their places. */
  defer(key: number, version: NewVersion): void {
    const entry = this.#deferred.add(key);
    this.#fill(this.#deferred.entries, entry, version, this.#addRecord(version));
    const { count } = this.#deferred;
    if (count > DEFERRED_VERSIONS_MIN && count > Math.max(this.versionCount * 0.8, this.keys.size * 4)) this.settle();
  }

  /** Loads what `put` will touch for the keys from `keys[from]` up to `keys[to]`: see `prefetch.ts`. */
  prefetchEnds(keys: Int32Array, from: number, to: number): void {
    this.runs.findAll(keys, from, to - from, tileFirsts, tileCounts);
    for (let at = 0; at < to - from; at++) tileFirsts[at] += tileCounts[at];
    this.entries.prefetchEach(tileFirsts, to - from);
  }

  /** Makes room for `count` versions of a key that has none. */
  reserve(key: number, count: number): void {
    const { entries } = this;
    this.runs.reserve(key, count);
    if (this.entries !== entries) this.recent.clear();
  }

  /** Adds a version that is known to come after the key's others, and whose record is among the payloads. */
  append(key: number, version: NewVersion, record: number): void {
    const entry = this.#push(key);
    const first = this.firstOf(key);
    this.#fill(this.entries, entry, version, record);
    this.runs.narrow(key, first, entry + 1);
    if (this.shape.hasEnds) this.entries.linkOuter(first, entry, entry + 1);
  }

  /** Fills `version` from an entry, and returns it. */
  read(entry: number, version: NewVersion): NewVersion {
    const { entries, payloads } = this;
    const record = entries.record(entry);
    version.time = entries.time(entry);
    version.fine = entries.fine(entry);
    version.isDelete = entries.isDelete(entry);
    if (this.shape.hasEnds) {
      version.end = entries.end(entry);
      version.endFine = entries.endFine(entry);
    }
    version.rank = payloads.rankOf(record);
    version.payload = payloads.bytes;
    version.payloadStart = payloads.payloadStart(record);
    version.payloadEnd = payloads.payloadEnd(record);
    return version;
  }

  settle(): void {
    if (this.#deferred.count > 0) {
      if (this.#deferred.count < this.versionCount / 8) this.#placeEach();
      else this.#placeAll();
      this.#deferred.clear();
    }
    if (this.#unsortedKeys.length > 0) {
      for (const key of this.#unsortedKeys) this.#sort(key);
      this.#unsortedKeys = [];
      this.#unsortedCount = 0;
    }
    if (this.payloads.isMostlyDead) this.#repackPayloads(1.5);
  }

  /**
   * Drops the key's entries before `keptFrom`, except that on a validity table those which end after `horizon` stay,
   * and notes the loss. The index must be settled. Returns whether anything was dropped.
   */
  dropBefore(key: number, keptFrom: number, horizon = Infinity): boolean {
    const { entries } = this;
    const first = this.firstOf(key);
    const end = first + this.countOf(key);
    const { hasEnds } = this.shape;
    let newFirst = keptFrom;
    let reach = -Infinity;
    for (let entry = keptFrom - 1; entry >= first; entry--) {
      if (hasEnds && entries.endsAfter(entry, horizon, 0)) {
        entries.copy(entries, entry, --newFirst, 1);
        continue;
      }
      if (hasEnds) reach = Math.max(reach, entries.end(entry) + (entries.endFine(entry) > 0 ? 1 : 0));
      this.payloads.release(entries.record(entry));
    }
    if (newFirst === first) return false;
    this.addLoss(key, entries.time(keptFrom), entries.fine(keptFrom), reach);
    this.runs.narrow(key, newFirst, end);
    this.versionCount -= newFirst - first;
    if (hasEnds) entries.linkOuter(newFirst, newFirst, end);
    return true;
  }

  /**
   * Keeps the keys with these ids, which ascend, and numbers them anew from 0. With `keepsRoom` it reuses its arrays:
   * a cache that allocated new ones at each eviction would hold several sets until the collector came round.
   */
  retain(ids: readonly number[], keepsRoom: boolean): void {
    this.settle();
    const losses = this.#losses;
    this.#losses = new Losses();
    this.versionCount = 0;
    ids.forEach((oldId, id) => {
      this.versionCount += this.countOf(oldId);
      const loss = losses.of(oldId);
      if (loss !== undefined) this.#losses.add(id, loss.time, loss.fine, loss.reach);
    });
    this.runs.retain(ids, keepsRoom);
    this.keys.retain(ids, keepsRoom);
    this.#repackPayloads(keepsRoom ? 1.5 : 0.5);
    if (!keepsRoom) this.shrink();
  }

  /** Empties it and keeps its arrays, so no slice of a payload may be in use. V8 is slow to free large ones. */
  clear(): void {
    this.keys.retain([], true);
    this.runs.retain([], true);
    this.payloads = this.payloads.emptied();
    this.recent.clear();
    this.#deferred.clear();
    this.#losses = new Losses();
    this.#unsortedKeys = [];
    this.versionCount = this.#unsortedCount = 0;
  }

  /** Gives back spare room, for an index that will not grow. */
  shrink(): void {
    this.settle();
    this.#deferred.release();
    this.recent.clear();
    this.runs.shrink(this.versionCount);
    if (this.payloads.deadBytes > this.payloads.usedBytes / 8) this.#repackPayloads(1);
  }

  /** Moves the index into memory that other threads can read. It must not change afterwards. */
  share(): SharedIndex {
    this.shrink();
    const { shape, keys, runs, payloads, versionCount } = this;
    const losses = this.#losses.share();
    return { shape, keys: keys.share(), runs: runs.share(), payloads: payloads.share(), losses, versionCount };
  }

  /** Adds an entry to the key's run. */
  #push(key: number): number {
    const { entries } = this;
    const entry = this.runs.push(key);
    if (this.entries === entries) this.recent.forget(key);
    else this.recent.clear();
    return entry;
  }

  #addRecord({ payload, payloadStart, payloadEnd, rank }: NewVersion): number {
    return this.payloads.add(payload, payloadStart, payloadEnd, rank);
  }

  #fill(entries: Entries, entry: number, version: NewVersion, record: number): void {
    entries.set(entry, version.time, version.fine, version.isDelete, record);
    if (this.shape.hasEnds) entries.setEnd(entry, version.end, version.endFine);
    this.versionCount++;
  }

  /** For a key that has just got one more entry. */
  #noteOrder(key: number): void {
    const wasSorted = this.runs.sortedCountOf(key) === this.countOf(key) - 1;
    if (wasSorted && this.runs.extendSorted(key)) return;
    if (wasSorted) this.#unsortedKeys.push(key);
    this.#unsortedCount++;
  }

  /** It copies the whole index, which a few deferred entries are not worth. */
  #placeAll(): void {
    const { runs, keys } = this;
    runs.pushAll(this.#deferred, keys.size);
    this.recent.clear();
    this.#unsortedKeys = [];
    for (let key = 0; key < keys.size; key++) {
      let left = runs.countOf(key) - runs.sortedCountOf(key);
      while (left > 0 && runs.extendSorted(key)) left--;
      if (left > 0) this.#sort(key);
    }
  }

  #placeEach(): void {
    const { keys, entries, count } = this.#deferred;
    for (let at = 0; at < count; at++) {
      const entry = this.#push(keys[at]);
      this.entries.copy(entries, at, entry, 1);
      this.#noteOrder(keys[at]);
    }
  }

  #sort(key: number): void {
    const first = this.firstOf(key);
    const end = first + this.countOf(key);
    const newEnd = mergeTail(this.entries, this.payloads, this.shape, first, first + this.runs.sortedCountOf(key), end);
    this.runs.narrow(key, first, newEnd);
    this.versionCount -= end - newEnd;
  }

  #repackPayloads(growth: number): void {
    this.recent.clear();
    const { entries, payloads: old } = this;
    const payloads = (this.payloads = old.successor(growth));
    for (let key = 0; key < this.keys.size; key++) {
      const count = this.countOf(key);
      for (let entry = count > 0 ? this.firstOf(key) : 0, end = entry + count; entry < end; entry++)
        entries.setRecord(entry, payloads.adopt(old, entries.record(entry)));
    }
  }
}
