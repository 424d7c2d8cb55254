import { jsonSpellerOf } from '../../formats/json/value-text.js';
import { fromJavaScript, objectsOf } from '../../formats/objects.js';
import { keyPartOf } from '../../operators/aggregate/publisher.js';
import type { ByteString } from '../../state/byte-string.js';
import type { CodecDescription } from '../../state/codecs/codec.js';
import { decodeText } from '../../state/codecs/ordered-bytes.js';
import { batchFromRows } from '../../types/batch.js';
import type { DataType, Field } from '../../types/data-type.js';
import type { TimeZone } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { codecKeys, type KeyForm, keyReaders, refusing, sqlParts, tableKeys } from './keys.js';
import { SPELLING, type ValueForm } from './values.js';

// A view that aggregates keeps its rows through codecs. These forms give them back their SQL types.

export function viewKeys(description: CodecDescription, fields: readonly Field[], zone: TimeZone): KeyForm {
  const inner = codecKeys(description);
  const sql = tableKeys(fields, zone);
  const isSingle = fields.length === 1;
  const valuesOf = (stored: ByteString): Value[] => {
    const key = inner.decode(stored);
    return fields.map(({ type }, index) => valueOf(isSingle ? key : (key as unknown[])[index], type, zone));
  };
  return {
    encode(given, use, role) {
      const values = refusing(role, given, () => sqlParts(given === '' && !isSingle ? [] : given, use, fields, zone));
      const parts = values.map((value, index) => keyPartOf(value, fields[index].type));
      return inner.encode(isSingle ? parts[0] : fields.length === 0 ? '' : parts, use, role);
    },
    fromText: (text, role) => (isSingle && text === '[null]' ? null : sql.fromText(text, role)),
    ...keyReaders(fields, valuesOf),
  };
}

export function viewValues(fields: readonly Field[], zone: TimeZone): ValueForm {
  const types = fields.map(({ type }) => type);
  const spell = jsonSpellerOf({ kind: 'row', fields }, SPELLING);
  const rowOf = (stored: ByteString): Value[] => {
    const row = JSON.parse(decodeText(stored)) as Record<string, unknown>;
    return fields.map(({ name, type }) => valueOf(Object.hasOwn(row, name) ? row[name] : null, type, zone));
  };
  return {
    decode: (stored) => objectsOf(batchFromRows(types, [rowOf(stored)]), fields)[0],
    json: (stored) => spell(rowOf(stored)),
  };
}

/** Where JSON wants text, as in a key or a map's names, a nested value is JSON text itself. */
function valueOf(plain: unknown, type: DataType, zone: TimeZone): Value {
  if (plain === null || plain === undefined) return null;
  if (type.kind !== 'row' && type.kind !== 'array' && type.kind !== 'map') return fromJavaScript(plain, type, zone, '');
  const nested = (typeof plain === 'string' ? JSON.parse(plain) : plain) as Record<string, unknown>;
  if (type.kind === 'row') return type.fields.map((field) => valueOf(nested[field.name], field.type, zone));
  if (type.kind === 'array') return Object.values(nested).map((element) => valueOf(element, type.element, zone));
  return Object.entries(nested).map(([key, item]) => [
    key === 'null' && type.key.kind !== 'string' ? null : valueOf(key, type.key, zone),
    valueOf(item, type.value, zone),
  ]);
}
