import { Entries } from './entries.js';
import { allocate, enlarge } from './off-heap.js';

/** Entries in the order of their coming, with their keys. */
export class DeferredEntries {
  keys = new Int32Array(allocate(0));
  entries: Entries;
  count = 0;
  /** Whether each key's entries have come together, as in a snapshot or a table that is sorted by key. */
  areGrouped = true;
  #lastKey = 0;
  #countMax = 0;
  readonly #hasEnds: boolean;

  constructor(hasEnds: boolean) {
    this.#hasEnds = hasEnds;
    this.entries = new Entries(allocate(0), hasEnds);
  }

  /** What has been written to, and so takes memory. */
  get heldBytes(): number {
    return Math.max(this.count, this.#countMax) * (Entries.bytesEach(this.#hasEnds) + 4);
  }

  /** Returns the entry that the caller is to fill. */
  add(key: number): number {
    if (this.count === this.keys.length) this.#grow();
    if (key < this.#lastKey) this.areGrouped = false;
    this.keys[this.count] = this.#lastKey = key;
    return this.count++;
  }

  /** Starts again in the same memory: V8 is in no hurry to free a shared buffer. */
  clear(): void {
    this.#countMax = Math.max(this.#countMax, this.count);
    this.count = this.#lastKey = 0;
    this.areGrouped = true;
  }

  /** Starts again with no memory, and leaves the entries to the caller. */
  release(): Entries {
    const { entries } = this;
    this.entries = new Entries(allocate(0), this.#hasEnds);
    this.keys = new Int32Array(allocate(0));
    this.clear();
    this.#countMax = 0;
    return entries;
  }

  #grow(): void {
    const { count } = this;
    const bytesEach = Entries.bytesEach(this.#hasEnds);
    const needed = Math.max(count + 1, 128);
    this.entries = new Entries(enlarge(this.entries.buffer, count * bytesEach, needed * bytesEach), this.#hasEnds);
    const { capacity } = this.entries;
    this.keys = new Int32Array(enlarge(this.keys.buffer, count * 4, capacity * 4), 0, capacity);
  }
}
