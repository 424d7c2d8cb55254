import type { Encoding } from 'hyparquet';
import { deltaBinaryUnpack, deltaByteArray, deltaLengthByteArray } from 'hyparquet/src/delta.js';
import { viewOf } from '../../types/bytes.js';
import { MS_PER_DAY, NANOS_PER_MS } from '../../types/calendar.js';
import {
  bytesColumn,
  type BytesColumn,
  type Column,
  columnOf,
  type NumberColumn,
  numberColumn,
  setNumber,
} from '../../types/column.js';
import { BYTES, NULL_TYPE, STRING } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import type { Allocator } from '../../types/allocator.js';
import { toExact } from '../../types/value.js';
import { readSigned, unitsPerMsFor, uuidText } from '../binary/scalars.js';
import { readHybrid, unpackBits } from './hybrid.js';
import { isUnsigned, type Leaf } from './schema.js';

const WIDTHS: Readonly<Record<string, number | undefined>> = { INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8 };
const JULIAN_DAY_OF_1970 = 2_440_588;
const TWO_TO_32 = 2 ** 32;
const INT64_MAX = 2n ** 63n - 1n;
const LAST_MS_OF_NANOS = Math.floor(Number(INT64_MAX) / NANOS_PER_MS);

/** A page's values other than NULL, straight into a column: no string or bigint is made where none is needed. */
export function readValues(bytes: Buffer, count: number, encoding: Encoding, leaf: Leaf, allocator: Allocator): Column {
  if (count === 0 || leaf.type.kind === 'null')
    return columnOf(count === 0 ? leaf.type : NULL_TYPE, new Array<null>(count).fill(null));
  const { type } = leaf.element;
  const reader = { view: viewOf(bytes), offset: 0 };
  switch (encoding) {
    case 'PLAIN':
      return readPlain(bytes, count, leaf, allocator);
    case 'RLE':
      return readBooleans(count, (bits) => readHybrid(bytes.subarray(4), 1, bits));
    case 'BYTE_STREAM_SPLIT':
      return readPlain(interleave(bytes, count, widthOf(leaf)), count, leaf, allocator);
    case 'DELTA_BINARY_PACKED': {
      const integers = type === 'INT32' ? new Int32Array(count) : new BigInt64Array(count);
      deltaBinaryUnpack(reader, count, integers);
      return readPlain(Buffer.from(integers.buffer), count, leaf, allocator);
    }
    case 'DELTA_BYTE_ARRAY':
    case 'DELTA_LENGTH_BYTE_ARRAY': {
      const arrays = new Array<Uint8Array>(count);
      (encoding === 'DELTA_BYTE_ARRAY' ? deltaByteArray : deltaLengthByteArray)(reader, count, arrays);
      return fromBytes(columnOf(BYTES, arrays) as BytesColumn, leaf);
    }
    default:
      throw new AsofError(
        'input',
        `the column \`${leaf.element.name}\` has the encoding ${encoding}, which asof does not read; write the file with default settings`,
      );
  }
}

function widthOf({ element }: Leaf): number {
  return WIDTHS[element.type ?? ''] ?? element.type_length ?? 0;
}

function interleave(streams: Buffer, count: number, width: number): Buffer {
  if (streams.length < count * width) throw new RangeError('a page is cut short');
  const plain = Buffer.allocUnsafeSlow(count * width);
  for (let byte = 0; byte < width; byte++) {
    for (let row = 0; row < count; row++) plain[row * width + byte] = streams[byte * count + row];
  }
  return plain;
}

function readBooleans(count: number, fill: (bits: Int32Array) => void): Column {
  const bits = new Int32Array(count);
  fill(bits);
  return numberColumn(new Uint8Array(count), new Float64Array(bits));
}

function readPlain(bytes: Buffer, count: number, leaf: Leaf, allocator: Allocator): Column {
  const { element, type } = leaf;
  const leastWidth = element.type === 'BOOLEAN' ? 1 / 8 : element.type === 'BYTE_ARRAY' ? 4 : widthOf(leaf);
  if (!(leastWidth > 0) || bytes.length < count * leastWidth) throw new RangeError('a page is cut short');
  if (element.type === 'BOOLEAN') return readBooleans(count, (bits) => unpackBits(bytes, 1, bits));
  if (element.type?.endsWith('ARRAY')) return fromBytes(readSlices(bytes, count, leaf, allocator), leaf);
  const view = viewOf(bytes);
  const values = allocator.floats(count);
  const column = numberColumn(allocator.bytes(count), values);
  if (element.type === 'DOUBLE') {
    for (let row = 0; row < count; row++) values[row] = view.getFloat64(8 * row, true);
  } else if (element.type === 'FLOAT') {
    for (let row = 0; row < count; row++) values[row] = view.getFloat32(4 * row, true);
  } else if (element.type === 'INT32' && isUnsigned(element)) {
    for (let row = 0; row < count; row++) values[row] = view.getUint32(4 * row, true);
  } else if (element.type === 'INT32') {
    const factor = type.kind === 'date' ? MS_PER_DAY : 1;
    for (let row = 0; row < count; row++) values[row] = view.getInt32(4 * row, true) * factor;
  } else if (element.type === 'INT96') {
    readTimes(view, 12, NANOS_PER_MS, column);
    for (let row = 0; row < count; row++)
      values[row] += (view.getInt32(12 * row + 8, true) - JULIAN_DAY_OF_1970) * MS_PER_DAY;
  } else if (type.kind === 'time' || type.kind === 'timestamp' || type.kind === 'timestamp-ltz') {
    readTimes(view, 8, unitsPerMsFor(type.precision), column);
    if (type.precision > 6) widenInfinities(view, column);
  } else {
    readLongs(view, isUnsigned(element), column);
  }
  return column;
}

function readLongs(view: DataView, unsigned: boolean, column: NumberColumn): void {
  const { values } = column;
  for (let row = 0; row < values.length; row++) {
    const value = view.getInt32(8 * row + 4, true) * TWO_TO_32 + view.getUint32(8 * row, true);
    if (value <= Number.MAX_SAFE_INTEGER && value >= (unsigned ? 0 : Number.MIN_SAFE_INTEGER)) values[row] = value;
    else setNumber(column, row, toExact(unsigned ? view.getBigUint64(8 * row, true) : view.getBigInt64(8 * row, true)));
  }
}

/** Divides 64-bit counts by halves, each step of which is exact in a double. */
function readTimes(view: DataView, stride: number, unitsPerMs: number, column: NumberColumn): void {
  const { values } = column;
  const [highMs, highRest] = [Math.floor(TWO_TO_32 / unitsPerMs), TWO_TO_32 % unitsPerMs];
  for (let row = 0; row < values.length; row++) {
    const high = view.getInt32(stride * row + 4, true);
    const rest = high * highRest + view.getUint32(stride * row, true);
    const restMs = Math.floor(rest / unitsPerMs);
    const units = rest - restMs * unitsPerMs;
    values[row] = high * highMs + restMs;
    if (units !== 0) (column.nanos ??= new Int32Array(values.length))[row] = units * (NANOS_PER_MS / unitsPerMs);
  }
}

/** DuckDB's infinities in nanoseconds lie in 2262 and 1677. They become those of milliseconds, which no time reaches. */
function widenInfinities(view: DataView, { values, nanos }: NumberColumn): void {
  if (nanos === null) return;
  for (let row = 0; row < values.length; row++) {
    if (Math.abs(values[row]) < LAST_MS_OF_NANOS) continue;
    const count = view.getBigInt64(8 * row, true);
    if (count !== INT64_MAX && count !== -INT64_MAX) continue;
    values[row] = Number(count);
    nanos[row] = 0;
  }
}

function readSlices(bytes: Buffer, count: number, leaf: Leaf, allocator: Allocator): BytesColumn {
  const view = viewOf(bytes);
  const width = leaf.element.type === 'BYTE_ARRAY' ? undefined : widthOf(leaf);
  const [starts, ends] = [allocator.offsets(count), allocator.offsets(count)];
  let at = 0;
  for (let row = 0; row < count; row++) {
    const length = width ?? view.getUint32(at, true);
    if (width === undefined) at += 4;
    starts[row] = at;
    ends[row] = at += length;
  }
  if (at > bytes.length) throw new RangeError('a value runs past its page');
  return bytesColumn(allocator.bytes(count), bytes, starts, ends);
}

function fromBytes(stored: BytesColumn, { type, element }: Leaf): Column {
  const { nulls, bytes, starts, ends } = stored;
  if (element.logical_type?.type === 'UUID')
    return columnOf(
      STRING,
      Array.from(starts, (start) => uuidText(bytes, start)),
    );
  if (type.kind === 'string' || type.kind === 'bytes') return stored;
  const column = numberColumn(nulls, new Float64Array(nulls.length));
  for (let row = 0; row < nulls.length; row++) {
    setNumber(
      column,
      row,
      type.kind === 'float' ? halfFloat(bytes.readUInt16LE(starts[row])) : readSigned(bytes, starts[row], ends[row]),
    );
  }
  return column;
}

function halfFloat(bits: number): number {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 0x1f, bits & 0x3ff];
  if (exponent === 0x1f) return fraction === 0 ? sign * Infinity : Number.NaN;
  return exponent === 0 ? sign * fraction * 2 ** -24 : sign * (1024 + fraction) * 2 ** (exponent - 25);
}
