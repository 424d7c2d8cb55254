import { BACKSLASH, CR, LF, LOWER_U, SPACE, TAB } from '../../types/characters.js';

export function isJsonSpace(byte: number): boolean {
  return byte === SPACE || byte === LF || byte === CR || byte === TAB;
}

/** By the byte after a backslash: what the two stand for, or 0. */
export const ESCAPED = new Uint8Array(256);
for (const letter of '"\\/bfnrt') ESCAPED[letter.charCodeAt(0)] = (JSON.parse(`"\\${letter}"`) as string).charCodeAt(0);

const HEX_DIGITS = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** The code unit that the escape `\uXXXX` at `at` stands for. Negative if it is something else. */
export function codeUnitAt(bytes: Uint8Array, at: number): number {
  if (bytes[at] !== BACKSLASH || bytes[at + 1] !== LOWER_U || at + 6 > bytes.length) return -1;
  let unit = 0;
  for (let index = 2; index < 6; index++) unit = (unit << 4) | HEX_DIGITS[bytes[at + index]];
  return unit;
}

/** The length of the escape at `at`, or 0 if it is none. */
export function escapeLength(bytes: Uint8Array, at: number): number {
  if (ESCAPED[bytes[at + 1]] > 0) return 2;
  return codeUnitAt(bytes, at) < 0 ? 0 : 6;
}
