import type { DeferredEntries } from './deferred-entries.js';
import { Entries } from './entries.js';
import { allocate, allocateMapped, growsInPlace, reallocate, sharedCopy } from './off-heap.js';
import { prefetchEach } from './prefetch.js';

// A run is described by four words.
const RUN_WORDS = 4;
const FIRST = 0;
const COUNT = 1;
const CAPACITY = 2;
const SORTED_COUNT = 3;

export interface SharedRuns {
  readonly words: ArrayBufferLike;
  readonly entries: ArrayBufferLike;
}

/** Where each key's entries lie: side by side in one array, as a run with some room to grow. */
export class Runs {
  entries: Entries;
  #words: Int32Array;
  /** Up to here the entries belong to runs, or are holes between them. */
  #used: number;
  readonly #hasEnds: boolean;

  constructor(hasEnds: boolean, shared?: SharedRuns) {
    this.#hasEnds = hasEnds;
    this.#words = new Int32Array(shared?.words ?? allocate(64));
    this.entries = new Entries(shared?.entries ?? allocate(0), hasEnds);
    this.#used = this.entries.capacity;
  }

  get byteCount(): number {
    return this.#words.byteLength + this.#heldCount * Entries.bytesEach(this.#hasEnds);
  }

  get usedBytes(): number {
    return this.#words.byteLength + this.#used * Entries.bytesEach(this.#hasEnds);
  }

  /** The entries that there is room for. The end of a buffer that grows in place is only addresses. */
  get #heldCount(): number {
    return growsInPlace(this.entries.buffer) ? this.#used : this.entries.capacity;
  }

  firstOf(key: number): number {
    return this.#words[key * RUN_WORDS + FIRST];
  }

  countOf(key: number): number {
    return key * RUN_WORDS < this.#words.length ? this.#words[key * RUN_WORDS + COUNT] : 0;
  }

  /** How many of the key's entries, from its first on, are known to be in order. */
  sortedCountOf(key: number): number {
    return this.#words[key * RUN_WORDS + SORTED_COUNT];
  }

  /** The first entry and the count of `length` keys from `keys[from]` on; 0 and 0 where there is no key. */
  findAll(keys: Int32Array, from: number, length: number, firsts: Int32Array, counts: Int32Array): void {
    const words = this.#words;
    prefetchEach(words, keys, from, length, RUN_WORDS);
    for (let at = 0; at < length; at++) {
      const run = keys[from + at] * RUN_WORDS;
      const isKnown = run >= 0 && run < words.length;
      firsts[at] = isKnown ? words[run + FIRST] : 0;
      counts[at] = isKnown ? words[run + COUNT] : 0;
    }
  }

  /** Adds an entry to the key's run, for the caller to fill. */
  push(key: number): number {
    const run = this.#runOf(key);
    const words = this.#words;
    const count = words[run + COUNT];
    if (count === words[run + CAPACITY]) this.reserve(key, count === 0 ? 1 : Math.max(4, count * 2));
    return words[run + FIRST] + words[run + COUNT]++;
  }

  /** Counts the first unsorted entry of the key as sorted, if it starts after the one before. */
  extendSorted(key: number): boolean {
    const { entries } = this;
    const run = key * RUN_WORDS;
    const first = this.#words[run + FIRST];
    const entry = first + this.#words[run + SORTED_COUNT];
    if (entry > first && !entries.startsBefore(entry - 1, entries.time(entry), entries.fine(entry))) return false;
    this.#words[run + SORTED_COUNT]++;
    if (this.#hasEnds) entries.linkOuter(first, entry, entry + 1);
    return true;
  }

  /** Cuts the key's run down to these entries, which are sorted. */
  narrow(key: number, first: number, end: number): void {
    const words = this.#words;
    const run = key * RUN_WORDS;
    words[run + CAPACITY] -= first - words[run + FIRST];
    words[run + FIRST] = first;
    words[run + COUNT] = words[run + SORTED_COUNT] = end - first;
  }

  /** Moves the key's run to the end of the entries, with that much room. */
  reserve(key: number, capacity: number): void {
    const run = this.#runOf(key);
    const words = this.#words;
    if (this.#used + capacity > this.entries.capacity) this.#grow(capacity);
    this.entries.copy(this.entries, words[run + FIRST], this.#used, words[run + COUNT]);
    words[run + FIRST] = this.#used;
    words[run + CAPACITY] = capacity;
    this.#used += capacity;
  }

  /**
   * Adds the entries, and spoils their keys, by a counting sort that leaves no spare room. The arrays are shared from the
   * start, since a table that is loaded so is about to be.
   */
  pushAll(deferred: DeferredEntries, keyCount: number): void {
    const { keys, entries, count, areGrouped } = deferred;
    const held = this.#limitRoom(1, 0);
    if (keyCount * RUN_WORDS > this.#words.length) {
      const old = this.#words;
      (this.#words = new Int32Array(allocateMapped(keyCount * RUN_WORDS * 4, true))).set(old);
    }
    const words = this.#words;
    // An index that has been cleared mostly has the room.
    const hasRoom = held === 0 && count <= this.entries.capacity;
    if (held === 0 && areGrouped && !hasRoom) {
      describeGroups(keys, count, words);
      this.entries = deferred.release();
      this.#used = count;
      return;
    }
    countKeys(keys, count, words);
    const bytes = (held + count) * Entries.bytesEach(this.#hasEnds);
    this.#moveTo(hasRoom ? this.entries.buffer : allocate(bytes, bytes, true));
    findPlaces(keys, count, words);
    this.entries.scatter(entries, keys, count);
  }

  /** Keeps the runs of the keys with these ids, which ascend, and numbers them anew from 0. */
  retain(ids: readonly number[], keepsRoom: boolean): void {
    const old = this.#words;
    const words = keepsRoom ? old : new Int32Array(allocate((ids.length + 1) * RUN_WORDS * 4));
    ids.forEach((oldId, id) => {
      for (let word = 0; word < RUN_WORDS; word++) words[id * RUN_WORDS + word] = old[oldId * RUN_WORDS + word] ?? 0;
    });
    this.#words = words.fill(0, ids.length * RUN_WORDS);
    this.#used = 0;
    for (const run of ids.map((_, id) => id * RUN_WORDS).sort((a, b) => words[a + FIRST] - words[b + FIRST])) {
      this.entries.copy(this.entries, words[run + FIRST], this.#used, words[run + COUNT]);
      words[run + FIRST] = this.#used;
      this.#used += words[run + CAPACITY] = Math.min(words[run + CAPACITY], words[run + COUNT] + 1);
    }
  }

  /** Gives back the spare room, if that is worth a copy. `count` is that of all entries. */
  shrink(count: number): void {
    if (count < this.#heldCount * 0.9) this.#moveTo(allocate(this.#limitRoom(1, 0) * Entries.bytesEach(this.#hasEnds)));
  }

  share(): SharedRuns {
    this.#words = new Int32Array(sharedCopy(this.#words.buffer));
    this.entries = new Entries(sharedCopy(this.entries.buffer), this.#hasEnds);
    return { words: this.#words.buffer, entries: this.entries.buffer };
  }

  #runOf(key: number): number {
    const run = key * RUN_WORDS;
    if (run >= this.#words.length)
      this.#words = new Int32Array(reallocate(this.#words.buffer, this.#words.byteLength, (run + RUN_WORDS) * 4));
    return run;
  }

  #grow(extra: number): void {
    const bytes = (this.#limitRoom(2, 2) + extra) * Entries.bytesEach(this.#hasEnds);
    this.#moveTo(allocate(bytes, bytes * 2));
  }

  /** Leaves each run a capacity of at most `factor` times its count and `spare`, and returns their sum. */
  #limitRoom(factor: number, spare: number): number {
    const words = this.#words;
    let sum = 0;
    for (let run = 0; run < words.length; run += RUN_WORDS)
      sum += words[run + CAPACITY] = Math.min(words[run + CAPACITY], words[run + COUNT] * factor + spare);
    return sum;
  }

  /** Copies the runs into a new array, leaving out the holes between them. */
  #moveTo(buffer: ArrayBufferLike): void {
    const words = this.#words;
    const old = this.entries;
    const entries = (this.entries = new Entries(buffer, this.#hasEnds));
    let used = 0;
    for (let run = 0; run < words.length; run += RUN_WORDS) {
      entries.copy(old, words[run + FIRST], used, words[run + COUNT]);
      words[run + FIRST] = used;
      used += words[run + CAPACITY];
    }
    this.#used = used;
  }
}

function countKeys(keys: Int32Array, length: number, words: Int32Array): void {
  for (let at = 0; at < length; at++) words[keys[at] * RUN_WORDS + CAPACITY]++;
}

/** Turns each key into its entry's place. The places come before the copies, so that no store waits for a load. */
function findPlaces(keys: Int32Array, length: number, words: Int32Array): void {
  for (let at = 0; at < length; at++) {
    const run = keys[at] * RUN_WORDS;
    keys[at] = words[run + FIRST] + words[run + COUNT]++;
  }
}

/** For entries that already lie side by side with the others of their key. */
function describeGroups(keys: Int32Array, length: number, words: Int32Array): void {
  for (let at = length - 1; at >= 0; at--) {
    const run = keys[at] * RUN_WORDS;
    words[run + FIRST] = at;
    words[run + CAPACITY] = ++words[run + COUNT];
  }
}
