import type { ReadRequest, SourceEvent, SourceReader } from '../../connectors/connector.js';
import type { PartitionOffset } from '../../connectors/kafka/client/config.js';
import { type Cursor, OutOfRange } from '../../connectors/kafka/client/cursor.js';
import type { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import { type Batch, batchOf } from '../../types/batch.js';
import type { NumberColumn } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import type { EndSamples } from './end-samples.js';
import { ExchangeProgress } from './exchange-progress.js';
import type { ExchangeRoute } from './exchange-route.js';

export interface ExchangeReaderOptions {
  readonly route: ExchangeRoute;
  readonly task: number;
  readonly fetcher: Fetcher;
  readonly samples: EndSamples;
  readonly request: ReadRequest;
}

const POSITION = 'position';

/** Reads one task's partition of a repartition topic. */
export class ExchangeReader implements SourceReader {
  readonly #options: ExchangeReaderOptions;
  readonly #cursor: Cursor;
  readonly #progress: ExchangeProgress;
  readonly #eventTimeColumn: number;
  #position: number;

  constructor(options: ExchangeReaderOptions) {
    const { route, task, fetcher, samples, request } = options;
    this.#options = options;
    this.#position = (request.bookmarks.get(POSITION) as number | undefined) ?? 0;
    this.#cursor = fetcher.open({ topic: route.topic, partition: task }, this.#position);
    this.#eventTimeColumn = route.exchange.output.findIndex(({ eventTime }) => eventTime !== undefined);
    this.#progress = new ExchangeProgress({
      writerCount: route.taskCount,
      samples,
      bookmarks: request.bookmarks,
      partitionsBehind: (writer) => route.partitionsBehind(writer),
      now: () => request.now(),
    });
  }

  read(): Promise<SourceEvent> {
    const batch = this.#nextRows();
    const { position } = this.#cursor;
    if (position !== this.#position) this.#options.request.bookmarks.set(POSITION, (this.#position = position));
    if (!this.#progress.update() && batch === undefined) return Promise.resolve({ kind: 'quiet' });
    const { route, task } = this.#options;
    // Where all rows go to the first task, the others must not conclude that there were none.
    const isBystander = route.exchange.distribution.kind === 'single' && task > 0;
    const { current } = this.#progress;
    const progress = isBystander && current.ended ? { ...current, ended: false, idle: true } : current;
    return Promise.resolve({ kind: 'relayed', batch, progress });
  }

  positions(): PartitionOffset[] {
    return [{ topic: this.#cursor.topic, partition: this.#cursor.partition, offset: this.#position }];
  }

  slowest(): string[] {
    return this.#progress.slowest();
  }

  extent(): { done: number } {
    return { done: this.#position };
  }

  close(): Promise<void> {
    this.#options.fetcher.close(this.#cursor);
    return Promise.resolve();
  }

  /** The marks among these rows take effect after all of them. */
  #nextRows(): Batch | undefined {
    const cursor = this.#cursor;
    if (cursor.failure instanceof OutOfRange) {
      const problem = `the internal topic '${cursor.topic}' has lost records that partition ${cursor.partition} had yet to read`;
      throw new AsofError('state', `${problem}; start afresh with \`asof reset\``);
    }
    if (cursor.failure ?? this.#options.samples.failure) throw cursor.failure ?? this.#options.samples.failure;
    if (!cursor.hasRecords) return undefined;
    const progress = this.#progress;
    const batch = this.#options.route.format.decode(cursor.take(), {
      onMark: (writer, mark) => progress.note(writer, mark),
      ceilingFor: (writer) => progress.leastBeside(writer),
    });
    return this.#withLateness(batch);
  }

  /** A row is late here if it is behind every writer, or behind what was already handed on. */
  #withLateness(batch: Batch): Batch {
    const { length, columns, kinds, watermarks } = batch;
    const floor = this.#progress.current.watermark;
    const times = columns[this.#eventTimeColumn] as NumberColumn | undefined;
    let hasLate = watermarks !== null;
    if (times !== undefined)
      for (let row = 0; row < length; row++) hasLate ||= times.values[row] < floor && times.nulls[row] === 0;
    if (!hasLate) return batch;
    return batchOf(
      length,
      columns,
      kinds,
      watermarks?.map((own) => Math.max(own, floor)) ?? new Float64Array(length).fill(floor),
      batch.provenance,
    );
  }
}
