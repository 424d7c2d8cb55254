/**
 * A row as one byte string that sorts where the row belongs: when it is due, its partition, its order keys, what breaks
 * their ties, the row, a serial number that tells copies apart, and where the partition, the order and the ties end.
 */
import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { encodeWord, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { encodeKeys, encodeSortKeys, writeOrderedFloat } from '../../state/rows/column-keys.js';
import { encodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { KeyReader } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import { columnOf } from '../../types/column.js';
import { copyBytes } from '../../types/gather.js';
import type { OrderKey } from '../aggregate/accumulator.js';
import { layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import { packTexts, unpackRows } from '../rows/byte-strings.js';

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
  readonly #sections: readonly (readonly ((batch: Batch) => PackedRows)[])[];
  readonly #kept: readonly NamedColumn[];
  readonly #keptPositions: readonly number[];

  constructor(ordering: Ordering, input: readonly NamedColumn[], kept: readonly NamedColumn[], env: Environment) {
    const layout = layoutOf(input);
    const partition = ordering.partitionBy.map((expr) => ({ expr, descending: false, nullsFirst: true }));
    this.#sections = [partition, ordering.orderBy, ordering.ties].map((keys) =>
      keys.map((key) => {
        const evaluate = compileExpression(key.expr, layout, env);
        const types = [key.expr.type];
        if (keys === partition) return (batch) => encodeKeys(types, [evaluate(batch)], batch.length, true);
        return (batch) => encodeSortKeys(types, [key], [evaluate(batch)], batch.length);
      }),
    );
    this.#kept = kept;
    this.#keptPositions = positionsIn(layout, layoutOf(kept));
  }

  /** With no `dues`, the rows are due at the end. */
  encode(batch: Batch, dues?: Float64Array): ByteString[] {
    const sections = this.#sections.map((keys) => keys.map((keysOf) => keysOf(batch)));
    const rows = encodeRows(pickColumns(batch.columns, this.#keptPositions), batch.length);
    const size = [...sections.flat(), rows].reduce((sum, { bytes }) => sum + bytes.length, FLOAT_BYTES + TAIL_BYTES);
    const entry = Buffer.allocUnsafe(size);
    const view = viewOf(entry);
    const ends = [0, 0, 0];
    const entries: ByteString[] = [];
    for (let row = 0; row < batch.length; row++) {
      writeOrderedFloat(view, 0, dues === undefined ? Infinity : dues[row]);
      let at = FLOAT_BYTES;
      for (let section = 0; section < ends.length; section++) {
        for (const { bytes, offsets } of sections[section])
          at = copyBytes(bytes, offsets[row], offsets[row + 1], entry, at);
        ends[section] = at;
      }
      at = copyBytes(rows.bytes, rows.offsets[row], rows.offsets[row + 1], entry, at);
      at = entry.writeUIntBE(this.serial++, at, SERIAL_BYTES);
      for (const end of ends) at = entry.writeUInt32BE(end, at);
      entries.push(entry.toString('latin1', 0, at));
    }
    return entries;
  }

  decode(entries: readonly ByteString[]): Batch {
    return unpackRows(packTexts(entries, rowStartOf), this.#kept);
  }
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
