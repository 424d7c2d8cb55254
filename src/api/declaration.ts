import type { TableTiming } from '../plan/catalog/table-timing.js';
import { columnsNamed } from '../plan/names.js';
import type { CreateTable, Expression, Watermark } from '../sql/ast.js';
import { parseType } from '../sql/parse.js';
import { type Field, formatType, sameType } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';
import type { OptionEntry } from '../types/options.js';
import { didYouMean } from '../types/suggest.js';
import { type Duration, durationMs, intervalOfMs, nameOf } from './builder/syntax.js';
import type { Schema } from './schema.js';

export interface TableOptions<Column extends string = string> {
  readonly primaryKey?: Column | readonly Column[];
  /** The column of the `WATERMARK`. */
  readonly eventTime?: Column;
  /** How far out of order the event time may be. 0 by default. */
  readonly delay?: Duration;
  /** The `WITH` clause. */
  readonly with?: Readonly<Record<string, string>>;
}

export interface CreateTableOptions<Column extends string = string> extends TableOptions<Column> {
  /** The columns of `PARTITIONED BY`. */
  readonly partitionedBy?: Column | readonly Column[];
}

/** @internal */
export function fieldsOf(table: string, schema: Schema): Field[] {
  const fields = Object.entries(schema ?? {}).map(([name, text]) => {
    if (typeof text !== 'string') throw scriptError(`the type of ${table}.${name} must be SQL text, such as 'BIGINT'`);
    return { name, ...parseType({ name: `${table}.${name}`, text }) };
  });
  if (fields.length === 0) throw scriptError(`${table} needs a schema, such as { id: 'BIGINT', name: 'STRING' }`);
  return fields;
}

/** @internal */
export function withKeyNotNull(table: string, fields: readonly Field[], key: readonly string[] = []): Field[] {
  const columns = columnsNamed(
    key.map((text) => ({ text })),
    fields,
    table,
  );
  return fields.map((field) => (columns.includes(field) ? { ...field, notNull: true } : field));
}

/** @internal */
export function checkSchema(table: string, schema: Schema, actual: readonly Field[]): void {
  for (const { name, type } of fieldsOf(table, schema)) {
    const field = actual.find((each) => each.name === name);
    if (field === undefined) {
      throw scriptError(
        `no column \`${name}\` in ${table}${didYouMean(
          name,
          actual.map((each) => each.name),
        )}`,
      );
    }
    if (!sameType(field.type, type)) {
      throw scriptError(`${table}.${name} is ${formatType(field.type)}, not ${formatType(type)}; correct the schema`);
    }
  }
}

/** @internal */
export function timingOf({ primaryKey, eventTime, delay }: TableOptions): TableTiming {
  if (delay !== undefined && eventTime === undefined)
    throw scriptError('`delay` needs `eventTime`, the column that it speaks of');
  return {
    primaryKey: typeof primaryKey === 'string' ? [primaryKey] : primaryKey,
    eventTime: eventTime === undefined ? undefined : { column: eventTime, delayMs: durationMs(delay ?? 0, '`delay`') },
  };
}

/** @internal */
export function entriesOf(options: Readonly<Record<string, unknown>>): OptionEntry[] {
  return Object.entries(options).map(([name, value]) => ({ name, value: String(value) }));
}

/** @internal */
export function createTableOf(name: string, schema: Schema, options: CreateTableOptions): CreateTable {
  const { primaryKey, eventTime } = timingOf(options);
  return {
    kind: 'create-table',
    name: nameOf(name),
    columns: fieldsOf(name, schema).map(({ name, type, notNull = false }) => ({
      kind: 'physical',
      name: nameOf(name),
      type,
      notNull,
    })),
    primaryKey: primaryKey && { columns: primaryKey.map(nameOf) },
    watermark: eventTime && watermarkOf(eventTime.column, eventTime.delayMs),
    partitionedBy: options.partitionedBy === undefined ? undefined : [options.partitionedBy].flat().map(nameOf),
    options: options.with && entriesOf(options.with),
  };
}

function watermarkOf(column: string, delayMs: number): Watermark {
  const left: Expression = { kind: 'reference', path: [nameOf(column)] };
  const right = intervalOfMs(delayMs);
  return { column: nameOf(column), expression: { kind: 'binary', operator: '-', left, right } };
}
