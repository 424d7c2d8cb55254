// The public interface of a user's connector. docs/connectors.md is its manual.
import type { ChangeKind } from '../../types/batch.js';
import type { AsofError } from '../../types/errors.js';
import type { MaybePromise } from '../../types/value.js';
import type { Comparison } from '../filters.js';

/**
 * Called for each table that names the connector. It reads the table's options and touches nothing outside.
 * A `Position` in a split and a prepared `Transaction` are stored with `state`, so both must be JSON.
 */
export type ConnectorFactory<Position = unknown, Transaction = unknown> = (
  table: ConnectorTable,
) => CustomConnector<Position, Transaction>;

export interface ConnectorTable {
  readonly name: string;
  /** The physical columns. `type` is as it is written in SQL. */
  readonly columns: readonly { readonly name: string; readonly type: string; readonly nullable: boolean }[];
  readonly primaryKey: readonly string[];
  readonly options: ConnectorOptions;
  /** What relative paths start from. */
  readonly baseDir: string;
}

/** The `WITH` clause. An option that the factory has not asked for when it returns is refused as unknown. */
export interface ConnectorOptions {
  text(name: string): string | undefined;
  /** Throws if it is not set, and suggests `example`. */
  required(name: string, example: string): string;
  choice<const T extends string>(name: string, choices: readonly T[]): T | undefined;
  flag(name: string): boolean | undefined;
  integer(name: string, least?: number): number | undefined;
  /** From text such as `'10 s'`. */
  durationMs(name: string): number | undefined;
  /** An error to throw, which points at the option. `problem` goes on from its name, as in `must be a URL`. */
  invalid(name: string, problem: string): AsofError;
}

export interface CustomConnector<Position = unknown, Transaction = unknown> {
  /**
   * Where the rows are, such as a URL without its password. Plans and messages show it, and stored positions belong
   * to it, so that they are never used on other data.
   */
  readonly location: string;
  /** Whether its rows can be updates and deletes, as well as inserts. */
  readonly changes?: boolean;
  readonly source?: Source<Position>;
  readonly sink?: Sink | TwoPhaseSink<Transaction>;
  /** For `asof check`: throws if the table cannot be reached, and changes nothing. */
  check?(): MaybePromise<unknown>;
}

export interface Source<Position = unknown> {
  /** Whether a run ends once it has read what is there. Otherwise it keeps looking for more. */
  readonly bounded: boolean;
  /** How often an endless source is asked for more, unless a join waits for it. 1,000 by default. */
  readonly pollIntervalMs?: number;
  /** Says that it never loses or changes old rows, so that a later run may read them again to redo its output. */
  readonly keepsHistory?: boolean;
  open(request: SourceRequest): MaybePromise<SplitReader<Position>>;
}

export interface SourceRequest {
  /** The columns that the run uses. Rows may leave out the others. */
  readonly columns: readonly string[];
  /** A row that fails any of these may be left out. The run applies them in any case. */
  readonly filters: readonly ColumnFilter[];
  /** Aborted when the run needs no more rows. */
  readonly signal: AbortSignal;
}

/** A column against a constant of the column's type, which is never null. A NULL in the column fails it. */
export interface ColumnFilter {
  readonly column: string;
  readonly operator: Comparison;
  readonly value: unknown;
}

export interface SplitReader<Position = unknown> {
  /**
   * Names the parts of the table that each have an order of their own, such as shards or files. New ones come last.
   * Without it there is one, named `''`.
   */
  splits?(): MaybePromise<readonly string[]>;
  /**
   * Gives the rows after `position`, or all if that is undefined, and returns at the split's present end. It does not
   * wait for more rows: it is called again.
   */
  read(split: string, position: Position | undefined): Iterable<Chunk<Position>> | AsyncIterable<Chunk<Position>>;
  close?(): MaybePromise<unknown>;
}

/** Rows that are taken all or not at all. Up to a few thousand is a good size. */
export interface Chunk<Position = unknown> {
  readonly rows: readonly object[];
  /** One for each row, if the connector has `changes`. Without it all are inserts. */
  readonly kinds?: readonly ChangeKind[];
  /** Where reading goes on after these rows. */
  readonly position: Position;
}

/** A sink that gets each row at least once: after a crash, those since the last checkpoint come again. */
export interface Sink {
  readonly twoPhase?: false;
  open(request: SinkRequest): MaybePromise<RowWriter>;
}

export interface SinkRequest {
  /** Letters and digits: the same for each run of this sink on one `state`, and for no other writer. */
  readonly id: string;
}

/** Its methods are called one at a time, and the run waits for each. */
export interface RowWriter {
  /** `kinds` has one entry for each row. All are `insert`, unless the connector has `changes`. */
  write(rows: Record<string, unknown>[], kinds: ChangeKind[]): MaybePromise<unknown>;
  /** Stores what `write` has buffered. Called before each checkpoint, when the run is idle, and at its end. */
  flush?(): MaybePromise<unknown>;
  /** Called last, whether the run went well or not. */
  close?(): MaybePromise<unknown>;
}

/** A sink that shows each row exactly once, as its transactions commit with the run's checkpoints. */
export interface TwoPhaseSink<Transaction = unknown> {
  readonly twoPhase: true;
  open(request: SinkRequest): MaybePromise<TwoPhaseWriter<Transaction>>;
}

export interface TwoPhaseWriter<Transaction = unknown> extends Omit<RowWriter, 'flush'> {
  /** Makes the rows since the last call durable, but not yet visible, and names them. */
  prepare(): MaybePromise<Transaction>;
  /** Shows those rows. It may be called in a later process, and again for a transaction that it has committed. */
  commit(transaction: Transaction): MaybePromise<unknown>;
  /** Discards all that writers with this `id` have written or prepared, and not committed. */
  rollback(): MaybePromise<unknown>;
}
