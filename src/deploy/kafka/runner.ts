// What an instance asks of each of its threads. All that is passed is plain data.
import type { PartitionOffset } from '../../connectors/kafka/client/config.js';
import type { Offsets } from '../../connectors/kafka/client/offsets.js';
import type { UnsealedBatch } from '../../connectors/kafka/records/encode.js';
import type { PartitionBatches } from '../../connectors/kafka/records/outbox.js';
import type { JobRecord } from '../../runtime/claim/job-record.js';
import type { PeerRead } from '../../runtime/queries/peer.js';
import type { StepStatus } from '../../runtime/status.js';
import type { TaskStats } from './stats.js';

/** The tasks to run, and those to keep a standby copy of. */
export interface TaskShare {
  readonly tasks: readonly number[];
  readonly standbys: readonly number[];
}

export interface OpenRequest extends TaskShare {
  /** How many tasks the whole process runs, and so shares its memory among. */
  readonly processTaskCount: number;
  /** That of the latest script, so that the state of its new sinks stays. */
  readonly job: JobRecord;
}

/** How far a task had come at some moment. */
export interface WorkDone {
  readonly task: number;
  readonly stats: TaskStats;
  /** Of all its readers. */
  readonly positions: readonly PartitionOffset[];
}

export interface RestoreProgress {
  readonly task: number;
  readonly done: number;
  readonly total: number;
}

/** What has been counted beside the running tasks. */
export interface RunnerTotals {
  /** Of the tasks that have left. */
  readonly past: readonly TaskStats[];
  readonly restores: number;
  readonly restoredRecords: number;
}

export interface RunnerFailure {
  readonly error: unknown;
  /** Whether it is an unreadable record, all before which has been processed and may be committed. */
  readonly isClean: boolean;
}

export interface RunnerState {
  /** As of the last commit. */
  readonly running: readonly WorkDone[];
  readonly restoring: readonly RestoreProgress[];
  readonly standbys: readonly number[];
  /** The standbys that have caught up. */
  readonly warm: readonly number[];
  /** The tasks whose local copy it has. */
  readonly copies: readonly number[];
  readonly totals: RunnerTotals;
  /** Whether it is working through a backlog. */
  readonly isBehind: boolean;
  /** Whether it has so much uncommitted work that it waits for a commit. */
  readonly isFull: boolean;
  readonly failure?: RunnerFailure | undefined;
}

/** A runner's part of a transaction. */
export interface PreparedWork {
  readonly transactional: readonly PartitionBatches<UnsealedBatch>[];
  /** Written before the transaction, and outside it. */
  readonly plain: readonly PartitionBatches<UnsealedBatch>[];
  /** In the partitions that the group shares out. */
  readonly positions: readonly PartitionOffset[];
  readonly changelogPositions: readonly PartitionOffset[];
}

export interface RunnerCommands {
  /** Closes all other tasks and standbys, and any task that another process has run since. Call it with all work committed. */
  keepOnly(share: TaskShare): Promise<void>;
  /** Begins to restore and to follow what it does not have yet. */
  open(request: OpenRequest): Promise<void>;
  /** Cuts the restores short, as they prove nothing about who owns a task after a rebalance. Local state keeps its gains. */
  stopOpening(): Promise<void>;
  /** Its tasks work only between a `resume` and the next `pause`. */
  resume(): Promise<void>;
  pause(): Promise<void>;
  /** Hands over the work so far, and goes on. The batches are valid until the next call. */
  prepare(): Promise<PreparedWork>;
  /** The prepared work has been committed, and its partitions end at these offsets. */
  complete(ends: Offsets): Promise<void>;
  /** Drops all tasks, with whatever they have not committed. */
  clear(): Promise<void>;
  /** Reads the committed state of a running task. */
  answer(task: number, read: PeerRead): Promise<unknown>;
  /** Throws unless every store of its tasks is whole. */
  checkStores(): Promise<void>;
  close(): Promise<void>;
}

/** Runs some of a process's tasks on one thread. */
export interface Runner extends RunnerCommands {
  /** Up to date whenever a command has returned. */
  readonly state: RunnerState;
  /** For each running task. */
  steps(): readonly (readonly StepStatus[])[];
}
