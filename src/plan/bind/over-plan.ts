import type { Expr } from '../../expr/expression.js';
import type { OrderKey } from '../../operators/aggregate/accumulator.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { type Frame, looksAhead, type OverCall } from '../../operators/over/over-rules.js';
import type { SortRules } from '../../operators/sort/sort.js';
import { isMoment } from '../../types/data-type.js';
import { type AsofError, scriptError, type Span } from '../../types/errors.js';
import { isProcessingTime, untimed } from '../columns.js';
import { isBounded, isUpdating, tableOf } from '../tree.js';
import { orderCure, orderDueOf, windowDueOf, withSourceOrder } from './ordering.js';
import type { Planning } from './planning.js';
import { finalRows } from './updating.js';

/** The calls that one sort serves. */
export interface OverWindow {
  readonly partitionBy: readonly Expr[];
  readonly orderBy: readonly OrderKey[];
  frame?: Frame;
  readonly calls: OverCall[];
  readonly span?: Span;
}

export function isRowNumber({ calls: [call] }: OverWindow): boolean {
  return call.kind === 'number' && call.name === 'ROW_NUMBER';
}

/** The rows with the window's columns. A `ROW_NUMBER` that later rows can change is an updating result. */
export function overOf(given: PlanNode, window: OverWindow, planning: Planning): PlanNode {
  const { partitionBy, frame, span } = window;
  const bounded = isBounded(given);
  const rows = bounded || !isRowNumber(window) ? finalRows(given, planning, 'OVER', span) : given;
  const first = window.orderBy.at(0);
  const byArrival = first !== undefined && isProcessingTime(first.expr, given.output);
  // Of equal times the last in the source is the latest, as it is among versions.
  const { input, ties } = withSourceOrder(rows, first?.descending === true && isMoment(first.expr.type), planning);
  // The clock does not tell rows apart that are read together, and says nothing of bounded ones.
  const clock = bounded && frame?.unit !== 'values' ? [] : window.orderBy;
  const orderBy = byArrival ? [...clock, ...ties] : window.orderBy;
  const ordering = { partitionBy, orderBy, ties: byArrival ? [] : ties };
  const made = window.calls.map(({ column }) => column);
  const ttlMs = bounded ? undefined : planning.settings.stateTtlMs;
  const release = isUpdating(rows) ? undefined : releaseOf(window, rows, byArrival, planning);
  if (!bounded && release === undefined) {
    if (!isRowNumber(window)) throw neverFinal(window, rows, planning);
    const output = [...rows.output.map(untimed), ...made];
    const retracts = isUpdating(rows);
    return {
      kind: 'top-n',
      input,
      ...ordering,
      count: Infinity,
      rank: made[0],
      retracts,
      bounded,
      ttlMs,
      span,
      output,
    };
  }
  const calls = window.calls.map((call): OverCall => {
    if (call.kind !== 'aggregate' || !call.call.function.ordered) return call;
    return { ...call, call: { ...call.call, order: [...call.call.order, ...orderBy, ...ordering.ties] } };
  });
  const output = [...rows.output.map((column) => passedOn(column, release)), ...made];
  return { kind: 'over', input, ...ordering, calls, frame, release, table: tableOf(rows), ttlMs, output };
}

/** Rows that wait for their window fall behind the watermark of their own time. */
function passedOn(column: PlanColumn, release: SortRules['release']): PlanColumn {
  return typeof release === 'object' && release.window && column.window === undefined ? untimed(column) : column;
}

function releaseOf(window: OverWindow, rows: PlanNode, byArrival: boolean, planning: Planning): SortRules['release'] {
  const { partitionBy, orderBy, calls, frame } = window;
  const closing = partitionBy.map((key) => windowDueOf(key, rows)).find((due) => due !== undefined);
  if (closing !== undefined || calls.some((call) => looksAhead(call, frame))) return closing;
  const asTheyCome = byArrival ? !orderBy[0].descending : orderBy.length === 0 && (frame?.unit ?? 'rows') === 'rows';
  return asTheyCome && !isBounded(rows) ? 'on-arrival' : orderDueOf(orderBy, rows, planning);
}

function neverFinal({ calls, frame, orderBy, span }: OverWindow, rows: PlanNode, planning: Planning): AsofError {
  const ahead = calls.find((call) => looksAhead(call, frame));
  const isOrdered = orderDueOf(orderBy, rows, planning) !== undefined;
  const cure = ahead && isOrdered ? 'look back only, with LAG or a frame that ends at CURRENT ROW' : orderCure(rows);
  return scriptError(
    `${(ahead ?? calls[0]).column.name} would depend on rows that are yet to come, as ${tableOf(rows)} has no end; in OVER, ${cure}, or PARTITION BY window_start, window_end`,
    span,
  );
}
