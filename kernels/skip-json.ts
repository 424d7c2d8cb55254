// Passes over JSON. What it skips it checks, but makes nothing of.

import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  FALSE_WORD,
  LOWER_CASE_BIT,
  LOWER_E,
  MINUS,
  NULL_WORD,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  SPACE,
  TAB,
  TRUE_WORD,
  ZERO,
} from '../src/types/characters';
import { byteAt, isLineEnd, jsonMarks } from './bytes';
import { digitCount, ZEROS } from './digits';

/** Deeper values are left to the host, which knows the limit. */
const DEPTH_MAX = 16;

function isSpace(byte: i32, allowsLineEnds: bool): bool {
  return byte <= SPACE && (byte === SPACE || byte === TAB || (allowsLineEnds && isLineEnd(byte)));
}

export function skipSpace(start: usize, allowsLineEnds: bool): usize {
  let at = start;
  while (isSpace(byteAt(at), allowsLineEnds)) at++;
  return at;
}

/** The next quote, backslash or control character. */
export function plainEnd(start: usize): usize {
  let at = start;
  while (true) {
    const marks = jsonMarks(v128.load(at));
    if (marks !== 0) return at + ctz(marks);
    at += 16;
  }
}

/** `start` is after the opening quote. Of the escapes it takes those of a quote and a backslash. */
function skipString(start: usize): usize {
  let at = plainEnd(start);
  while (byteAt(at) === BACKSLASH && (byteAt(at + 1) === QUOTE || byteAt(at + 1) === BACKSLASH)) at = plainEnd(at + 2);
  return byteAt(at) === QUOTE ? at + 1 : 0;
}

function skipDigits(start: usize): usize {
  let at = start;
  while (true) {
    const count = digitCount(load<u64>(at) ^ ZEROS);
    at += count;
    if (count < 8) return at === start ? 0 : at;
  }
}

function skipNumber(start: usize): usize {
  let at = byteAt(start) === MINUS ? start + 1 : start;
  at = byteAt(at) === ZERO ? at + 1 : skipDigits(at);
  if (at !== 0 && byteAt(at) === POINT) at = skipDigits(at + 1);
  return (byteAt(at) | LOWER_CASE_BIT) === LOWER_E ? 0 : at;
}

export function skipValue(at: usize, allowsLineEnds: bool, depth: i32): usize {
  const first = byteAt(at);
  if (first === QUOTE) return skipString(at + 1);
  if (first < COLON) return skipNumber(at);
  if (first === OPEN_BRACE || first === OPEN_BRACKET)
    return depth < DEPTH_MAX ? skipContainer(at, allowsLineEnds, depth + 1) : 0;
  const word = load<i32>(at);
  if (word === NULL_WORD || word === TRUE_WORD) return at + 4;
  return word === FALSE_WORD && byteAt(at + 4) === LOWER_E ? at + 5 : 0;
}

/** From after a member's name to its value. */
export function skipColon(start: usize, allowsLineEnds: bool): usize {
  const at = skipSpace(start, allowsLineEnds);
  return byteAt(at) === COLON ? skipSpace(at + 1, allowsLineEnds) : 0;
}

function skipContainer(start: usize, allowsLineEnds: bool, depth: i32): usize {
  const closer = byteAt(start) === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
  let at = skipSpace(start + 1, allowsLineEnds);
  if (byteAt(at) === closer) return at + 1;
  while (true) {
    if (closer === CLOSE_BRACE) {
      at = byteAt(at) === QUOTE ? skipString(at + 1) : 0;
      if (at === 0 || (at = skipColon(at, allowsLineEnds)) === 0) return 0;
    }
    if ((at = skipValue(at, allowsLineEnds, depth)) === 0) return 0;
    at = skipSpace(at, allowsLineEnds);
    if (byteAt(at) !== COMMA) return byteAt(at) === closer ? at + 1 : 0;
    at = skipSpace(at + 1, allowsLineEnds);
  }
}
