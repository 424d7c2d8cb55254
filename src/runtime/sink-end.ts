import { SinkClosed, type SinkWriter } from '../connectors/connector.js';
import type { EncodeRequest } from '../formats/format.js';
import { withoutIdleUpdates } from '../operators/changes/updates.js';
import { Demand, type Operator, type OperatorContext } from '../operators/operator.js';
import { NO_PROGRESS, type Progress } from '../operators/progress.js';
import { FailingRows } from '../operators/rows/failing-rows.js';
import { compileTimes } from '../operators/temporal-join/times.js';
import { WaitingEvents, waitingMapOf } from '../operators/temporal-join/waiting-events.js';
import type { SinkNode } from '../plan/nodes.js';
import { type Batch, detachBatch, sliceRows, takeRows } from '../types/batch.js';
import { assert } from '../types/errors.js';
import { RowsRefused } from '../types/row-failures.js';
import { writableParts } from '../types/text-size.js';
import { positionsMapOf } from './bookmarks.js';
import type { SinkStats } from './stats.js';

const NO_ROWS = new Int32Array(0);

/**
 * The end of a dataflow at a sink. If the sink's reader goes away, it wants no more, and the rest of the job goes on. In
 * a durable run the rows that the reader did not take are kept, and come first in the next.
 */
export class SinkEnd implements Operator {
  rows = 0;
  /** Set once the job has started. */
  writer: SinkWriter | undefined;
  isClosed = false;
  /** The map of its writer's bookmarks. */
  readonly positions: string;
  readonly #sink: SinkNode;
  readonly #failing: FailingRows;
  readonly #untaken: WaitingEvents | undefined;
  /** How many rows it had when the provisional ones began. */
  #finalRows: number | undefined;
  #withheldRows = 0;
  #isInDoubt = false;
  #hasEnded = false;
  #hasUnflushed = false;

  constructor(sink: SinkNode, name: string, context: OperatorContext) {
    const { storage, env } = context;
    this.positions = positionsMapOf(name);
    this.#sink = sink;
    this.#failing = new FailingRows(context, sink.input.output);
    if (!storage.resumable || sink.connector.output !== undefined) return;
    this.#untaken = new WaitingEvents(
      sink.input.output,
      compileTimes(undefined, [], env, 0),
      storage.map(waitingMapOf(name)),
    );
  }

  /** A sink that takes rows as text has written them by then. */
  get keepsNoBatch(): boolean {
    return this.writer?.encoded !== undefined;
  }

  /** Present if rows can come as text, which is so unless some may have to be kept or withheld. */
  get encoding(): EncodeRequest | undefined {
    return this.#untaken === undefined ? this.writer?.encoded?.request : undefined;
  }

  get isDone(): boolean {
    return this.#hasEnded || this.isClosed;
  }

  get finalRows(): number {
    return this.#finalRows ?? this.rows;
  }

  /** A later run gives the rows from here on anew, so a sink that keeps them for good gets none. */
  beginProvisional(): void {
    this.#finalRows = this.rows;
  }

  /** Whether a reader has left that may not have seen what was written before. It says so once. */
  takeDoubt(): boolean {
    const isInDoubt = this.#isInDoubt;
    this.#isInDoubt = false;
    return isInDoubt;
  }

  stats(): Omit<SinkStats, 'name'> {
    const provisional = this.rows - this.finalRows;
    return {
      rows: this.rows,
      ...(provisional > 0 && { provisional }),
      ...(this.#withheldRows > 0 && { withheld: this.#withheldRows }),
    };
  }

  async restore(): Promise<void> {
    await this.#untaken?.restore(0, `the reader of ${this.#sink.name}`);
  }

  /** Gives the rows that an earlier run's reader left. */
  async resume(): Promise<void> {
    if (!this.#untaken?.rowCount || this.isClosed) return;
    // What is not taken this time either joins them anew.
    const groups = [...this.#untaken.groups()];
    for (const group of groups) {
      this.#untaken.keep(group, NO_ROWS);
      await this.#give(group.batch);
    }
  }

  async push(_: number, changes: Batch): Promise<void> {
    const batch = withoutIdleUpdates(changes);
    await this.resume();
    if (this.#finalRows !== undefined && this.#sink.connector.output === 'permanent')
      this.#withheldRows += batch.length;
    else if (batch.length > 0) for (const part of writableParts(batch)) await this.#give(part);
  }

  async pushEncoded(bytes: Uint8Array, rows: number): Promise<void> {
    await this.#write(rows, ({ encoded }) => {
      assert(encoded !== undefined, 'rows were encoded for a sink that takes batches');
      return encoded.write(bytes);
    });
  }

  async advance(_: number, { ended }: Progress): Promise<void> {
    await this.resume();
    this.#hasEnded = ended;
  }

  tick(): Promise<void> {
    return this.resume();
  }

  demand(): Demand {
    return this.isClosed ? Demand.none : Demand.wanted;
  }

  snapshot(): void {
    this.#untaken?.snapshot();
  }

  async flush(): Promise<void> {
    if (!this.#hasUnflushed) return;
    this.#hasUnflushed = false;
    await this.#unlessClosed((writer) => writer.flush());
  }

  async prepare(): Promise<void> {
    await this.#unlessClosed((writer) => writer.prepare());
  }

  async finish(): Promise<void> {
    await this.#unlessClosed((writer) => writer.finish());
    if (this.isClosed) await this.abort();
    this.writer = undefined;
  }

  async abort(): Promise<void> {
    const { writer } = this;
    this.writer = undefined;
    await writer?.abort();
  }

  async #give(batch: Batch): Promise<void> {
    let untakenRows: number;
    try {
      untakenRows = await this.#write(batch.length, (writer) => writer.write(batch));
    } catch (error) {
      if (!(error instanceof RowsRefused)) throw error;
      const rest = this.#failing.report(batch, error.failures);
      return rest.length > 0 ? this.#give(takeRows(batch, rest)) : undefined;
    }
    if (untakenRows === 0 || this.#untaken === undefined || this.#finalRows !== undefined) return;
    const rest = detachBatch(sliceRows(batch, batch.length - untakenRows, batch.length));
    this.#untaken.add(this.#untaken.groupOf(rest), 0, NO_PROGRESS);
  }

  /** Gives how many of the last rows may not have been taken. If it cannot be told, all count as written too. */
  async #write(rows: number, write: (writer: SinkWriter) => Promise<void>): Promise<number> {
    if (this.isClosed || this.writer === undefined) return rows;
    const closing = await this.#unlessClosed(write);
    this.rows += rows - (closing?.untakenRows ?? 0);
    this.#hasUnflushed = true;
    return closing === undefined ? 0 : (closing.untakenRows ?? rows);
  }

  async #unlessClosed(act: (writer: SinkWriter) => Promise<void>): Promise<SinkClosed | undefined> {
    if (this.isClosed || this.writer === undefined) return undefined;
    try {
      await act(this.writer);
      return undefined;
    } catch (error) {
      if (!(error instanceof SinkClosed)) throw error;
      this.isClosed = true;
      this.#isInDoubt = error.untakenRows === undefined;
      return error;
    }
  }
}
