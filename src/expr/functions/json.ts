import { BOOLEAN, STRING } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { converterOf, isNested } from '../cast.js';
import { fail, unlessFault } from '../fault.js';
import { arrayOf, EMPTY_OBJECT, isContainer, type JsonValue, parseDocument, stringifyJson } from '../json/document.js';
import { compileJsonPath, type JsonPath } from '../json/path.js';
import { jsonText, objectText } from '../json/serialize.js';
import { define, definePrepared, fromText, type SqlFunction } from './definition.js';
import { anything, nullable, optional, repeated, text, word } from './parameters.js';

// The clauses of these functions arrive as further arguments, which `bind-json.ts` adds.

const behaviour = word(['NULL', 'ERROR', 'DEFAULT', 'EMPTY ARRAY', 'EMPTY OBJECT', 'TRUE', 'FALSE', 'UNKNOWN']);
const onNull = word(['NULL', 'ABSENT']);
const fallback = nullable(anything);
const items = optional(repeated(nullable(text)));

/** Why a path gave nothing that can be used. */
class Miss {
  readonly cause: string;

  constructor(cause: string) {
    this.cause = cause;
  }

  raise(): never {
    return fail(`${this.cause}; leave out ERROR ON EMPTY and ERROR ON ERROR to get NULL`);
  }
}

const NOT_JSON = new Miss('the text is not JSON');
const NO_VALUE = new Miss('there is no value at the path');
const NOT_SCALAR = new Miss('the value at the path is an object or an array, which JSON_QUERY reads');
const NOT_CONTAINER = new Miss('the value at the path is a scalar, which JSON_VALUE reads');
const WRONG_TYPE = new Miss('the value at the path is not of the RETURNING type');

function find(json: string, path: JsonPath): JsonValue | Miss {
  const root = parseDocument(json);
  if (root === undefined) return NOT_JSON;
  const node = path.select(root);
  return node === undefined || node.kind === 'null' ? NO_VALUE : node;
}

function plainText(node: JsonValue): string {
  return node.kind === 'string' ? node.text : stringifyJson(node);
}

function isJson(test: string, holds: (node: JsonValue) => boolean): SqlFunction {
  const run = (json: string | null): boolean => {
    const node = json === null ? undefined : parseDocument(json);
    return node !== undefined && holds(node);
  };
  return define(`string ${test}`, [nullable(text)], BOOLEAN, run, { names: [test] });
}

const jsonValue = definePrepared(
  'JSON_VALUE(json, path [RETURNING type] [... ON EMPTY] [... ON ERROR])',
  [text, text, behaviour, behaviour, fallback, fallback],
  (args) => (isNested(args[4].type) ? undefined : args[4].type),
  ({ args, type, zone }) => {
    const pathOf = fromText(args[1], compileJsonPath);
    const convert = converterOf(STRING, type, zone);
    return (json, pathText, onEmpty, onError, emptyValue, errorValue) => {
      const path = pathOf(pathText);
      const node = find(json, path);
      const miss = node instanceof Miss ? node : isContainer(node) ? NOT_SCALAR : WRONG_TYPE;
      const value =
        node instanceof Miss || isContainer(node) ? undefined : unlessFault(() => convert?.(plainText(node)));
      if (value !== undefined) return value;
      const isEmpty = path.lax && miss !== WRONG_TYPE;
      if ((isEmpty ? onEmpty : onError) === 'ERROR') miss.raise();
      return isEmpty ? emptyValue : errorValue;
    };
  },
);

const jsonQuery = definePrepared(
  'JSON_QUERY(json, path [RETURNING ARRAY<STRING>] [... WRAPPER] [... ON EMPTY] [... ON ERROR])',
  [text, text, behaviour, behaviour, word(['WITHOUT', 'CONDITIONAL', 'UNCONDITIONAL']), fallback],
  ({ 5: { type } }) => ((type.kind === 'array' ? type.element : type).kind === 'string' ? type : undefined),
  ({ args, type }) => {
    const pathOf = fromText(args[1], compileJsonPath);
    const present = (node: JsonValue): Value => {
      if (type.kind === 'string') return stringifyJson(node);
      return node.kind === 'array' ? node.items.map((item) => (item.kind === 'null' ? null : plainText(item))) : null;
    };
    return (json, pathText, onEmpty, onError, wrapper) => {
      const path = pathOf(pathText);
      const node = find(json, path);
      if (!(node instanceof Miss)) {
        if (wrapper === 'UNCONDITIONAL' || (wrapper === 'CONDITIONAL' && node.kind !== 'array'))
          return present(arrayOf([node]));
        if (isContainer(node)) return present(node);
      }
      const chosen = path.lax ? onEmpty : onError;
      if (chosen === 'ERROR') (node instanceof Miss ? node : NOT_CONTAINER).raise();
      return chosen === 'NULL' ? null : present(chosen === 'EMPTY ARRAY' ? arrayOf([]) : EMPTY_OBJECT);
    };
  },
);

export const JSON_FUNCTIONS: readonly SqlFunction[] = [
  isJson('IS JSON', () => true),
  isJson('IS JSON SCALAR', (node) => !isContainer(node)),
  isJson('IS JSON ARRAY', ({ kind }) => kind === 'array'),
  isJson('IS JSON OBJECT', ({ kind }) => kind === 'object'),
  jsonValue,
  jsonQuery,
  definePrepared('JSON_EXISTS(json, path [... ON ERROR])', [text, text, behaviour], BOOLEAN, ({ args }) => {
    const pathOf = fromText(args[1], compileJsonPath);
    return (json, pathText, onError) => {
      const path = pathOf(pathText);
      const node = find(json, path);
      if (!(node instanceof Miss) || path.lax) return !(node instanceof Miss);
      if (onError === 'ERROR') node.raise();
      return onError === 'UNKNOWN' ? null : onError === 'TRUE';
    };
  }),
  definePrepared(
    'JSON_STRING(value)',
    [anything],
    STRING,
    ({ args }) =>
      (value) =>
        jsonText(value, args[0].type),
  ),
  define(
    'JSON_OBJECT(key VALUE value, ... [NULL ON NULL | ABSENT ON NULL])',
    [onNull, items],
    (args) => (args.length % 2 === 1 ? STRING : undefined),
    (nulls, ...list) => {
      const members: [string, string][] = [];
      for (let i = 0; i < list.length; i += 2) {
        const name = list[i] ?? fail('a key is NULL; give it a value with COALESCE');
        if (list[i + 1] !== null || nulls === 'NULL') members.push([name, list[i + 1] ?? 'null']);
      }
      return objectText(members);
    },
  ),
  define(
    'JSON_ARRAY(value, ... [NULL ON NULL | ABSENT ON NULL])',
    [onNull, items],
    STRING,
    (nulls, ...list) => `[${list.flatMap((item) => item ?? (nulls === 'NULL' ? 'null' : [])).join(',')}]`,
  ),
  define('JSON(json)', [text], STRING, (json) => {
    if (json.trim() === '') return null;
    const node = parseDocument(json);
    return node === undefined ? fail('the text is not JSON; test it first with IS JSON') : stringifyJson(node);
  }),
  define('JSON_QUOTE(string)', [text], STRING, (string) => JSON.stringify(string)),
  define('JSON_UNQUOTE(json)', [text], STRING, (json) => {
    const node = json.startsWith('"') ? parseDocument(json) : undefined;
    return node?.kind === 'string' ? node.text : json;
  }),
];
