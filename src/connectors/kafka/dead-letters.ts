import { groupBy } from '../../types/group-by.js';
import type { SetAsideRow } from '../connector.js';
import { type PartitionOffset, partitionName } from './client/config.js';
import { type Cursor, OutOfRange } from './client/cursor.js';
import type { Fetcher } from './client/fetcher.js';
import { parseRecordAddress } from '../record-address.js';
import { bytesAt, headersAt, type Records } from './records/decode.js';
import { BATCH_OVERHEAD_BYTES, encodeHeaders } from './records/encode.js';
import type { RecordHeader } from './records/layout.js';
import type { Outbox, SingleRecord } from './records/outbox.js';
import type { KafkaTable } from './table.js';
import { batchingFor, type WatchedTopic } from './topic-watch.js';

export interface DeadLetters {
  readonly topic: WatchedTopic;
  readonly outbox: Outbox;
}

export interface DeadLetterOptions extends DeadLetters {
  readonly table: KafkaTable;
  readonly fetcher: Fetcher;
}

interface Pending extends PartitionOffset {
  readonly row: SetAsideRow;
}

const REASON_CHARS_MAX = 2000;

/** Puts a table's records into its dead-letter topic, as they were, with headers that say why. */
export class DeadLetterWriter {
  readonly #options: DeadLetterOptions;
  #pending: Pending[] = [];

  constructor(options: DeadLetterOptions) {
    this.#options = options;
  }

  addRecord(records: Records, index: number, place: PartitionOffset, reason: string): void {
    const [key, value] = [bytesAt(records.keys, index), bytesAt(records.values, index)];
    this.#add({ key, value, headers: headersAt(records, index) }, place, reason);
  }

  /** The row may have come a long way from its record, so `flush` fetches that again. */
  addRow(row: SetAsideRow): void {
    if (row.record === undefined) this.#addText(row, undefined);
    else this.#pending.push({ ...parseRecordAddress(row.record), row });
  }

  async flush(): Promise<void> {
    const byPartition = groupBy(this.#pending, partitionName);
    this.#pending = [];
    for (const rows of byPartition.values()) await this.#addRecordsOf(rows.toSorted((a, b) => a.offset - b.offset));
  }

  async #addRecordsOf(rows: readonly Pending[]): Promise<void> {
    const missing = groupBy(rows, ({ offset }) => offset);
    const range = { from: rows[0].offset, stopAt: rows[rows.length - 1].offset + 1, pollMs: 1 };
    const areGone = ({ position, end, failure }: Cursor): boolean => position >= end || failure instanceof OutOfRange;
    for await (const records of this.#options.fetcher.read(rows[0], range, areGone)) {
      for (let index = 0; index < records.length; index++) {
        for (const each of missing.get(records.offsets[index]) ?? [])
          this.addRecord(records, index, each, each.row.reason);
        missing.delete(records.offsets[index]);
      }
    }
    for (const each of [...missing.values()].flat()) this.#addText(each.row, each);
  }

  #addText({ text, reason }: SetAsideRow, place: PartitionOffset | undefined): void {
    this.#add({ key: null, value: Buffer.from(text), headers: headersOf({ content: 'row' }) }, place, reason);
  }

  #add({ key, value, headers = [] }: SingleRecord, place: PartitionOffset | undefined, reason: string): void {
    const { table, topic, outbox } = this.#options;
    const facts = headersOf({
      reason: reason.slice(0, REASON_CHARS_MAX),
      table: table.name,
      ...(place && { topic: place.topic, partition: place.partition, offset: place.offset }),
    });
    const whole = { key, value, headers: [...headers, ...facts] };
    const bytes = (key?.length ?? 0) + (value?.length ?? 0) + encodeHeaders(whole.headers).length;
    const fits = bytes + BATCH_OVERHEAD_BYTES <= (topic.batchBytesMax ?? Infinity);
    const record = fits
      ? whole
      : { key: null, value: Buffer.alloc(0), headers: [...headersOf({ content: 'none' }), ...facts] };
    const target = { topic: topic.name, partition: (place?.partition ?? 0) % topic.leaders.length };
    outbox.addRecords(target, [record], batchingFor(topic, table.batching));
  }
}

function headersOf(facts: Readonly<Record<string, string | number>>): RecordHeader[] {
  return Object.entries(facts).map(([name, fact]) => [`asof.${name}`, Buffer.from(String(fact))]);
}
