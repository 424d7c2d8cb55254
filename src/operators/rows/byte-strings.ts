import type { ByteString, KeyRange } from '../../state/byte-string.js';
import type { OrderedReader } from '../../state/ordered-map.js';
import { decodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { type Batch, batchOf } from '../../types/batch.js';
import { columnKindOf } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';

/** The most rows that a step makes before it hands them on. */
export const CHUNK_ROWS = 8192;

export function textAt({ bytes, offsets }: PackedRows, row: number): ByteString {
  return bytes.toString('latin1', offsets[row], offsets[row + 1]);
}

export function textsOf(rows: PackedRows): ByteString[] {
  const texts: ByteString[] = [];
  for (let row = 0; row + 1 < rows.offsets.length; row++) texts.push(textAt(rows, row));
  return texts;
}

/** Encoded rows, and where each starts. */
export interface RowBytes {
  readonly bytes: Buffer;
  readonly starts: Uint32Array;
}

/** `startOf` says where in its text a row starts. */
export function packTexts(
  texts: readonly ByteString[],
  startOf: (text: ByteString, index: number) => number,
): RowBytes {
  const starts = new Uint32Array(texts.length);
  let size = 0;
  for (let index = 0; index < texts.length; size += texts[index++].length)
    starts[index] = size + startOf(texts[index], index);
  // In parts, as a string holds far less than a buffer does.
  const bytes = Buffer.allocUnsafe(size);
  const step = size > 2 ** 28 ? 1 : texts.length;
  for (let from = 0, at = 0; from < texts.length; from += step)
    at += bytes.write(texts.slice(from, from + step).join(''), at, 'latin1');
  return { bytes, starts };
}

/** It uses up `starts`. */
export function unpackRows({ bytes, starts }: RowBytes, columns: readonly { readonly type: DataType }[]): Batch {
  const kinds = columns.map(({ type }) => columnKindOf(type));
  return batchOf(starts.length, decodeRows(kinds, bytes, starts));
}

/** The first `count` keys of a range. */
export async function firstKeys(map: OrderedReader, range: KeyRange, count: number): Promise<ByteString[]> {
  const keys: ByteString[] = [];
  await visit(map, range, (key) => keys.push(key) < count, Math.min(count, 64));
  return keys;
}

/** Goes through a range for as long as `take` answers true. It waits only where the back end does. */
export async function visit(
  map: OrderedReader,
  range: KeyRange,
  take: (key: ByteString, value: ByteString) => boolean,
  expected = 4,
): Promise<void> {
  const cursor = map.cursor(range, false, expected);
  for (;;) {
    const found = cursor.next();
    if (!(found instanceof Promise ? await found : found) || !take(cursor.key, cursor.value)) return;
  }
}
