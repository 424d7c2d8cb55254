import { codeUnitAt, ESCAPED, escapeLength } from '../../expr/json/lexical.js';
import { firstMarked } from '../../types/bytes.js';
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  CR,
  FALSE_WORD,
  isDigit,
  LF,
  LOWER_CASE_BIT,
  LOWER_E,
  LOWER_U,
  MINUS,
  NULL_WORD,
  OPEN_BRACE,
  OPEN_BRACKET,
  PLUS,
  POINT,
  QUOTE,
  SPACE,
  TAB,
  TRUE_WORD,
  ZERO,
} from '../ascii.js';
import type { ColumnBuilder } from '../decode/column-builder.js';
import { DECLINED, type Input } from '../decode/input.js';
import { jsonMarks } from '../words.js';

// Passes over JSON in any spelling, and reads its strings. What it skips it checks, but makes nothing of.

/** Levels of objects and arrays, counting the record itself. */
export const NESTING_MAX = 128;

export function skipSpace(input: Input, start: number): number {
  const { bytes } = input;
  let at = start;
  for (let byte = bytes[at]; byte <= SPACE; byte = bytes[++at]) {
    if (byte === SPACE || byte === TAB) continue;
    if (!input.allowsLineEnds || (byte !== LF && byte !== CR)) break;
  }
  return at;
}

/** The next quote, backslash or control character. */
function plainEnd(view: DataView, start: number): number {
  for (let at = start; ; at += 4) {
    const marks = jsonMarks(view.getInt32(at, true));
    if (marks !== 0) return at + firstMarked(marks);
  }
}

/** `start` is anywhere after the opening quote. */
export function skipRestOfString({ bytes, view }: Input, start: number): number {
  for (let at = plainEnd(view, start); ; ) {
    if (bytes[at] === QUOTE) return at + 1;
    const length = bytes[at] === BACKSLASH ? escapeLength(bytes, at) : 0;
    if (length === 0) return DECLINED;
    at = plainEnd(view, at + length);
  }
}

export function readString(input: Input, at: number, column: ColumnBuilder, row: number): number {
  const { bytes } = input;
  if (bytes[at] !== QUOTE) return DECLINED;
  const end = plainEnd(input.view, at + 1);
  if (bytes[end] !== QUOTE) return readEscapedString(input, at + 1, column, row);
  column.setSlice(row, at + 1, end);
  return end + 1;
}

function readEscapedString(input: Input, start: number, column: ColumnBuilder, row: number): number {
  const { bytes } = input;
  const next = skipRestOfString(input, start);
  if (next < 0) return DECLINED;
  const spill = input.reserveSpill(next - start);
  let to = input.spillLength;
  for (let at = start; at < next - 1; ) {
    if (bytes[at] !== BACKSLASH) {
      spill[to++] = bytes[at++];
    } else if (bytes[at + 1] !== LOWER_U) {
      spill[to++] = ESCAPED[bytes[at + 1]];
      at += 2;
    } else {
      let codePoint = codeUnitAt(bytes, at);
      at += 6;
      if (codePoint >= 0xd800 && codePoint <= 0xdfff) {
        const low = codeUnitAt(bytes, at);
        if (codePoint >= 0xdc00 || low < 0xdc00 || low > 0xdfff) return DECLINED;
        codePoint = 0x10000 + ((codePoint - 0xd800) << 10) + (low - 0xdc00);
        at += 6;
      }
      to = writeUtf8(spill, to, codePoint);
    }
  }
  column.setSpilled(input, row, to);
  return next;
}

function writeUtf8(target: Buffer, start: number, codePoint: number): number {
  const following = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
  let at = start;
  target[at++] = following === 0 ? codePoint : (0xff80 >> following) | (codePoint >> (6 * following));
  for (let shift = 6 * (following - 1); shift >= 0; shift -= 6) target[at++] = 0x80 | ((codePoint >> shift) & 0x3f);
  return at;
}

/** `depth` is that of the object or array which holds the value. */
export function skipValue(input: Input, at: number, depth: number): number {
  const { bytes } = input;
  const first = bytes[at];
  if (first === QUOTE) return skipRestOfString(input, at + 1);
  if (first < COLON) return skipNumber(bytes, at);
  if (first === OPEN_BRACE || first === OPEN_BRACKET) return skipContainer(input, at, depth + 1);
  const word = input.view.getInt32(at, true);
  if (word === NULL_WORD || word === TRUE_WORD) return at + 4;
  return word === FALSE_WORD && bytes[at + 4] === LOWER_E ? at + 5 : DECLINED;
}

function skipDigits(bytes: Buffer, start: number): number {
  let at = start;
  while (isDigit(bytes[at])) at++;
  return at > start ? at : DECLINED;
}

function skipNumber(bytes: Buffer, start: number): number {
  let at = bytes[start] === MINUS ? start + 1 : start;
  at = bytes[at] === ZERO ? at + 1 : skipDigits(bytes, at);
  if (at >= 0 && bytes[at] === POINT) at = skipDigits(bytes, at + 1);
  if (at < 0 || (bytes[at] | LOWER_CASE_BIT) !== LOWER_E) return at;
  return skipDigits(bytes, bytes[at + 1] === PLUS || bytes[at + 1] === MINUS ? at + 2 : at + 1);
}

/** From after a member's name to its value. */
export function skipColon(input: Input, start: number): number {
  const at = skipSpace(input, start);
  return input.bytes[at] === COLON ? skipSpace(input, at + 1) : DECLINED;
}

function skipContainer(input: Input, start: number, depth: number): number {
  if (depth > NESTING_MAX) return DECLINED;
  const { bytes } = input;
  const closer = bytes[start] === OPEN_BRACE ? CLOSE_BRACE : CLOSE_BRACKET;
  let at = skipSpace(input, start + 1);
  if (bytes[at] === closer) return at + 1;
  for (;;) {
    if (closer === CLOSE_BRACE) {
      at = bytes[at] === QUOTE ? skipRestOfString(input, at + 1) : DECLINED;
      if (at < 0 || (at = skipColon(input, at)) < 0) return DECLINED;
    }
    if ((at = skipValue(input, at, depth)) < 0) return DECLINED;
    at = skipSpace(input, at);
    if (bytes[at] !== COMMA) return bytes[at] === closer ? at + 1 : DECLINED;
    at = skipSpace(input, at + 1);
  }
}
