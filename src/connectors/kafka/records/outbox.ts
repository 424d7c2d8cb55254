import { rowRange } from '../../../types/batch.js';
import { bufferOf } from '../../../types/bytes.js';
import { type BytesColumn, columnOf } from '../../../types/column.js';
import { BYTES } from '../../../types/data-type.js';
import { type BatchConfig, DEFAULT_BATCHING, partitionName, type TopicPartition } from '../client/config.js';
import { returnBuffer } from './buffers.js';
import { encodeHeaders, type Messages, OpenBatch, type UnsealedBatch } from './encode.js';
import { Header, type RecordHeader } from './layout.js';

export interface PartitionBatches<Batch = OpenBatch> extends TopicPartition {
  readonly config: BatchConfig;
  readonly batches: Batch[];
}

export interface SingleRecord {
  readonly key: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly timestamp?: number;
  readonly headers?: readonly RecordHeader[];
}

/** Records that wait to be sent, already laid out as batches. */
export class Outbox {
  bytes = 0;
  #partitions = new Map<string, PartitionBatches>();

  add(target: TopicPartition, messages: Messages, rows: Int32Array, config = DEFAULT_BATCHING): void {
    if (rows.length === 0) return;
    const name = partitionName(target);
    let waiting = this.#partitions.get(name);
    if (waiting === undefined) {
      waiting = { topic: target.topic, partition: target.partition, config, batches: [new OpenBatch()] };
      this.#partitions.set(name, waiting);
    }
    const { batches } = waiting;
    for (let next = 0; ; batches.push(new OpenBatch())) {
      const batch = batches[batches.length - 1];
      const before = batch.size;
      next = batch.append(messages, rows, next, config.batchBytes);
      this.bytes += batch.size - before;
      if (next === rows.length) return;
    }
  }

  addRecords(target: TopicPartition, records: readonly SingleRecord[], config?: BatchConfig): void {
    const column = (slices: (Uint8Array | null)[]): BytesColumn => columnOf(BYTES, slices) as BytesColumn;
    const messages: Messages = {
      keys: column(records.map(({ key }) => key)),
      values: column(records.map(({ value }) => value)),
      timestamps: Float64Array.from(records, ({ timestamp }) => timestamp ?? Number.NaN),
      headers: records.some(({ headers }) => headers)
        ? records.map(({ headers = [] }) => encodeHeaders(headers))
        : undefined,
    };
    this.add(target, messages, rowRange(0, records.length), config);
  }

  /**
   * Takes ownership of another outbox's batches. Small ones are merged, since a request holds one batch of a partition,
   * and so each costs a round trip.
   */
  absorb(partitions: readonly PartitionBatches<UnsealedBatch>[]): void {
    for (const { topic, partition, config, batches } of partitions) {
      const name = partitionName({ topic, partition });
      const waiting = this.#partitions.get(name) ?? { topic, partition, config, batches: [] };
      this.#partitions.set(name, waiting);
      for (const batch of batches) {
        this.bytes += batch.size - Header.size;
        if (waiting.batches.at(-1)?.merge(batch, config.batchBytes)) returnBuffer(bufferOf(batch.bytes));
        else waiting.batches.push(OpenBatch.from(batch));
      }
    }
  }

  partitions(): PartitionBatches[] {
    return [...this.#partitions.values()];
  }

  /** Call it once all has been acknowledged. */
  recycle(): void {
    for (const { batches } of this.#partitions.values()) for (const { bytes } of batches.splice(0)) returnBuffer(bytes);
  }

  /** Moves all that waits into another outbox. */
  take(): Outbox {
    const taken = new Outbox();
    [taken.#partitions, this.#partitions] = [this.#partitions, taken.#partitions];
    [taken.bytes, this.bytes] = [this.bytes, 0];
    return taken;
  }
}
