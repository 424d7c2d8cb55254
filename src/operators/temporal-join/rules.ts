import type { MatchRule } from '../../state/versions/match-rule.js';

/** The name of the run's counter for the rows of validity tables that end before they start. */
export const ENDS_BEFORE_STARTS = 'endsBeforeStarts';

export interface DimensionRules {
  /** The declared watermark is a time in the session's zone, and the versions start at instants. */
  readonly hasLocalWatermark?: boolean;
  /** Whether rows of equal key and time are all kept, as `ASOF JOIN` with further conditions needs. */
  readonly keepsTies: boolean;
  /**
   * What says that no earlier version is still to come:
   * - `declared`: the input's watermark, which speaks of the version time;
   * - `implied`: the greatest version time, once the input has been read to the end seen at the start;
   * - `none`: nothing, as on a validity table.
   */
  readonly watermark: 'declared' | 'implied' | 'none';
  readonly delayMs: number;
  /** `'asof.wait' = 'watermark'`: having read the log to its end releases no event. */
  readonly waitsForWatermark: boolean;
  /** It is read to its end before any event is joined, in stream mode too, and so its rows may be in any order. */
  readonly isReadFirst: boolean;
  /** Infinity unless a retention is set, and where times are plain numbers. */
  readonly retentionMs: number;
  /** Infinity for no cap. */
  readonly versionsMax: number;
  /** Whether it serves lookups of the current version only, and so keeps no history. */
  readonly currentOnly: boolean;
}

export interface MatchRules extends MatchRule {
  /** The events' watermark is a time in the session's zone, and the join compares instants. */
  readonly hasLocalWatermark?: boolean;
  readonly type: 'inner' | 'left';
  /** Whether a version that fails the condition gives way to the next nearest, as in `ASOF JOIN`. */
  readonly fallsBack: boolean;
  /** How long, in event time, a joined event is kept so that a late version can correct it. Absent for not at all. */
  readonly correctionMs?: number;
}

/**
 * How a dimension keeps captured changes in the order of their log.
 * - `by-key`: each key is one row of one table, and a change's rank is its `logRank`.
 * - `by-row`: a key may stand for several rows or tables, and a captured change's rank is its `rowRank`.
 */
export type LogFollowing = 'by-key' | 'by-row';
