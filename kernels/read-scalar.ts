// Each reads a value into a row, and returns the position after it. The caller checks that the value ends there.

import { FALSE_WORD, LOWER_E, MINUS, POINT, SPACE, TRUE_WORD, UPPER_T, UPPER_Z, ZERO } from '../src/types/characters';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DECIMAL,
  DIGITS_MAX,
  DOUBLE,
  FLOAT,
  INTEGER,
  TIME,
  TIMESTAMP,
} from '../src/formats/kernels/kinds';
import { byteAt } from './bytes';
import { daysInMonth, epochDayOf, MS_PER_DAY } from './calendar';
import { Column, setNumber } from './columns';
import { digitCount, numberOf, powerOfTen, ZEROS } from './digits';

export function readScalar(at: usize, column: Column, row: i32): usize {
  const kind = column.kind;
  if (kind === TIMESTAMP) return readTimestamp(at, column, row);
  const end: usize = kind >= INTEGER && kind <= DECIMAL ? readShortNumber(at, column, row) : 0;
  return end !== 0 ? end : readRarer(at, column, row);
}

function readRarer(at: usize, column: Column, row: i32): usize {
  const kind = column.kind;
  if (kind >= INTEGER && kind <= FLOAT) return readNumber(at, column, row);
  if (kind === DATE) return readDate(at, column, row);
  if (kind === TIME) return readClock(at, column, row, 0);
  return kind === BOOLEAN ? readBoolean(at, column, row) : 0;
}

/** An exact number with no sign and up to seven digits, all of which are converted at once. */
function readShortNumber(at: usize, column: Column, row: i32): usize {
  let values = load<u64>(at) ^ ZEROS;
  const wholeDigits = digitCount(values);
  if (((wholeDigits - 1) as u32) >= 7) return 0;
  if ((values & 0xff) === 0 && wholeDigits > 1) return 0;
  let end = at + wholeDigits;
  let size: u64;
  if (column.kind !== DECIMAL) {
    size = numberOf(values, wholeDigits);
  } else {
    let digits = wholeDigits;
    if (byteAt(end) === column.decimalMark) {
      const whole = ((1 as u64) << (wholeDigits << 3)) - 1;
      values = (values & whole) | ((load<u64>(at + 1) ^ ZEROS) & ~whole);
      digits = digitCount(values);
      if (digits === wholeDigits || digits === 8) return 0;
      end = at + digits + 1;
    }
    const zeros = column.scale - (digits - wholeDigits);
    if ((zeros as u32) > 11) return 0;
    size = numberOf(values, digits) * powerOfTen(zeros);
  }
  if (size > column.greatest) return 0;
  setNumber(column, row, size as i64 as f64);
  return end;
}

function readBoolean(at: usize, column: Column, row: i32): usize {
  const word = load<i32>(at);
  setNumber(column, row, word === TRUE_WORD ? 1 : 0);
  if (word === TRUE_WORD) return at + 4;
  return word === FALSE_WORD && byteAt(at + 4) === LOWER_E ? at + 5 : 0;
}

function readNumber(at: usize, column: Column, row: i32): usize {
  const kind = column.kind;
  const isNegative = byteAt(at) === MINUS;
  const first = at + usize(isNegative);
  let end = first;
  let mark: usize = 0;
  let size: u64 = 0;
  while (true) {
    const values = load<u64>(end) ^ ZEROS;
    const count = digitCount(values);
    if (count > 0) size = size * powerOfTen(count) + numberOf(values, count);
    end += count;
    if (count === 8) continue;
    if (kind < DECIMAL || mark !== 0 || byteAt(end) !== column.decimalMark) break;
    mark = end++;
  }
  const wholeDigits = ((mark === 0 ? end : mark) - first) as i32;
  const places = mark === 0 ? 0 : ((end - mark) as i32) - 1;
  if (wholeDigits === 0 || end === mark + 1 || wholeDigits + places > DIGITS_MAX + 1) return 0;
  if (byteAt(first) === ZERO && wholeDigits > 1 && !column.allowsLeadingZeros) return 0;
  if (kind === DECIMAL) {
    if (places > column.scale || wholeDigits + column.scale > DIGITS_MAX + 1) return 0;
    size *= powerOfTen(column.scale - places);
  }
  const signed = (isNegative ? -size : size) as i64;
  if (size > column.greatest) {
    if (kind !== BIGINT || (size as i64) < 0) return 0;
    store<i64>(column.extras + (row << 3), signed);
    setNumber(column, row, NaN);
  } else if (kind < DOUBLE) {
    setNumber(column, row, signed as f64);
  } else {
    // One operation on two exact numbers rounds correctly.
    const value = copysign(size as i64 as f64, isNegative ? -1 : 1) / (powerOfTen(places) as i64 as f64);
    setNumber(column, row, kind === FLOAT ? (value as f32 as f64) : value);
  }
  return end;
}

/** Leaves the date in the column's `dayMs`. It is mostly the one that is there already. */
function loadDate(at: usize, column: Column): bool {
  return (
    (load<u64>(at) === column.monthText && (load<u16>(at, 8) as i32) === column.dayText) || loadNewDate(at, column)
  );
}

function loadNewDate(at: usize, column: Column): bool {
  const values =
    ((load<u32>(at) as u64) | ((load<u16>(at, 5) as u64) << 32) | ((load<u16>(at, 8) as u64) << 48)) ^ ZEROS;
  if (digitCount(values) < 8 || byteAt(at + 4) !== MINUS || byteAt(at + 7) !== MINUS) return false;
  const date = numberOf(values, 8) as u32;
  const year = date / 10_000;
  const month = (date / 100) % 100;
  const day = date % 100;
  if (month - 1 >= 12 || day - 1 >= daysInMonth(year, month)) return false;
  column.monthText = load<u64>(at);
  column.dayText = load<u16>(at, 8);
  column.dayMs = (epochDayOf(year, month, day) as f64) * MS_PER_DAY;
  return true;
}

function readDate(at: usize, column: Column, row: i32): usize {
  if (!loadDate(at, column)) return 0;
  setNumber(column, row, column.dayMs);
  return at + 10;
}

/** Takes `23:59:00`, with a fraction of no more digits than the column has. */
function readClock(at: usize, column: Column, row: i32, dayMs: f64): usize {
  const values = load<u64>(at) ^ 0x30303a30303a3030;
  // Each byte gets what carries it into its top bit if it is above its limit: 2, 9, 0, 5, 9, 0, 5, 9.
  if (((values | (values + 0x767a7f767a7f767d)) & 0x8080808080808080) !== 0) return 0;
  const pairs = values * 10 + (values >> 8);
  const hours = (pairs as i32) & 0xff;
  if (hours > 23) return 0;
  const seconds = (hours * 60 + (((pairs >> 24) as i32) & 0xff)) * 60 + (((pairs >> 48) as i32) & 0xff);
  // What is left of ".123" is the digits' values, and zero for the point. The fifth byte must be no digit.
  const fraction = load<u64>(at, 8) ^ 0x303030302e;
  if (((fraction | (fraction + 0x767676767f)) & 0x8080808080) !== 0x8000000000 || column.scale !== 3)
    return readFraction(at + 8, column, row, dayMs + seconds * 1000);
  const ms = (((fraction >> 8) & 15) * 100 + ((fraction >> 16) & 15) * 10 + ((fraction >> 24) & 15)) as i32;
  setNumber(column, row, dayMs + (seconds * 1000 + ms));
  return at + 12;
}

/** Adds the fraction of a second to `ms`, if there is one. */
function readFraction(at: usize, column: Column, row: i32, ms: f64): usize {
  let nanos: u32 = 0;
  let end = at;
  if (byteAt(end) === POINT) {
    const fraction = load<u64>(++end) ^ ZEROS;
    let places = digitCount(fraction);
    if (places === 0) return 0;
    nanos = (numberOf(fraction, places) * powerOfTen(9 - places)) as u32;
    const ninth = (byteAt(end + 8) - ZERO) as u32;
    if (places === 8 && ninth <= 9) {
      nanos += ninth;
      places++;
    }
    if (places > column.scale) return 0;
    end += places;
  }
  setNumber(column, row, ms + ((nanos / 1_000_000) as f64));
  if (column.scale > 3) store<u32>(column.extras + (row << 2), nanos % 1_000_000);
  return end;
}

function readTimestamp(at: usize, column: Column, row: i32): usize {
  const separator = byteAt(at + 10);
  if ((separator !== SPACE && separator !== UPPER_T) || !loadDate(at, column)) return 0;
  const end = readClock(at + 11, column, row, column.dayMs);
  return end !== 0 && byteAt(end) === UPPER_Z && column.isInUtc ? end + 1 : end;
}
