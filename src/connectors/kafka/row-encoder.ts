import { type Batch, batchOf, RowKind, takesBack } from '../../types/batch.js';
import {
  type BytesColumn,
  bytesColumn,
  type Column,
  type NestedColumn,
  type NumberColumn,
} from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import { refusingFailures, type RowFailure, RowsRefused } from '../../types/row-failures.js';
import { loadCodec } from './records/compression.js';
import { bytesAt } from './records/decode.js';
import { BATCH_OVERHEAD_BYTES, encodeHeaders, lengthAt, type Messages, sentBytesOf } from './records/encode.js';
import type { RecordHeader } from './records/layout.js';
import { partitionOfKey, rowsByPartition } from '../../operators/exchange/partition.js';
import type { Outbox } from './records/outbox.js';
import type { KafkaTable, RecordPart } from './table.js';
import { batchingFor, surelyFittingBytes, type WatchedTopic } from './topic-watch.js';

export interface RowEncoderOptions {
  readonly table: KafkaTable;
  /** The metadata keys whose columns follow the table's fields. */
  readonly metadata: readonly string[];
  readonly timeZone: string;
  /** Which of the application's tasks writes. */
  readonly task: number;
}

/** Encodes the columns of one part of the record, which are given in its order. */
export function partEncoder(
  { format, spec, fields }: RecordPart,
  timeZone: string,
): (columns: readonly Column[], length: number, kinds?: Batch['kinds']) => BytesColumn {
  const encode = format.encoder({ format: spec, fields, timeZone });
  return (columns, length, kinds) => encode(batchOf(length, columns, format.changeMetadata && kinds));
}

/** Turns a table's rows into records, and chooses their partitions. */
export class RowEncoder {
  readonly #options: RowEncoderOptions;
  readonly #keysOf: ((batch: Batch) => BytesColumn) | undefined;
  readonly #valuesOf: (batch: Batch) => BytesColumn;
  #turn: number;
  #ready: Promise<unknown> | undefined;

  constructor(options: RowEncoderOptions) {
    const encoder = (part: RecordPart): ((batch: Batch) => BytesColumn) => {
      const encode = partEncoder(part, options.timeZone);
      return ({ columns, length, kinds }) =>
        encode(
          part.indexes.map((index) => columns[index]),
          length,
          kinds,
        );
    };
    this.#options = options;
    this.#keysOf = options.table.key && encoder(options.table.key);
    this.#valuesOf = encoder(keyedByRecord(options.table));
    this.#turn = options.task;
  }

  /** Await it before each `write`. It registers the schemas at the first. */
  ready(): Promise<unknown> {
    const { table, timeZone } = this.#options;
    const prepare = async ({ format, spec, fields }: RecordPart): Promise<void> =>
      format.prepareEncoding?.({ format: spec, fields, timeZone });
    return (this.#ready ??= Promise.all([
      loadCodec(table.batching.compression),
      ...[table.key ?? [], table.value].flat().map(prepare),
    ]));
  }

  /** Throws `RowsRefused` if some rows make no record that the topic takes. */
  write(batch: Batch, topic: WatchedTopic, outbox: Outbox): void {
    const writesChanges = this.#options.table.value.format.changeMetadata !== undefined;
    const messages = refusingFailures(
      batch,
      (rows): Messages => ({
        keys: this.#keysOf?.(rows) ?? null,
        values: writesChanges ? this.#valuesOf(rows) : withTombstones(this.#valuesOf(rows), rows),
        timestamps: this.#timestampsOf(rows),
        headers: this.#headersOf(rows),
      }),
    );
    const { keys, values } = messages;
    this.#refuseOversized(messages, batch.length, topic);
    const batching = batchingFor(topic, this.#options.table.batching);
    const count = topic.leaders.length;
    const partitions = this.#partitionsOf(keys, batch.length, count);
    if (writesChanges) for (let row = 0; row < batch.length; row++) if (values.nulls[row] === 1) partitions[row] = -1;
    if (keys !== null && !writesChanges) dropReplacedRetractions(batch, keys, partitions);
    rowsByPartition(partitions, count).forEach((rows, partition) => {
      outbox.add({ topic: topic.name, partition }, messages, rows, batching);
    });
  }

  #refuseOversized(messages: Messages, length: number, { name, batchBytesMax = Infinity }: WatchedTopic): void {
    const { keys, values, headers } = messages;
    const failures: RowFailure[] = [];
    const surelyFits = surelyFittingBytes(batchBytesMax) - BATCH_OVERHEAD_BYTES;
    for (let row = 0; row < length; row++) {
      if (lengthAt(keys, row) + lengthAt(values, row) + (headers?.[row].length ?? 0) <= surelyFits) continue;
      const bytes = sentBytesOf(messages, row, this.#options.table.batching.compression);
      if (bytes <= batchBytesMax) continue;
      const problem = `the record for the topic '${name}' takes ${bytes} bytes, and its max.message.bytes is ${batchBytesMax}`;
      failures.push({
        row,
        error: new AsofError('output', `${problem}; raise that, or set 'properties.compression.type'`),
      });
    }
    if (failures.length > 0) throw new RowsRefused(failures);
  }

  #partitionsOf(keys: BytesColumn | null, length: number, count: number): Int32Array {
    const { table, task } = this.#options;
    const partitions = new Int32Array(length);
    // Only the partition of its key keeps the changes of an upsert table in order.
    const writesChanges = table.value.format.changeMetadata !== undefined;
    if (writesChanges && keys === null) return partitions.fill(task % count);
    if (table.partitioner === 'fixed' && !table.upserts) return partitions.fill(task % count);
    if (table.partitioner === 'round-robin' && !table.upserts && !writesChanges)
      return partitions.map(() => this.#turn++ % count);
    // Rows without a key stay together, which makes for large batches.
    partitions.fill(this.#turn++ % count);
    if (keys === null) return partitions;
    const { nulls, bytes, starts, ends } = keys;
    for (let row = 0; row < length; row++)
      if (nulls[row] === 0) partitions[row] = partitionOfKey(bytes, starts[row], ends[row], count);
    return partitions;
  }

  #metadataOf({ columns }: Batch, key: string): Column | undefined {
    const { table, metadata } = this.#options;
    return metadata.includes(key) ? columns[table.fields.length + metadata.indexOf(key)] : undefined;
  }

  #timestampsOf(batch: Batch): Float64Array | undefined {
    const column = this.#metadataOf(batch, 'timestamp') as NumberColumn | undefined;
    const times = column?.values
      .subarray(0, batch.length)
      .map((time, row) => (column.nulls[row] === 1 ? Number.NaN : time));
    if (!times?.some((time) => time < 0)) return times;
    const problem = `a row for ${this.#options.table.name} has a timestamp before 1970, which a Kafka record cannot have`;
    throw new AsofError('output', `${problem}; keep the time in an ordinary column`);
  }

  #headersOf(batch: Batch): Buffer[] | undefined {
    const column = this.#metadataOf(batch, 'headers') as NestedColumn | undefined;
    return column?.values.slice(0, batch.length).map((map, row) => {
      const headers = column.nulls[row] === 1 ? [] : (map as readonly RecordHeader[]);
      return encodeHeaders(headers.filter(([name]) => name !== null));
    });
  }
}

/** An update that moves a row to another record key is written as a delete and a create, each under its own. */
function keyedByRecord({ key, value, fields }: KafkaTable): RecordPart {
  if (key === undefined || value.spec.key === undefined) return value;
  return {
    ...value,
    spec: { ...value.spec, key: [...value.spec.key, ...key.indexes.map((index) => fields[index].name)] },
  };
}

function withTombstones(values: BytesColumn, { kinds }: Batch): BytesColumn {
  if (kinds === null) return values;
  const nulls = kinds.map((kind, row) => (takesBack(kind) ? 1 : values.nulls[row]));
  return bytesColumn(nulls, values.bytes, values.starts, values.ends);
}

/** A reader must not see a key vanish between the two halves of its update. */
function dropReplacedRetractions({ length, kinds }: Batch, keys: BytesColumn, partitions: Int32Array): void {
  if (kinds === null) return;
  for (let row = 0; row + 1 < length; row++) {
    if (kinds[row] !== RowKind.retract || kinds[row + 1] === RowKind.retract) continue;
    const [own, next] = [bytesAt(keys, row), bytesAt(keys, row + 1)];
    if (own !== null && next !== null && own.equals(next)) partitions[row] = -1;
  }
}
