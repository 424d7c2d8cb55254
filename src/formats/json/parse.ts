import { isUtf8 } from 'node:buffer';
import { type JsonDialect, JsonError, type JsonTree, parseTree } from '../../expr/json/parser.js';
import { Fault } from '../decode/record-reader.js';
import { excerptOf } from '../spelling/cell-reader.js';
import { NESTING_MAX } from './scan.js';

/** A string's `text` is undefined if it is not valid Unicode, which matters only if a column reads it. */
export type JsonNode = JsonTree<string | undefined>;
export type JsonObject = JsonNode & { kind: 'object' };

const RECORDS: JsonDialect<string | undefined> = { nestingMax: NESTING_MAX, allowsNonFinite: true, stringAt };

const REASONS = {
  'too-deep': `the JSON is nested deeper than the limit of ${NESTING_MAX} levels; flatten it`,
  'control-character': 'not valid JSON: a string holds a control character; write it as an escape such as \\t',
  'unknown-escape': 'not valid JSON: an unknown escape; write a backslash as \\\\',
  'unclosed-string': 'not valid JSON: a string is not closed; is the record cut short?',
};

/** Parses the record from `start` to `end`, or words why it is bad. */
export function parseJson(bytes: Buffer, start = 0, end = bytes.length): JsonNode | Fault {
  const result = parseTree(RECORDS, bytes, start, end);
  if (!(result instanceof JsonError)) return result;
  const { at, problem } = result;
  if (typeof problem === 'string') return new Fault(at, REASONS[problem]);
  if (at >= end) return new Fault(at, `not valid JSON: the record ends before ${problem.expected}; is it cut short?`);
  const found = excerptOf(bytes.toString('utf8', at, Math.min(at + 20, end)));
  return new Fault(at, `not valid JSON: expected ${problem.expected}, but found ${found}; mend the record`);
}

/** The text of the well-formed JSON string from `start` to `end`, quotes included. Undefined if it is not Unicode. */
export function stringAt(bytes: Buffer, start: number, end: number): string | undefined {
  const written = bytes.toString('utf8', start + 1, end - 1);
  if (written.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) return undefined;
  if (!written.includes('\\')) return written;
  const text = JSON.parse(`"${written}"`) as string;
  return /\p{Surrogate}/u.test(text) ? undefined : text;
}
