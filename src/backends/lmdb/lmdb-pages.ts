// Reads pages of a range. Making a string of each key and value would cost more than LMDB takes to find them, so while
// a page is read, the database's decoders hand the bytes to two packers, which make all the strings at the end.
import type { RootDatabase } from 'lmdb';
import { PAGE_BYTES, type Page } from '../../state/backends/backend.js';
import { type ByteString, toByteString } from '../../state/byte-string.js';
import { StringPacker } from './string-packer.js';

/** Half-open in either direction. Both keys start with the number of their map, which the page's keys lack. */
export interface StoredRange {
  readonly low: ByteString;
  readonly high: ByteString;
  readonly reverse: boolean;
  readonly limit: number;
}

const MAP_NUMBER_BYTES = 2;

const keys = new StringPacker();
const values = new StringPacker();
let isPacking = false;

/** The `readKey` of a database whose pages are read. */
export function readKey(source: Buffer, start: number, end: number): ByteString {
  if (!isPacking) return source.toString('latin1', start, end);
  keys.add(source, start + MAP_NUMBER_BYTES, end);
  return '';
}

/** Its `decode`. */
export function readValue(bytes: Uint8Array): ByteString {
  if (!isPacking) return toByteString(bytes);
  values.add(bytes, 0, bytes.length);
  return '';
}

export function readPage(
  database: RootDatabase<ByteString, ByteString>,
  { low, high, reverse, limit }: StoredRange,
): Page {
  const range = reverse
    ? { start: high, end: low, reverse, exclusiveStart: true, inclusiveEnd: true }
    : { start: low, end: high };
  const countMax = Math.min(limit, StringPacker.CAPACITY);
  let more = false;
  keys.clear();
  values.clear();
  isPacking = true;
  try {
    for (const _ of database.getRange(range)) {
      more = values.count === countMax || values.byteCount >= PAGE_BYTES;
      if (more) break;
    }
  } finally {
    isPacking = false;
  }
  return {
    keys: keys.strings(),
    values: values.strings(),
    more,
    plainKeyLengths: keys.plainLengths(),
    plainValueLengths: values.plainLengths(),
  };
}
