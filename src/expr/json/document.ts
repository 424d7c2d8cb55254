import { fail } from '../fault.js';
import { type JsonDialect, JsonError, type JsonTree, parseTree } from './parser.js';

/** A value that the JSON functions work on. */
export type JsonValue = JsonTree<string>;

const STANDARD: JsonDialect<string> = {
  nestingMax: 500,
  allowsNonFinite: false,
  stringAt(bytes, start, end) {
    const quoted = bytes.toString('utf8', start, end);
    return quoted.includes('\\') ? (JSON.parse(quoted) as string) : quoted.slice(1, -1);
  },
};

/** Undefined if the text is not JSON. */
export function parseDocument(text: string): JsonValue | undefined {
  const bytes = Buffer.from(text);
  const result = parseTree(STANDARD, bytes, 0, bytes.length, bytes.length === text.length ? text : undefined);
  if (!(result instanceof JsonError)) return result;
  if (result.problem === 'too-deep') fail(`the JSON nests deeper than the limit of ${STANDARD.nestingMax} levels`);
  return undefined;
}

export const EMPTY_OBJECT: JsonValue = { kind: 'object', start: 0, end: 0, members: new Map() };

export function arrayOf(items: readonly JsonValue[]): JsonValue {
  return { kind: 'array', start: 0, end: 0, items };
}

export function isContainer({ kind }: JsonValue): boolean {
  return kind === 'array' || kind === 'object';
}

export function stringifyJson(node: JsonValue): string {
  switch (node.kind) {
    case 'null':
      return 'null';
    case 'string':
      return JSON.stringify(node.text);
    case 'array':
      return `[${node.items.map(stringifyJson).join(',')}]`;
    case 'object':
      return `{${Array.from(node.members, ([name, member]) => `${JSON.stringify(name)}:${stringifyJson(member)}`).join(',')}}`;
    default:
      return node.text;
  }
}
