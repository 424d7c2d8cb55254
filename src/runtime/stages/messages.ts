/** What a task and the tasks of its stages say to each other. It is plain data, and rows lie in shared memory. */
import type { Block, BlockOutcome } from '../../connectors/connector.js';
import type { EncodeRequest } from '../../formats/format.js';
import type { Demand } from '../../operators/operator.js';
import type { Progress } from '../../operators/progress.js';
import type { SharedDimension } from '../../operators/temporal-join/shared-dimension.js';
import type { Stage } from '../../plan/stages.js';
import type { MemoryLimits } from '../../state/memory/budget.js';
import type { Batch } from '../../types/batch.js';
import type { ErrorCode } from '../../types/errors.js';
import type { StepFigures } from '../figures.js';
import type { PlainError } from '../plain-error.js';

/** All that a thread needs to run its task of a stage. */
export interface StageSpec {
  readonly stage: Stage;
  readonly streaming: boolean;
  readonly timeZone: string;
  /** Present if the stage ends in a sink that takes text. */
  readonly encoding: EncodeRequest | undefined;
  readonly memory: MemoryLimits;
  /** A task sends what it has once that is this large, and waits until it is asked for more. */
  readonly replyBytesMax: number;
}

/** What crosses an exchange into a stage. */
export type Call =
  /** `isLent` if the rows are used up before the block's memory is read into again. */
  | { readonly kind: 'block'; readonly block: Block; readonly isLent: boolean }
  | {
      readonly kind: 'rows';
      readonly input: number;
      /** An encoded batch, which several tasks may read at once. */
      readonly frame: Uint8Array;
      /** The rows that are this task's. Absent for all. */
      readonly rows?: Int32Array;
      /** Numbers the rows of the frame, in the order in which they came to the stage. */
      readonly firstOrdinal: number;
    }
  | { readonly kind: 'progress'; readonly input: number; readonly progress: Progress }
  /** Another task's share of the stage's table has gone to partitions on disk, and this one's is to follow. */
  | { readonly kind: 'spill' };

/** Each gets one reply, whose rows are written into `spare`, or into a larger buffer of its kind. */
export type Request =
  | { readonly kind: 'run'; readonly now: number; readonly calls: readonly Call[]; readonly spare: ArrayBufferLike }
  | { readonly kind: 'more'; readonly spare: ArrayBufferLike };

/** What a stage gives, in its order. */
export type Part =
  | { readonly kind: 'frame'; readonly frame: Uint8Array }
  /** In place of a frame, from a task that has decoded a block on the thread that asked. */
  | { readonly kind: 'batch'; readonly batch: Batch }
  | { readonly kind: 'text'; readonly bytes: Uint8Array; readonly rowCount: number }
  | FailedPart
  /** The task has stopped. */
  | { readonly kind: 'error'; readonly error: PlainError };

/** A row that a step has left out. Whether that stops the run is not for the stage to say. */
export interface FailedPart {
  readonly kind: 'failed';
  /** An index into the stage's steps. */
  readonly step: number;
  /** Its place in the order of the stage's rows. */
  readonly ordinal: number;
  /** Whether it comes of the row of that ordinal alone, and not of a group. */
  readonly hasRecord: boolean;
  readonly code: ErrorCode;
  readonly message: string;
  readonly text: string;
}

export interface Reply {
  /** In the first reply to a block. */
  readonly decoded?: { readonly outcome: BlockOutcome; readonly rowCount: number };
  readonly parts: readonly Part[];
  /** Free again once the parts have been used. */
  readonly spare: ArrayBufferLike;
  /** Present in the last reply to a `run`. */
  readonly report?: TaskReport;
}

export interface TaskReport {
  /** For each step, since the task began. */
  readonly steps: readonly StepFigures[];
  /** Since the last report. */
  readonly counters: readonly (readonly [name: string, amount: number])[];
  /** For each input. */
  readonly demands: readonly Demand[];
  readonly memoryBytes: number;
}

/** `isUrgent` where the whole run waits for the answer. A worker takes those first, and each kind in order. */
export type ToWorker = { readonly stage: number; readonly isUrgent: boolean } & (
  | Request
  | { readonly kind: 'open'; readonly spec: StageSpec; readonly dimensions: ReadonlyMap<string, SharedDimension> }
);

export type FromWorker = 'ready' | { readonly stage: number; readonly reply: Reply };
