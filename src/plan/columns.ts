import type { CallExpr, Expr } from '../expr/expression.js';
import type { PlanColumn } from '../operators/node.js';
import { type DataType, isMoment, isTimestamp } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';

/** Views that each use the one before twice double at every step; this stops them early. */
const COLUMNS_MAX = 50_000;

/** Hands out the column ids of one plan. */
export class ColumnMaker {
  #count = 0;

  make(name: string, type: DataType): PlanColumn {
    if (this.#count === COLUMNS_MAX) {
      throw scriptError(
        `the query has over ${COLUMNS_MAX} columns once its views are written out; split it into several runs`,
      );
    }
    return { id: this.#count++, name, type };
  }
}

/** The column where no watermark speaks of it. */
export function untimed(column: PlanColumn): PlanColumn {
  return { ...column, eventTime: undefined, window: undefined };
}

export function columnWithId(columns: readonly PlanColumn[], id: number): PlanColumn | undefined {
  return columns.find((column) => column.id === id);
}

export function isProcessingTime(expr: Expr, input: readonly PlanColumn[]): boolean {
  if (expr.kind === 'call') return expr.name === 'PROCTIME';
  return expr.kind === 'column' && columnWithId(input, expr.id)?.processingTime === true;
}

/** Set if the watermark of `input` speaks of `expr`: it is the event time, or a cast that leaves its value as it is. */
export function eventTimeOf(expr: Expr, input: readonly PlanColumn[], timeZone: string): PlanColumn['eventTime'] {
  if (expr.kind === 'column') return columnWithId(input, expr.id)?.eventTime;
  return expr.kind === 'call' && castKeepsTime(expr, timeZone) ? eventTimeOf(expr.args[0], input, timeZone) : undefined;
}

/** Whether the call is a cast that leaves the milliseconds of a time as they are. */
export function castKeepsTime({ name, args, type }: CallExpr, timeZone: string): boolean {
  if (name !== 'CAST') return false;
  const [{ type: from }] = args;
  if (!isMoment(from) || !isTimestamp(type)) return false;
  // Watermarks are whole milliseconds, so dropping finer digits moves no row behind one.
  const keepsMs = type.precision >= Math.min(3, isTimestamp(from) ? from.precision : 0);
  const keepsZone = timeZone === 'UTC' || (from.kind === 'timestamp-ltz') === (type.kind === 'timestamp-ltz');
  return keepsMs && keepsZone;
}

/** Set if `expr` is the instant of an event time that is in no zone, so that the watermark must be turned into one too. */
export function localEventTimeOf(expr: Expr, input: readonly PlanColumn[], timeZone: string): PlanColumn['eventTime'] {
  if (expr.kind !== 'call' || expr.type.kind !== 'timestamp-ltz' || eventTimeOf(expr, input, timeZone))
    return undefined;
  return eventTimeOf(expr, input, 'UTC') && eventTimeOf(expr.args[0], input, timeZone);
}
