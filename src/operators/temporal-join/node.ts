import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';
import type { MatchFact } from './match-facts.js';
import type { DimensionRules, LogFollowing, MatchRules } from './rules.js';

/** A versioned table. Its expressions read `input`. */
export interface DimensionNode {
  readonly kind: 'dimension';
  /** The table or view, as the script names it. */
  readonly table: string;
  /** Unique in the plan, and the same after an edit elsewhere in the script: `table`, unless it is kept twice. */
  readonly store: string;
  /** What queries call it, once `store` is the name that its state got from an earlier script. */
  readonly queryName?: string;
  readonly input: PlanNode;
  readonly keys: readonly Expr[];
  /** Where each version starts. Absent if the table has no time, so that only source order tells versions apart. */
  readonly time?: Expr;
  /** Where each version ends, on a validity table. */
  readonly end?: Expr;
  /** A DOUBLE that orders the splits of `input`, and so decides between versions of equal time. */
  readonly splitRank?: Expr;
  /** Set if `input` has captured changes, whose captures then write `splitRank`. */
  readonly followsLog?: LogFollowing;
  /** The columns of `input` that are kept with each version. */
  readonly stored: readonly PlanColumn[];
  readonly rules: DimensionRules;
  /** On Kafka, every task reads all of it. */
  readonly broadcast?: boolean;
}

export interface TemporalJoinNode {
  readonly kind: 'temporal-join';
  readonly input: PlanNode;
  readonly dimension: DimensionNode;
  readonly alias: string;
  /** They read `input`, and have the types of the dimension's keys. */
  readonly keys: readonly Expr[];
  /** Reads `input`, in the unit and zone of the dimension's time. Absent in a lookup of the current version. */
  readonly time?: Expr;
  /** Set if `time` is the event time of `input`. */
  readonly eventTime?: { readonly delayMs: number };
  /** The version's columns under this join's own ids, each with its index in the dimension's `stored`. */
  readonly versionColumns: readonly { readonly column: PlanColumn; readonly stored: number }[];
  /** `MATCH_REASON` and its like, as far as they are asked for. */
  readonly facts: readonly { readonly column: PlanColumn; readonly fact: MatchFact }[];
  /** The rest of `ON`, over the input's columns and `versionColumns`. */
  readonly condition?: Expr;
  readonly rules: MatchRules;
  /** Any of the input's columns, `versionColumns` and `facts`. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    'temporal-join': TemporalJoinNode;
  }
}
