import { type BytesColumn, bytesColumn, type Column, type NumberColumn, nestedColumn, numberColumn } from './column.js';
import { OWN_ARRAYS, type Allocator } from './allocator.js';

/** The values at `rows`, in that order. A row of -1 gives NULL. Strings stay slices of the same buffer. */
export function gatherColumn(column: Column, rows: Int32Array, allocator = OWN_ARRAYS): Column {
  const nulls = allocator.bytes(rows.length);
  for (let i = 0; i < rows.length; i++) nulls[i] = rows[i] < 0 ? 1 : column.nulls[rows[i]];
  switch (column.kind) {
    case 'number':
      return gatherNumbers(column, rows, nulls, allocator);
    case 'bytes':
      return bytesColumn(
        nulls,
        column.bytes,
        gatherOffsets(column.starts, rows, allocator),
        gatherOffsets(column.ends, rows, allocator),
      );
    case 'nested':
      return nestedColumn(
        nulls,
        Array.from(rows, (row) => (row < 0 ? null : column.values[row])),
      );
  }
}

export function gatherFloats(values: Float64Array, rows: Int32Array, allocator = OWN_ARRAYS): Float64Array {
  const gathered = allocator.floats(rows.length);
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) gathered[i] = values[rows[i]];
  return gathered;
}

function gatherOffsets(offsets: Uint32Array, rows: Int32Array, allocator: Allocator): Uint32Array {
  const gathered = allocator.offsets(rows.length);
  for (let i = 0; i < rows.length; i++) if (rows[i] >= 0) gathered[i] = offsets[rows[i]];
  return gathered;
}

function gatherNumbers(
  { values, wide, nanos }: NumberColumn,
  rows: Int32Array,
  nulls: Uint8Array,
  allocator: Allocator,
): NumberColumn {
  return numberColumn(
    nulls,
    gatherFloats(values, rows, allocator),
    wide && Array.from(rows, (row) => (row < 0 ? undefined : wide[row])),
    nanos && rows.map((row) => (row < 0 ? 0 : nanos[row])),
  );
}

/** The total length of a column's strings, if it has any. */
export function textBytesOf(column: Column, length: number): number {
  if (column.kind !== 'bytes') return 0;
  const { nulls, starts, ends } = column;
  let size = 0;
  for (let row = 0; row < length; row++) if (nulls[row] === 0) size += ends[row] - starts[row];
  return size;
}

/** Copies the slices into a buffer of their own, so that keeping the column does not keep the input it came from. */
export function detachBytes(column: BytesColumn, length: number): BytesColumn {
  const { nulls, bytes, starts, ends } = column;
  const packed = Buffer.allocUnsafeSlow(textBytesOf(column, length));
  const packedStarts = new Uint32Array(length);
  const packedEnds = new Uint32Array(length);
  let at = 0;
  for (let row = 0; row < length; row++) {
    packedStarts[row] = at;
    if (nulls[row] === 0) at = copyBytes(bytes, starts[row], ends[row], packed, at);
    packedEnds[row] = at;
  }
  return bytesColumn(nulls, packed, packedStarts, packedEnds);
}

/** Below this, a loop beats the cost of calling into the runtime. */
const NATIVE_COPY_BYTES_MIN = 96;

/** Returns the position in `target` after the copy. */
export function copyBytes(source: Buffer, start: number, end: number, target: Buffer, at: number): number {
  if (end - start >= NATIVE_COPY_BYTES_MIN) return at + source.copy(target, at, start, end);
  let to = at;
  for (let from = start; from < end; from++) target[to++] = source[from];
  return to;
}

/** Above this, a call into the runtime copies faster than a loop over words. */
const LOOP_COPY_BYTES_MAX = 512;

/** As `copyBytes`, between views. Within one, `at` must not lie after `start`. */
export function copyWords(source: DataView, start: number, end: number, target: DataView, at: number): number {
  if (end - start > LOOP_COPY_BYTES_MAX) {
    new Uint8Array(target.buffer, target.byteOffset + at).set(
      new Uint8Array(source.buffer, source.byteOffset + start, end - start),
    );
    return at + end - start;
  }
  let from = start | 0;
  let to = at | 0;
  for (; from + 4 <= end; from += 4, to += 4) target.setInt32(to, source.getInt32(from, true), true);
  while (from < end) target.setUint8(to++, source.getUint8(from++));
  return to;
}
