import type { StoreFactory } from '../../state/stores/stores.js';
import type { Duration } from '../builder/syntax.js';
import type { ChangeKind } from '../../types/batch.js';
import type { ColumnName, InputRow, OneOrMore, RowOf, Schema } from '../schema.js';

/** Event time or the clock, in epoch milliseconds. */
export interface ProcessorTime {
  /** How far it has come. Event time is -Infinity until it begins. */
  now(): number;
  /** Calls `onTimer` once the time is reached. It replaces the key's earlier timer, and survives a restart. */
  setTimer(key: string, time: number): void;
  cancelTimer(key: string): void;
  /**
   * Calls `tick` again and again: on event time at each multiple of the interval, and on the clock at each interval
   * from the start. Ticks that were missed collapse into one. Call it in `open`. Returns what cancels it.
   */
  every(interval: Duration, tick: (time: number) => unknown): () => void;
}

/** What a processor works with. Its members can be taken apart, as in `open({ stores, forward })`. */
export interface ProcessorContext<Output> {
  /** Open them in `open`. They commit together with the positions and the output. */
  readonly stores: StoreFactory;
  readonly eventTime: ProcessorTime;
  readonly clock: ProcessorTime;
  /** Adds a row to the output. */
  readonly forward: (row: InputRow<Output>) => void;
  /** Adds to a named figure of the run's `stats.counters`. */
  readonly count: (name: string, amount?: number) => void;
}

export interface RowInfo {
  /** Its event time in epoch milliseconds. NaN if its input has none, or it is NULL. */
  readonly time: number;
  /** Always `insert`, unless the input changes its rows. */
  readonly kind: ChangeKind;
  /** Whether event time had passed it when it came. */
  readonly late: boolean;
}

export interface FiredTimer {
  readonly key: string;
  readonly time: number;
  readonly on: 'eventTime' | 'clock';
}

export type RowHook<Row> = (row: Row, info: RowInfo) => unknown;

/** Hooks never overlap: one that returns a promise is awaited before the next is called. */
export interface ProcessorHooks<OnRow> {
  readonly onRow: OnRow;
  onTimer?(timer: FiredTimer): unknown;
  /** Every input has ended, and the timers on event time have fired. */
  onEnd?(): unknown;
  /** The task is over, whether or not it went well. It is too late for stores and output. */
  close?(): unknown;
}

export interface ProcessorBase<S extends Schema, OnRow> {
  /** The columns of the rows that it forwards. */
  readonly output: S;
  /** The output's event time, which makes the watermark flow on to windows and joins. */
  readonly eventTime?: NoInfer<keyof S & string>;
  /** How far behind the inputs' watermark a forwarded time may be. 0 by default. */
  readonly delay?: Duration;
  /** With `eventTime`, it makes the output a versioned table. */
  readonly primaryKey?: NoInfer<OneOrMore<ColumnName<S>>>;
  /** By default `arrival` with one input, and `time` with several. */
  readonly order?: 'time' | 'arrival';
  /** Called when a task starts or starts again. What must outlast a restart belongs in stores. */
  open(context: ProcessorContext<RowOf<NoInfer<S>>>): ProcessorHooks<OnRow> | Promise<ProcessorHooks<OnRow>>;
}

/** A processor with one input. */
export interface Processor<Row, S extends Schema> extends ProcessorBase<S, RowHook<Row>> {
  /** On Kafka, rows that agree in these columns reach the same task. Without it, one task takes all rows. */
  readonly partitionBy?: OneOrMore<ColumnName<Row>>;
}

/** A processor with several inputs, and a hook for each. */
export interface MultiProcessor<Rows, S extends Schema>
  extends ProcessorBase<S, { readonly [Name in keyof Rows]: RowHook<Rows[Name]> }> {
  /** On Kafka, rows of any input that agree in these columns reach the same task. Without it, one task takes all rows. */
  readonly partitionBy?: { readonly [Name in keyof Rows]: OneOrMore<ColumnName<Rows[Name]>> };
}
