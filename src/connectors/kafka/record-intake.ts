import { type Batch, rowRange } from '../../types/batch.js';
import type { Column } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import type { ReadRequest } from '../connector.js';
import { partitionName } from './client/config.js';
import type { DeadLetterWriter } from './dead-letters.js';
import { describeRecord } from '../record-address.js';
import type { Records } from './records/decode.js';
import { partitionOfKey } from '../../operators/exchange/partition.js';
import { type Origin, RowDecoder, type UnreadableRecord } from './row-decoder.js';
import { partEncoder } from './row-encoder.js';
import type { KafkaTable } from './table.js';

export interface IntakeOptions {
  readonly table: KafkaTable;
  readonly request: ReadRequest;
  /** Set if a join relies on each record being in the partition of its key, among this many. */
  readonly placedAmong?: number;
}

export interface Intake {
  readonly batch: Batch;
  /** The record that stops the run. The batch holds what lies before it. */
  readonly stop?: { readonly offset: number; readonly error: AsofError };
}

const EXCERPT_CHARS = 200;

/** Makes rows of records, and deals with each record that gives none. */
export class RecordIntake {
  readonly #options: IntakeOptions;
  readonly #decoder: RowDecoder;
  readonly #keysOf: ReturnType<typeof partEncoder> | undefined;
  readonly #deadLetters: DeadLetterWriter | undefined;
  #hasWarned = false;

  constructor(options: IntakeOptions, deadLetters: DeadLetterWriter | undefined) {
    this.#deadLetters = deadLetters;
    const { table, request, placedAmong } = options;
    this.#options = options;
    this.#decoder = new RowDecoder(table, request);
    this.#keysOf = placedAmong === undefined ? undefined : table.key && partEncoder(table.key, request.timeZone);
  }

  async take(records: Records, origin: Origin, followsLoss: boolean): Promise<Intake> {
    const source = {
      table: this.#options.table.name,
      origin: partitionName(origin),
      unit: 'offset',
      followsLoss,
    } as const;
    await this.#decoder.prepare(records, origin);
    let rows = this.#rowsWithValues(records, origin);
    let stop: Intake['stop'];
    for (;;) {
      const decoded = this.#decoder.decode(records, rows, origin, source);
      if (!Array.isArray(decoded)) {
        this.#checkPlacement(decoded, records, rows, origin);
        return { batch: decoded, stop };
      }
      let limit = records.length;
      for (const unreadable of decoded) {
        const error = this.#setAside(unreadable, records, origin);
        if (error === undefined) continue;
        limit = unreadable.index;
        stop = { offset: records.offsets[limit], error };
        break;
      }
      const left = new Set(decoded.map(({ index }) => index));
      rows = rows.filter((index) => index < limit && !left.has(index));
    }
  }

  #rowsWithValues({ length, values }: Records, { topic }: Origin): Int32Array {
    const { table, request } = this.#options;
    const rows = rowRange(0, length);
    if (table.upserts || table.value.format.changeMetadata || !values.nulls.subarray(0, length).includes(1))
      return rows;
    if (!this.#hasWarned) {
      request.warn(
        `'${topic}' has records without a value, which ${table.name} passes over; the connector upsert-kafka reads them as deletes`,
      );
    }
    this.#hasWarned = true;
    return rows.filter((index) => values.nulls[index] === 0);
  }

  /** Returns the error that stops the run, if the user has not said what to do with the record. */
  #setAside(unreadable: UnreadableRecord, records: Records, origin: Origin): AsofError | undefined {
    const { table, request } = this.#options;
    const { index, line, column, reason, text } = unreadable;
    const offset = records.offsets[index];
    const address = `${partitionName(origin)}:${offset}`;
    const skippable =
      unreadable.skippable || table.deadLetterTopic !== undefined || request.skipRecords?.includes(address) === true;
    try {
      request.reject({ origin: address, line: line + 1, column, reason, text, skippable });
    } catch (error) {
      if (!(error instanceof AsofError && error.code === 'input')) throw error;
      const excerpt =
        text.slice(0, EXCERPT_CHARS).replace(/\p{Cc}/gu, ' ') + (text.length > EXCERPT_CHARS ? '...' : '');
      const cure = `To skip just this record, add --skip-record ${address}. To set all such records aside, give ${table.name} the option 'asof.dead-letter-topic'.`;
      return new AsofError('input', `${describeRecord(address)}: ${reason}\n  ${excerpt}\n${cure}`);
    }
    this.#deadLetters?.addRecord(records, index, { ...origin, offset }, reason);
    return undefined;
  }

  /** By the key as it would be written from the columns, since those are what the join compares. */
  #checkPlacement({ columns, length }: Batch, records: Records, rows: Int32Array, origin: Origin): void {
    const { table, request, placedAmong } = this.#options;
    if (this.#keysOf === undefined || placedAmong === undefined) return;
    const keyColumns = table.key?.indexes.map((index) => columns[request.wanted.indexOf(index)]) ?? [];
    const { bytes, starts, ends } = this.#keysOf(keyColumns, length);
    for (let row = 0; row < length; row++) {
      const expected = partitionOfKey(bytes, starts[row], ends[row], placedAmong);
      if (expected === origin.partition || hasNullAt(keyColumns, row)) continue;
      const problem = `the record's key belongs in partition ${expected} of ${placedAmong} by Java's partitioner (murmur2), so a join would miss it; librdkafka's default partitioner does this`;
      const cure = `Remove 'asof.partitioned-by' from ${table.name}, so that asof repartitions it, and run \`asof reset\`.`;
      throw new AsofError(
        'input',
        `${describeRecord(`${partitionName(origin)}:${records.offsets[rows[row]]}`)}: ${problem}.\n${cure}`,
      );
    }
  }
}

function hasNullAt(columns: readonly Column[], row: number): boolean {
  return columns.some(({ nulls }) => nulls[row] === 1);
}
