// The one JSON parser, behind both the SQL functions and the formats.
import { isAscii } from 'node:buffer';
import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
} from '../../types/characters.js';
import { escapeLength, isJsonSpace } from './lexical.js';

/** A JSON value and the bytes that spell it. Numbers stay text, so nothing is rounded. */
export type JsonTree<Text> = { readonly start: number; readonly end: number } & (
  | { readonly kind: 'null' }
  | { readonly kind: 'boolean' | 'number'; readonly text: string }
  | { readonly kind: 'string'; readonly text: string | Text }
  | { readonly kind: 'array'; readonly items: readonly JsonTree<Text>[] }
  /** Of two members with one name, the last counts. */
  | { readonly kind: 'object'; readonly members: ReadonlyMap<string, JsonTree<Text>> }
);

export interface JsonDialect<Text extends string | undefined> {
  /** Levels of objects and arrays. */
  readonly nestingMax: number;
  /** Whether NaN and Infinity are numbers, as Python writes them. */
  readonly allowsNonFinite: boolean;
  /** Decodes the well-formed string from `start` to `end`, quotes included. Undefined refuses it as not Unicode. */
  stringAt(bytes: Buffer, start: number, end: number): Text;
}

/** Stands for a member's name that is not valid Unicode, and equals no valid one. */
export const BROKEN_NAME = '\ud800';

export type JsonProblem =
  'too-deep' | 'control-character' | 'unknown-escape' | 'unclosed-string' | { readonly expected: string };

/** Why bytes are not JSON, and where. */
export class JsonError {
  readonly at: number;
  readonly problem: JsonProblem;

  constructor(at: number, problem: JsonProblem) {
    this.at = at;
    this.problem = problem;
  }
}

/** Parses the one value from `start` to `end`. `ascii` is those bytes as text, if they are all ASCII. */
export function parseTree<Text extends string | undefined>(
  dialect: JsonDialect<Text>,
  bytes: Buffer,
  start: number,
  end: number,
  ascii = shortAscii(bytes, start, end),
): JsonTree<Text> | JsonError {
  return new JsonParser(dialect, bytes, start, end, ascii).whole();
}

function shortAscii(bytes: Buffer, start: number, end: number): string | undefined {
  const isPlain = end - start <= ASCII_BYTES_MAX && isAscii(bytes.subarray(start, end));
  return isPlain ? bytes.toString('latin1', start, end) : undefined;
}

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const NON_FINITE = /^(?:NaN|-?Infinity)$/;
const ENDS_WORD = Uint8Array.from({ length: 256 }, (_, byte) =>
  Number(',:"[]{} \t\r\n'.includes(String.fromCharCode(byte))),
);
const END = -1;
const ASCII_BYTES_MAX = 1 << 14;

class JsonParser<Text extends string | undefined> {
  readonly #dialect: JsonDialect<Text>;
  readonly #bytes: Buffer;
  readonly #limit: number;
  readonly #origin: number;
  /** The value as text, if it is all ASCII: a slice of it costs far less than decoding each string. */
  readonly #ascii: string | undefined;
  #at: number;

  constructor(dialect: JsonDialect<Text>, bytes: Buffer, start: number, limit: number, ascii: string | undefined) {
    this.#dialect = dialect;
    this.#bytes = bytes;
    this.#at = start;
    this.#limit = limit;
    this.#origin = start;
    this.#ascii = ascii;
  }

  whole(): JsonTree<Text> | JsonError {
    const node = this.#value(0);
    return node instanceof JsonError || this.#peek() === END ? node : this.#expected('the end of the record');
  }

  /** The next byte that is not white space. */
  #peek(): number {
    for (; this.#at < this.#limit; this.#at++) {
      const byte = this.#bytes[this.#at];
      if (byte > SPACE || !isJsonSpace(byte)) return byte;
    }
    return END;
  }

  #take(byte: number): boolean {
    const isThere = this.#peek() === byte;
    if (isThere) this.#at++;
    return isThere;
  }

  #value(depth: number): JsonTree<Text> | JsonError {
    const first = this.#peek();
    if (first === QUOTE) return this.#string();
    if (first !== OPEN_BRACE && first !== OPEN_BRACKET) return this.#word();
    if (depth === this.#dialect.nestingMax) return new JsonError(this.#at, 'too-deep');
    return first === OPEN_BRACE ? this.#object(depth + 1) : this.#array(depth + 1);
  }

  #object(depth: number): JsonTree<Text> | JsonError {
    const start = this.#at++;
    const members = new Map<string, JsonTree<Text>>();
    for (let isFirst = true; !this.#take(CLOSE_BRACE); isFirst = false) {
      if (!isFirst && !this.#take(COMMA)) return this.#expected("',' or '}'");
      const name = this.#peek() === QUOTE ? this.#string() : this.#expected('a name in double quotes');
      if (name instanceof JsonError) return name;
      const value = this.#take(COLON) ? this.#value(depth) : this.#expected("':'");
      if (value instanceof JsonError) return value;
      members.set(name.text ?? BROKEN_NAME, value);
    }
    return { kind: 'object', start, end: this.#at, members };
  }

  #array(depth: number): JsonTree<Text> | JsonError {
    const start = this.#at++;
    const items: JsonTree<Text>[] = [];
    while (!this.#take(CLOSE_BRACKET)) {
      const item = items.length === 0 || this.#take(COMMA) ? this.#value(depth) : this.#expected("',' or ']'");
      if (item instanceof JsonError) return item;
      items.push(item);
    }
    return { kind: 'array', start, end: this.#at, items };
  }

  #string(): (JsonTree<Text> & { kind: 'string' }) | JsonError {
    const bytes = this.#bytes;
    const start = this.#at;
    let at = start + 1;
    let isEscaped = false;
    while (at < this.#limit && bytes[at] !== QUOTE) {
      if (bytes[at] < SPACE) return new JsonError(at, 'control-character');
      const length = bytes[at] === BACKSLASH ? escapeLength(bytes, at) : 1;
      if (length === 0) return new JsonError(at, 'unknown-escape');
      isEscaped ||= length > 1;
      at += length;
    }
    if (at >= this.#limit) return new JsonError(start, 'unclosed-string');
    this.#at = at + 1;
    const plain = isEscaped ? undefined : this.#slice(start + 1, at);
    return { kind: 'string', start, end: at + 1, text: plain ?? this.#dialect.stringAt(bytes, start, at + 1) };
  }

  #word(): JsonTree<Text> | JsonError {
    const start = this.#at;
    let end = start;
    while (end < this.#limit && ENDS_WORD[this.#bytes[end]] === 0) end++;
    const text = this.#slice(start, end) ?? this.#bytes.toString('latin1', start, end);
    const isBoolean = text === 'true' || text === 'false';
    if (text !== 'null' && !isBoolean && !this.#isNumber(text)) return this.#expected('a value');
    this.#at = end;
    return text === 'null'
      ? { kind: 'null', start, end }
      : { kind: isBoolean ? 'boolean' : 'number', start, end, text };
  }

  #isNumber(word: string): boolean {
    return NUMBER.test(word) || (this.#dialect.allowsNonFinite && NON_FINITE.test(word));
  }

  #slice(start: number, end: number): string | undefined {
    return this.#ascii?.slice(start - this.#origin, end - this.#origin);
  }

  #expected(expected: string): JsonError {
    return new JsonError(this.#at, { expected });
  }
}
