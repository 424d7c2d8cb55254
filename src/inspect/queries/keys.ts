import { Fault } from '../../formats/decode/record-reader.js';
import { type JsonNode, parseJson } from '../../formats/json/parse.js';
import { jsonSpellerOf } from '../../formats/json/value-text.js';
import { fromJavaScript, toJavaScript, Unfit } from '../../formats/objects.js';
import { type KeyField, keyValuesOf, storedKeyOf } from '../../operators/temporal-join/keys.js';
import type { ByteString } from '../../state/byte-string.js';
import { type CodecDescription, type KeyCodec, Misfit, show } from '../../state/codecs/codec.js';
import { codecFor } from '../../state/codecs/codecs.js';
import { BOOLEAN, BYTES, DOUBLE, type Field, timestampType } from '../../types/data-type.js';
import { parseExact } from '../../types/exact.js';
import { type TimeZone, UTC } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { badQuery } from '../../runtime/queries/errors.js';
import { jsonOfDecoded, SPELLING } from './values.js';

/** A whole key; the first parts of one, as a bound; or what keys start with. */
export type KeyUse = 'key' | 'bound' | 'prefix';

/** A store's keys, between what callers give and get and the bytes that are stored. */
export interface KeyForm {
  /** Text is read as the part's type. `role` names the key in a message. */
  encode(given: unknown, use: KeyUse, role: string): ByteString;
  /** A key as a URL has it: the text of its one part, or a JSON array. */
  fromText(text: string, role: string): unknown;
  /** Of the key that `stored` starts with. */
  decode(stored: ByteString): unknown;
  json(stored: ByteString): string;
}

export function tableKeys(fields: readonly KeyField[], zone: TimeZone): KeyForm {
  const types = fields.map(({ type }) => type);
  const isSingle = types.length === 1;
  const isText = isSingle && types[0].kind === 'string';
  const valuesOf = (stored: ByteString): Value[] => keyValuesOf(fields, stored);
  return {
    encode: (given, use, role) =>
      refusing(role, given, () => {
        const values = sqlParts(given, use, fields, zone);
        const isOpen = use === 'prefix' && isSingle && values[0] !== null && (isText || types[0].kind === 'bytes');
        // A space at the end of a prefix is no padding.
        const stored = storedKeyOf(isOpen ? [{ ...fields[0], unpadded: false }] : fields, values);
        if (stored === undefined)
          throw new Unfit('no key of a table has a NULL in it, unless it is joined by IS NOT DISTINCT FROM');
        return isOpen ? stored.slice(0, -1) : stored;
      }),
    fromText(text, role) {
      if (!isSingle) return parseParts(text, role);
      if (fields[0].matchesNull && text === '[null]') return null;
      if (isText || !/^[[{]/.test(text)) return text;
      const parts = parseParts(text, role);
      return types[0].kind !== 'array' && Array.isArray(parts) && parts.length === 1 ? (parts[0] as unknown) : parts;
    },
    ...keyReaders(fields, valuesOf),
  };
}

/** A key of one column is shown as its value, and any other as an array. */
export function keyReaders(
  fields: readonly Field[],
  valuesOf: (stored: ByteString) => Value[],
): Pick<KeyForm, 'decode' | 'json'> {
  const spellers = fields.map(({ type }) => jsonSpellerOf(type, SPELLING));
  const isSingle = fields.length === 1;
  return {
    decode(stored) {
      const parts = valuesOf(stored).map((value, index) => toJavaScript(value, fields[index].type));
      return isSingle ? parts[0] : parts;
    },
    json(stored) {
      const parts = valuesOf(stored).map((value, index) => spellers[index](value));
      return isSingle ? parts[0] : `[${parts.join(',')}]`;
    },
  };
}

/** The values of a key of SQL columns. */
export function sqlParts(given: unknown, use: KeyUse, fields: readonly Field[], zone: TimeZone): Value[] {
  const parts: unknown = fields.length === 1 ? [given] : given;
  if (!Array.isArray(parts) || parts.length > fields.length || (use === 'key' && parts.length < fields.length)) {
    throw new Unfit(`it must be the array [${fields.map(({ name }) => name).join(', ')}]`);
  }
  return parts.map((part, index) => exactPart(part, fields[index], zone));
}

/** A value that is rounded to fit would be another key. */
function exactPart(given: unknown, { name, type }: Field, zone: TimeZone): Value {
  const value = fromJavaScript(given, type, zone, name);
  if (type.kind === 'decimal' && parseExact(String(given).trim(), type.scale)?.rounded) {
    throw new Unfit(`\`${name}\` has ${type.scale} digits after the point`);
  }
  return value;
}

export function codecKeys(description: CodecDescription): KeyForm {
  const codec = codecFor(description) as KeyCodec<unknown>;
  const decode = (bytes: ByteString): unknown => codec.readKey({ bytes, at: 0 });
  return {
    encode: (given, use, role) =>
      refusing(role, given, () => {
        const key = coerce(given, description);
        return use === 'prefix' ? codec.encodePrefix(key) : codec.encodeKey(key, use === 'bound');
      }),
    fromText: (text, role) => (description.type === 'tuple' ? parseParts(text, role) : text),
    decode,
    json: (stored) => jsonOfDecoded(decode(stored)),
  };
}

/** What cannot be read as the codec's type is left for the codec to refuse. */
function coerce(given: unknown, description: CodecDescription): unknown {
  if (description.type === 'tuple') {
    const { elements } = description;
    if (!Array.isArray(given) || given.length > elements.length) return given;
    return given.map((part, index) => coerce(part, elements[index]));
  }
  if (description.type === 'bigint' && Number.isSafeInteger(given)) return BigInt(given as number);
  if (typeof given !== 'string') return given;
  try {
    switch (description.type) {
      case 'bigint':
        return /^[+-]?\d+$/.test(given) ? BigInt(given) : given;
      case 'number':
        return fromJavaScript(given, DOUBLE, UTC, '');
      case 'boolean':
        return fromJavaScript(given, BOOLEAN, UTC, '');
      case 'bytes':
        return fromJavaScript(given, BYTES, UTC, '');
      case 'date':
        return new Date(Number(/^-?\d+$/.test(given) ? given : fromJavaScript(given, timestampType(3), UTC, '')));
      default:
        return given;
    }
  } catch (error) {
    if (error instanceof Unfit) return given;
    throw error;
  }
}

export function refusing<T>(role: string, given: unknown, encode: () => T): T {
  try {
    return encode();
  } catch (error) {
    if (error instanceof Unfit || error instanceof Misfit)
      throw badQuery(`bad ${role} ${show(given)}: ${error.message}`);
    throw error;
  }
}

/** Numbers stay text, so that none is rounded. */
function parseParts(text: string, role: string): unknown {
  const node = parseJson(Buffer.from(text));
  if (node instanceof Fault || (node.kind !== 'array' && node.kind !== 'object')) {
    throw badQuery(`bad ${role} ${show(text)}: a key of several parts is a JSON array, such as ["EUR",42]`);
  }
  const partOf = (part: JsonNode): unknown => {
    if (part.kind === 'array') return part.items.map(partOf);
    if (part.kind === 'object') return new Map(Array.from(part.members, ([name, member]) => [name, partOf(member)]));
    return part.kind === 'null' ? null : part.text;
  };
  return partOf(node);
}
