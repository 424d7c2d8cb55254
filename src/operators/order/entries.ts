/**
 * A row as one byte string that sorts where the row belongs: when it is due, its partition, its order keys, what breaks
 * their ties, the row, a serial number that tells copies apart, and where the partition, the order and the ties end.
 */
import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { encodeWord, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { encodeKeys, encodeSortKeys, writeOrderedFloat } from '../../state/rows/column-keys.js';
import { allocateRows, encodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { KeyReader } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import { type Column, columnOf } from '../../types/column.js';
import { copyWords } from '../../types/gather.js';
import { Arena } from '../../types/allocator.js';
import type { OrderKey } from '../aggregate/accumulator.js';
import { layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import { packTexts, textsOf, unpackRows } from '../rows/byte-strings.js';

export interface Ordering {
  readonly partitionBy: readonly Expr[];
  readonly orderBy: readonly OrderKey[];
  /** The source order. Rows that tie on it too are ordered by their bytes. */
  readonly ties: readonly OrderKey[];
}

const SERIAL_BYTES = 6;
const END_BYTES = 4;
const TAIL_BYTES = SERIAL_BYTES + 3 * END_BYTES;

/** Makes entries of batches, and batches of entries. */
export class EntryCodec {
  /** Of the next entry. Whoever stores entries stores this too. */
  serial = 0;
  readonly #sections: readonly ((batch: Batch) => PackedRows)[];
  readonly #kept: readonly NamedColumn[];
  readonly #allocator = new Arena();

  constructor(ordering: Ordering, input: readonly NamedColumn[], kept: readonly NamedColumn[], env: Environment) {
    const [layout, allocator] = [layoutOf(input), this.#allocator];
    const columnsOf = (exprs: readonly Expr[]): ((batch: Batch) => Column[]) => {
      const compiled = exprs.map((expr) => compileExpression(expr, layout, env));
      return (batch) => compiled.map((evaluate) => evaluate(batch));
    };
    const sortKeysOf = (keys: readonly OrderKey[]): ((batch: Batch) => PackedRows) => {
      const [types, columns] = [keys.map(({ expr }) => expr.type), columnsOf(keys.map(({ expr }) => expr))];
      return (batch) => encodeSortKeys(types, keys, columns(batch), batch.length, allocator);
    };
    const [types, partitionColumns] = [ordering.partitionBy.map(({ type }) => type), columnsOf(ordering.partitionBy)];
    const keptPositions = positionsIn(layout, layoutOf(kept));
    this.#sections = [
      (batch) => encodeKeys(types, partitionColumns(batch), batch.length, true, allocator),
      sortKeysOf(ordering.orderBy),
      sortKeysOf(ordering.ties),
      (batch) => encodeRows(pickColumns(batch.columns, keptPositions), batch.length, allocator),
    ];
    this.#kept = kept;
  }

  /** With no `dues`, the rows are due at the end. */
  encode(batch: Batch, dues?: Float64Array): ByteString[] {
    return textsOf(this.encodePacked(batch, dues));
  }

  /** As `encode`, in memory that the next call uses again. */
  encodePacked(batch: Batch, dues?: Float64Array): PackedRows {
    const { length } = batch;
    this.#allocator.clear();
    const sections = this.#sections.map((encode) => encode(batch));
    const offsets = this.#allocator.offsets(length + 1).fill(FLOAT_BYTES + TAIL_BYTES, 1);
    for (const section of sections) addLengths(section.offsets, offsets);
    const entries = allocateRows(offsets, this.#allocator);
    const [view, cursors] = [viewOf(entries.bytes), this.#allocator.offsets(length)];
    writeDuesAndSerials(view, offsets, dues, this.serial, cursors);
    this.serial += length;
    sections.forEach((section, index) => {
      append(section, view, cursors);
      if (index < 3) noteEnds(view, offsets, cursors, (3 - index) * END_BYTES);
    });
    return entries;
  }

  decode(entries: readonly ByteString[]): Batch {
    return decodeEntries(entries, this.#kept);
  }
}

function addLengths(offsets: Uint32Array, lengths: Uint32Array): void {
  for (let at = 1; at < lengths.length; at++) lengths[at] += offsets[at] - offsets[at - 1];
}

function writeDuesAndSerials(
  view: DataView,
  offsets: Uint32Array,
  dues: Float64Array | undefined,
  firstSerial: number,
  cursors: Uint32Array,
): void {
  for (let row = 0; row < cursors.length; row++) {
    const tail = offsets[row + 1] - TAIL_BYTES;
    writeOrderedFloat(view, offsets[row], dues === undefined ? Infinity : dues[row]);
    view.setUint16(tail, (firstSerial + row) / 2 ** 32);
    view.setUint32(tail + 2, firstSerial + row);
    cursors[row] = offsets[row] + FLOAT_BYTES;
  }
}

function append({ bytes, offsets }: PackedRows, target: DataView, cursors: Uint32Array): void {
  const source = viewOf(bytes);
  for (let row = 0; bytes.length > 0 && row < cursors.length; row++)
    cursors[row] = copyWords(source, offsets[row], offsets[row + 1], target, cursors[row]);
}

/** Writes how far each entry has got, `fromEnd` bytes before its end. */
function noteEnds(view: DataView, offsets: Uint32Array, cursors: Uint32Array, fromEnd: number): void {
  for (let row = 0; row < cursors.length; row++)
    view.setUint32(offsets[row + 1] - fromEnd, cursors[row] - offsets[row]);
}

export function decodeEntries(entries: readonly ByteString[], kept: readonly NamedColumn[]): Batch {
  return unpackRows(packTexts(entries, rowStartOf), kept);
}

/** The batch keeps slices of the entries. */
export function decodePackedEntries({ bytes, offsets }: PackedRows, kept: readonly NamedColumn[]): Batch {
  const view = viewOf(bytes);
  const starts = new Uint32Array(offsets.length - 1);
  for (let row = 0; row < starts.length; row++)
    starts[row] = offsets[row] + view.getUint32(offsets[row + 1] - END_BYTES);
  return unpackRows({ bytes, starts }, kept);
}

/** An entry of format version 1, whose order keys held intervals in milliseconds, as it is written now. */
export function upgradedEntry(entry: ByteString, { orderBy }: Ordering): ByteString {
  const [partitionEnd, orderEnd, tiesEnd] = [3, 2, 1].map((fromLast) => endAt(entry, fromLast));
  let [rest, order] = [orderOf(entry), ''];
  for (const key of orderBy) {
    const reader = new KeyReader(ascending(toBytes(rest), key));
    const value = reader.read(key.expr.type, true);
    order += toByteString(encodeSortKeys([key.expr.type], [key], [columnOf(key.expr.type, [value])], 1).bytes);
    rest = rest.slice(reader.at);
  }
  const growth = partitionEnd + order.length - orderEnd;
  const ends = [partitionEnd, orderEnd + growth, tiesEnd + growth].map(encodeWord).join('');
  return entry.slice(0, partitionEnd) + order + entry.slice(orderEnd, -3 * END_BYTES) + ends;
}

/** Undoes the direction of the sort key that `bytes` start with. */
function ascending(bytes: Buffer, { descending, nullsFirst }: OrderKey): Uint8Array {
  if (descending === nullsFirst) bytes[0] ^= 0xff;
  return descending ? bytes.map((byte) => ~byte) : bytes;
}

function endAt(entry: ByteString, fromLast: number): number {
  let end = 0;
  for (let at = entry.length - fromLast * END_BYTES, left = END_BYTES; left > 0; left--) {
    end = end * 256 + entry.charCodeAt(at++);
  }
  return end;
}

function rowStartOf(entry: ByteString): number {
  return endAt(entry, 1);
}

/** What the entries of one partition that are due together start with. */
export function groupOf(entry: ByteString): ByteString {
  return entry.slice(0, endAt(entry, 3));
}

export function partitionOf(entry: ByteString): ByteString {
  return entry.slice(FLOAT_BYTES, endAt(entry, 3));
}

export function orderOf(entry: ByteString): ByteString {
  return entry.slice(endAt(entry, 3), endAt(entry, 2));
}

export function rowOf(entry: ByteString): ByteString {
  return entry.slice(rowStartOf(entry), -TAIL_BYTES);
}

/** What all copies of the row start with. */
export function stemOf(entry: ByteString): ByteString {
  return entry.slice(0, -TAIL_BYTES);
}
