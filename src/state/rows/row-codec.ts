/**
 * Rows as bytes, a column at a time, with a cursor for each row. A string is its length plus one (0 for NULL) and its
 * bytes; anything else is a tagged value, with booleans as 0 and 1.
 */
import { type Batch, batchOf } from '../../types/batch.js';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  type NestedColumn,
  type NumberColumn,
  nestedColumn,
  numberColumn,
  setNumber,
} from '../../types/column.js';
import { copyBytes } from '../../types/gather.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import { type FineTime, toTime, type Value } from '../../types/value.js';
import { bufferOf, viewOf } from '../../types/bytes.js';
import { ByteWriter, readVarint, varintLength, writeVarint } from './byte-writer.js';
import { encodeValue, numberLength, Tag, ValueReader } from './value-codec.js';

/** Rows laid end to end: row `i` is `bytes[offsets[i] .. offsets[i + 1]]`. */
export interface PackedRows {
  readonly bytes: Buffer;
  readonly offsets: Uint32Array;
}

/** The cursor of a row that is all NULL. */
export const NO_ROW = 0xffffffff;

/** Turns each row's length, at `offsets[row + 1]`, into offsets, and makes the room. */
export function allocateRows(offsets: Uint32Array, allocator = OWN_ARRAYS): PackedRows {
  const size = accumulate(offsets);
  return { bytes: allocator === OWN_ARRAYS ? Buffer.allocUnsafe(size) : bufferOf(allocator.bytes(size)), offsets };
}

function accumulate(offsets: Uint32Array): number {
  let sum = 0;
  for (let row = 0; row < offsets.length; row++) offsets[row] = sum += offsets[row];
  return sum;
}

export function encodeRows(columns: readonly Column[], length: number, allocator = OWN_ARRAYS): PackedRows {
  const lengths = allocator.offsets(length + 1);
  const encoded = columns.map((column) => encodeUnusual(column, length));
  columns.forEach((column, index) => {
    const values = encoded[index];
    if (values !== undefined) for (let row = 0; row < length; row++) lengths[row + 1] += values[row].length;
    else if (column.kind === 'bytes') measureBytes(column, length, lengths);
    else if (column.kind === 'number') measureNumbers(column, length, lengths);
  });
  const rows = allocateRows(lengths, allocator);
  const cursors = allocator.offsets(length);
  cursors.set(rows.offsets.subarray(0, length));
  columns.forEach((column, index) => {
    const values = encoded[index];
    if (values !== undefined) values.forEach((value, row) => (cursors[row] += value.copy(rows.bytes, cursors[row])));
    else if (column.kind === 'bytes') writeBytes(column, rows.bytes, cursors);
    else if (column.kind === 'number') writeNumbers(column, rows.bytes, cursors);
  });
  return rows;
}

/** The values of a column that the plain loops cannot write, each encoded by itself. */
function encodeUnusual(column: Column, length: number): Buffer[] | undefined {
  if (column.kind === 'bytes') return undefined;
  if (column.kind === 'number' && column.wide === null && column.nanos === null) return undefined;
  return Array.from({ length }, (_, row) => {
    if (column.nulls[row] === 1) return encodeValue(null);
    if (column.kind === 'nested') return encodeValue(column.values[row]);
    const value = column.values[row];
    return encodeValue(Number.isNaN(value) ? (column.wide?.[row] ?? value) : toTime(value, column.nanos?.[row] ?? 0));
  });
}

function measureBytes({ nulls, starts, ends }: BytesColumn, length: number, lengths: Uint32Array): void {
  for (let row = 0; row < length; row++) {
    const size = ends[row] - starts[row];
    lengths[row + 1] += nulls[row] === 1 ? 1 : varintLength(size + 1) + size;
  }
}

function measureNumbers({ nulls, values }: NumberColumn, length: number, lengths: Uint32Array): void {
  for (let row = 0; row < length; row++) lengths[row + 1] += nulls[row] === 1 ? 1 : numberLength(values[row]);
}

function writeBytes({ nulls, bytes, starts, ends }: BytesColumn, target: Buffer, cursors: Uint32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) {
      target[cursors[row]++] = 0;
    } else {
      const at = writeVarint(target, cursors[row], ends[row] - starts[row] + 1);
      cursors[row] = copyBytes(bytes, starts[row], ends[row], target, at);
    }
  }
}

function writeNumbers({ nulls, values }: NumberColumn, target: Buffer, cursors: Uint32Array): void {
  const view = viewOf(target);
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    const length = nulls[row] === 1 ? 1 : numberLength(values[row]);
    cursors[row] = at + length;
    if (length === 1) {
      target[at] = nulls[row] === 1 ? Tag.null : Tag.small + values[row];
    } else if (length === 5) {
      target[at] = Tag.int32;
      view.setInt32(at + 1, values[row], true);
    } else {
      target[at] = Tag.float64;
      view.setFloat64(at + 1, values[row], true);
    }
  }
}

/** Reads the next column of each row, and moves `cursors` past it. Strings stay slices of `bytes`. */
function decodeColumn(kind: Column['kind'], bytes: Buffer, cursors: Uint32Array, allocator = OWN_ARRAYS): Column {
  if (kind === 'nested') return readNested(bytes, cursors);
  const { length } = cursors;
  if (kind === 'number')
    return readNumbers(bytes, cursors, numberColumn(allocator.bytes(length), allocator.floats(length)));
  return readBytes(
    cursors,
    bytesColumn(allocator.bytes(length), bytes, allocator.offsets(length), allocator.offsets(length)),
  );
}

export function decodeRows(
  kinds: readonly Column['kind'][],
  bytes: Buffer,
  cursors: Uint32Array,
  allocator?: Allocator,
): Column[] {
  return kinds.map((kind) => decodeColumn(kind, bytes, cursors, allocator));
}

function readBytes(cursors: Uint32Array, column: BytesColumn): BytesColumn {
  const { nulls, bytes, starts, ends } = column;
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    const header = at === NO_ROW ? 0 : readVarint(bytes, at);
    if (header === 0) {
      nulls[row] = 1;
      if (at !== NO_ROW) cursors[row] = at + 1;
    } else {
      const start = at + varintLength(header);
      starts[row] = start;
      ends[row] = cursors[row] = start + header - 1;
    }
  }
  return column;
}

function readNumbers(bytes: Buffer, cursors: Uint32Array, column: NumberColumn): NumberColumn {
  const { nulls, values } = column;
  const view = viewOf(bytes);
  for (let row = 0; row < cursors.length; row++) {
    const at = cursors[row];
    if (at === NO_ROW) {
      nulls[row] = 1;
      continue;
    }
    const tag = bytes[at];
    if (tag === Tag.int32) {
      values[row] = view.getInt32(at + 1, true);
      cursors[row] = at + 5;
    } else if (tag === Tag.float64) {
      values[row] = view.getFloat64(at + 1, true);
      cursors[row] = at + 9;
    } else if (tag >= Tag.small || tag === Tag.null) {
      if (tag === Tag.null) nulls[row] = 1;
      else values[row] = tag - Tag.small;
      cursors[row] = at + 1;
    } else {
      const reader = new ValueReader(bytes, at);
      setNumber(column, row, reader.read() as bigint | FineTime);
      cursors[row] = reader.at;
    }
  }
  return column;
}

function readNested(bytes: Buffer, cursors: Uint32Array): NestedColumn {
  const nulls = new Uint8Array(cursors.length);
  const values = Array.from(cursors, (at, row): Value => {
    let value: Value = null;
    if (at !== NO_ROW) {
      const reader = new ValueReader(bytes, at);
      value = reader.read();
      cursors[row] = reader.at;
    }
    if (value === null) nulls[row] = 1;
    return value;
  });
  return nestedColumn(nulls, values);
}

const COLUMN_KINDS: readonly Column['kind'][] = ['number', 'bytes', 'nested'];
const HAS_KINDS = 1;
const HAS_WATERMARKS = 2;

/** A whole batch in the stored format, which needs no schema. Threads and spill files use `batch-codec.ts`. */
export function encodeStoredBatch({ length, columns, kinds, watermarks }: Batch): Buffer {
  const noNulls = new Uint8Array(length);
  const all = [...columns];
  if (kinds !== null) all.push(numberColumn(noNulls, Float64Array.from(kinds)));
  if (watermarks !== null) all.push(numberColumn(noNulls, watermarks));
  const { bytes, offsets } = encodeRows(all, length);
  const writer = new ByteWriter();
  writer.byte((kinds === null ? 0 : HAS_KINDS) | (watermarks === null ? 0 : HAS_WATERMARKS));
  writer.varint(length);
  writer.varint(all.length);
  for (const column of all) writer.byte(COLUMN_KINDS.indexOf(column.kind));
  for (let row = 0; row < length; row++) writer.varint(offsets[row + 1] - offsets[row]);
  return Buffer.concat([writer.finish(), bytes]);
}

/** The batch keeps slices of `encoded`. */
export function decodeStoredBatch(encoded: Uint8Array): Batch {
  const bytes = bufferOf(encoded);
  let at = 1;
  const varint = (): number => {
    const value = readVarint(bytes, at);
    at += varintLength(value);
    return value;
  };
  const length = varint();
  const columnKinds = Array.from({ length: varint() }, () => COLUMN_KINDS[bytes[at++]]);
  const cursors = new Uint32Array(length);
  for (let row = 0, offset = 0; row < length; row++) {
    cursors[row] = offset;
    offset += varint();
  }
  const columns = decodeRows(columnKinds, bytes.subarray(at), cursors);
  const watermarks = bytes[0] & HAS_WATERMARKS ? (columns.pop() as NumberColumn).values : null;
  const kinds = bytes[0] & HAS_KINDS ? Uint8Array.from((columns.pop() as NumberColumn).values) : null;
  return batchOf(length, columns, kinds, watermarks);
}
