import type { Outbox } from '../../connectors/kafka/records/outbox.js';
import { withoutIdleUpdates } from '../../operators/changes/updates.js';
import { compilePartitioner, type Partitioner } from '../../operators/exchange/partitioner.js';
import type { Operator, OperatorContext } from '../../operators/operator.js';
import { NO_PROGRESS, type Progress } from '../../operators/progress.js';
import { FailingRows } from '../../operators/rows/failing-rows.js';
import { encodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { type Batch, rowRange } from '../../types/batch.js';
import { type BytesColumn, bytesColumn } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import { writableParts } from '../../types/text-size.js';
import type { EndSamples } from './end-samples.js';
import { type Mark, RowParcel } from './exchange-format.js';
import type { ExchangeRoute } from './exchange-route.js';

export interface ExchangeWriterOptions {
  readonly route: ExchangeRoute;
  readonly task: number;
  readonly outbox: Outbox;
  readonly samples: EndSamples;
  readonly context: OperatorContext;
}

const PARCEL_BYTES = 48 * 1024;
/** With the rest of its parcel, a row must fit the 8 MB of an internal topic's records. */
const ROW_BYTES_MAX = 7 * 2 ** 20;

/** One task's writing end of a repartition topic: rows to the tasks of their keys, and marks to all. */
export class ExchangeWriter implements Operator {
  readonly #options: ExchangeWriterOptions;
  readonly #parcels: readonly RowParcel[];
  readonly #partitioner: Partitioner;
  readonly #failing: FailingRows;
  #progress = NO_PROGRESS;
  #lastMark = '';

  constructor(options: ExchangeWriterOptions) {
    const { route, context } = options;
    this.#options = options;
    this.#parcels = Array.from({ length: route.taskCount }, () => new RowParcel());
    this.#partitioner = compilePartitioner(route.exchange, context.env, route.taskCount);
    this.#failing = new FailingRows(context, route.exchange.output);
  }

  async push(_: number, changes: Batch): Promise<void> {
    for (const part of writableParts(withoutIdleUpdates(changes))) {
      const { batch, shares, packed } = this.#failing.attempt(part, (rows) => ({
        batch: rows,
        shares: this.#partitioner(rows),
        packed: pack(rows),
      }));
      shares.forEach((rows, task) => {
        for (let next = 0; next < rows.length; ) {
          next = this.#parcels[task].append(batch, packed, rows, next, PARCEL_BYTES);
          if (next < rows.length) this.#sendRows(task);
        }
      });
    }
  }

  async advance(_: number, progress: Progress): Promise<void> {
    this.#progress = progress;
  }

  /** Sends the rows that it holds, and after them their progress. */
  snapshot(): void {
    const { watermark, passedOver, idle, ended, caughtUpAt } = this.#progress;
    const { route, samples, task: writer } = this.#options;
    for (const task of this.#parcels.keys()) this.#sendRows(task);
    const ends = samples.last(({ knownAt }) => knownAt < caughtUpAt)?.ends;
    const forwarded =
      ends && Object.fromEntries(route.partitionsBehind(writer).map((name) => [name, ends.get(name) ?? 0]));
    const mark: Mark = {
      watermark: watermark === -Infinity ? null : watermark,
      passedOver: passedOver && (passedOver.watermark === -Infinity ? null : passedOver.watermark),
      idle,
      ended,
      forwarded: forwarded ?? null,
    };
    const text = JSON.stringify(mark);
    if (text === this.#lastMark) return;
    this.#lastMark = text;
    const value = route.format.encodeMark(writer, mark);
    for (let task = 0; task < route.taskCount; task++) this.#send(null, value, task);
  }

  #sendRows(task: number): void {
    const parcel = this.#parcels[task];
    if (parcel.count > 0)
      this.#send(parcel.provenance.take(), this.#options.route.format.encodeRows(this.#options.task, parcel), task);
  }

  #send(key: Buffer | null, value: Buffer, partition: number): void {
    this.#options.outbox.add(
      { topic: this.#options.route.topic, partition },
      { keys: key && columnOfOne(key), values: columnOfOne(value) },
      new Int32Array(1),
    );
  }
}

function columnOfOne(bytes: Buffer): BytesColumn {
  return bytesColumn(new Uint8Array(1), bytes, new Uint32Array(1), Uint32Array.of(bytes.length));
}

function pack({ columns, length }: Batch): PackedRows {
  const packed = encodeRows(columns, length);
  const { offsets } = packed;
  const isOversized = (row: number): boolean => offsets[row + 1] - offsets[row] > ROW_BYTES_MAX;
  if (offsets[length] <= ROW_BYTES_MAX || !rowRange(0, length).some(isOversized)) return packed;
  const problem = `a row of over ${ROW_BYTES_MAX >> 20} MB cannot move to the task of its key`;
  throw new AsofError('output', `${problem}; select less of it before the join or the GROUP BY`);
}
