/** SQL values as JavaScript values and back, as docs/library.md lists them. */
import type { Batch } from '../types/batch.js';
import { clampOpenEnd, isMomentInRange, msOfDay } from '../types/calendar.js';
import { valueAt } from '../types/column.js';
import {
  type DataType,
  type Field,
  formatType,
  isFloating,
  isInteger,
  isMoment,
  isNumeric,
} from '../types/data-type.js';
import { fitsType, powerOfTen } from '../types/exact.js';
import { IN_REPEATED_HOUR, infiniteMoment, truncateTime } from '../types/time-text.js';
import { isRepeatedIn, type TimeZone } from '../types/time-zone.js';
import type { Exact, Value } from '../types/value.js';
import { formatScalar, parseScalar, shortestFloat, Unreadable } from '../types/value-text.js';
import { looseName } from './spelling/member-names.js';

export type PlainRow = Record<string, unknown>;

export function objectsOf(batch: Batch, fields: readonly Field[]): PlainRow[] {
  const read = objectReader(fields);
  const rows = new Array<PlainRow>(batch.length);
  for (let index = 0; index < batch.length; index++) rows[index] = read(batch, index);
  return rows;
}

export function objectReader(fields: readonly Field[]): (batch: Batch, index: number) => PlainRow {
  const needsToJson = fields.some(({ type }) => !isJsonSafe(type)) && fields.every(({ name }) => name !== 'toJSON');
  return (batch, index) => {
    const row: PlainRow = {};
    for (let column = 0; column < fields.length; column++) {
      const { name, type } = fields[column];
      setOwn(row, name, toJavaScript(valueAt(batch.columns[column], type, index), type));
    }
    return needsToJson ? Object.defineProperty(row, 'toJSON', TO_JSON) : row;
  };
}

export function toJavaScript(value: Value, type: DataType): unknown {
  if (value === null) return null;
  switch (type.kind) {
    case 'bigint':
      return BigInt(value as Exact);
    case 'float':
      return shortestFloat(value as number);
    case 'array':
      return (value as Value[]).map((element) => toJavaScript(element, type.element));
    case 'map':
      return new Map(
        (value as Value[][]).map(([key, item]) => [toJavaScript(key, type.key), toJavaScript(item, type.value)]),
      );
    case 'row':
      return Object.fromEntries(
        type.fields.map((field, index) => [field.name, toJavaScript((value as Value[])[index], field.type)]),
      );
    case 'bytes':
      return new Uint8Array(value as Uint8Array);
    case 'boolean':
    case 'tinyint':
    case 'smallint':
    case 'int':
    case 'double':
    case 'string':
      return value;
    default:
      return formatScalar(value, type);
  }
}

function setOwn(row: PlainRow, name: string, value: unknown): void {
  if (name === '__proto__')
    Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true });
  else row[name] = value;
}

function isJsonSafe(type: DataType): boolean {
  if (type.kind === 'row') return type.fields.every((field) => isJsonSafe(field.type));
  if (type.kind === 'array') return isJsonSafe(type.element);
  return type.kind !== 'bigint' && type.kind !== 'bytes' && type.kind !== 'map';
}

/** Not enumerable, so that a row still equals, spreads and prints as the plain object that it is. */
const TO_JSON: PropertyDescriptor = {
  configurable: true,
  writable: true,
  value(this: PlainRow): unknown {
    return toJson(this);
  },
};

function toJson(value: unknown): unknown {
  if (typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || value === null || value instanceof Date) return value;
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(toJson);
  const entries: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  const nameOf = (key: unknown): string => (typeof key === 'string' ? key : JSON.stringify(key));
  return Object.fromEntries(entries.map(([key, item]) => [nameOf(toJson(key)), toJson(item)]));
}

/** Why a JavaScript value is no value of its column. */
export class Unfit extends Error {}

/** Reads an object by its names, or an array by position. Throws {@link Unfit}. */
export function rowFromJavaScript(row: unknown, fields: readonly Field[], zone: TimeZone, path = ''): Value[] {
  const subject = path === '' ? 'the row' : `column \`${path}\``;
  if (typeof row !== 'object' || row === null) throw new Unfit(`${subject} is ${describe(row)}; it must be an object`);
  if (row instanceof Promise) throw new Unfit(`${subject} is a promise; await it first`);
  if (Array.isArray(row) && row.length !== fields.length) {
    throw new Unfit(`${subject} has ${row.length} values for ${fields.length} columns`);
  }
  let found = 0;
  const values = fields.map(({ name, type, notNull }, index) => {
    const given: unknown = Array.isArray(row) ? row[index] : property(row, name);
    const place = path === '' ? name : `${path}.${name}`;
    if (given !== undefined) found++;
    if (notNull && (given === undefined || given === null)) {
      throw new Unfit(`column \`${place}\` is NOT NULL, but the row has no value for it`);
    }
    return fromJavaScript(given, type, zone, place);
  });
  if (found === 0 && !Array.isArray(row) && Object.keys(row).length > 0 && !fields.some(({ name }) => name in row)) {
    throw new Unfit(`${subject} has none of the names ${fields.map(({ name }) => `\`${name}\``).join(', ')}`);
  }
  if (found < fields.length && !Array.isArray(row)) refuseOtherSpellings(row, fields, subject);
  return values;
}

/** `userId` for `user_id` would otherwise be a NULL that nobody meant. */
function refuseOtherSpellings(row: object, fields: readonly Field[], subject: string): void {
  for (const key of Object.keys(row)) {
    if (fields.some(({ name }) => name === key)) continue;
    const meant = fields.find(({ name }) => !(name in row) && looseName(name) === looseName(key));
    if (meant) throw new Unfit(`${subject} has \`${key}\` but no \`${meant.name}\`; names must match exactly`);
  }
}

/** Getters of a class count, but not what every object inherits. */
function property(row: object, name: string): unknown {
  if (row instanceof Map) return row.get(name);
  return name in Object.prototype && !Object.hasOwn(row, name) ? undefined : (row as PlainRow)[name];
}

export function fromJavaScript(given: unknown, type: DataType, zone: TimeZone, path: string): Value {
  if (given === undefined || given === null) return null;
  if (type.kind === 'row') return rowFromJavaScript(given, type.fields, zone, path);
  if (type.kind === 'array' && (Array.isArray(given) || given instanceof Set || isTypedArray(given))) {
    return Array.from(given as Iterable<unknown>, (item, index) =>
      fromJavaScript(item, type.element, zone, `${path}[${index}]`),
    );
  }
  if (type.kind === 'map' && typeof given === 'object' && !Array.isArray(given)) {
    const entries: [unknown, unknown][] = given instanceof Map ? [...given] : Object.entries(given);
    const pairs = entries.map(([key, item]) => [
      fromJavaScript(key, type.key, zone, path),
      fromJavaScript(item, type.value, zone, path),
    ]);
    return [...new Map(pairs.map((pair) => [JSON.stringify(toJson(pair[0])), pair])).values()];
  }
  const value = scalar(given, type, zone);
  if (!(value instanceof Unreadable)) return value;
  throw new Unfit(`column \`${path}\` is ${formatType(type)}, and cannot take ${describe(given)}: ${value.reason}`);
}

function isTypedArray(value: unknown): boolean {
  return ArrayBuffer.isView(value) && !(value instanceof DataView);
}

function scalar(given: unknown, type: DataType, zone: TimeZone): Value | Unreadable {
  if (type.kind === 'array') return new Unreadable('pass an array');
  if (type.kind === 'map') return new Unreadable('pass a Map or an object');
  if (typeof given === 'string') return parseScalar(given, type, zone);
  if (typeof given === 'number') return fromNumber(given, type, zone);
  if (typeof given === 'bigint' && (isNumeric(type) || type.kind === 'string')) return parseScalar(String(given), type);
  if (typeof given === 'boolean' && (type.kind === 'boolean' || type.kind === 'string'))
    return parseScalar(String(given), type);
  if (given instanceof Date && isMoment(type)) return fromInstant(given.getTime(), type, zone);
  if (given instanceof Uint8Array && type.kind === 'bytes') return new Uint8Array(given);
  return new Unreadable(
    `pass ${isNumeric(type) ? 'a number, a bigint or ' : isMoment(type) ? 'a Date or ' : ''}a string`,
  );
}

function fromNumber(given: number, type: DataType, zone: TimeZone): Value | Unreadable {
  if (isFloating(type) && (type.kind === 'double' || !Number.isFinite(given))) return given;
  if (isMoment(type)) return fromInstant(given, type, zone);
  if (isInteger(type) && Number.isSafeInteger(given) && fitsType(given, type)) return given + 0;
  if ((type.kind === 'bigint' || type.kind === 'decimal') && Number.isInteger(given) && !Number.isSafeInteger(given)) {
    return new Unreadable('a number beyond 2^53 has lost digits; pass a bigint or a string');
  }
  return shortDecimal(given, type) ?? parseScalar(String(given), type);
}

/** Spares the text of a number of up to 15 digits, all of which a double tells apart. */
function shortDecimal(given: number, type: DataType): number | undefined {
  if (type.kind !== 'decimal' || type.scale > 15) return undefined;
  const unit = Number(powerOfTen(type.scale));
  const unscaled = Math.round(given * unit) + 0;
  return Math.abs(unscaled) < 1e15 && unscaled / unit === given && fitsType(unscaled, type) ? unscaled : undefined;
}

function fromInstant(given: number, type: DataType, zone: TimeZone): Value | Unreadable {
  if (Math.abs(given) === Infinity) return infiniteMoment(given, type);
  const ms = clampOpenEnd(given);
  if (!Number.isInteger(ms) || !isMomentInRange(ms)) {
    return new Unreadable('a time is a valid Date or whole epoch milliseconds, in the years 0000 to 9999');
  }
  if (type.kind === 'timestamp-ltz') return truncateTime(ms + 0, type.precision);
  if (type.kind === 'timestamp')
    return isRepeatedIn(zone, ms) ? IN_REPEATED_HOUR : truncateTime(clampOpenEnd(zone.toLocal(ms)), type.precision);
  const midnight = [ms + 0, zone.toLocal(ms)].find((candidate) => msOfDay(candidate) === 0);
  return (
    midnight ?? new Unreadable("it is not a midnight in UTC or the session's zone; pass a string such as '2026-01-31'")
  );
}

const QUOTED_LENGTH_MAX = 60;

function describe(value: unknown): string {
  if (typeof value === 'string') {
    return JSON.stringify(value.length > QUOTED_LENGTH_MAX ? `${value.slice(0, QUOTED_LENGTH_MAX)}...` : value);
  }
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? 'an invalid Date' : value.toISOString();
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'an array' : 'an object';
  return typeof value === 'function' ? 'a function' : String(value);
}
