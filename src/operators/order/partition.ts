import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import type { Value } from '../../types/value.js';
import type { Storage } from '../../state/storage.js';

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

function newPartition(): Partition {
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

/** They are encoded only for a back end. */
export function partitionsIn(storage: Storage, name: string): Partitions {
  if (!storage.hasBackend) {
    const held = new Map<ByteString, Partition>();
    return {
      load: async (keys) => keys.map((key) => held.get(key) ?? newPartition()),
      save: (key, partition) => void held.set(key, partition),
      delete: (key) => void held.delete(key),
    };
  }
  const map = storage.map(name).raw;
  return {
    load: async (keys) => (await map.getMany(keys)).map((text) => (text ? decodePartition(text) : newPartition())),
    save: (key, partition) => map.put(key, encodePartition(partition)),
    delete: (key) => map.delete(key),
  };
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
}
