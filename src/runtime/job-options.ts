import type { Mode } from '../plan/settings.js';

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
