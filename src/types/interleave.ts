import { type Batch, batchOf } from './batch.js';
import { bufferOf, copyMemory } from './bytes.js';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  type NestedColumn,
  type NumberColumn,
  nestedColumn,
  numberColumn,
} from './column.js';
import type { Allocator } from './allocator.js';

/**
 * Row `i` of the result is row `rows[i]` of `batches[sources[i]]`. It shares no memory with them, and has no provenance.
 * Their buffers of strings are copied whole, so those should hold little else.
 */
export function interleaveRows(
  batches: readonly Batch[],
  sources: Int32Array,
  rows: Int32Array,
  allocator: Allocator,
): Batch {
  const picks = { sources, rows, allocator };
  const columns = batches[0].columns.map((_, index) =>
    interleaveColumn(
      batches.map((batch) => batch.columns[index]),
      picks,
    ),
  );
  const kinds = batches.some((batch) => batch.kinds !== null)
    ? Uint8Array.from(rows, (row, at) => batches[sources[at]].kinds?.[row] ?? 0)
    : null;
  const watermarks = batches.some((batch) => batch.watermarks !== null)
    ? Float64Array.from(rows, (row, at) => batches[sources[at]].watermarks?.[row] ?? -Infinity)
    : null;
  return batchOf(rows.length, columns, kinds, watermarks);
}

interface Picks {
  readonly sources: Int32Array;
  readonly rows: Int32Array;
  readonly allocator: Allocator;
}

function interleaveColumn(columns: readonly Column[], picks: Picks): Column {
  const { sources, rows, allocator } = picks;
  const nulls = allocator.bytes(rows.length);
  if (columns.some((column) => bufferOf(column.nulls).includes(1))) interleaveNulls(columns, picks, nulls);
  if (columns[0].kind === 'number') return interleaveNumbers(columns as NumberColumn[], nulls, picks);
  if (columns[0].kind === 'bytes') return interleaveBytes(columns as BytesColumn[], nulls, picks);
  return nestedColumn(
    nulls,
    Array.from(rows, (row, at) => (columns[sources[at]] as NestedColumn).values[row]),
  );
}

function interleaveNulls(columns: readonly Column[], { sources, rows }: Picks, nulls: Uint8Array): void {
  const from = Array.from(columns, (column) => column.nulls);
  for (let at = 0; at < rows.length; at++) nulls[at] = from[sources[at]][rows[at]];
}

function interleaveNumbers(
  columns: readonly NumberColumn[],
  nulls: Uint8Array,
  { sources, rows, allocator }: Picks,
): Column {
  const values = allocator.floats(rows.length);
  const from = Array.from(columns, (column) => column.values);
  for (let at = 0; at < rows.length; at++) values[at] = from[sources[at]][rows[at]];
  return numberColumn(
    nulls,
    values,
    columns.some(({ wide }) => wide) ? Array.from(rows, (row, at) => columns[sources[at]].wide?.[row]) : null,
    columns.some(({ nanos }) => nanos) ? rows.map((row, at) => columns[sources[at]].nanos?.[row] ?? 0) : null,
  );
}

function interleaveBytes(
  columns: readonly BytesColumn[],
  nulls: Uint8Array,
  { sources, rows, allocator }: Picks,
): Column {
  const bytes = bufferOf(allocator.bytes(columns.reduce((size, column) => size + column.bytes.length, 0)));
  const bases = new Uint32Array(columns.length + 1);
  columns.forEach((column, index) => {
    copyMemory(column.bytes, bytes.subarray(bases[index]), column.bytes.length);
    bases[index + 1] = bases[index] + column.bytes.length;
  });
  const [starts, ends] = [allocator.offsets(rows.length), allocator.offsets(rows.length)];
  for (let at = 0; at < rows.length; at++) {
    const source = sources[at];
    starts[at] = bases[source] + columns[source].starts[rows[at]];
    ends[at] = bases[source] + columns[source].ends[rows[at]];
  }
  return bytesColumn(nulls, bytes, starts, ends);
}
