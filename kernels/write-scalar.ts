// Each returns the position after what it wrote, and may leave stray bytes there.

import { FALSE_WORD, LOWER_E, MINUS, POINT, TRUE_WORD, ZERO } from '../src/types/characters';
import { byteAt } from './bytes';
import { dateOf } from './calendar';
import { digitsOf, powerOfTen, ZEROS } from './digits';

const EIGHT_DIGITS: u64 = 100_000_000;

export function writeBoolean(at: usize, value: bool): usize {
  store<i32>(at, value ? TRUE_WORD : FALSE_WORD);
  store<u8>(at, LOWER_E, 4);
  return at + (value ? 4 : 5);
}

/** Exactly `count` digits, with leading zeros. */
function writePadded(at: usize, size: u64, count: i32): usize {
  if (count > 8) return writePadded(writePadded(at, size / EIGHT_DIGITS, count - 8), size % EIGHT_DIGITS, 8);
  store<u64>(at, (digitsOf(size) | ZEROS) >> (64 - (count << 3)));
  return at + count;
}

function writeSize(at: usize, size: u64): usize {
  if (size >= EIGHT_DIGITS) return writePadded(writeSize(at, size / EIGHT_DIGITS), size % EIGHT_DIGITS, 8);
  const digits = digitsOf(size);
  const zeroBits = ctz<u64>(digits | (1 << 56)) & 56;
  store<u64>(at, (digits | ZEROS) >> zeroBits);
  return at + 8 - ((zeroBits >> 3) as usize);
}

/** An integer, or a DECIMAL of that scale. */
export function writeExact(start: usize, unscaled: i64, scale: i32): usize {
  store<u8>(start, MINUS);
  const at = start + usize(unscaled < 0);
  const size = abs(unscaled) as u64;
  if (size < EIGHT_DIGITS && scale < 8) return writeShort(at, size, scale);
  if (scale === 0) return writeSize(at, size);
  const whole = size / powerOfTen(scale);
  const pointAt = writeSize(at, whole);
  store<u8>(pointAt, POINT);
  return writePadded(pointAt + 1, size - whole * powerOfTen(scale), scale);
}

/** The digits are spelled once, and the last of them written again after the point. */
function writeShort(at: usize, size: u64, scale: i32): usize {
  const digits = digitsOf(size);
  const fractionBit: u64 = 64 - (scale << 3);
  const zeroBits = ctz<u64>(digits | (1 << (fractionBit - 8))) & 56;
  store<u64>(at, (digits | ZEROS) >> zeroBits);
  const pointAt = at + (((fractionBit - zeroBits) >> 3) as usize);
  if (scale === 0) return pointAt;
  store<u64>(pointAt, (((digits | ZEROS) >> fractionBit) << 8) | POINT);
  return pointAt + 1 + scale;
}

/** Drops the zeros that end a fraction, and its point if nothing is left. */
function trimFraction(end: usize): usize {
  let last = end - 1;
  while (byteAt(last) === ZERO) last--;
  return byteAt(last) === POINT ? last : last + 1;
}

/** JavaScript writes smaller numbers with an exponent. */
const PLAIN_MIN = 1e-6;

/** No two decimals of up to 15 digits are the same float64, so one that reads back the same is the shortest. */
const UNIQUE_BELOW = 1e15;

/** As JavaScript's `String` spells it. Declines one that needs more than 15 digits, or an exponent. */
export function writeDouble(at: usize, value: f64): usize {
  const size = abs(value);
  if (size < UNIQUE_BELOW && floor(size) === size) return writeExact(at, value as i64, 0);
  for (let scale = 2; size >= PLAIN_MIN && scale <= 16; scale *= 2) {
    const unit = powerOfTen(scale) as i64 as f64;
    const unscaled = nearest(value * unit);
    if (abs(unscaled) >= UNIQUE_BELOW) break;
    if (unscaled / unit === value) return trimFraction(writeExact(at, unscaled as i64, scale));
  }
  return 0;
}

/** Up to this scale, a FLOAT times its power of ten is exact. */
const FLOAT_SCALE_MAX = 12;
const FLOAT_INTEGER_MAX = 16_777_216;

export function writeFloat(at: usize, value: f64): usize {
  const size = abs(value);
  for (let scale = 0; size < FLOAT_INTEGER_MAX && scale <= FLOAT_SCALE_MAX; scale++) {
    const unit = powerOfTen(scale) as i64 as f64;
    const short = floor(size * unit + 0.5) / unit;
    if ((short as f32 as f64) === size) return writeDouble(at, copysign(short, value));
  }
  return 0;
}

export function writeDate(at: usize, epochDay: i32): usize {
  const digits = digitsOf(dateOf(epochDay));
  store<u64>(at, (digits & 0xffffffff) | ((digits & 0xffff00000000) << 8) | 0x2d30302d30303030);
  store<u16>(at, ((digits >> 48) | 0x3030) as u16, 8);
  return at + 10;
}

export function writeClock(at: usize, msOfDay: u32, nanos: u32): usize {
  const seconds = msOfDay / 1000;
  const minutes = seconds / 60;
  const hours = minutes / 60;
  const pairs = (hours as u64) | (((minutes - hours * 60) as u64) << 24) | (((seconds - minutes * 60) as u64) << 48);
  const tens = ((pairs * 103) >> 10) & 0x000f00000f00000f;
  store<u64>(at, tens | ((pairs - tens * 10) << 8) | 0x30303a30303a3030);
  const ms = msOfDay - seconds * 1000;
  const digits = ((ms / 100) << 8) | (((ms / 10) % 10) << 16) | ((ms % 10) << 24);
  store<u32>(at, digits | 0x3030302e, 8);
  if (nanos !== 0) return trimFraction(writePadded(at + 12, nanos, 6));
  // The last digits are the word's high bytes, so its leading zero bits count the zeros to drop.
  return at + 12 - (clz(digits) >> 3);
}
