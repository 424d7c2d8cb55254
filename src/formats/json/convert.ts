import { BROKEN_NAME } from '../../expr/json/parser.js';
import { isUtf8 } from 'node:buffer';
import { type DataType, type Field, isMoment, isNumeric } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { formatScalar, parseScalar, Unreadable } from '../../types/value-text.js';
import { Fault } from '../decode/record-reader.js';
import {
  type CellReader,
  notNullReason,
  notUtf8Reason,
  partReaderOf,
  type SpellingContext,
  unreadableReason,
} from '../spelling/cell-reader.js';
import { isInDoubt, looseName, type MemberNameRule, respeltReason } from '../spelling/member-names.js';
import { extendedDateText } from './extended-date.js';
import type { JsonNode, JsonObject } from './parse.js';

/** Makes the value of a type from a node that was parsed from `bytes`. */
export type JsonConverter = (node: JsonNode, bytes: Buffer) => Value | Fault;

export interface JsonConversion extends SpellingContext {
  readonly failsOnMissingField?: boolean;
  readonly memberNames?: MemberNameRule;
}

/** `path` names the value in messages. `cellReader` reads a scalar that is written as a string. */
export function jsonConverter(
  type: DataType,
  path: string,
  conversion: JsonConversion,
  cellReader = partReaderOf(type, path, conversion),
): JsonConverter {
  const convert = presentConverter(type, path, conversion, cellReader);
  return (node, bytes) => {
    if (node.kind === 'null') return null;
    const value = convert(node, bytes);
    if (!(value instanceof Unreadable)) return value;
    const text = (node.kind === 'string' && node.text) || bytes.toString('utf8', node.start, node.end);
    return new Fault(node.start, unreadableReason(path, text, type, value));
  };
}

export type FindMember = (object: JsonNode | Fault, name: string) => JsonNode | Fault | undefined;

/** Finds a field's member. One that is spelt otherwise, and has no `declared` name itself, is a doubt. */
export function memberFinder(
  declared: readonly Pick<Field, 'name'>[],
  { memberNames, formatName }: Pick<JsonConversion, 'memberNames' | 'formatName'>,
): FindMember {
  const forms = new Map(declared.map(({ name }) => [name, looseName(name)]));
  return (object, name) => {
    if (object instanceof Fault || object.kind !== 'object') return undefined;
    const { members } = object;
    const exact = members.get(name);
    if (exact !== undefined || memberNames === 'exact') return exact;
    for (const [member, node] of members) {
      if (forms.has(member) || looseName(member) !== forms.get(name)) continue;
      if (memberNames === 'loose') return node;
      if (isInDoubt(member, name)) return new Fault(node.start, respeltReason(member, name, formatName));
    }
    return undefined;
  };
}

/** Takes the members of an object by name. `prefix` comes before the fields' names in messages. */
export function fieldsConverter(
  fields: readonly Field[],
  prefix: string,
  conversion: JsonConversion,
  converters = fields.map(({ name, type }) => jsonConverter(type, prefix + name, conversion)),
  findMember = memberFinder(fields, conversion),
): (object: JsonObject, bytes: Buffer) => Value[] | Fault {
  return (object, bytes) =>
    convertAll(fields, (field, index) => {
      const node = findMember(object, field.name);
      if (node instanceof Fault) return node;
      const name = prefix + field.name;
      if (node === undefined && conversion.failsOnMissingField) {
        const option = `${conversion.formatName}.fail-on-missing-field`;
        return new Fault(object.start, `the field \`${name}\` is missing; add it, or remove '${option}'`);
      }
      const value = node === undefined ? null : converters[index](node, bytes);
      return value === null && field.notNull ? new Fault((node ?? object).start, notNullReason({ name })) : value;
    });
}

export function convertAll<Item>(
  items: readonly Item[],
  convert: (item: Item, index: number) => Value | Fault,
): Value[] | Fault {
  const values: Value[] = [];
  for (const item of items) {
    const value = convert(item, values.length);
    if (value instanceof Fault) return value;
    values.push(value);
  }
  return values;
}

type PresentConverter = (node: JsonNode, bytes: Buffer) => Value | Fault | Unreadable;

const NO_OBJECT = new Unreadable('it is not a JSON object');

function presentConverter(
  type: DataType,
  path: string,
  conversion: JsonConversion,
  cellReader: CellReader,
): PresentConverter {
  switch (type.kind) {
    case 'row': {
      const convert = fieldsConverter(type.fields, `${path}.`, conversion);
      return (node, bytes) => (node.kind === 'object' ? convert(node, bytes) : NO_OBJECT);
    }
    case 'array': {
      const convert = jsonConverter(type.element, `${path}[]`, conversion);
      return (node, bytes) =>
        node.kind === 'array'
          ? convertAll(node.items, (item) => convert(item, bytes))
          : new Unreadable('it is not a JSON array');
    }
    case 'map':
      return mapConverter(type, path, conversion);
    case 'string':
      // Any other JSON value is its own text.
      return (node, bytes) => {
        if (node.kind === 'string') return node.text ?? new Fault(node.start, notUtf8Reason(path));
        const written = bytes.subarray(node.start, node.end);
        return isUtf8(written) ? written.toString() : new Fault(node.start, notUtf8Reason(path));
      };
    default:
      return (node) => {
        if (node.kind === 'string') {
          return node.text === undefined ? new Fault(node.start, notUtf8Reason(path)) : cellReader.read(node.text);
        }
        const date = isMoment(type) ? extendedDateText(node) : undefined;
        if (date !== undefined) return cellReader.read(date);
        if (!('text' in node) || type.kind === 'bytes') return new Unreadable(`it is a JSON ${node.kind}`);
        return isNumeric(type) && node.text !== 'NaN' ? parseScalar(node.text, type) : cellReader.read(node.text);
      };
  }
}

function mapConverter(type: DataType & { kind: 'map' }, path: string, conversion: JsonConversion): PresentConverter {
  const convert = jsonConverter(type.value, `${path}[]`, conversion);
  return (node, bytes) => {
    if (node.kind !== 'object') return NO_OBJECT;
    // By the key's own spelling, as "1" and "01" are one INT.
    const entries = new Map<string, Value>();
    for (const [name, member] of node.members) {
      if (name === BROKEN_NAME) return new Fault(member.start, notUtf8Reason(path));
      const key = parseScalar(name, type.key, conversion.zone);
      if (key instanceof Unreadable) return new Fault(member.start, unreadableReason(path, name, type.key, key));
      const value = convert(member, bytes);
      if (value instanceof Fault) return value;
      entries.set(formatScalar(key, type.key), [key, value]);
    }
    return [...entries.values()];
  };
}
