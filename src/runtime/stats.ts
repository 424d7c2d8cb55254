import type { MissReason } from '../state/versions/miss-reasons.js';
import type { Mode } from '../plan/settings.js';
import type { Json } from '../types/value.js';

/** The account of a run's rows, as `--stats` writes it. */
export interface Stats {
  readonly mode: Mode;
  readonly threads: number;
  readonly elapsedMs: number;
  readonly sources: readonly SourceStats[];
  readonly joins: readonly JoinStats[];
  readonly sinks: readonly SinkStats[];
  /** Present in a durable run over bounded input: what it took back, and gave again. */
  readonly redone?: readonly Redone[];
  /** Records that could not be read and were set aside. */
  readonly rejected: number;
  /** Further figures by name, from the steps that have something to report. */
  readonly counters: Readonly<Record<string, number>>;
}

export interface Redone {
  /** The table that was written, or looked up. */
  readonly table: string;
  /** From when on by the clock, in ISO 8601. Absent if all its rows were redone. */
  readonly since?: string;
  readonly cause: string;
}

export interface SourceStats {
  readonly table: string;
  readonly rows: number;
  readonly rejected: number;
  /** Rows too far ahead of the clock to move the watermark. */
  readonly futureRows: number;
}

export interface JoinStats {
  readonly table: string;
  readonly alias: string;
  readonly matched: number;
  /** Only the reasons that occurred. */
  readonly unmatched: Readonly<Partial<Record<MissReason, number>>>;
  /** For each of those reasons, the first few keys that had it. A composite key is an array. */
  readonly sampleKeys: Readonly<Partial<Record<MissReason, readonly Json[]>>>;
  readonly lateEvents: number;
  readonly lateVersions: number;
  /** Events joined because the dimension was read to its end, and not because its watermark had passed them. */
  readonly releasedByWait: number;
  /** Times that a late version changed the match of an event which had already been joined. */
  readonly corrected: number;
  readonly waiting: number;
  /** Versions in memory, and the bytes that they take there. */
  readonly versions: number;
  readonly stateBytes: number;
  /** Rows of the dimension with a NULL key or time, which nothing can match. */
  readonly unusableVersions: number;
}

export interface SinkStats {
  readonly name: string;
  readonly rows: number;
  /** Those of `rows` that only the end of the input released. The next run on the same state gives them anew. */
  readonly provisional?: number;
  /** Such rows that were not written, as the sink cannot take them back. */
  readonly withheld?: number;
}
