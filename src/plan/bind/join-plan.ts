import { call, isVolatile } from '../../expr/call.js';
import { castTo } from '../../expr/coercion.js';
import { conjunctsOf, columnIdsOf, type Expr } from '../../expr/expression.js';
import { UNPADDED } from '../../expr/key-marks.js';
import { type Both, isPreserved, type JoinType, otherSide, type Side, SIDES } from '../../operators/join/join-rules.js';
import type { JoinNode } from '../../operators/join/node.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { distanceToEndMs, type Due } from '../../operators/rows/due.js';
import { columnKindOf } from '../../types/column.js';
import { DOUBLE, isFloating, isNumeric, sameType } from '../../types/data-type.js';
import { columnWithId, eventTimeOf, untimed } from '../columns.js';
import { isBounded, isUpdating, tableOf } from '../tree.js';
import { allOf, filter } from './conditions.js';
import type { Planning } from './planning.js';
import { bandsOf, isClosed } from './time-band.js';
import { finalRows } from './updating.js';

/** A join with these terms, each put to its best use: as a filter of one side, a key, or a bound on the state. */
export function joinOf(type: JoinType, given: Both<PlanNode>, all: readonly Expr[], planning: Planning): JoinNode {
  const { timeZone, stateTtlMs } = planning.settings;
  const sideOf = (expr: Expr): Side | undefined => sideAmong(given, expr);
  const filters = (side: Side): Expr[] =>
    isPreserved(type, side) ? [] : all.filter((term) => sideOf(term) === side && canMoveTo(given[side], term));
  const moved = SIDES.flatMap(filters);
  const terms = all.filter((term) => !moved.includes(term));
  const inputs = both((side) => {
    const input = where(given[side], allOf(filters(side)), planning);
    return isBounded(input) ? finalRows(input, planning, 'a join', undefined) : input;
  });

  const equalities = terms.flatMap((term) => equalityOf(term, sideOf) ?? []);
  const bands = bandsOf(terms, sideOf, timeZone);
  const timed = bands.find(
    (band) => isClosed(band) && SIDES.every((side) => eventTimeOf(band.times[side], inputs[side].output, timeZone)),
  );
  const windows = sharedWindow(equalities, inputs);
  const dues = inputs.some(isUpdating)
    ? undefined
    : (windows ?? (timed && both((side) => ({ time: timed.times[side], table: tableOf(inputs[side]) }))));
  const build = buildSideOf(type, inputs);
  const bounded = inputs.every(isBounded);
  const waitsForEver = (side: Side): boolean => isPreserved(type, side) && !isBounded(inputs[otherSide(side)]);
  const padsEarly = dues === undefined && SIDES.some(waitsForEver);

  const shown = (column: PlanColumn, side: Side): PlanColumn => {
    if (dues === undefined) return build === otherSide(side) && !padsEarly ? column : untimed(column);
    return windows && column.window === undefined ? untimed(column) : column;
  };
  const keyed = equalities.filter(({ isExact }) => isExact).map(({ term }) => term);
  const band = (windows ? undefined : timed) ?? bands.find(isClosed) ?? bands.at(0);
  return {
    kind: 'join',
    type,
    inputs,
    terms,
    keys: both((side) => equalities.map(({ keys }) => keys[side])),
    condition: allOf(terms.filter((term) => !keyed.includes(term))),
    band: dues === undefined || windows ? (band?.lowMs === band?.highMs ? undefined : band) : timed,
    dues,
    build,
    bounded,
    padsEarly,
    ttlMs: dues === undefined && build === undefined ? stateTtlMs : undefined,
    output: SIDES.flatMap((side) => inputs[side].output.map((column) => shown(column, side))),
  };
}

/** A filter, as much of which as can goes into the join that it stands on. */
export function where(node: PlanNode, condition: Expr | undefined, planning: Planning): PlanNode {
  if (node.kind !== 'join' || condition === undefined) return filter(node, condition);
  const { type, inputs } = node;
  const terms = conjunctsOf(condition);
  if (type === 'inner') return joinOf(type, inputs, [...node.terms, ...terms], planning);
  const early = both((side) =>
    isPreserved(type, otherSide(side))
      ? []
      : terms.filter((term) => sideAmong(inputs, term) === side && canMoveTo(inputs[side], term)),
  );
  const narrowed = both((side) => where(inputs[side], allOf(early[side]), planning));
  const rest = terms.filter((term) => !early.flat().includes(term));
  return filter(joinOf(type, narrowed, node.terms, planning), allOf(rest));
}

function both<T>(make: (side: Side) => T): Both<T> {
  return [make(0), make(1)];
}

/** The one side whose columns the expression reads. */
function sideAmong(inputs: Both<PlanNode>, expr: Expr): Side | undefined {
  const ids = [...columnIdsOf(expr)];
  return SIDES.find((side) => ids.length > 0 && ids.every((id) => columnWithId(inputs[side].output, id)));
}

const CANNOT_FAIL = /^([<>=]+|AND|OR|NOT|IN|IS .*|I?LIKE|COALESCE|\.)$/;

/** A term that may fail stays with the join, where it meets only rows that have a partner. */
function canMoveTo(input: PlanNode, term: Expr): boolean {
  const isSafe = (expr: Expr): boolean =>
    expr.kind !== 'call' || ((CANNOT_FAIL.test(expr.name) || expr.name === UNPADDED) && expr.args.every(isSafe));
  return input.kind === 'join' ? !isVolatile(term) : isSafe(term);
}

interface Equality {
  readonly term: Expr;
  readonly keys: Both<Expr>;
  /** Whether equal keys prove the term, and are not just needed for it. */
  readonly isExact: boolean;
}

function equalityOf(term: Expr, sideOf: (expr: Expr) => Side | undefined): Equality | undefined {
  if (term.kind !== 'call' || !['=', 'IS NOT DISTINCT FROM'].includes(term.name) || isVolatile(term)) return undefined;
  const [left, right] = SIDES.map((side) => term.args.find((arg) => sideOf(arg) === side));
  if (left === undefined || right === undefined) return undefined;
  const isAlike = sameType(left.type, right.type);
  if (!isAlike && !(isNumeric(left.type) && isNumeric(right.type))) return undefined;
  const keys = both((side) => {
    const key = [left, right][side];
    const hashed = isAlike ? key : castTo(key, DOUBLE);
    // Inside a ROW, NULL is a value like any other.
    return term.name === '=' ? hashed : call('ROW', [hashed]);
  });
  return { term, keys, isExact: isAlike && !isFloating(left.type) && columnKindOf(left.type) !== 'nested' };
}

/** Set if the keys make both sides' windows close at the same time. */
function sharedWindow(equalities: readonly Equality[], inputs: Both<PlanNode>): Both<Due> | undefined {
  for (const { keys } of equalities) {
    const [left, right] = SIDES.map((side) => {
      const key = keys[side];
      return key.kind === 'column' ? columnWithId(inputs[side].output, key.id)?.window : undefined;
    });
    if (left === undefined || right === undefined || left.role !== right.role || left.zoned !== right.zoned) continue;
    if (distanceToEndMs(left) === undefined || distanceToEndMs(left) !== distanceToEndMs(right)) continue;
    return both((side) => ({ time: keys[side], window: [left, right][side], table: tableOf(inputs[side]) }));
  }
  return undefined;
}

/** Of two bounded sides, the one that looks less like the events: by default the right. */
function buildSideOf(type: JoinType, inputs: Both<PlanNode>): Side | undefined {
  const bounded = SIDES.filter((side) => isBounded(inputs[side]));
  if (bounded.length < 2) return bounded.at(0);
  const [left, right] = inputs.map(({ output }) => output.some(({ eventTime, window }) => eventTime ?? window));
  return (left === right ? type === 'right' : right) ? 0 : 1;
}
