import type { Mode } from '../plan/settings.js';
import type { PeerClient } from './queries/peer.js';
import type { StateSource } from './queries/source.js';
import type { Stats } from './stats.js';
import type { Status } from './status.js';

/** A row that was set aside, with its reason. */
export interface Reject {
  readonly table: string;
  /** The file or other origin. */
  readonly origin: string;
  readonly line?: number;
  readonly column?: number;
  readonly reason: string;
  /** The record as it was written. */
  readonly text: string;
}

export interface JobOptions {
  /** By default `batch` if every source is bounded, and otherwise `stream`. */
  readonly mode?: Mode;
  /** By default one for each core. */
  readonly threads?: number;
  /** A folder for positions and state, from which a later run goes on. */
  readonly state?: string;
  /** Versioned tables whose stored state is dropped and read again, while the events keep their positions. */
  readonly rebuild?: readonly string[];
  /** With `state` and bounded input: no more input will come, so provisional rows become final, and reach a topic. */
  readonly drain?: boolean;
  /** With `state` and bounded input: a backdated version or a late row leaves the rows of earlier runs as they are. */
  readonly keepPast?: boolean;
  /** Sets rows that cannot be read, or that fail, aside in this file, as JSON Lines, instead of stopping. */
  readonly rejects?: string;
  /** The same, by a call for each row. */
  readonly onReject?: (reject: Reject) => void;
  /** Bad records and failing rows to pass over, each as `topic:partition:offset` or `file:line`. */
  readonly skipRecords?: readonly string[];
  readonly onWarning?: (message: string) => void;
  /** Told what events wait for; and on Kafka, which tasks this process runs and how far their restore has come. */
  readonly onNotice?: (message: string) => void;
}

/** Given to a job whose state is to be queried. */
export interface Serving {
  /** Where other instances reach this one, if it listens. */
  readonly url?: string;
  readonly peers: PeerClient;
}

/** A plan that is running. */
export interface Job {
  /** Settles when the input has ended, the job was stopped, or it failed; by then all but `state` is closed. */
  readonly done: Promise<Stats>;
  /** Present if the job was started to serve queries. Whoever started it closes this, after `done`. */
  readonly state: StateSource | undefined;
  stats(): Stats;
  status(): Status;
  /** The share of the input that is read, from 0 to 1, where its size is known. */
  fractionRead(): number | undefined;
  /** Ends the run at the next batch. A bounded run that is not durable then leaves its output files as they were. */
  stop(): void;
}
