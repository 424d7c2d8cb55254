import { bufferOf, viewOf } from '../../types/bytes.js';
import { copyWords } from '../../types/gather.js';
import { Arena } from '../../types/allocator.js';
import type { PackedKeys } from '../rows/column-keys.js';
import { type RecordLog, type RecordReader, recordsMaxIn } from './record-log.js';

/** The records of one block, by column. The caller may change it, and it lasts until the next is read. */
export interface RecordBatch {
  readonly length: number;
  readonly hashes: Uint32Array;
  readonly orders: Float64Array;
  readonly keys: PackedKeys;
  /** The block, in which each body lies from its start to its end. */
  readonly bytes: Buffer;
  readonly view: DataView;
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
}

const FILTER_BITS = 16;

/** A set of hashes that may seem to have a few more. */
export class HashFilter {
  readonly #marks = new Uint8Array(1 << FILTER_BITS);

  add(hash: number): void {
    this.#marks[hash & ((1 << FILTER_BITS) - 1)] = 1;
  }

  mayHave(hash: number): boolean {
    return this.#marks[hash & ((1 << FILTER_BITS) - 1)] === 1;
  }
}

/** Reads logs block by block, all in the same memory. */
export class RecordBatches {
  readonly #allocator = new Arena();

  /** With `wanted`, most records of other hashes are left out. */
  *of(log: RecordLog, wanted?: HashFilter): Generator<RecordBatch, void> {
    for (const reader = log.reader(); reader.nextBlock(); ) yield this.#batchOf(reader, wanted);
  }

  #batchOf(reader: RecordReader, wanted: HashFilter | undefined): RecordBatch {
    const allocator = this.#allocator;
    const { view, blockBytes } = reader;
    const lengthMax = recordsMaxIn(blockBytes);
    allocator.clear();
    const [hashes, starts, ends] = [
      allocator.offsets(lengthMax),
      allocator.offsets(lengthMax),
      allocator.offsets(lengthMax),
    ];
    const [orders, offsets, keyBytes] = [
      allocator.floats(lengthMax),
      allocator.offsets(lengthMax + 1),
      allocator.bytes(blockBytes),
    ];
    const keyView = viewOf(keyBytes);
    let length = 0;
    while (reader.nextInBlock()) {
      if (wanted !== undefined && !wanted.mayHave(reader.hash)) continue;
      hashes[length] = reader.hash;
      orders[length] = reader.order;
      starts[length] = reader.bodyStart;
      ends[length] = reader.end;
      offsets[length + 1] = copyWords(view, reader.keyStart, reader.bodyStart, keyView, offsets[length]);
      length++;
    }
    return {
      length,
      hashes: hashes.subarray(0, length),
      orders: orders.subarray(0, length),
      keys: { bytes: bufferOf(keyBytes), offsets: offsets.subarray(0, length + 1), nulls: allocator.bytes(length) },
      bytes: reader.bytes.subarray(0, blockBytes),
      view,
      starts: starts.subarray(0, length),
      ends: ends.subarray(0, length),
    };
  }
}

/** Tells which records of a partition these probes can need, where they are so few that it saves work. */
export function filterFor(probes: readonly RecordLog[], partition: RecordLog): HashFilter | undefined {
  if (probes.reduce((sum, { count }) => sum + count, 0) > Math.min(partition.count, 1 << FILTER_BITS) / 8)
    return undefined;
  const filter = new HashFilter();
  for (const log of probes) for (const reader = log.reader(); reader.next(); ) filter.add(reader.hash);
  return filter;
}
