import { codecName } from '../../state/codecs/codec.js';
import { type Field, formatType, timestampType } from '../../types/data-type.js';
import { type TimeZone, timeZoneNamed, UTC } from '../../types/time-zone.js';
import { codecKeys, type KeyForm, tableKeys } from './keys.js';
import type { StoreShape } from '../../runtime/queries/source.js';
import { noTimes, storeTimes, type TimeForm, tableTimes } from './times.js';
import { viewKeys, viewValues } from './view-forms.js';
import { codecValues, tableValues, type ValueForm, visibleColumns } from './values.js';

export interface StoreForms {
  readonly zone: TimeZone;
  readonly keys: KeyForm;
  readonly values: ValueForm;
  readonly times: TimeForm;
}

export function formsOf(shape: StoreShape): StoreForms {
  const zone = timeZoneNamed(shape.timeZone) ?? UTC;
  if (shape.kind !== 'table' && shape.sql !== undefined) {
    const times = shape.kind === 'keyValue' ? noTimes(shape.name) : tableTimes(timestampType(3), zone);
    return {
      zone,
      keys: viewKeys(shape.key, shape.sql.keys, zone),
      values: viewValues(shape.sql.columns, zone),
      times,
    };
  }
  if (shape.kind !== 'table') {
    const times = shape.kind === 'keyValue' ? noTimes(shape.name) : storeTimes(zone);
    return { zone, keys: codecKeys(shape.key), values: codecValues(shape.value), times };
  }
  const { keys, columns, time } = shape.record;
  const times = time === undefined ? noTimes(shape.name) : tableTimes(time.type, zone);
  return { zone, keys: tableKeys(keys, zone), values: tableValues(columns), times };
}

/** A store of a running application. Types are written as in SQL, or as the codecs are. */
export interface StoreInfo {
  readonly name: string;
  /** A `table` is a versioned table of the script. */
  readonly kind: 'keyValue' | 'versioned' | 'window' | 'session' | 'table';
  /** One for each part of the key. Only those that come from SQL have names. */
  readonly key: readonly { readonly name?: string; readonly type: string }[];
  /** Where values are rows. */
  readonly columns?: readonly { readonly name: string; readonly type: string }[];
  /** The codec of the values, where they are not rows. */
  readonly value?: string;
  /** The type of a table's times, if it has any. */
  readonly time?: string;
  /** The length of a window, in milliseconds. */
  readonly size?: number;
}

export function infoOf(shape: StoreShape): StoreInfo {
  const { name, kind } = shape;
  const named = (fields: readonly Field[]): { name: string; type: string }[] =>
    fields.map((field) => ({ name: field.name, type: formatType(field.type) }));
  if (shape.kind === 'table') {
    const { keys, columns, time } = shape.record;
    return {
      name,
      kind,
      key: named(keys),
      columns: named(visibleColumns(columns)),
      time: time && formatType(time.type),
    };
  }
  if (shape.sql) return { name, kind, key: named(shape.sql.keys), columns: named(shape.sql.columns), size: shape.size };
  const key = (shape.key.type === 'tuple' ? shape.key.elements : [shape.key]).map((part) => ({
    type: codecName(part),
  }));
  return { name, kind, key, value: codecName(shape.value), size: shape.size };
}
