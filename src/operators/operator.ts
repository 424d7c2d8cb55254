import type { MemoryBudget } from '../state/memory/budget.js';
import type { Storage } from '../state/storage.js';
import type { Batch } from '../types/batch.js';
import type { AsofError } from '../types/errors.js';
import type { RowPlace } from '../types/provenance.js';
import type { OperatorEnvironment } from './environment.js';
import type { Progress } from './progress.js';

/** How much an operator wants more rows on one of its inputs. The scheduler reads the most wanted source first. */
export const Demand = {
  /** Never again, as past a `LIMIT`. */
  none: 0,
  /** Not now: they would only be buffered. An operator never pauses all of its unfinished inputs. */
  paused: 1,
  /** Only while no other source has anything. */
  ahead: 2,
  wanted: 3,
  /** Rows are waiting for it. */
  needed: 4,
} as const;

export type Demand = (typeof Demand)[keyof typeof Demand];

/** Where an operator's results go. Await each call before the next: that is how a slow sink slows the run. */
export interface Output {
  /** As for an operator, of all that lies downstream. */
  readonly keepsNoBatch?: boolean;
  push(batch: Batch): Promise<void>;
  advance(progress: Progress): Promise<void>;
}

/**
 * One step of a task. Calls never overlap, and no batch is empty. An operator is deterministic: the same calls with
 * the same `now` give the same output. It hands on `ended` once it has emitted all that it ever will.
 */
export interface Operator {
  /** The rows that it holds until another input has caught up. */
  readonly waitingRows?: number;
  /** Set if it copies whatever it keeps past a `push`, so that the memory of the batch can be read into again. */
  readonly keepsNoBatch?: boolean;
  /** Reads what `snapshot` wrote. Called before anything else. */
  restore?(): Promise<void>;
  /** After a pause, once its state is known to hold and the tables that it looks up have been read. */
  resume?(): Promise<void>;
  push(input: number, batch: Batch): Promise<void>;
  advance(input: number, progress: Progress): Promise<void>;
  /** The clock has moved. */
  tick?(): Promise<void>;
  /** Set while it has work that it put off so that the task could commit or stop. `tick` goes on with it. */
  readonly isBusy?: boolean;
  /** `wanted` if absent. */
  demand?(input: number): Demand;
  /** Writes what changed since the last call into the storage, which then commits. Only if it has a back end. */
  snapshot?(): void;
  /** The task is over, whether or not it went well. */
  close?(): Promise<void>;
}

/** A row that an operator sets aside. */
export interface DroppedRow {
  readonly table: string;
  readonly reason: string;
  readonly text: string;
}

/** A row for which a step has no result. */
export interface FailedRow {
  readonly error: AsofError;
  /** The row as the step had it. */
  readonly text: string;
  /** Absent unless it comes of one record. */
  readonly place?: RowPlace;
  /** Where it would have stood in the output, if that is numbered and it comes of no one record. */
  readonly ordinal?: number;
}

/**
 * Says that the end of the input is a pause. The state is saved before `ended` comes, and a later run goes on from
 * there, so an operator hands `ended` on only when its inputs have it.
 */
export interface Pause {
  /** Grows with each savepoint. */
  readonly epoch: number;
  /** A row would change a result that has been given. Throws if the run goes back for it. */
  noteLate(): void;
}

/** What all operators of a task share. */
export interface OperatorContext {
  /** Set for a temporal join whose stored versions began before NULL matched NULL. */
  readonly lacksNullKeys?: boolean;
  /** In batch mode no watermark moves, and nothing is pruned. */
  readonly streaming: boolean;
  readonly env: OperatorEnvironment;
  readonly storage: Storage;
  /** What grows with the input is counted here, and spills past it, whether or not the storage has a back end. */
  readonly memory: MemoryBudget;
  readonly pause?: Pause;
  /** The time of the current step in epoch milliseconds, with a fraction that orders it against `caughtUpAt`. */
  now(): number;
  /** The greatest event time that may move a watermark now; Infinity on bounded input. */
  believableUpTo(): number;
  /** Adds to a named figure of the run's summary. */
  count(name: string, amount: number): void;
  /** Present if the user lets input be rejected: counts the row as such, and sets it aside. */
  readonly reject?: (row: DroppedRow) => void;
  /** Present if the user asked for such rows. */
  readonly setAside?: (row: DroppedRow) => void;
  /** Returns if the row is set aside, and throws if it stops the run. Without it, the first failure is thrown as it is. */
  readonly onFailedRow?: (row: FailedRow) => void;
}
