import type { Expr } from '../../expr/expression.js';
import { NANOS_PER_MS } from '../../types/calendar.js';
import type { Exact } from '../../types/value.js';
import type { AggregateCall } from '../aggregate/accumulator.js';
import { exprsOf } from '../aggregate/aggregates.js';
import type { NamedColumn } from '../layout.js';
import type { SortRules } from '../sort/sort.js';

/** The rows that an aggregate covers, from `start` to `end` after the current row. Either may be infinite. */
export interface Frame {
  /** What they count: rows, runs of rows that tie in the order, or units of the one order key. */
  readonly unit: 'rows' | 'peers' | 'values';
  readonly start: Exact;
  readonly end: Exact;
  /** Set if they count the nanoseconds of a time, and not its milliseconds. */
  readonly inNanos?: boolean;
}

export type Numbering = 'ROW_NUMBER' | 'RANK' | 'DENSE_RANK' | 'PERCENT_RANK' | 'CUME_DIST';

export type OverFunction =
  | { readonly kind: 'aggregate'; readonly call: AggregateCall }
  /** `LAG` has a negative offset and `LEAD` a positive one. */
  | { readonly kind: 'shift'; readonly value: Expr; readonly offset: number; readonly fallback: Expr }
  | { readonly kind: 'number'; readonly name: Numbering }
  | { readonly kind: 'tile'; readonly count: number };

export type OverCall = OverFunction & { readonly column: NamedColumn };

export interface OverRules extends SortRules {
  readonly calls: readonly OverCall[];
  /** Absent if no call is an aggregate. */
  readonly frame?: Frame;
  /** Where the rows come from, for those that are set aside. */
  readonly table: string;
  /** How long by the clock a partition is kept after its last row, if the watermark does not free it. */
  readonly ttlMs?: number;
}

/** Whether the result for a row depends on rows after it and its peers. */
export function looksAhead(call: OverFunction, frame: Frame | undefined): boolean {
  if (call.kind === 'aggregate') return frame !== undefined && frame.end > 0;
  if (call.kind === 'shift') return call.offset > 0;
  return call.kind === 'tile' || call.name === 'PERCENT_RANK' || call.name === 'CUME_DIST';
}

/** How long by event time a partition matters after its last row, if that has an end. */
export function memoryMsOf({ calls, frame, release }: OverRules): number | undefined {
  const isTimed = typeof release === 'object' && release.window === undefined;
  const forgets = frame !== undefined && frame.unit !== 'rows' && frame.start > -Infinity;
  if (!isTimed || !forgets || calls.some(({ kind }) => kind !== 'aggregate')) return undefined;
  return frame.inNanos ? Math.ceil(-Number(frame.start) / NANOS_PER_MS) : -Number(frame.start);
}

/** What is computed from the sorted rows. */
export function readsOf({ calls, frame, orderBy }: OverRules): Expr[] {
  const reads = calls.flatMap((call) => {
    if (call.kind === 'aggregate') return exprsOf(call.call);
    return call.kind === 'shift' ? [call.value, call.fallback] : [];
  });
  return frame?.unit === 'values' ? [...reads, orderBy[0].expr] : reads;
}
