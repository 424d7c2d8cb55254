import { call, isVolatile } from '../../expr/call.js';
import { isExact } from '../../expr/cast.js';
import { castTo, commonType } from '../../expr/coercion.js';
import { evaluateConstant } from '../../expr/compile.js';
import { columnIdsOf, type Expr, literal, NO_SESSION } from '../../expr/expression.js';
import type { OrderKey } from '../../operators/aggregate/accumulator.js';
import type { Frame, Numbering, OverFunction } from '../../operators/over/over-rules.js';
import type { Call, Expression, FrameBound, Select, WindowFrame, WindowSpec } from '../../sql/ast.js';
import {
  BIGINT,
  type DataType,
  DECIMAL_PRECISION_MAX,
  DOUBLE,
  formatType,
  isInteger,
  isMoment,
  isNumeric,
} from '../../types/data-type.js';
import { durationOfNanos, totalNanosOf } from '../../types/duration.js';
import { scriptError } from '../../types/errors.js';
import { subtractExact } from '../../types/exact.js';
import type { Exact, Time } from '../../types/value.js';
import { matching } from '../names.js';
import { aggregateNamed, bindAggregateCall } from './aggregate-call.js';
import { type Binder, unsupported } from './binder.js';

type Bind = (expression: Expression) => Expr;

const NUMBERINGS = new Map<string, DataType>([
  ['ROW_NUMBER', BIGINT],
  ['RANK', BIGINT],
  ['DENSE_RANK', BIGINT],
  ['PERCENT_RANK', DOUBLE],
  ['CUME_DIST', DOUBLE],
]);

export function needsOver(name: string): boolean {
  return NUMBERINGS.has(name) || ['LAG', 'LEAD', 'NTILE'].includes(name);
}

/** All of a call but its window, and the type that it gives. */
export function bindOverFunction(node: Call, bind: Bind, binder: Binder): { call: OverFunction; type: DataType } {
  const name = node.name.text.toUpperCase();
  const aggregate = aggregateNamed(node, binder);
  if (aggregate !== undefined) {
    const bound = bindAggregateCall(node, aggregate, bind);
    return { call: { kind: 'aggregate', call: bound }, type: bound.type };
  }
  if (!needsOver(name)) {
    throw scriptError(
      `${name} takes no OVER; aggregates do, and LAG, LEAD, NTILE and ${[...NUMBERINGS.keys()].join(', ')}`,
      node.span,
    );
  }
  if (node.star || node.distinct || node.filter || node.orderBy) {
    throw scriptError(`${name} is no aggregate, so it takes no *, DISTINCT, ORDER BY or FILTER`, node.span);
  }
  if (node.nulls === 'ignore') {
    const cure = 'write LAST_VALUE(value) OVER (... ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)';
    throw unsupported(`${name} with IGNORE NULLS`, cure, node.span);
  }
  const type = NUMBERINGS.get(name);
  if (type !== undefined) {
    if (node.args.length > 0) throw scriptError(`${name} takes no arguments; write ${name}()`, node.span);
    return { call: { kind: 'number', name: name as Numbering }, type };
  }
  if (name !== 'NTILE') return bindShift(name, node, bind);
  if (node.args.length !== 1) throw scriptError('NTILE takes the number of tiles; write NTILE(4)', node.span);
  return { call: { kind: 'tile', count: wholeNumber(node.args[0], 1, 'the number of tiles', bind) }, type: BIGINT };
}

function bindShift(name: string, { args, span }: Call, bind: Bind): { call: OverFunction; type: DataType } {
  if (args.length < 1 || args.length > 3) throw scriptError(`write ${name}(value[, offset[, default]])`, span);
  const value = bind(args[0]);
  const distance = args.length > 1 ? wholeNumber(args[1], 0, `the offset of ${name}`, bind) : 1;
  const fallback = args.length > 2 ? bind(args[2]) : literal(null, value.type);
  const type = commonType(value.type, fallback.type) ?? (fallback.kind === 'literal' ? value.type : undefined);
  if (type === undefined) {
    const types = `is ${formatType(fallback.type)} and its value ${formatType(value.type)}`;
    throw scriptError(`the default of ${name} ${types}; CAST one to the other`, args[2].span);
  }
  const offset = name === 'LAG' ? 0 - distance : distance;
  return { call: { kind: 'shift', value: castTo(value, type), offset, fallback: castTo(fallback, type, span) }, type };
}

/** A number, or the nanoseconds of an interval. */
function constantOf(expr: Expr): Exact | undefined {
  if (columnIdsOf(expr).size > 0 || isVolatile(expr)) return undefined;
  const value = evaluateConstant(expr, NO_SESSION);
  if (value !== null && expr.type.kind === 'interval-day-time') return totalNanosOf(value as Time);
  return typeof value === 'number' || typeof value === 'bigint' ? value : undefined;
}

function wholeNumber(expression: Expression, least: number, what: string, bind: Bind): number {
  const expr = bind(expression);
  const value = isInteger(expr.type) ? constantOf(expr) : undefined;
  if (typeof value === 'number' && value >= least) return value;
  throw scriptError(`${what} must be a constant whole number, at least ${least}`, expression.span);
}

/** The window with all that it takes from the `WINDOW` clause. */
export function resolvedWindow(spec: WindowSpec, windows: Select['windows'] = []): WindowSpec {
  if (spec.base === undefined) return spec;
  const named = windows.map((window) => ({ name: window.name.text, window }));
  const [found, repeated] = matching(spec.base, named);
  if (found === undefined) {
    throw scriptError(`no window \`${spec.base.text}\`; add WINDOW ${spec.base.text} AS (...)`, spec.base.span);
  }
  if (repeated) throw scriptError(`two windows are named \`${found.name}\`; rename one`, repeated.window.name.span);
  const base = resolvedWindow(
    found.window.spec,
    windows.filter((window) => window !== found.window),
  );
  return {
    partitionBy: [...base.partitionBy, ...spec.partitionBy],
    orderBy: [...base.orderBy, ...spec.orderBy],
    frame: spec.frame ?? base.frame,
  };
}

/** By default a frame reaches from the start to the row's last peer, and so with no order is the whole partition. */
export function bindFrame(frame: WindowFrame | undefined, order: readonly OrderKey[], bind: Bind): Frame {
  if (frame === undefined) return { unit: 'peers', start: -Infinity, end: order.length > 0 ? 0 : Infinity };
  const offsetOf = (bound: FrameBound): Exact => {
    if (!('distance' in bound))
      return { 'unbounded-preceding': -Infinity, 'current-row': 0, 'unbounded-following': Infinity }[bound.kind];
    const distance =
      frame.unit === 'rows'
        ? wholeNumber(bound.distance, 0, 'a number of rows', bind)
        : rangeOf(bound.distance, order, bind);
    if (bound.kind === 'following') return distance;
    return typeof distance === 'number' ? 0 - distance : subtractExact(0, distance);
  };
  const [start, end] = [offsetOf(frame.start), offsetOf(frame.end)];
  if (start > end || start === Infinity || end === -Infinity) {
    throw scriptError('this frame ends before it starts; write the earlier bound first', frame.span);
  }
  const isMeasured = 'distance' in frame.start || 'distance' in frame.end;
  const unit = frame.unit === 'rows' ? 'rows' : isMeasured ? 'values' : 'peers';
  if (unit !== 'values' || !isMoment(order[0].expr.type)) return { unit, start, end };
  const [from, to] = [start, end].map((nanos) =>
    Number.isFinite(Number(nanos)) ? durationOfNanos(nanos) : Number(nanos),
  );
  return typeof from === 'number' && typeof to === 'number'
    ? { unit, start: from, end: to }
    : { unit, start, end, inNanos: true };
}

/** In the units in which a number is held, or in nanoseconds. */
function rangeOf(expression: Expression, order: readonly OrderKey[], bind: Bind): Exact {
  const { span } = expression;
  const type = order.length === 1 ? order[0].expr.type : undefined;
  if (type === undefined || !(isNumeric(type) || isMoment(type))) {
    throw scriptError('RANGE with a distance needs one ORDER BY key, a time or a number; or write ROWS', span);
  }
  const expr = bind(expression);
  if (expr.type.kind === 'interval-year-month') {
    throw scriptError("months differ in length; give the distance in days, as in INTERVAL '31' DAY", span);
  }
  const fits = isMoment(type) ? expr.type.kind === 'interval-day-time' : isNumeric(expr.type);
  const distance = fits ? constantOf(isMoment(type) ? expr : castTo(expr, widest(type), span)) : undefined;
  if (distance !== undefined && distance >= 0) {
    if (!isExact(type) || distanceIsKept(expr, widest(type))) return distance;
    throw scriptError(
      `the rows are ordered by ${formatType(type)}, and this distance has more decimals; round it, or CAST the order key`,
      span,
    );
  }
  const wanted = isMoment(type) ? "interval, such as INTERVAL '1' HOUR" : 'number';
  throw scriptError(
    `the rows are ordered by ${formatType(type)}, so the distance is a constant ${wanted}, and not negative`,
    span,
  );
}

function distanceIsKept(distance: Expr, type: DataType): boolean {
  return evaluateConstant(call('=', [castTo(distance, type), distance]), NO_SESSION) === true;
}

function widest(type: DataType): DataType {
  if (type.kind === 'decimal') return { ...type, precision: DECIMAL_PRECISION_MAX };
  return isInteger(type) ? BIGINT : DOUBLE;
}
