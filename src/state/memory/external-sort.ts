import { viewOf } from '../../types/bytes.js';
import type { PackedRows } from '../rows/row-codec.js';
import { prefetchEach, TILE_ROWS } from '../versions/prefetch.js';
import { BlockStore, type StoredBlock } from './block-store.js';
import type { MemoryBudget } from './budget.js';
import { RadixSort } from './radix-sort.js';
import {
  EQUAL,
  firstDifference,
  HEADER_WORDS,
  LENGTH,
  readRecord,
  SHARED,
  wordCountOf,
  writeRecord,
} from './record-words.js';
import { type RunBlocks, RunMerge } from './run-merge.js';

/** A longer run is slower to sort, as it leaves the processor's cache, and saves little in the merge. */
const RUN_BYTES_MAX = 2 ** 24;
const BLOCK_BYTES = 2 ** 16;
/** How many runs are merged at once, however small or large the budget is. */
const FAN_IN_MIN = 16;
const FAN_IN_MAX = 1024;

const CHUNK_RECORDS = 8192;
const CHUNK_BYTES = 2 ** 24;

type Run = readonly StoredBlock[];

/**
 * Sorts records by their bytes, off the JavaScript heap and within a budget: sorted runs stay in memory or go to a spill
 * file, and are merged at the end. No record may be empty or the start of another. Equal records come out once.
 */
export class ExternalSort {
  readonly #store: BlockStore;
  #runs: Run[] = [];
  #radix = new RadixSort();
  /** The records that are in no run yet. */
  #open = new Int32Array(0);
  #openWords = 0;
  #openCount = 0;

  /** `purpose` names the step in messages, as in "a sort". */
  constructor(memory: MemoryBudget, purpose: string) {
    this.#store = new BlockStore(memory, purpose);
  }

  /** Copies the record. */
  add(source: DataView, start: number, end: number): void {
    const wordCount = HEADER_WORDS + wordCountOf(end - start);
    if (this.#openWords + wordCount > this.#open.length) this.#makeRoom(wordCount);
    this.#openWords = writeRecord(source, start, end, this.#open, this.#openWords);
    this.#openCount++;
  }

  addAll({ bytes, offsets }: PackedRows): void {
    const view = viewOf(bytes);
    for (let row = 0; row + 1 < offsets.length; row++) this.add(view, offsets[row], offsets[row + 1]);
  }

  /** The records in order, in chunks that are the caller's to keep and do not depend on the budget. It then closes. */
  *drain(): Generator<PackedRows, void> {
    try {
      this.#closeRun();
      if (this.#runs.length > 0) yield* chunksOf(this.#finalMerge());
    } finally {
      this.close();
    }
  }

  close(): void {
    this.#dropOpen();
    this.#runs = [];
    this.#store.close();
  }

  #makeRoom(wordCount: number): void {
    // Sorting takes as much again for short records.
    const wordsMax = Math.min(RUN_BYTES_MAX, this.#store.allowance / 2) / 4;
    if (2 * this.#open.length > wordsMax) this.#closeRun();
    if (this.#openWords + wordCount <= this.#open.length) return;
    const larger = new Int32Array(2 ** Math.ceil(Math.log2(this.#openWords + wordCount)));
    larger.set(this.#open.subarray(0, this.#openWords));
    this.#open = larger;
    this.#store.setWorkingBytes(2 * larger.byteLength);
  }

  #closeRun(): void {
    if (this.#openCount === 0) return;
    const words = this.#open;
    const starts = this.#radix.sort(words, this.#openCount);
    const writer = new RunWriter(this.#store, this.#openWords);
    for (let index = 0; index < starts.length; index++) {
      if (index % TILE_ROWS === 0) prefetchEach(words, starts, index, Math.min(TILE_ROWS, starts.length - index), 1);
      const shared = index === 0 ? 0 : firstDifference(words, starts[index], words, starts[index - 1], 0);
      if (shared !== EQUAL) writer.add(words, starts[index], shared);
    }
    this.#runs.push(writer.finish());
    this.#openWords = this.#openCount = 0;
  }

  #dropOpen(): void {
    this.#open = new Int32Array(0);
    this.#radix = new RadixSort();
  }

  /** First merges runs into longer ones, until there is memory for a block of each. */
  #finalMerge(): RunMerge {
    this.#dropOpen();
    const runs = this.#runs;
    const fanIn = Math.max(FAN_IN_MIN, Math.min(FAN_IN_MAX, Math.floor(this.#store.allowance / BLOCK_BYTES)));
    this.#store.setWorkingBytes(Math.min(fanIn, runs.length) * BLOCK_BYTES);
    while (runs.length > fanIn) {
      const merge = this.#merge(runs.splice(0, Math.min(fanIn, runs.length - fanIn + 1)));
      const writer = new RunWriter(this.#store, Infinity);
      while (merge.next()) writer.add(merge.words, merge.at, merge.shared);
      runs.push(writer.finish());
    }
    return this.#merge(runs);
  }

  #merge(runs: readonly Run[]): RunMerge {
    return new RunMerge(runs.map((run) => this.#blocksOf(run)));
  }

  *#blocksOf(run: Run): RunBlocks {
    const spare = run.some(({ bytes }) => bytes === undefined) ? new ArrayBuffer(BLOCK_BYTES) : undefined;
    for (const block of run) {
      yield new Int32Array(this.#store.get(block, spare).buffer, 0, block.byteCount / 4);
      this.#store.free(block);
    }
  }
}

/** Cuts sorted records into the blocks of a run. */
class RunWriter {
  readonly #store: BlockStore;
  readonly #blocks: StoredBlock[] = [];
  #words: Int32Array;
  #used = 0;

  constructor(store: BlockStore, wordsMax: number) {
    this.#store = store;
    this.#words = new Int32Array(Math.min(wordsMax, BLOCK_BYTES / 4));
  }

  add(source: Int32Array, at: number, shared: number): void {
    const count = HEADER_WORDS + wordCountOf(source[at + LENGTH]);
    if (4 * (this.#used + count) > BLOCK_BYTES) this.#closeBlock();
    if (count > this.#words.length) this.#words = new Int32Array(count);
    const words = this.#words;
    const to = this.#used;
    for (let word = 0; word < count; word++) words[to + word] = source[at + word];
    words[to + SHARED] = shared;
    this.#used = to + count;
  }

  finish(): Run {
    this.#closeBlock();
    return this.#blocks;
  }

  #closeBlock(): void {
    if (this.#used > 0) this.#blocks.push(this.#store.put(new Uint8Array(this.#words.buffer, 0, 4 * this.#used)));
    this.#used = 0;
  }
}

function* chunksOf(merge: RunMerge): Generator<PackedRows, void> {
  for (let sizeHint = 0, hasMore = merge.next(); hasMore; ) {
    const offsets = new Uint32Array(CHUNK_RECORDS + 1);
    let bytes = Buffer.allocUnsafeSlow(sizeHint);
    let view = viewOf(bytes);
    let [count, used] = [0, 0];
    for (; hasMore && count < CHUNK_RECORDS && used < CHUNK_BYTES; hasMore = merge.next()) {
      const needed = used + 4 * wordCountOf(merge.words[merge.at + LENGTH]);
      if (needed > bytes.length) view = viewOf((bytes = Buffer.concat([bytes], 2 * needed)));
      offsets[++count] = used = readRecord(merge.words, merge.at, view, used);
    }
    sizeHint = used + (used >>> 4);
    yield { bytes: bytes.subarray(0, used), offsets: offsets.subarray(0, count + 1) };
  }
}
