import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { heapBytesOf } from '../../state/memory/usage.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import type { Batch } from '../../types/batch.js';
import type { Value } from '../../types/value.js';
import { orderOf } from '../order/entries.js';

/** What `OVER` remembers of a partition between one stretch of its rows and the next. Rows count from 0. */
export interface Partition {
  rowCount: number;
  /** The order keys of the last row, and its `RANK` and `DENSE_RANK`. */
  order: ByteString;
  rank: number;
  denseRank: number;
  /** The rows from `left` up to `entered` are in the frame. */
  left: number;
  entered: number;
  accumulators: Value;
  /** For each call, the last values that it may look back on. */
  recent: Value[][];
  expiresAt: number;
}

export function newPartition(): Partition {
  return {
    rowCount: 0,
    order: '',
    rank: 0,
    denseRank: 0,
    left: 0,
    entered: 0,
    accumulators: null,
    recent: [],
    expiresAt: Infinity,
  };
}

function encodePartition(partition: Partition): ByteString {
  const { rowCount, order, rank, denseRank, left, entered, accumulators, recent, expiresAt } = partition;
  return toByteString(
    encodeValue([rowCount, toBytes(order), rank, denseRank, left, entered, accumulators, recent, expiresAt]),
  );
}

type Stored = [number, Uint8Array, number, number, number, number, Value, Value[][], number];

function decodePartition(text: ByteString): Partition {
  const stored = decodeValue(toBytes(text)) as Stored;
  const [rowCount, order, rank, denseRank, left, entered, accumulators, recent, expiresAt] = stored;
  return { rowCount, order: toByteString(order), rank, denseRank, left, entered, accumulators, recent, expiresAt };
}

export interface Partitions {
  /** One that is not known starts empty. */
  load(keys: readonly ByteString[]): Promise<Partition[]>;
  save(key: ByteString, partition: Partition): void;
  delete(key: ByteString): void;
}

export function partitionsIn(map: OrderedMap): Partitions {
  return {
    load: async (keys) => (await map.getMany(keys)).map((text) => (text ? decodePartition(text) : newPartition())),
    save: (key, partition) => map.put(key, encodePartition(partition)),
    delete: (key) => map.delete(key),
  };
}

/** A partition's own fields, its entry in a `Map`, and the headers of its two strings. */
const PARTITION_BYTES = 256;

/** Keeps partitions as objects, which saves encoding them, until they are spilled to `stored`. */
export class HeldPartitions implements Partitions {
  heapBytes = 0;
  readonly #stored: Partitions;
  readonly #held = new Map<ByteString, { readonly partition: Partition; readonly bytes: number }>();
  #hasSpilled = false;

  constructor(stored: Partitions) {
    this.#stored = stored;
  }

  async load(keys: readonly ByteString[]): Promise<Partition[]> {
    const missing = this.#hasSpilled ? await this.#stored.load(keys.filter((key) => !this.#held.has(key))) : [];
    let next = 0;
    return keys.map((key) => this.#held.get(key)?.partition ?? missing.at(next++) ?? newPartition());
  }

  save(key: ByteString, partition: Partition): void {
    const { order, accumulators, recent } = partition;
    const bytes = PARTITION_BYTES + key.length + order.length + heapBytesOf(accumulators) + heapBytesOf(recent);
    this.heapBytes += bytes - (this.#held.get(key)?.bytes ?? 0);
    this.#held.set(key, { partition, bytes });
  }

  delete(key: ByteString): void {
    this.heapBytes -= this.#held.get(key)?.bytes ?? 0;
    this.#held.delete(key);
    if (this.#hasSpilled) this.#stored.delete(key);
  }

  spill(): void {
    for (const [key, { partition }] of this.#held) this.#stored.save(key, partition);
    this.#held.clear();
    this.heapBytes = 0;
    this.#hasSpilled = true;
  }
}

/** The rows of a batch that continue one partition. */
export interface Stretch {
  readonly key: ByteString;
  readonly partition: Partition;
  readonly rows: readonly number[];
  /** The number of its first row in the partition. */
  readonly first: number;
  /** For each of `rows`. */
  readonly ranks: readonly number[];
  readonly denseRanks: readonly number[];
  /** Whether more rows of the partition may follow, so that it is saved. */
  readonly goesOn: boolean;
  /** Present if the partition is known to its end, and this is only a part of it. */
  readonly whole?: WholePartition;
}

/** What a function that looks ahead needs of a partition, beyond the stretch at hand. */
export interface WholePartition {
  readonly rowCount: number;
  /** How many rows come up to the last peer of the stretch's last row. */
  peersEndOf(stretch: Stretch): number;
  /** The rows from the number `from` up to `to`, as far as there are any. */
  rows(from: number, to: number): Batch[];
}

/** Counts the rows into their partition. */
export function stretchOf(
  key: ByteString,
  partition: Partition,
  rows: readonly number[],
  entries: readonly ByteString[],
  goesOn: boolean,
): Stretch {
  const first = partition.rowCount;
  const ranks: number[] = [];
  const denseRanks: number[] = [];
  for (const row of rows) {
    const order = orderOf(entries[row]);
    if (partition.rowCount++ === 0 || order !== partition.order) {
      partition.order = order;
      partition.rank = partition.rowCount;
      partition.denseRank++;
    }
    ranks.push(partition.rank);
    denseRanks.push(partition.denseRank);
  }
  return { key, partition, rows, first, ranks, denseRanks, goesOn };
}
