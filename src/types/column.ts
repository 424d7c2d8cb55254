import { bufferOf } from './bytes.js';
import type { DataType } from './data-type.js';
import { type FineTime, toTime, type Value } from './value.js';

/**
 * The values of one column of a batch. Columns never change once they are handed on, so they are shared freely.
 * Their arrays may be longer than the batch, and hold anything at a NULL.
 */
export type Column = NumberColumn | BytesColumn | NestedColumn;

/** Booleans (0 or 1), numbers, times and intervals, in the units of {@link Value}. */
export interface NumberColumn {
  readonly kind: 'number';
  /** 1 at a NULL. */
  readonly nulls: Uint8Array;
  readonly values: Float64Array;
  /** The exact values beyond 2^53, at whose rows `values` holds NaN. Null if the column has none. */
  wide: (bigint | undefined)[] | null;
  /** The part of each time below the millisecond. Null if the column has none. */
  nanos: Int32Array | null;
}

/** Bytes, and strings as valid UTF-8: slices of one buffer, which is often the input itself. */
export interface BytesColumn {
  readonly kind: 'bytes';
  readonly nulls: Uint8Array;
  readonly bytes: Buffer;
  readonly starts: Uint32Array;
  readonly ends: Uint32Array;
}

/** Rows, arrays and maps. */
export interface NestedColumn {
  readonly kind: 'nested';
  readonly nulls: Uint8Array;
  readonly values: Value[];
}

export function columnKindOf(type: DataType): Column['kind'] {
  if (type.kind === 'string' || type.kind === 'bytes') return 'bytes';
  return type.kind === 'row' || type.kind === 'array' || type.kind === 'map' ? 'nested' : 'number';
}

// Every column is made by these three, so that the loops over them see one object shape each.

export function numberColumn(
  nulls: Uint8Array,
  values: Float64Array,
  wide: NumberColumn['wide'] = null,
  nanos: NumberColumn['nanos'] = null,
): NumberColumn {
  return { kind: 'number', nulls, values, wide, nanos };
}

export function bytesColumn(nulls: Uint8Array, bytes: Buffer, starts: Uint32Array, ends: Uint32Array): BytesColumn {
  return { kind: 'bytes', nulls, bytes, starts, ends };
}

export function nestedColumn(nulls: Uint8Array, values: Value[]): NestedColumn {
  return { kind: 'nested', nulls, values };
}

/** The first row that is NULL, or else the length. Most columns have none, and this finds that out far faster than a loop. */
function firstNull(nulls: Uint8Array): number {
  const row = bufferOf(nulls).indexOf(1);
  return row < 0 ? nulls.length : row;
}

export function fillAtNulls(target: Uint8Array | Int32Array, nulls: Uint8Array, value: number): void {
  const end = Math.min(target.length, nulls.length);
  for (let row = firstNull(nulls); row < end; row++) if (nulls[row] === 1) target[row] = value;
}

export function valueAt(column: Column, type: DataType, row: number): Value {
  if (column.nulls[row] === 1) return null;
  if (column.kind === 'nested') return column.values[row];
  if (column.kind === 'bytes') {
    const { bytes, starts, ends } = column;
    return type.kind === 'string'
      ? bytes.toString('utf8', starts[row], ends[row])
      : new Uint8Array(bytes.subarray(starts[row], ends[row]));
  }
  const value = column.values[row];
  if (type.kind === 'boolean') return value === 1;
  if (column.nanos !== null) return toTime(value, column.nanos[row]);
  return column.wide !== null && Number.isNaN(value) ? (column.wide[row] ?? value) : value;
}

/** Fills a row of a column that is still being built. */
export function setNumber(column: NumberColumn, row: number, value: number | bigint | boolean | FineTime): void {
  if (typeof value === 'number') {
    column.values[row] = value;
  } else if (typeof value === 'boolean') {
    column.values[row] = value ? 1 : 0;
  } else if (typeof value === 'bigint') {
    column.values[row] = Number.NaN;
    (column.wide ??= new Array<bigint | undefined>(column.values.length))[row] = value;
  } else {
    column.values[row] = value.ms;
    (column.nanos ??= new Int32Array(column.values.length))[row] = value.nanos;
  }
}

export function columnOf(type: DataType, values: readonly Value[]): Column {
  const nulls = new Uint8Array(values.length);
  for (let row = 0; row < values.length; row++) if (values[row] === null) nulls[row] = 1;
  const kind = columnKindOf(type);
  if (kind === 'nested') return nestedColumn(nulls, values.slice());
  if (kind === 'bytes') return bytesColumnOf(nulls, values as readonly (string | Uint8Array | null)[]);
  const column = numberColumn(nulls, new Float64Array(values.length));
  for (let row = 0; row < values.length; row++) {
    if (nulls[row] === 0) setNumber(column, row, values[row] as number | bigint | boolean | FineTime);
  }
  return column;
}

function bytesColumnOf(nulls: Uint8Array, values: readonly (string | Uint8Array | null)[]): BytesColumn {
  let size = 0;
  for (const value of values) if (value !== null) size += Buffer.byteLength(value);
  const bytes = Buffer.allocUnsafeSlow(size);
  const starts = new Uint32Array(values.length);
  const ends = new Uint32Array(values.length);
  let at = 0;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    starts[row] = at;
    if (typeof value === 'string') {
      at += bytes.write(value, at);
    } else if (value !== null) {
      bytes.set(value, at);
      at += value.length;
    }
    ends[row] = at;
  }
  return bytesColumn(nulls, bytes, starts, ends);
}
