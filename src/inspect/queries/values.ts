import type { JsonSpelling } from '../../formats/json/settings.js';
import { jsonSpellerOf } from '../../formats/json/value-text.js';
import { objectsOf } from '../../formats/objects.js';
import { VISIBLE } from '../../plan/bind/dimension.js';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import type { CodecDescription } from '../../state/codecs/codec.js';
import { codecFor } from '../../state/codecs/codecs.js';
import { decodeText } from '../../state/codecs/ordered-bytes.js';
import { decodeRows } from '../../state/rows/row-codec.js';
import { batchOf } from '../../types/batch.js';
import { type Column, columnKindOf, valueAt } from '../../types/column.js';
import { BOOLEAN, type Field } from '../../types/data-type.js';

export const SPELLING: JsonSpelling = { nullKeyMode: 'LITERAL' };

/** A store's values, from the bytes that are stored. */
export interface ValueForm {
  decode(stored: ByteString): unknown;
  json(stored: ByteString): string;
  /** Present on a view with a filter, which keeps the versions that fail it too. */
  readonly isVisible?: (stored: ByteString) => boolean;
}

export function visibleColumns(columns: readonly Field[]): readonly Field[] {
  return columns.at(-1)?.name === VISIBLE ? columns.slice(0, -1) : columns;
}

export function tableValues(columns: readonly Field[]): ValueForm {
  const kinds = columns.map(({ type }) => columnKindOf(type));
  const fields = visibleColumns(columns);
  const spell = jsonSpellerOf({ kind: 'row', fields }, SPELLING);
  const cursor = new Uint32Array(1);
  const columnsOf = (stored: ByteString): Column[] => decodeRows(kinds, toBytes(stored), cursor.fill(0));
  return {
    decode: (stored) => objectsOf(batchOf(1, columnsOf(stored)), fields)[0],
    json(stored) {
      const row = columnsOf(stored);
      return spell(fields.map(({ type }, index) => valueAt(row[index], type, 0)));
    },
    isVisible:
      fields === columns ? undefined : (stored) => valueAt(columnsOf(stored)[fields.length], BOOLEAN, 0) === true,
  };
}

export function codecValues(description: CodecDescription): ValueForm {
  const codec = codecFor(description);
  return {
    decode: (stored) => codec.decodeValue(stored),
    json: description.type === 'json' ? decodeText : (stored) => jsonOfDecoded(codec.decodeValue(stored)),
  };
}

/** What a codec gives, as JSON: a bigint with all its digits, bytes in base64, and NaN and the infinities as strings. */
export function jsonOfDecoded(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? String(value) : `"${value}"`;
  if (value instanceof Uint8Array) return `"${Buffer.from(value).toString('base64')}"`;
  return Array.isArray(value) ? `[${value.map(jsonOfDecoded).join(',')}]` : JSON.stringify(value);
}
