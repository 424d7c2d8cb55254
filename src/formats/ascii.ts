import { CR, LF, ZERO } from '../types/characters.js';

export * from '../types/characters.js';

/** By byte: 1 for the ASCII `characters`. */
export function byteSetOf(characters: string): Uint8Array {
  const set = new Uint8Array(256);
  for (const byte of Buffer.from(characters)) set[byte] = 1;
  return set;
}

export function isDigit(byte: number): boolean {
  return (byte - ZERO) >>> 0 <= 9;
}

export function isLineEnd(byte: number): boolean {
  return byte === LF || byte === CR;
}

/** `at` is at a line end: LF, CRLF or CR. */
export function afterLineEnd(bytes: Uint8Array, at: number): number {
  return bytes[at] === CR && bytes[at + 1] === LF ? at + 2 : at + 1;
}

/** Where the line that holds `at` ends, or `limit`. */
export function lineEndFrom(bytes: Uint8Array, at: number, limit: number): number {
  let end = at;
  while (end < limit && !isLineEnd(bytes[end])) end++;
  return end;
}

/** The position after the line end at `end`, if there is one before `limit`. */
export function nextLineAt(bytes: Uint8Array, end: number, limit: number): number {
  return end < limit ? Math.min(afterLineEnd(bytes, end), limit) : limit;
}

export function countLineEnds(bytes: Uint8Array, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at];
    if (byte <= CR && (byte === CR || (byte === LF && (at === 0 || bytes[at - 1] !== CR)))) count++;
  }
  return count;
}

/** The end of the last whole line from `start` to `end`, or 0. A CR that ends the bytes may be half of a CRLF. */
export function wholeLinesEnd(bytes: Uint8Array, start: number, end: number): number {
  for (let at = end - 1; at >= start; at--) {
    if (bytes[at] === LF || (bytes[at] === CR && at + 1 < bytes.length)) return at + 1;
  }
  return 0;
}
