import type { PeerClient } from './queries/peer.js';
import type { StateSource } from './queries/source.js';
import type { Stats } from './stats.js';
import type { Status } from './status.js';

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
