// Each returns the position after what it wrote. The caller has made room for the text at its longest.

import { BACKSLASH, CR, LOWER_U, QUOTE, SPACE, ZERO } from '../src/types/characters';
import { below, byteAt, equalTo, firstMarks, jsonMarks } from './bytes';

/** The most that a byte can become: `\u0000`. */
export const ESCAPE_BYTES_MAX = 6;

/** By control character, up to CR: the letter of its short escape. */
const LETTERS = memory.data<u8>([0, 0, 0, 0, 0, 0, 0, 0, 0x62, 0x74, 0x6e, 0, 0x66, 0x72]);

export function writeJsonText(start: usize, first: usize, end: usize): usize {
  let at = start;
  let from = first;
  while (true) {
    const chunk = v128.load(from);
    v128.store(at, chunk);
    const marks = firstMarks(jsonMarks(chunk), end - from);
    if (marks !== 0) {
      from += ctz(marks);
      at = writeEscape(at + ctz(marks), byteAt(from++));
    } else if (end - from <= 16) {
      return at + end - from;
    } else {
      from += 16;
      at += 16;
    }
  }
}

function writeEscape(at: usize, byte: i32): usize {
  const letter = byte === QUOTE || byte === BACKSLASH ? byte : byte <= CR ? byteAt(LETTERS + byte) : 0;
  store<u16>(at, BACKSLASH | ((letter === 0 ? LOWER_U : letter) << 8));
  if (letter !== 0) return at + 2;
  const low = byte & 15;
  store<u32>(at, 0x303030 | ((byte >> 4) << 16) | ((low < 10 ? ZERO + low : 0x57 + low) << 24), 2);
  return at + ESCAPE_BYTES_MAX;
}

/** `suspects` has a 1 for each byte that leaves a text to the host if it comes first. */
export function writeCsvText(at: usize, first: usize, end: usize, delimiter: i32, quote: i32, suspects: usize): usize {
  if (first === end || byteAt(suspects + byteAt(first)) === 1 || byteAt(end - 1) === SPACE) return 0;
  for (let from = first; from < end; from += 16) {
    const chunk = v128.load(from);
    v128.store(at + from - first, chunk);
    const specials = v128.or(v128.or(equalTo(chunk, delimiter), equalTo(chunk, quote)), below(chunk, CR + 1));
    if (firstMarks(i8x16.bitmask(specials), end - from) !== 0) return writeQuoted(at, first, end, quote);
  }
  return at + end - first;
}

/** Declines a text with a control character, which may need no quotes, or may start a formula. */
function writeQuoted(start: usize, first: usize, end: usize, quote: i32): usize {
  let at = start;
  store<u8>(at++, quote);
  for (let from = first; from < end; from++) {
    const byte = byteAt(from);
    if (byte <= CR) return 0;
    store<u8>(at++, byte);
    if (byte === quote) store<u8>(at++, quote);
  }
  store<u8>(at, quote);
  return at + 1;
}
