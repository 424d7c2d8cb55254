// Reads pages of a range. The binding's iterator costs more than LMDB's own work, and leaves garbage that outlives
// the young generation, so most pages are read with the native cursor beneath it. That cursor is not part of the
// binding's documented interface, which is why package.json names one exact release of it.
import * as binding from 'lmdb';
import type { ByteString } from '../../state/byte-string.js';
import { PAGE_BYTES, type Page } from '../../state/backends/backend.js';
import { type Database, lastKeyBuffer, writeKey } from './lmdb-database.js';
import { StringPacker } from './string-packer.js';

/** Half-open in either direction. Both keys start with the number of their map, which the page's keys lack. */
export interface StoredRange {
  readonly low: ByteString;
  readonly high: ByteString;
  readonly reverse: boolean;
  readonly limit: number;
}

const MAP_NUMBER_BYTES = 2;

/** The plain path, for any page. */
export function readPageByIterator(database: Database, { low, high, reverse, limit }: StoredRange): Page {
  const range = reverse
    ? { start: high, end: low, reverse, exclusiveStart: true, inclusiveEnd: true }
    : { start: low, end: high };
  const keys: ByteString[] = [];
  const values: ByteString[] = [];
  let valueBytes = 0;
  for (const { key, value } of database.getRange(range)) {
    keys.push(key.slice(MAP_NUMBER_BYTES));
    values.push(value);
    valueBytes += value.length;
    if (keys.length === limit || valueBytes >= PAGE_BYTES) return { keys, values, more: true };
  }
  return { keys, values, more: false };
}

/** `position` and `iterate` answer with the length of the key, 0 at the end, or a negative error code. */
interface NativeAddon {
  readonly position: (cursor: number, flags: number, offset: number, startLength: number, end: number) => number;
  readonly iterate: (cursor: number) => number;
  readonly getAddress: (buffer: ArrayBufferLike) => number;
}

/** The binding keeps the cursor of its last iterator for the next, and sees to its closing. */
interface WithSpareCursor {
  readonly db: { readonly availableCursor?: { readonly address: number } | null };
}

const { position, iterate, getAddress } = (binding as unknown as { nativeAddon: NativeAddon }).nativeAddon;
const Flag = { values: 0x100, reverse: 0x400, renew: 0x2000, inclusiveEnd: 0x8000, exclusiveStart: 0x10000 } as const;
const FORWARD = Flag.values | Flag.renew;
const BACKWARD = FORWARD | Flag.reverse | Flag.inclusiveEnd | Flag.exclusiveStart;
/** The key buffer takes the start key at 0. It gives the value's length in its first word, and the key here. */
const KEY_START = 32;

/** A word for its length, and then the key at which the cursor stops. */
const endKey = new Uint8Array(4096);
const endKeyLength = new Uint32Array(endKey.buffer, 0, 1);
const endKeyAddress = getAddress(endKey.buffer);
const keys = new StringPacker();
const values = new StringPacker();

/**
 * Undefined if the page is left to the plain path: before that has run once, on an error, and if the first value is
 * too long for the binding's buffer. `probe` is any stored key with a short value.
 */
export function readPageByCursor(database: Database, range: StoredRange, probe: ByteString): Page | undefined {
  const cursor = (database as unknown as WithSpareCursor).db.availableCursor?.address;
  const keyBuffer = lastKeyBuffer();
  // A read renews the transaction, and shows which buffer takes values: the binding replaces it as it sees fit.
  const valueBuffer = database.getBinaryFast(probe) as (Buffer & { maxLength?: number }) | undefined;
  if (cursor === undefined || keyBuffer === undefined || valueBuffer?.maxLength === undefined) return undefined;
  const { low, high, reverse, limit } = range;
  const { maxLength } = valueBuffer;
  const valueLengths = (keyBuffer as Buffer & { uint32: Uint32Array }).uint32;
  keys.begin(keyBuffer);
  values.begin(valueBuffer);
  endKeyLength[0] = writeKey(reverse ? low : high, endKey, endKeyLength.byteLength) - endKeyLength.byteLength;
  const startLength = writeKey(reverse ? high : low, keyBuffer, 0);
  let keyLength = position(cursor, reverse ? BACKWARD : FORWARD, 0, startLength, endKeyAddress);
  let room = Math.min(limit, StringPacker.CAPACITY);
  for (let valueBytes = 0; keyLength > 0 && valueLengths[0] <= maxLength; keyLength = iterate(cursor)) {
    keys.add(KEY_START + MAP_NUMBER_BYTES, keyLength - MAP_NUMBER_BYTES);
    values.add(0, valueLengths[0]);
    valueBytes += valueLengths[0];
    if (--room === 0 || valueBytes >= PAGE_BYTES) break;
  }
  const more = keyLength !== 0;
  if (more && keys.count === 0) return undefined;
  return {
    keys: keys.strings(),
    values: values.strings(),
    more,
    plainKeyLengths: keys.plainLengths(),
    plainValueLengths: values.plainLengths(),
  };
}
