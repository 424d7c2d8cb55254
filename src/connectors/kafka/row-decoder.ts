import type { BadMessage, MessageDecoder } from '../../formats/format.js';
import { type Batch, batchOf, RowKind, withColumns, withProvenance } from '../../types/batch.js';
import { CHANGE_TIME } from '../../types/change-event.js';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  columnOf,
  nestedColumn,
  numberColumn,
} from '../../types/column.js';
import { STRING } from '../../types/data-type.js';
import { assert } from '../../types/errors.js';
import { gatherColumn, gatherFloats } from '../../types/gather.js';
import { provenanceOf, type RowSource } from '../../types/provenance.js';
import { POSITION, type ReadRequest, SPLIT_RANK } from '../connector.js';
import type { TopicPartition } from './client/config.js';
import { headersAt, type Records } from './records/decode.js';
import type { KafkaTable, RecordPart } from './table.js';

/** A record that gives no row. `index` counts the records that were passed in. */
export interface UnreadableRecord extends BadMessage {
  readonly skippable: boolean;
}

/** Where records came from. `rank` orders the partitions of a table. */
export interface Origin extends TopicPartition {
  readonly rank: number;
}

type Wanted = Pick<ReadRequest, 'wanted' | 'metadata' | 'timeZone' | 'warn'>;

/** Decodes the columns that come from one part of the record. */
interface PartDecoder {
  readonly side: 'keys' | 'values';
  readonly skippable: boolean;
  /** The table's fields that it gives, in the order of its batch. */
  readonly gives: readonly number[];
  readonly prepare: (messages: BytesColumn, count: number, topic: string) => Promise<void> | undefined;
  readonly decode: MessageDecoder;
}

const NO_KEY = {
  line: 0,
  column: 1,
  text: '',
  skippable: false,
  reason: 'it has no key, which each record of an upsert-kafka table needs',
};

/** Turns records into a table's rows. */
export class RowDecoder {
  readonly #upserts: boolean;
  readonly #holdsChanges: boolean;
  readonly #request: Wanted;
  readonly #parts: PartDecoder[];
  /** The metadata keys that the value's format gives, after its fields. */
  readonly #ofValue: readonly string[];

  constructor({ key, value, upserts }: KafkaTable, request: Wanted) {
    // A tombstone has no value, so an upsert's key columns always come from its key.
    const inKey = (index: number): boolean =>
      key?.indexes.includes(index) === true && (upserts || !value.indexes.includes(index));
    this.#upserts = upserts;
    this.#holdsChanges = value.format.changeMetadata !== undefined;
    this.#request = request;
    this.#ofValue = request.metadata.filter((name) => value.format.changeMetadata?.has(name));
    this.#parts = [
      partDecoder(
        'values',
        value,
        request.wanted.filter((index) => !inKey(index)),
        request.timeZone,
        this.#ofValue,
      ),
    ];
    if (key !== undefined && request.wanted.some(inKey)) {
      this.#parts.push(partDecoder('keys', key, request.wanted.filter(inKey), request.timeZone));
    }
  }

  /** Await it before decoding these records. */
  async prepare(records: Records, { topic }: Origin): Promise<void> {
    for (const { side, prepare } of this.#parts) await prepare(records[side], records.length, topic);
  }

  /** The rows of the records at `rows` or, if any of those is unreadable, all such by ascending index. */
  decode(records: Records, rows: Int32Array, origin: Origin, source: RowSource): Batch | UnreadableRecord[] {
    const pick = (column: BytesColumn): BytesColumn =>
      rows.length === records.length ? column : (gatherColumn(column, rows) as BytesColumn);
    const unreadable = new Map<number, UnreadableRecord>();
    if (this.#upserts)
      for (const index of rows) if (records.keys.nulls[index] === 1) unreadable.set(index, { ...NO_KEY, index });
    const columns = new Map<number, Column>();
    let changes: { readonly batch: Batch; readonly rows: Int32Array } | undefined;
    const keys = this.#holdsChanges ? pick(records.keys) : undefined;
    for (const { side, gives, skippable, decode } of this.#parts) {
      const { batch, badMessages, origins, warnings } = decode(pick(records[side]), rows.length, keys, origin.topic);
      if (origins) changes = { batch, rows: origins.map((index) => rows[index]) };
      for (const warning of warnings ?? []) this.#request.warn(`topic '${origin.topic}': ${warning}`);
      gives.forEach((field, position) => columns.set(field, batch.columns[position]));
      for (const bad of badMessages) {
        const reason = side === 'keys' ? `in its key, ${bad.reason}` : bad.reason;
        if (!unreadable.has(rows[bad.index]))
          unreadable.set(rows[bad.index], { ...bad, index: rows[bad.index], reason, skippable });
      }
    }
    if (unreadable.size > 0) return [...unreadable.values()].sort((a, b) => a.index - b.index);
    const fields = this.#request.wanted.map((field) => columns.get(field) as Column);
    const metadata = this.#request.metadata.map((key) =>
      changes && this.#ofValue.includes(key)
        ? changes.batch.columns[fields.length + this.#ofValue.indexOf(key)]
        : metadataColumn(key, records, changes?.rows ?? rows, origin),
    );
    const isEachRecord = changes === undefined && rows.length === records.length;
    const provenance = provenanceOf(
      source,
      isEachRecord ? records.offsets : gatherFloats(records.offsets, changes?.rows ?? rows),
    );
    if (changes) return withProvenance(withColumns(changes.batch, [...fields, ...metadata]), provenance);
    const { nulls } = records.values;
    const kinds = this.#upserts
      ? Uint8Array.from(rows, (index) => (nulls[index] === 1 ? RowKind.delete : RowKind.update))
      : null;
    return batchOf(rows.length, [...fields, ...metadata], kinds, null, provenance);
  }
}

function partDecoder(
  side: PartDecoder['side'],
  part: RecordPart,
  fields: readonly number[],
  timeZone: string,
  metadata?: readonly string[],
): PartDecoder {
  const wanted = [...part.indexes.keys()].filter((position) => fields.includes(part.indexes[position]));
  return {
    side,
    skippable: part.format.skipsBadRecords(part.spec.settings),
    gives: wanted.map((position) => part.indexes[position]),
    prepare: (messages, count, topic) => part.format.prepareDecoding?.(part.spec.settings, messages, count, topic),
    decode: part.format.decoder({ format: part.spec, fields: part.fields, wanted, metadata, timeZone }),
  };
}

function metadataColumn(key: string, records: Records, rows: Int32Array, origin: Origin): Column {
  const { length } = rows;
  const nulls = new Uint8Array(length);
  switch (key) {
    case 'topic': {
      const name = Buffer.from(origin.topic);
      return bytesColumn(nulls, name, new Uint32Array(length), new Uint32Array(length).fill(name.length));
    }
    case 'partition':
      return numberColumn(nulls, new Float64Array(length).fill(origin.partition));
    case SPLIT_RANK:
      return numberColumn(nulls, new Float64Array(length).fill(origin.rank));
    case 'offset':
    case POSITION:
      return numberColumn(nulls, gatherFloats(records.offsets, rows));
    case 'timestamp':
    case CHANGE_TIME: {
      const times = gatherFloats(records.timestamps, rows);
      for (let row = 0; row < length; row++) {
        if (times[row] < 0 || (key === CHANGE_TIME && records.values.nulls[rows[row]] === 0)) nulls[row] = 1;
      }
      return numberColumn(nulls, times);
    }
    case 'timestamp-type':
      return columnOf(
        STRING,
        Array.from(rows, (index) => (records.appendTimes[index] === 1 ? 'LogAppendTime' : 'CreateTime')),
      );
    case 'leader-epoch':
      return numberColumn(
        nulls,
        Float64Array.from(rows, (index) => records.leaderEpochs[index]),
      );
    default:
      assert(key === 'headers', 'metadata keys are checked when a table is declared');
      // Of headers with the same name the last counts, as in Kafka's own `lastHeader`.
      return nestedColumn(
        nulls,
        Array.from(rows, (index) =>
          Array.from(new Map(headersAt(records, index)), ([name, value]) => [name, value && new Uint8Array(value)]),
        ),
      );
  }
}
