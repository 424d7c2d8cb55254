import type { Allocator } from '../../types/allocator.js';
import type { MaybePromise } from '../../types/value.js';
import type { ByteString } from '../byte-string.js';
import { viewOf } from '../../types/bytes.js';
import type { PackedKeys } from '../rows/column-keys.js';
import type { VersionShape } from './merge-tail.js';
import { type IndexOptions, type NewVersion, VersionIndex } from './version-index.js';

let keyBytes = Buffer.alloc(64);
let keyView = viewOf(keyBytes);

/**
 * The versions of many keys, with their pruning. Read them from `index`, after `load` and `settle`. No key may start
 * with another.
 */
export class VersionTable {
  index: VersionIndex;
  readonly #options: IndexOptions;
  #sweptUpTo = 0;

  constructor(shape: VersionShape, options: IndexOptions = {}) {
    this.#options = options;
    this.index = new VersionIndex(shape, options);
  }

  /** Whether `index` always holds every version. */
  get isResident(): boolean {
    return true;
  }

  /** The ids of a batch's keys in `index`, valid until the next `load`, `sweep` or commit. If `adds`, unknown keys get one too. */
  load(keys: PackedKeys, adds: boolean, allocator?: Allocator): MaybePromise<Int32Array> {
    return this.index.keys.idsOf(keys, adds, allocator);
  }

  /** As `load`, for one key. */
  loadKey(key: ByteString, adds: boolean): MaybePromise<number> {
    return this.idOf(key, adds);
  }

  /** The id of a key in `index`, without loading it. */
  idOf(key: ByteString, adds: boolean): number {
    if (key.length > keyBytes.length) keyView = viewOf((keyBytes = Buffer.alloc(key.length * 2)));
    for (let i = 0; i < key.length; i++) keyBytes[i] = key.charCodeAt(i);
    return this.index.keys.idOf(keyView, 0, key.length, adds);
  }

  put(key: number, version: NewVersion): void {
    this.index.put(key, version);
  }

  settle(): void {
    this.index.settle();
  }

  /** Drops the key's versions that nothing at or after `horizon` can match. The table must be settled. */
  prune(key: number, horizon: number): void {
    const { index } = this;
    const count = index.countOf(key);
    const first = index.firstOf(key);
    if (count < 2 || !(index.entries.time(first + 1) < horizon)) return;
    // The last version strictly before the horizon stays: it is the match of `>` at the horizon itself.
    const keptFrom = index.entries.lowerBound(first, first + count, horizon, 0) - 1;
    this.#dropBefore(key, this.#firstOfItsTime(first, keptFrom), horizon);
  }

  /** Keeps the key's latest `versionsMax` versions. The table must be settled. */
  cap(key: number, versionsMax: number): void {
    const excess = this.index.countOf(key) - versionsMax;
    if (excess > 0) this.#dropBefore(key, this.index.firstOf(key) + excess, Infinity);
  }

  /** As `cap`, for each id that is not negative. */
  capAll(keys: Int32Array, versionsMax: number): void {
    this.settle();
    for (const key of keys) if (key >= 0) this.cap(key, versionsMax);
  }

  /** Prunes the next `keyCount` keys in turn, so that those which nobody asks for are pruned too. */
  sweep(horizon: number, keyCount: number): MaybePromise<void> {
    this.settle();
    const { size } = this.index.keys;
    for (let left = Math.min(keyCount, size); left > 0; left--) {
      if (this.#sweptUpTo >= size) this.#sweptUpTo = 0;
      this.prune(this.#sweptUpTo++, horizon);
    }
  }

  /** No more versions will come. */
  seal(): void {
    this.index.shrink();
  }

  /** Frees the table's memory, as it will not be used again. */
  discard(): void {
    this.index = new VersionIndex(this.index.shape, this.#options);
  }

  /** Called when a key has lost versions, none of them later than `upTo`. */
  protected dropped(_key: number, _upTo: number): void {}

  #dropBefore(key: number, keptFrom: number, horizon: number): void {
    const upTo = this.index.entries.time(keptFrom);
    if (this.index.dropBefore(key, keptFrom, horizon)) this.dropped(key, upTo);
  }

  #firstOfItsTime(first: number, entry: number): number {
    let earliest = entry;
    while (earliest > first && this.index.entries.sameStart(earliest - 1, entry)) earliest--;
    return earliest;
  }
}
