import type { Expr } from '../../expr/expression.js';
import type { NamedColumn } from '../layout.js';
import type { WindowMark } from '../window/window-mark.js';
import type { AggregateCall } from './accumulator.js';
import type { GroupLimits } from './group-table.js';

/** What tells the time of a window: the rows' watermark, the clock, or nothing but the end of the input. */
export type WindowClock = 'event' | 'processing' | 'end';

export interface WindowTime {
  readonly expr: Expr;
  readonly clock: WindowClock;
}

/** The window that an aggregation groups by. */
export interface GroupWindow {
  readonly mark: Pick<WindowMark, 'shape' | 'zoned'>;
  /** Columns of the input too, unless the aggregation makes the sessions itself. */
  readonly start: NamedColumn;
  readonly end: NamedColumn;
  readonly time?: NamedColumn;
  /** Set if the aggregation makes sessions of its input's rows, by this time. */
  readonly sessions?: WindowTime;
  /** The time that put each row in its window, if the input has it. */
  readonly rowTime?: Expr;
  /** The input's column of partial results, if the window function combines rows. */
  readonly partials?: NamedColumn;
  /** Where the rows come from, for those that are set aside. */
  readonly table: string;
  /** A window that has closed takes changes for this much longer, and gives them out as updates. */
  readonly amendMs: number;
}

/** The store in which queries see the groups. */
export interface Publication {
  readonly store: string;
  /** They read the keys, the window and the results. */
  readonly fields: readonly { readonly name: string; readonly expr: Expr }[];
  /** How long a window stays there after it has closed. */
  readonly retentionMs: number;
}

export interface Aggregation {
  /** Besides the window. */
  readonly keys: readonly { readonly expr: Expr; readonly column: NamedColumn }[];
  readonly calls: readonly { readonly call: AggregateCall; readonly column: NamedColumn }[];
  readonly window?: GroupWindow;
  /** Whether the input has row kinds other than inserts. */
  readonly retracts: boolean;
  /** Whether the input ends. */
  readonly bounded: boolean;
  readonly limits: GroupLimits;
  readonly publication?: Publication;
  /** A column that numbers the input's rows. A group's row then has the number of its first. */
  readonly ordinal?: NamedColumn;
  /** Any of the keys, the window's columns and the results. */
  readonly output: readonly NamedColumn[];
}

/** The columns of a group's row: its keys, its window and its results. */
export function madeColumnsOf({ keys, window, calls }: Pick<Aggregation, 'keys' | 'window' | 'calls'>): NamedColumn[] {
  const ofWindow = window === undefined ? [] : [window.start, window.end, ...(window.time ? [window.time] : [])];
  return [...keys.map(({ column }) => column), ...ofWindow, ...calls.map(({ column }) => column)];
}
