import { PAGE_BYTES, type PageRequest } from '../../state/backends/backend.js';
import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { POSITION_BYTES } from '../../state/versions/chunk.js';
import { DROP_TIMESTAMP } from './marks.js';
import type { CassandraSession } from './session.js';

/**
 * A deleted key is a row with an empty value, and not a tombstone: Cassandra fails a read that meets too many of those,
 * as a queue's would. Such rows go when their bucket is replaced.
 */
export interface Rows {
  readonly keys: readonly ByteString[];
  /** Null for a deleted key. */
  readonly values: readonly (ByteString | null)[];
}

const LIVE = '\x01';
/** What Cassandra keeps for a row beside its key and value, roughly. */
const ROW_OVERHEAD_BYTES = 16;
const BATCH = { rows: 500, bytes: 256 * 1024 };
const PAGE_ROWS = { unknown: 64, most: 4096 };

export function rowBytes(key: ByteString, value: ByteString | null): number {
  return key.length + (value?.length ?? 0) + ROW_OVERHEAD_BYTES;
}

/** How many rows make a page of about {@link PAGE_BYTES}, going by the last one. */
export function pageRowsAfter(last: Rows | undefined): number {
  if (last === undefined || last.keys.length === 0) return PAGE_ROWS.unknown;
  const bytes = last.keys.reduce((sum, key, index) => sum + rowBytes(key, last.values[index]), 0);
  return Math.min(PAGE_ROWS.most, Math.ceil((PAGE_BYTES * last.keys.length) / bytes));
}

export async function readRange(session: CassandraSession, bucket: string, request: PageRequest): Promise<Rows> {
  const { from, below, reverse, limit } = request;
  const bounds = `${from === '' ? '' : ' AND key >= ?'}${below === undefined ? '' : ' AND key < ?'}`;
  const query = `SELECT key, value FROM ${session.tables.entries} WHERE bucket = ?${bounds}${reverse ? ' ORDER BY key DESC' : ''} LIMIT ?`;
  const keys = [from, below].flatMap((bound) => (bound ? toBytes(bound) : []));
  return rowsOf(await session.read(query, [bucket, ...keys, limit]));
}

export async function readKeys(session: CassandraSession, bucket: string, keys: readonly ByteString[]): Promise<Rows> {
  const query = `SELECT key, value FROM ${session.tables.entries} WHERE bucket = ? AND key IN ?`;
  return rowsOf(await session.read(query, [bucket, keys.map(toBytes)]));
}

function rowsOf(rows: readonly { key: Buffer | null; value: Buffer | null }[]): Rows {
  return {
    keys: rows.map(({ key }) => (key === null ? '' : toByteString(key))),
    values: rows.map(({ value }) => (value?.length ? value.toString('latin1', LIVE.length) : null)),
  };
}

/** Without a timestamp, for good. */
export function dropBucket(session: CassandraSession, bucket: string, timestamp = DROP_TIMESTAMP): Promise<void> {
  return session.write(
    [{ query: `DELETE FROM ${session.tables.entries} WHERE bucket = ?`, params: [bucket] }],
    timestamp,
  );
}

/**
 * Writes ascending rows in batches, several at a time. A reader sees a batch whole or not at all, so the chunks of one
 * key's versions share one. Where they cannot, they go in an order in which no chunk points to one that is missing.
 */
export async function writeRows(
  session: CassandraSession,
  { keys, values }: Rows,
  bucketOf: (key: ByteString) => string,
  timestamp: number,
): Promise<void> {
  const query = `UPDATE ${session.tables.entries} SET value = ? WHERE bucket = ? AND key = ?`;
  const buckets = keys.map(bucketOf);
  const send = (batch: readonly number[]): Promise<void> => {
    const statements = batch.map((row) => {
      const value = values[row];
      return { query, params: [toBytes(value === null ? '' : LIVE + value), buckets[row], toBytes(keys[row])] };
    });
    return session.write(statements, timestamp);
  };
  const runs = runsOf({ keys, values }, buckets);
  const drain = async (): Promise<void> => {
    for (const batches of runs) for (const batch of batches) await send(batch);
  };
  // Half of the requests are left to the reads of the tasks, which go on meanwhile.
  const laneCount = Math.min(Math.ceil(session.settings.requestsMax / 2), keys.length);
  await Promise.all(Array.from({ length: laneCount }, drain));
}

/** Each run is a list of batches that must be sent in turn, and nearly always just one. */
function* runsOf({ keys, values }: Rows, buckets: readonly string[]): Generator<number[][], void> {
  const bytesOf = (row: number): number => rowBytes(keys[row], values[row]);
  for (let start = 0, end = 0; start < keys.length; start = end) {
    let bytes = 0;
    const fits = (): boolean => end - start < BATCH.rows && bytes < BATCH.bytes && buckets[end] === buckets[start];
    while (end < keys.length && (fits() || mayShareKey(keys[end - 1], keys[end]))) bytes += bytesOf(end++);
    const rows = Array.from({ length: end - start }, (_, index) => end - 1 - index);
    const batches: number[][] = [];
    for (const row of [
      ...rows.filter((each) => values[each] !== null),
      ...rows.filter((each) => values[each] === null),
    ]) {
      const last = batches.at(-1);
      if (
        last !== undefined &&
        buckets[last[0]] === buckets[row] &&
        last.length < 2 * BATCH.rows &&
        bytes + bytesOf(row) < 2 * BATCH.bytes
      ) {
        last.push(row);
      } else {
        batches.push([row]);
        bytes = 0;
      }
      bytes += bytesOf(row);
    }
    yield batches;
  }
}

function mayShareKey(earlier: ByteString, later: ByteString): boolean {
  return later.length >= POSITION_BYTES && earlier.startsWith(later.slice(0, -POSITION_BYTES));
}
