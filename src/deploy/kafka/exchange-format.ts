// The records of a repartition topic: see docs/stored-format.md.
import { decodeProvenance, ProvenanceWriter } from '../../state/rows/provenance-codec.js';
import { copyWords } from '../../types/gather.js';
import { bytesAt, type Records } from '../../connectors/kafka/records/decode.js';
import { murmur2 } from '../../operators/exchange/partition.js';
import { viewOf } from '../../types/bytes.js';
import { readVarint, varintLength, writeVarint } from '../../state/rows/byte-writer.js';
import { decodeRows, encodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { type Batch, batchOf } from '../../types/batch.js';
import { CHANGE_EVENT_TYPE, REQUIRED_EVENT_FIELDS } from '../../types/change-event.js';
import { type Column, columnKindOf } from '../../types/column.js';
import { type DataType, type Field as NamedType, formatType, sameType } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { reshaperOf, type RowShape } from '../../runtime/claim/row-shapes.js';

/** How far one writer has come. It follows the rows that it speaks of, in their transaction. */
export type Mark = {
  /** Null before the first. */
  readonly watermark: number | null;
  /** The least watermark of the partitions that the writer's has passed over, or null if one has none. Absent if there are none. */
  readonly passedOver?: number | null;
  readonly idle: boolean;
  readonly ended: boolean;
  /** By source partition: the writer's share of all below this offset has been forwarded. Null before it knows any. */
  readonly forwarded: { readonly [partition: string]: number } | null;
};

const VERSION = 1;
const Kind = { rows: 0, mark: 1 } as const;
const Field = { version: 0, kind: 1, writer: 2, columns: 6, count: 10, body: 14 } as const;
/** The low bits of the varint before each row. The rest is the row's length. */
const Prefix = { kindMask: 3, hasWatermark: 4, bits: 3 } as const;
const PREFIX_BYTES_MAX = 5 + 8;

/** The rows that one task gathers for another, which become one record. */
export class RowParcel {
  bytes = Buffer.allocUnsafe(256);
  size: number = Field.body;
  count = 0;
  /** Becomes the record's key. */
  readonly provenance = new ProvenanceWriter();

  /** Appends `rows` from index `from` on, until it holds `sizeMax`. Returns the first that is left. */
  append(
    { kinds, watermarks, provenance }: Batch,
    { bytes, offsets }: PackedRows,
    rows: Int32Array,
    from: number,
    sizeMax: number,
  ): number {
    const source = viewOf(bytes);
    let view = viewOf(this.bytes);
    let at = this.size;
    let index = from;
    for (; index < rows.length && at < sizeMax; index++) {
      const row = rows[index];
      const length = offsets[row + 1] - offsets[row];
      if (at + PREFIX_BYTES_MAX + length > this.bytes.length) {
        this.bytes = Buffer.concat([this.bytes.subarray(0, at)], 2 * (at + PREFIX_BYTES_MAX + length));
        view = viewOf(this.bytes);
      }
      const flags = (kinds === null ? 0 : kinds[row]) | (watermarks === null ? 0 : Prefix.hasWatermark);
      at = writeVarint(this.bytes, at, (length << Prefix.bits) | flags);
      if (watermarks !== null) at = this.bytes.writeDoubleBE(watermarks[row], at);
      at = copyWords(source, offsets[row], offsets[row + 1], view, at);
    }
    this.provenance.add(provenance, rows, from, index);
    this.size = at;
    this.count += index - from;
    return index;
  }
}

/** Who hears of what a run of records holds besides its rows. */
export interface ExchangeListener {
  onMark(writer: number, mark: Mark): void;
  /** The most that counts of the watermarks on this writer's rows. */
  ceilingFor(writer: number): number;
}

/** An event may lack its further fields, so rows with and without them can share a topic. */
function spellingOf(type: DataType): string {
  return formatType(sameType(type, CHANGE_EVENT_TYPE) ? { kind: 'row', fields: REQUIRED_EVENT_FIELDS } : type);
}

function hashOf(columns: readonly NamedType[]): number {
  const text = Buffer.from(JSON.stringify(columns.map(({ name, type }) => [name, spellingOf(type)])));
  return murmur2(text, 0, text.length);
}

/** Rows that a script wrote whose columns this process does not know. */
export class UnknownColumns extends AsofError {}

/** Gives the rows that start at these places in the columns of this script. */
type Converter = (bytes: Buffer, starts: Uint32Array) => PackedRows;

export class ExchangeFormat {
  readonly #topic: string;
  readonly #columnKinds: readonly Column['kind'][];
  /** Tells rows from those that another form of the script wrote. */
  readonly #columnsHash: number;
  /** For those, by their hash. */
  readonly #converters = new Map<number, Converter>();

  constructor(columns: readonly NamedType[], topic: string) {
    this.#topic = topic;
    this.#columnKinds = columns.map(({ type }) => columnKindOf(type));
    this.#columnsHash = hashOf(columns);
  }

  /** From now on it reads the rows of the other shapes too, where they can give the columns of its own. */
  learn(own: RowShape, others: readonly RowShape[]): void {
    for (const shape of others) {
      const [hash, reshape] = [hashOf(shape.columns), reshaperOf(shape, own)];
      if (hash === this.#columnsHash || reshape === undefined) continue;
      const kinds = shape.columns.map(({ type }) => columnKindOf(type));
      this.#converters.set(hash, (bytes, starts) =>
        encodeRows(reshape(batchOf(starts.length, decodeRows(kinds, bytes, starts))).columns, starts.length),
      );
    }
  }

  /** Empties the parcel. The result is valid until it is appended to. */
  encodeRows(writer: number, parcel: RowParcel): Buffer {
    const record = this.#withHeader(parcel.bytes.subarray(0, parcel.size), Kind.rows, writer, parcel.count);
    [parcel.size, parcel.count] = [Field.body, 0];
    return record;
  }

  encodeMark(writer: number, mark: Mark): Buffer {
    return this.#withHeader(Buffer.from(' '.repeat(Field.body) + JSON.stringify(mark)), Kind.mark, writer, 0);
  }

  /** The rows of all the records as one batch, in which a row that came without a watermark has -Infinity. */
  decode({ length: recordCount, keys, values }: Records, listener: ExchangeListener): Batch {
    const { bytes, starts, ends } = values;
    const runs = Array.from({ length: recordCount }, (_, record) => ({
      bytes: bytesAt(keys, record),
      rowCount: this.#rowCountOf(bytesAt(values, record)),
    }));
    const length = runs.reduce((sum, { rowCount }) => sum + rowCount, 0);
    const cursors = new Uint32Array(length);
    let kinds: Uint8Array | null = null;
    let watermarks: Float64Array | null = null;
    // Converted rows are put behind the bytes of the records.
    const parts: Uint8Array[] = [bytes];
    let size = bytes.length;
    for (let record = 0, row = 0; record < recordCount; record++) {
      const writer = bytes.readUInt32BE(starts[record] + Field.writer);
      let at = starts[record] + Field.body;
      if (bytes[starts[record] + Field.kind] === Kind.mark) {
        listener.onMark(writer, JSON.parse(bytes.toString('utf8', at, ends[record])) as Mark);
        continue;
      }
      const ceiling = listener.ceilingFor(writer);
      const first = row;
      for (; at < ends[record]; row++) {
        const prefix = readVarint(bytes, at);
        at += varintLength(prefix);
        if ((prefix & Prefix.kindMask) !== 0) (kinds ??= new Uint8Array(length))[row] = prefix & Prefix.kindMask;
        if ((prefix & Prefix.hasWatermark) !== 0) {
          (watermarks ??= new Float64Array(length).fill(-Infinity))[row] = Math.min(bytes.readDoubleBE(at), ceiling);
          at += 8;
        }
        cursors[row] = at;
        at += prefix >>> Prefix.bits;
      }
      const converted = this.#converters.get(bytes.readInt32BE(starts[record] + Field.columns))?.(
        bytes,
        cursors.slice(first, row),
      );
      if (converted === undefined) continue;
      for (let each = first; each < row; each++) cursors[each] = size + converted.offsets[each - first];
      parts.push(converted.bytes);
      size += converted.bytes.length;
    }
    const columns = decodeRows(this.#columnKinds, parts.length > 1 ? Buffer.concat(parts) : bytes, cursors);
    return batchOf(length, columns, kinds, watermarks, decodeProvenance(runs));
  }

  #withHeader(record: Buffer, kind: number, writer: number, count: number): Buffer {
    record[Field.version] = VERSION;
    record[Field.kind] = kind;
    record.writeUInt32BE(writer, Field.writer);
    record.writeInt32BE(this.#columnsHash, Field.columns);
    record.writeUInt32BE(count, Field.count);
    return record;
  }

  #rowCountOf(record: Buffer | null): number {
    if (record === null || record.length < Field.body || record[Field.version] !== VERSION) {
      const cure = 'upgrade asof on this machine, or check that nothing else writes to that topic';
      throw new AsofError(
        'state',
        `a record of the topic '${this.#topic}' is in a format that this release cannot read; ${cure}`,
      );
    }
    const count = record.readUInt32BE(Field.count);
    const hash = record.readInt32BE(Field.columns);
    if (count === 0 || hash === this.#columnsHash || this.#converters.has(hash)) return count;
    const cure = "go back to that script, or start afresh with `asof reset` or a new 'pipeline.name'";
    throw new UnknownColumns(
      'state',
      `the topic '${this.#topic}' holds rows from an earlier script that used other columns; ${cure}`,
    );
  }
}
