import { rowsByPartition, tasksOfKeys } from '../../operators/exchange/partition.js';
import type { Outbox } from '../../connectors/kafka/records/outbox.js';
import { compileExpression, compilePredicate } from '../../expr/compile.js';
import type { Environment } from '../../expr/expression.js';
import { layoutOf } from '../../operators/layout.js';
import type { Progress } from '../../operators/progress.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import { type Batch, rowRange } from '../../types/batch.js';
import { type BytesColumn, bytesColumn, type Column } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import { refusingFailures, RowsRefused } from '../../types/row-failures.js';
import type { EndSamples } from './end-samples.js';
import { type Mark, RowParcel } from './exchange-format.js';
import type { ExchangeRoute } from './exchange-route.js';

export interface ExchangeWriterOptions {
  readonly route: ExchangeRoute;
  readonly task: number;
  readonly outbox: Outbox;
  readonly samples: EndSamples;
  /** Not asked for before the first row, as the task is still being opened. */
  readonly env: () => Environment;
}

const PARCEL_BYTES = 48 * 1024;
/** With the rest of its parcel, a row must fit the 8 MB of an internal topic's records. */
const ROW_BYTES_MAX = 7 * 2 ** 20;

/** One task's end of a repartition topic: rows to the tasks of their keys, and marks to all. */
export class ExchangeWriter {
  readonly #options: ExchangeWriterOptions;
  readonly #parcels: readonly RowParcel[];
  #keyColumns: readonly ((batch: Batch) => Column)[] | undefined;
  #rowsForAll: ((batch: Batch) => Int32Array) | undefined;
  #lastMark = '';

  constructor(options: ExchangeWriterOptions) {
    this.#options = options;
    this.#parcels = Array.from({ length: options.route.taskCount }, () => new RowParcel());
  }

  write(batch: Batch): void {
    const { exchange, taskCount } = this.#options.route;
    const keyColumns = (this.#keyColumns ??= exchange.keys.map((key) =>
      compileExpression(key, layoutOf(exchange.scan.output), this.#options.env()),
    ));
    const types = exchange.keys.map(({ type }) => type);
    const tasks = tasksOfKeys(
      types,
      refusingFailures(batch, (rows) => keyColumns.map((columnOf) => columnOf(rows))),
      batch.length,
      taskCount,
    );
    const { everywhere, scan } = exchange;
    this.#rowsForAll ??= everywhere && compilePredicate(everywhere, layoutOf(scan.output), this.#options.env());
    const shared = refusingFailures(batch, (rows) => this.#rowsForAll?.(rows) ?? []);
    for (const row of shared) tasks[row] = -1;
    const packed = encodeRows(batch.columns, batch.length);
    refuseOversized(packed.offsets, batch.length);
    rowsByPartition(tasks, taskCount).forEach((own, task) => {
      const rows = shared.length === 0 ? own : Int32Array.from([...own, ...shared]).sort();
      for (let next = 0; next < rows.length; ) {
        next = this.#parcels[task].append(batch, packed, rows, next, PARCEL_BYTES);
        if (next < rows.length) this.#sendRows(task);
      }
    });
  }

  /** Called before each commit, with the progress of the rows that have been written. */
  flush({ watermark, passedOver, idle, ended, caughtUpAt }: Progress): void {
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

function refuseOversized(offsets: Uint32Array, length: number): void {
  if (offsets[length] <= ROW_BYTES_MAX) return;
  const rows = rowRange(0, length).filter((row) => offsets[row + 1] - offsets[row] > ROW_BYTES_MAX);
  if (rows.length === 0) return;
  const problem = `a row of over ${ROW_BYTES_MAX >> 20} MB cannot move to the task of its key`;
  const error = new AsofError('output', `${problem}; select less of it before the join or the GROUP BY`);
  throw new RowsRefused(Array.from(rows, (row) => ({ row, error })));
}
