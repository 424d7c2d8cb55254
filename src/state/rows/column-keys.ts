/**
 * SQL values as keys whose bytes sort as the values do, and of which none is the start of another. Joins, groups, sorts
 * and stored state all use this one encoding, so it is part of the stored format:
 *
 * - whole numbers, decimals, booleans and times: big-endian with the sign flipped, in 8 bytes (16 for a decimal of
 *   over 18 digits), and 4 more for the nanoseconds of a type that has them;
 * - intervals of days: 8 bytes for whole milliseconds; any other has 2^60 added and 4 more, and so sorts apart;
 * - floats: their bits, flipped so that they sort, with one zero and one NaN;
 * - strings and bytes: 0 and 1 escaped as `1 1` and `1 2`, then a 0;
 * - rows: their fields; arrays and maps: a 1 before each element, then a 0;
 * - where NULL is allowed, as inside nested values: a 0 for it, and a 1 before any other value.
 */
import { bufferOf, viewOf } from '../../types/bytes.js';
import {
  type BytesColumn,
  type Column,
  columnOf,
  fillAtNulls,
  type NestedColumn,
  type NumberColumn,
} from '../../types/column.js';
import { canBeFine, type DataType, isFloating, timestampType } from '../../types/data-type.js';
import { copyBytes } from '../../types/gather.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import type { Value } from '../../types/value.js';
import { allocateRows, type PackedRows } from './row-codec.js';

export const SIGN_BIT = 0x80000000;
export const FINE_INTERVAL_BIAS = 1n << 60n;

export interface PackedKeys extends PackedRows {
  /** 1 for a row that has no key, and whose bytes mean nothing. */
  readonly nulls: Uint8Array;
}

/** Whether NULL is a value of a key's parts: of all, of none, or of each. */
export type Nullable = boolean | readonly boolean[];

export function isNullableAt(nullable: Nullable, index: number): boolean {
  return typeof nullable === 'boolean' ? nullable : nullable[index];
}

export interface Direction {
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/**
 * The keys of a batch. Where `nullable`, NULL is a value like any other, as in `GROUP BY`; otherwise a row with a NULL
 * part has no key, as in a join.
 */
export function encodeKeys(
  types: readonly DataType[],
  columns: readonly Column[],
  length: number,
  nullable: Nullable = false,
  allocator = OWN_ARRAYS,
): PackedKeys {
  const [first] = columns as (Column | undefined)[];
  if (columns.length === 1 && !isNullableAt(nullable, 0) && first?.kind === 'number' && isPlainInteger(types[0]))
    return integerKeys(first, length, allocator);
  const nulls = allocator.bytes(length);
  const parts = columns.map((column, index) => {
    const part = partOf(types[index], column, length);
    if (isNullableAt(nullable, index)) return withPresence(part, column.nulls, 0);
    fillAtNulls(nulls, column.nulls, 1);
    return part;
  });
  const { bytes, offsets } = pack(parts, length, allocator);
  return { bytes, offsets, nulls };
}

/** Keys whose bytes sort as an `ORDER BY` of the columns does, each in its direction. */
export function encodeSortKeys(
  types: readonly DataType[],
  directions: readonly Direction[],
  columns: readonly Column[],
  length: number,
  allocator = OWN_ARRAYS,
): PackedRows {
  const parts = columns.map((column, index) => {
    const { descending, nullsFirst } = directions[index];
    const value = partOf(sortedAs(types[index]), column, length);
    const part = withPresence(value, column.nulls, descending === nullsFirst ? 0xff : 0);
    return descending ? reversed(part) : part;
  });
  return pack(parts, length, allocator);
}

/** The type that a sort key is encoded as. The keys of intervals sort only while they are whole milliseconds. */
export function sortedAs(type: DataType): DataType {
  if (type.kind === 'row')
    return { ...type, fields: type.fields.map((field) => ({ ...field, type: sortedAs(field.type) })) };
  if (type.kind === 'array') return { ...type, element: sortedAs(type.element) };
  return type.kind === 'interval-day-time' && canBeFine(type) ? timestampType(9) : type;
}

export function isLongDecimal(type: DataType): boolean {
  return type.kind === 'decimal' && type.precision > 18;
}

export function isPlainInteger(type: DataType): boolean {
  return !isFloating(type) && !isLongDecimal(type) && !canBeFine(type);
}

export function elementTypeOf(type: DataType & { kind: 'array' | 'map' }): DataType {
  if (type.kind === 'array') return type.element;
  return {
    kind: 'row',
    fields: [
      { name: 'key', type: type.key },
      { name: 'value', type: type.value },
    ],
  };
}

/** One column's share of the keys. A NULL takes no bytes. */
interface KeyPart {
  /** Adds each row's size to `lengths[row + 1]`. */
  measure(lengths: Uint32Array): void;
  /** Writes each row at its cursor, and moves that on. */
  write(target: Buffer, cursors: Uint32Array): void;
}

function pack(parts: readonly KeyPart[], length: number, allocator: Allocator): PackedRows {
  const lengths = allocator.offsets(length + 1);
  for (const part of parts) part.measure(lengths);
  const keys = allocateRows(lengths, allocator);
  const cursors = allocator.offsets(length);
  cursors.set(keys.offsets.subarray(0, length));
  for (const part of parts) part.write(keys.bytes, cursors);
  return keys;
}

/** Puts a byte that tells NULL from a value before each. A `flip` of 0xff sorts NULL last. */
function withPresence(part: KeyPart, nulls: Uint8Array, flip: number): KeyPart {
  return {
    measure(lengths) {
      for (let at = 1; at < lengths.length; at++) lengths[at]++;
      part.measure(lengths);
    },
    write(target, cursors) {
      writePresence(nulls, flip, target, cursors);
      part.write(target, cursors);
    },
  };
}

function writePresence(nulls: Uint8Array, flip: number, target: Buffer, cursors: Uint32Array): void {
  for (let row = 0; row < cursors.length; row++) target[cursors[row]++] = (1 - nulls[row]) ^ flip;
}

/** No key is the start of another, so inverting its bytes reverses its order. */
function reversed(part: KeyPart): KeyPart {
  return {
    measure: (lengths) => part.measure(lengths),
    write(target, cursors) {
      const starts = cursors.slice();
      part.write(target, cursors);
      invert(target, starts, cursors);
    },
  };
}

function invert(bytes: Buffer, starts: Uint32Array, ends: Uint32Array): void {
  for (let row = 0; row < starts.length; row++) for (let at = starts[row]; at < ends[row]; at++) bytes[at] ^= 0xff;
}

function partOf(type: DataType, column: Column, length: number): KeyPart {
  if (column.kind === 'nested') return nestedPart(type, column, length);
  if (column.kind === 'bytes') {
    return {
      measure: (lengths) => measureEscaped(column, length, lengths),
      write: (target, cursors) => writeEscaped(column, target, cursors),
    };
  }
  const { nulls, nanos } = column;
  if (type.kind === 'interval-day-time' && nanos !== null) {
    return {
      measure(lengths) {
        for (let row = 0; row < length; row++) if (nulls[row] === 0) lengths[row + 1] += nanos[row] === 0 ? 8 : 12;
      },
      write: (target, cursors) => writeIntervals(column, nanos, viewOf(target), cursors),
    };
  }
  const width = isLongDecimal(type) ? 16 : canBeFine(type) && type.kind !== 'interval-day-time' ? 12 : 8;
  const write = isFloating(type) ? writeFloats : width === 16 ? writeLongDecimals : writeIntegers;
  return {
    measure: (lengths) => measureFixed(nulls, length, width, lengths),
    write: (target, cursors) => write(column, viewOf(target), cursors, width),
  };
}

/** The fields or elements of all rows are encoded as columns, and then dealt out to their rows. */
function nestedPart(type: DataType, { nulls, values }: NestedColumn, length: number): KeyPart {
  const lists = Array.from({ length }, (_, row) => (nulls[row] === 1 ? [] : (values[row] as Value[])));
  const isList = type.kind === 'array' || type.kind === 'map';
  const types = isList ? [elementTypeOf(type)] : type.kind === 'row' ? type.fields.map((field) => field.type) : [];
  const children = types.map((child, index) =>
    columnOf(child, isList ? lists.flat() : lists.map((fields) => fields[index] ?? null)),
  );
  const { bytes, offsets } = encodeKeys(types, children, isList ? children[0].nulls.length : length, true);
  const childAt = (at: number): Buffer => bytes.subarray(offsets[at], offsets[at + 1]);
  let next = 0;
  const pieces = lists.map((list, row): Buffer[] => {
    if (nulls[row] === 1) return [];
    if (!isList) return [childAt(row)];
    const elements = list.map(() => childAt(next++));
    // Maps with the same entries are equal, in whatever order they were written.
    if (type.kind === 'map') elements.sort((a, b) => Buffer.compare(a, b));
    return [...elements.flatMap((element) => [ONE_MORE, element]), NO_MORE];
  });
  return {
    measure(lengths) {
      for (let row = 0; row < length; row++) for (const piece of pieces[row]) lengths[row + 1] += piece.length;
    },
    write(target, cursors) {
      for (let row = 0; row < length; row++)
        for (const piece of pieces[row]) cursors[row] = copyBytes(piece, 0, piece.length, target, cursors[row]);
    },
  };
}

const ONE_MORE = Buffer.of(1);
const NO_MORE = Buffer.of(0);

/** The commonest key needs no measuring, and so only one pass. */
function integerKeys(column: NumberColumn, length: number, allocator: Allocator): PackedKeys {
  const keys = {
    bytes: bufferOf(allocator.bytes(length * 8)),
    offsets: allocator.offsets(length + 1),
    nulls: allocator.bytes(length),
  };
  writeEachInteger(column, viewOf(keys.bytes), keys.offsets, length);
  fillAtNulls(keys.nulls, column.nulls, 1);
  return keys;
}

function writeEachInteger({ values, wide }: NumberColumn, view: DataView, offsets: Uint32Array, length: number): void {
  for (let row = 0; row < length; row++) {
    if (wide !== null && Number.isNaN(values[row])) writeOrderedLong(view, row * 8, wide[row] ?? 0n);
    else writeOrderedInteger(view, row * 8, values[row]);
    offsets[row + 1] = row * 8 + 8;
  }
}

function writeOrderedLong(view: DataView, at: number, value: bigint): void {
  view.setBigInt64(at, value);
  view.setUint8(at, view.getUint8(at) ^ 0x80);
}

function writeOrderedInteger(view: DataView, at: number, value: number): void {
  const high = Math.floor(value / 2 ** 32);
  view.setInt32(at, high ^ SIGN_BIT);
  view.setUint32(at + 4, value - high * 2 ** 32);
}

export function writeOrderedFloat(view: DataView, at: number, value: number): void {
  // Adding 0 turns -0 into 0.
  if (Number.isNaN(value)) view.setBigUint64(at, 0x7ff8n << 48n);
  else view.setFloat64(at, value + 0);
  const flip = view.getInt32(at) >> 31;
  view.setInt32(at, view.getInt32(at) ^ (flip | SIGN_BIT));
  view.setInt32(at + 4, view.getInt32(at + 4) ^ flip);
}

function measureFixed(nulls: Uint8Array, length: number, width: number, lengths: Uint32Array): void {
  for (let row = 0; row < length; row++) if (nulls[row] === 0) lengths[row + 1] += width;
}

function writeIntegers(column: NumberColumn, view: DataView, cursors: Uint32Array, width: number): void {
  const { nulls, values, wide, nanos } = column;
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) continue;
    const at = cursors[row];
    cursors[row] = at + width;
    if (wide !== null && Number.isNaN(values[row])) writeOrderedLong(view, at, wide[row] ?? 0n);
    else writeOrderedInteger(view, at, values[row]);
    if (width === 12) view.setUint32(at + 8, nanos === null ? 0 : nanos[row]);
  }
}

function writeFloats({ nulls, values }: NumberColumn, view: DataView, cursors: Uint32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) continue;
    writeOrderedFloat(view, cursors[row], values[row]);
    cursors[row] += 8;
  }
}

function writeLongDecimals({ nulls, values, wide }: NumberColumn, view: DataView, cursors: Uint32Array): void {
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) continue;
    const at = cursors[row];
    cursors[row] = at + 16;
    if (wide !== null && Number.isNaN(values[row])) {
      writeOrderedLong(view, at, (wide[row] ?? 0n) >> 64n);
      view.setBigInt64(at + 8, wide[row] ?? 0n);
    } else {
      writeOrderedInteger(view, at, values[row] < 0 ? -1 : 0);
      view.setInt32(at + 8, Math.floor(values[row] / 2 ** 32));
      view.setUint32(at + 12, values[row]);
    }
  }
}

function writeIntervals(
  { nulls, values }: NumberColumn,
  nanos: Int32Array,
  view: DataView,
  cursors: Uint32Array,
): void {
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) continue;
    const at = cursors[row];
    if (nanos[row] === 0) {
      writeOrderedInteger(view, at, values[row]);
      cursors[row] = at + 8;
    } else {
      writeOrderedLong(view, at, BigInt(values[row]) + FINE_INTERVAL_BIAS);
      view.setUint32(at + 8, nanos[row]);
      cursors[row] = at + 12;
    }
  }
}

/** Whether a word has a byte below 2, which must be escaped. */
function hasLowByte(word: number): boolean {
  return ((word - 0x02020202) & ~word & 0x80808080) !== 0;
}

function measureEscaped({ nulls, bytes, starts, ends }: BytesColumn, length: number, lengths: Uint32Array): void {
  const view = viewOf(bytes);
  for (let row = 0; row < length; row++) {
    if (nulls[row] === 1) continue;
    const end = ends[row];
    let from = starts[row];
    let size = end - from + 1;
    while (from + 4 <= end && !hasLowByte(view.getInt32(from, true))) from += 4;
    for (; from < end; from++) if (bytes[from] < 2) size++;
    lengths[row + 1] += size;
  }
}

function writeEscaped({ nulls, bytes, starts, ends }: BytesColumn, target: Buffer, cursors: Uint32Array): void {
  const source = viewOf(bytes);
  const view = viewOf(target);
  for (let row = 0; row < cursors.length; row++) {
    if (nulls[row] === 1) continue;
    const end = ends[row];
    let from = starts[row];
    let at = cursors[row];
    for (; from + 4 <= end; from += 4, at += 4) {
      const word = source.getInt32(from, true);
      if (hasLowByte(word)) break;
      view.setInt32(at, word, true);
    }
    for (; from < end; from++) {
      const byte = bytes[from];
      if (byte < 2) target[at++] = 1;
      target[at++] = byte < 2 ? byte + 1 : byte;
    }
    target[at] = 0;
    cursors[row] = at + 1;
  }
}
