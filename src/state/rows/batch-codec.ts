/**
 * A batch as bytes, column by column, for another thread or a spill file. The bytes need no types to be read again.
 * They are a series of arrays in the machine's byte order, each padded to a multiple of 8 bytes:
 *
 * | Part | Arrays |
 * |---|---|
 * | header | 32-bit words: the rows, the columns, the batch's flags; then each column's flags and the size of its data |
 * | batch | kinds, watermarks, the source of each row, positions: each if its flag is set |
 * | a column | its NULL marks, if it has a NULL; and then one of the following |
 * | numbers | doubles; the nanoseconds, and the low and the high halves of wide values, each if its flag is set |
 * | bytes | starts and ends, or one offset more than there are rows if the strings lie end to end; the data |
 * | nested | the data, which is each value that is not NULL as `writeValue` writes it |
 */
import { type Batch, batchOf } from '../../types/batch.js';
import { bufferOf, copyMemory, viewOf } from '../../types/bytes.js';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  type NestedColumn,
  type NumberColumn,
  nestedColumn,
  numberColumn,
} from '../../types/column.js';
import { assert } from '../../types/errors.js';
import { copyWords } from '../../types/gather.js';
import type { Provenance } from '../../types/provenance.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import { ByteWriter } from './byte-writer.js';
import { ValueReader, writeValue } from './value-codec.js';

const BatchFlag = { kinds: 1, watermarks: 2, provenance: 4, sourceOfRow: 8, positions: 16 } as const;
const ColumnFlag = { bytes: 1, nested: 2, nulls: 4, nanos: 8, wideLow: 16, wideHigh: 32, endToEnd: 64 } as const;

const BATCH_WORDS = 3;
const COLUMN_WORDS = 2;

/**
 * The result shares no memory with the batch. `allocate` gives its memory, which must start at a multiple of 8 and may
 * hold anything. The `sources` of the provenance are live objects, so the caller carries them beside the bytes.
 */
export function encodeBatch(
  { length, columns, kinds, watermarks, provenance }: Batch,
  allocate: (byteCount: number) => Uint8Array = (byteCount) => new Uint8Array(byteCount),
): Uint8Array {
  const header = new Uint32Array(BATCH_WORDS + COLUMN_WORDS * columns.length);
  const parts = new Parts(length);
  parts.add(header, header.byteLength);
  header[0] = length;
  header[1] = columns.length;
  header[2] =
    parts.addRows(kinds, BatchFlag.kinds) |
    parts.addRows(watermarks, BatchFlag.watermarks) |
    (provenance === null ? 0 : BatchFlag.provenance) |
    parts.addRows(provenance?.sourceOfRow ?? null, BatchFlag.sourceOfRow) |
    parts.addRows(provenance?.positions ?? null, BatchFlag.positions);
  columns.forEach((column, index) => {
    const hasNull = bufferOf(column.nulls.subarray(0, length)).includes(1);
    const nullFlag = parts.addRows(hasNull ? column.nulls : null, ColumnFlag.nulls);
    const { flags, dataBytes } =
      column.kind === 'number'
        ? addNumbers(parts, column)
        : column.kind === 'bytes'
          ? addBytes(parts, column)
          : addNested(parts, column);
    header[BATCH_WORDS + COLUMN_WORDS * index] = flags | nullFlag;
    header[BATCH_WORDS + COLUMN_WORDS * index + 1] = dataBytes;
  });
  return parts.writeTo(allocate(parts.byteCount));
}

export interface DecodeOptions {
  /** Where the arrays of fixed width are copied to. Without it they are views of the bytes, as strings always are. */
  readonly allocator?: Allocator | undefined;
  /** Those of the batch that was encoded. Without them the result has no provenance. */
  readonly sources?: Provenance['sources'] | undefined;
}

/**
 * Without an allocator, `bytes` must start at a multiple of 8. They must not change while the batch is in use. The provenance
 * is always a copy, as an exchange keeps it after the rows have left, to name those that fail on another thread.
 */
export function decodeBatch(bytes: Uint8Array, { allocator, sources }: DecodeOptions = {}): Batch {
  const header = viewOf(bytes);
  const word = (index: number): number => header.getUint32(4 * index, true);
  const [length, columnCount, flags] = [word(0), word(1), word(2)];
  const reader = new PartReader(bytes, length, allocator);
  reader.data(4 * (BATCH_WORDS + COLUMN_WORDS * columnCount));
  const kinds = flags & BatchFlag.kinds ? reader.bytes() : null;
  const watermarks = flags & BatchFlag.watermarks ? reader.floats() : null;
  const sourceOfRow = flags & BatchFlag.sourceOfRow ? reader.offsets(length).slice() : null;
  const positions = flags & BatchFlag.positions ? reader.floats().slice() : null;
  const columns: Column[] = [];
  for (let at = BATCH_WORDS; columns.length < columnCount; at += COLUMN_WORDS)
    columns.push(readColumn(reader, word(at), word(at + 1)));
  const provenance = flags & BatchFlag.provenance && sources ? { sources, sourceOfRow, positions } : null;
  return batchOf(length, columns, kinds, watermarks, provenance);
}

const padded = (byteCount: number): number => Math.ceil(byteCount / 8) * 8;

type RowArray = Uint8Array | Int32Array | Uint32Array | Float64Array | BigInt64Array;

/** Lists the arrays first, so that their size is known before any is written. */
class Parts {
  readonly length: number;
  byteCount = 0;
  readonly #writes: ((target: Uint8Array) => void)[] = [];

  constructor(length: number) {
    this.length = length;
  }

  /** Returns where the array will start. */
  claim(byteCount: number): number {
    this.byteCount += padded(byteCount);
    return this.byteCount - padded(byteCount);
  }

  later(write: (target: Uint8Array) => void): void {
    this.#writes.push(write);
  }

  add(array: ArrayBufferView, byteCount: number): void {
    const at = this.claim(byteCount);
    this.later((target) => copyMemory(array, target.subarray(at), byteCount));
  }

  /** Adds an element for each row, and returns `flag` if there is such an array. */
  addRows(array: RowArray | null, flag = 0): number {
    if (array === null) return 0;
    this.add(array, this.length * array.BYTES_PER_ELEMENT);
    return flag;
  }

  writeTo(target: Uint8Array): Uint8Array {
    assert(target.byteOffset % 8 === 0 && target.length >= this.byteCount, 'a batch fits the memory given for it');
    for (const write of this.#writes) write(target);
    return target.subarray(0, this.byteCount);
  }
}

interface ColumnHeader {
  readonly flags: number;
  readonly dataBytes: number;
}

function addNumbers(parts: Parts, { nulls, values, wide, nanos }: NumberColumn): ColumnHeader {
  parts.addRows(values);
  let flags = parts.addRows(nanos, ColumnFlag.nanos);
  if (wide !== null) {
    const low = new BigInt64Array(parts.length);
    let high: BigInt64Array | null = null;
    for (let row = 0; row < low.length; row++) {
      const value = wide[row];
      if (value === undefined || nulls[row] === 1) continue;
      low[row] = value;
      if (low[row] !== value) (high ??= new BigInt64Array(low.length))[row] = (value - low[row]) >> 64n;
    }
    flags |= parts.addRows(low, ColumnFlag.wideLow) | parts.addRows(high, ColumnFlag.wideHigh);
  }
  return { flags, dataBytes: 0 };
}

function addBytes(parts: Parts, column: BytesColumn): ColumnHeader {
  const { length } = parts;
  const { from, to, size } = extentOf(column, length);
  // One copy takes less time than many, even with the gaps: a page has lengths there, and a dictionary other strings.
  if (to - from <= 2 * size) {
    const [startsAt, endsAt] = [parts.claim(4 * length), parts.claim(4 * length)];
    parts.add(column.bytes.subarray(from, to), to - from);
    parts.later((target) => {
      shiftOffsets(column.starts, column.nulls, from, offsetsIn(target, startsAt, length));
      shiftOffsets(column.ends, column.nulls, from, offsetsIn(target, endsAt, length));
    });
    return { flags: ColumnFlag.bytes, dataBytes: to - from };
  }
  const [offsetsAt, dataAt] = [parts.claim(4 * (length + 1)), parts.claim(size)];
  parts.later((target) => copyStrings(column, offsetsIn(target, offsetsAt, length + 1), target.subarray(dataAt)));
  return { flags: ColumnFlag.bytes | ColumnFlag.endToEnd, dataBytes: size };
}

function addNested(parts: Parts, { nulls, values }: NestedColumn): ColumnHeader {
  const writer = new ByteWriter();
  for (let row = 0; row < parts.length; row++) if (nulls[row] === 0) writeValue(writer, values[row]);
  parts.add(writer.bytes, writer.length);
  return { flags: ColumnFlag.nested, dataBytes: writer.length };
}

function offsetsIn(bytes: Uint8Array, at: number, count: number): Uint32Array {
  return new Uint32Array(bytes.buffer, bytes.byteOffset + at, count);
}

/** The strings take `size` bytes, somewhere between `from` and `to`. */
function extentOf({ nulls, starts, ends }: BytesColumn, length: number): { from: number; to: number; size: number } {
  let from = Infinity;
  let to = 0;
  let size = 0;
  for (let row = 0; row < length; row++) {
    if (nulls[row] === 1) continue;
    from = Math.min(from, starts[row]);
    to = Math.max(to, ends[row]);
    size += ends[row] - starts[row];
  }
  return { from: Math.min(from, to), to, size };
}

function shiftOffsets(offsets: Uint32Array, nulls: Uint8Array, by: number, target: Uint32Array): void {
  for (let row = 0; row < target.length; row++) target[row] = nulls[row] === 1 ? 0 : offsets[row] - by;
}

function copyStrings({ nulls, bytes, starts, ends }: BytesColumn, offsets: Uint32Array, data: Uint8Array): void {
  const [from, to] = [viewOf(bytes), viewOf(data)];
  offsets[0] = 0;
  for (let row = 0, at = 0; row < offsets.length - 1; row++) {
    if (nulls[row] === 0) at = copyWords(from, starts[row], ends[row], to, at);
    offsets[row + 1] = at;
  }
}

/** Reads the arrays in the order in which they were added. */
class PartReader {
  readonly length: number;
  readonly #bytes: Uint8Array;
  readonly #allocator: Allocator | undefined;
  #at = 0;
  #noNulls: Uint8Array | undefined;

  constructor(bytes: Uint8Array, length: number, allocator: Allocator | undefined) {
    this.#bytes = bytes;
    this.length = length;
    this.#allocator = allocator;
  }

  data(byteCount: number): Buffer {
    const start = this.#bytes.byteOffset + this.#at;
    this.#at += padded(byteCount);
    return Buffer.from(this.#bytes.buffer, start, byteCount);
  }

  noNulls(): Uint8Array {
    return (this.#noNulls ??= (this.#allocator ?? OWN_ARRAYS).bytes(this.length));
  }

  bytes(): Uint8Array {
    return this.#array(Uint8Array, this.length, this.#allocator?.bytes(this.length));
  }

  ints(): Int32Array {
    return this.#array(Int32Array, this.length, this.#allocator?.ints(this.length));
  }

  offsets(count: number): Uint32Array {
    return this.#array(Uint32Array, count, this.#allocator?.offsets(count));
  }

  floats(): Float64Array {
    return this.#array(Float64Array, this.length, this.#allocator?.floats(this.length));
  }

  longs(): BigInt64Array {
    return this.#array(BigInt64Array, this.length, this.#allocator?.longs(this.length));
  }

  #array<Array extends RowArray>(type: ArrayType<Array>, count: number, copy: Array | undefined): Array {
    const data = this.data(count * type.BYTES_PER_ELEMENT);
    if (copy === undefined) return new type(data.buffer, data.byteOffset, count);
    copyMemory(data, copy, data.length);
    return copy;
  }
}

interface ArrayType<Array> {
  readonly BYTES_PER_ELEMENT: number;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Array;
}

function readColumn(reader: PartReader, flags: number, dataBytes: number): Column {
  const { length } = reader;
  const nulls = flags & ColumnFlag.nulls ? reader.bytes() : reader.noNulls();
  if (flags & ColumnFlag.nested) {
    const values = new ValueReader(reader.data(dataBytes), 0);
    return nestedColumn(
      nulls,
      Array.from(nulls, (isNull) => (isNull === 1 ? null : values.read())),
    );
  }
  if (flags & ColumnFlag.endToEnd) {
    const offsets = reader.offsets(length + 1);
    return bytesColumn(nulls, reader.data(dataBytes), offsets.subarray(0, length), offsets.subarray(1));
  }
  if (flags & ColumnFlag.bytes) {
    const [starts, ends] = [reader.offsets(length), reader.offsets(length)];
    return bytesColumn(nulls, reader.data(dataBytes), starts, ends);
  }
  const values = reader.floats();
  const nanos = flags & ColumnFlag.nanos ? reader.ints() : null;
  const low = flags & ColumnFlag.wideLow ? reader.longs() : null;
  const high = flags & ColumnFlag.wideHigh ? reader.longs() : null;
  return numberColumn(nulls, values, low && joinHalves(low, high), nanos);
}

/** No wide value is zero, so that stands for a row which has none. */
function joinHalves(low: BigInt64Array, high: BigInt64Array | null): (bigint | undefined)[] {
  const wide = new Array<bigint | undefined>(low.length);
  for (let row = 0; row < low.length; row++) {
    const value = high === null ? low[row] : (high[row] << 64n) + low[row];
    if (value !== 0n) wide[row] = value;
  }
  return wide;
}
