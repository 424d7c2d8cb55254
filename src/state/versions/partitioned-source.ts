import { type ByteString, inRange, type KeyRange, rangePast } from '../byte-string.js';
import type { RecordLog } from '../partitions/record-log.js';
import type { Position } from './chunk.js';
import type { PartitionedVersions } from './partitioned-versions.js';
import { IndexSource } from './slice-sources.js';
import type { KeyCursor, Slice, SliceSource } from './version-view.js';

/** The keys lie in no order, so one pass over all partitions finds only the next so many. */
const KEYS_PER_PASS = 2 ** 17;

/** Queries on versions that lie in partitions. A lookup reads its key's partitions, and a scan reads them all. */
export class PartitionedSource implements SliceSource {
  readonly #versions: PartitionedVersions;
  #last: { readonly key: ByteString; readonly recordCount: number; readonly source: IndexSource } | undefined;

  constructor(versions: PartitionedVersions) {
    this.#versions = versions;
  }

  sliceAt(key: ByteString, position: Position): Slice | undefined {
    const { recordCount } = this.#versions.partitions;
    if (this.#last?.key !== key || this.#last.recordCount !== recordCount)
      this.#last = { key, recordCount, source: new IndexSource(this.#versions.wholeKey(key)) };
    return this.#last.source.sliceAt(key, position);
  }

  keys(range: KeyRange, reverse: boolean): KeyCursor {
    return new PassCursor(() => this.#versions.partitions.logs, range, reverse);
  }
}

class PassCursor implements KeyCursor {
  key: ByteString = '';
  readonly #logs: () => readonly RecordLog[];
  readonly #reverse: boolean;
  /** What no pass has covered yet. */
  #rest: KeyRange | undefined;
  #pass: Generator<void, void> | undefined;
  /** The nearest key is the last. */
  #found: ByteString[] = [];

  constructor(logs: () => readonly RecordLog[], range: KeyRange, reverse: boolean) {
    this.#logs = logs;
    this.#rest = range;
    this.#reverse = reverse;
  }

  prepare(): boolean {
    if (this.#found.length > 0 || this.#rest === undefined) return false;
    this.#pass ??= this.#search(this.#rest);
    if (this.#pass.next().done) this.#pass = undefined;
    return this.#pass !== undefined;
  }

  next(): boolean {
    while (this.prepare());
    const key = this.#found.pop();
    if (key !== undefined) this.key = key;
    return key !== undefined;
  }

  *#search(range: KeyRange): Generator<void, void> {
    const nearestOf = (all: Set<ByteString>): ByteString[] =>
      (this.#reverse ? [...all].sort().reverse() : [...all].sort()).slice(0, KEYS_PER_PASS);
    let keys = new Set<ByteString>();
    let wanted = range;
    for (const log of this.#logs()) {
      for (const reader = log.reader(); reader.next(); ) {
        const key = reader.bytes.toString('latin1', reader.keyStart, reader.bodyStart);
        if (!inRange(key, wanted) || keys.add(key).size < 2 * KEYS_PER_PASS) continue;
        const nearest = nearestOf(keys);
        keys = new Set(nearest);
        wanted = rangePast(range, nearest[KEYS_PER_PASS - 1], !this.#reverse);
      }
      yield;
    }
    this.#found = nearestOf(keys).reverse();
    this.#rest = this.#found.length < KEYS_PER_PASS ? undefined : rangePast(range, this.#found[0], this.#reverse);
  }
}
