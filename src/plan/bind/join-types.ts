import { asDecimal, castTo, commonType } from '../../expr/coercion.js';
import type { Expr } from '../../expr/expression.js';
import { nullSafe, unpadAll } from '../../expr/key-marks.js';
import {
  type DataType,
  DOUBLE,
  decimalType,
  formatType,
  isFloating,
  isMoment,
  isNumeric,
  isTimestamp,
  sameType,
  timestampType,
} from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { scaleOf } from '../../types/exact.js';
import type { Across } from './join-terms.js';
import type { Planning } from './planning.js';

/** A key or a time on both sides of a join, in one type. */
export interface Pair {
  readonly event: Expr;
  readonly version: Expr;
}

/** Casts both sides to a type that holds the values of each. */
export function pairOf({ left, right, matchesNull, span }: Omit<Across, 'operator'>, planning: Planning): Pair {
  const isText = left.kind === 'literal' && left.type.kind === 'string';
  const type = isText ? textAs(right.type) : holdingBoth(left.type, right.type);
  if (type === undefined) {
    throw scriptError(
      `cannot match ${formatType(left.type)} with ${formatType(right.type)}; CAST the event's side to ${formatType(right.type)}`,
      span,
    );
  }
  const rounded = isFloating(type) && [left, right].find((side) => exactDigits(side.type) > DOUBLE_DIGITS);
  if (rounded) {
    planning.warnings.add(
      `a join compares ${formatType(rounded.type)} with a floating-point number as DOUBLE, which keeps ${DOUBLE_DIGITS} digits; CAST that number to an exact type`,
    );
  }
  const sides = unpadAll([castTo(left, type, span), castTo(right, type, span)]);
  const [event, version] = matchesNull ? sides.map(nullSafe) : sides;
  return { event, version };
}

/** A string literal is read as the other side's type, with all its digits. */
function textAs(type: DataType): DataType {
  return isMoment(type) ? timestampType(9, isTimestamp(type) ? type.kind : 'timestamp') : type;
}

const DOUBLE_DIGITS = 15;

function exactDigits(type: DataType): number {
  return isFloating(type) ? 0 : asDecimal(type).precision;
}

/** Unlike the common type of a CASE, it never rounds: past 38 digits a value that does not fit is an error. */
export function holdingBoth(a: DataType, b: DataType): DataType | undefined {
  if (isNumeric(a) && isNumeric(b) && !sameType(a, b) && (isFloating(a) || isFloating(b))) return DOUBLE;
  const common = commonType(a, b);
  return common?.kind === 'decimal' ? decimalType(common.precision, Math.max(scaleOf(a), scaleOf(b))) : common;
}
