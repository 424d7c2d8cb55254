import {
  BACKSLASH,
  byteSetOf,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COMMA,
  CR,
  isLineEnd,
  lineEndFrom,
  nextLineAt,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  wholeLinesEnd,
} from '../ascii.js';
import { isJsonSpace } from '../../expr/json/lexical.js';
import { Fault } from '../decode/record-reader.js';
import { parseJson } from './parse.js';

/**
 * How records are set apart: a line each, as the elements of an array, as objects one after another over any number of
 * lines, or as a message each.
 */
export type Framing = 'lines' | 'array' | 'objects' | 'message';

export interface Frame {
  readonly start: number;
  readonly end: number;
  readonly next: number;
}

function skipBlank(bytes: Buffer, start: number, limit: number): number {
  let at = start;
  while (at < limit && isJsonSpace(bytes[at])) at++;
  return at;
}

/** The framing of a file and where its records begin. Undefined asks for more bytes. */
export function framingOf(bytes: Buffer, isWholeFile: boolean): { framing: Framing; start: number } | undefined {
  const lines = { framing: 'lines', start: 0 } as const;
  const first = skipBlank(bytes, 0, bytes.length);
  if (first === bytes.length) return isWholeFile ? lines : undefined;
  if (bytes[first] === OPEN_BRACKET) {
    const second = skipBlank(bytes, first + 1, bytes.length);
    if (second === bytes.length && !isWholeFile) return undefined;
    const holdsRecords = second === bytes.length || bytes[second] === OPEN_BRACE || bytes[second] === CLOSE_BRACKET;
    return holdsRecords ? { framing: 'array', start: first + 1 } : lines;
  }
  if (bytes[first] !== OPEN_BRACE) return lines;
  const lineEnd = lineEndFrom(bytes, first, bytes.length);
  const end = valueEnd(bytes, first, bytes.length);
  if (end >= 0 && end <= lineEnd) return lines;
  if (bytes.toString('latin1', first, Math.min(lineEnd, first + 80)).trim() === '{')
    return { framing: 'objects', start: 0 };
  // A first line that is cut short must not make one record of the whole file.
  const node = parseJson(bytes, first, end < 0 ? bytes.length : end);
  if (!(node instanceof Fault)) return { framing: 'objects', start: 0 };
  const nextLine = skipBlank(bytes, lineEnd, bytes.length);
  return isWholeFile || node.at < wholeLinesEnd(bytes, 0, bytes.length) || bytes[nextLine] === OPEN_BRACE
    ? lines
    : undefined;
}

const IS_STRUCTURAL = byteSetOf('"{}[],\r\n');

/** Where the value at `start` ends, going by its brackets and quotes alone; -1 if not before `limit`. */
function valueEnd(bytes: Buffer, start: number, limit: number): number {
  let depth = 0;
  for (let at = start; at < limit; at++) {
    const byte = bytes[at];
    if (IS_STRUCTURAL[byte] === 0) continue;
    if (byte === QUOTE) {
      at = stringEnd(bytes, at + 1, limit);
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      depth++;
    } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
      if (--depth <= 0) return depth === 0 || at === start ? at + 1 : at;
    } else if (depth === 0 && (byte === COMMA || isLineEnd(byte))) {
      return at;
    }
  }
  return -1;
}

/** The closing quote; or, as no string holds a line end, the last byte of the line. */
function stringEnd(bytes: Buffer, start: number, limit: number): number {
  for (let at = start; at < limit; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) return at;
    if (byte === BACKSLASH && !isLineEnd(bytes[at + 1])) at++;
    else if (byte <= CR && isLineEnd(byte)) return at - 1;
  }
  return limit;
}

/** Passes what stands between the records of an array or a run of objects. */
function skipSeparators(bytes: Buffer, start: number, limit: number): number {
  let at = start;
  for (let hasClosed = false; at < limit; at++) {
    const byte = bytes[at];
    // Files that are arrays may have been joined end to end.
    if (byte === CLOSE_BRACKET || (byte === OPEN_BRACKET && hasClosed)) hasClosed = byte === CLOSE_BRACKET;
    else if (byte !== COMMA && !isJsonSpace(byte)) break;
  }
  return at;
}

/** The record at or after `at`. It is empty if there is none. */
export function frameAt(bytes: Buffer, at: number, limit: number, framing: Framing): Frame {
  if (framing === 'lines' || framing === 'message') {
    const end = framing === 'lines' ? lineEndFrom(bytes, at, limit) : limit;
    return { start: skipBlank(bytes, at, end) === end ? end : at, end, next: nextLineAt(bytes, end, limit) };
  }
  const start = skipSeparators(bytes, at, limit);
  const end = valueEnd(bytes, start, limit);
  return end < 0 ? { start, end: limit, next: limit } : { start, end, next: end };
}

export function wholeRecordsLength(bytes: Buffer, framing: Framing): number {
  if (framing === 'lines') return wholeLinesEnd(bytes, 0, bytes.length);
  for (let length = 0; ; ) {
    const end = valueEnd(bytes, skipSeparators(bytes, length, bytes.length), bytes.length);
    if (end < 0) return length;
    length = end;
  }
}
