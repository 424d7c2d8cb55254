import { MS_PER_DAY } from '../../types/calendar.js';
import type { DataType, Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { formatScalar, Unreadable } from '../../types/value-text.js';
import { NESTING_MAX } from '../binary/binary-format.js';
import { type FitRules, withDeclaredNames } from '../binary/fit-value.js';
import { matchColumn, nullReason, rowText, unfitReason } from '../binary/match-columns.js';
import { readSigned, timeOfUnits, unitsPerMsFor, uuidText } from '../binary/scalars.js';
import { type AvroType, columnsOf, dataTypeOf, fileFieldsOf, logicalTypeOf, type LogicalTypes } from './schema.js';
import type { AvroInput } from './wire.js';

export type ValueReader = (input: AvroInput) => Value;

/** Gives values of the type `dataTypeOf(type)`, which must have one. */
export function valueReader(type: AvroType, logical: LogicalTypes = logicalTypeOf): ValueReader {
  switch (type.kind) {
    case 'array':
    case 'map': {
      const item = valueReader(type.items, logical);
      const entry: ValueReader = type.kind === 'map' ? (input) => [input.string(), item(input)] : item;
      return (input) => {
        const items: Value[] = [];
        input.items(() => items.push(entry(input)));
        return items;
      };
    }
    case 'record': {
      const fields = type.fields.map((field) => valueReader(field.type, logical));
      return (input) => fields.map((field) => field(input));
    }
    case 'union': {
      const isMixed = type.branches.filter(({ kind }) => kind !== 'null').length > 1;
      const branches = type.branches.map((branch): ValueReader => {
        const [read, own] = [valueReader(branch, logical), dataTypeOf(branch, logical)];
        return isMixed && own && branch.kind !== 'null' ? (input) => formatScalar(read(input), own) : read;
      });
      return (input) => chosen(branches, input)(input);
    }
    default:
      return scalarReader(type, logical(type));
  }
}

function scalarReader(type: AvroType, logical: DataType | undefined): ValueReader {
  switch (type.kind) {
    case 'boolean':
      return (input) => input.boolean();
    case 'int':
    case 'long': {
      if (logical?.kind === 'date') return (input) => input.count() * MS_PER_DAY;
      if (logical === undefined || !('precision' in logical) || logical.kind === 'decimal')
        return (input) => input.long();
      const unitsPerMs = unitsPerMsFor(logical.precision);
      return (input) => timeOfUnits(input.long(), unitsPerMs);
    }
    case 'float':
      return (input) => input.float();
    case 'double':
      return (input) => input.double();
    case 'string':
      return (input) => input.string();
    case 'enum':
      return (input) => chosen(type.symbols, input);
    case 'bytes':
    case 'fixed':
      return (input) => {
        const start = input.advance(type.kind === 'fixed' ? type.size : input.count());
        if (logical?.kind === 'decimal') return readSigned(input.bytes, start, input.at);
        return logical?.kind === 'string'
          ? uuidText(input.bytes, start)
          : new Uint8Array(input.bytes.subarray(start, input.at));
      };
    default:
      return () => null;
  }
}

export function chosen<T>(choices: readonly T[], input: AvroInput): T {
  const choice: T | undefined = choices[input.count()];
  if (choice === undefined) throw new RangeError('a value is not among those of its schema');
  return choice;
}

/** Passes over a value of any type. */
export function skipValue(type: AvroType, input: AvroInput, depth = 0): void {
  if (depth > 2 * NESTING_MAX) throw new RangeError(`a value is nested more than ${NESTING_MAX} deep`);
  switch (type.kind) {
    case 'null':
      return;
    case 'int':
    case 'long':
    case 'enum':
      return void input.long();
    case 'boolean':
    case 'float':
    case 'double':
      return void input.advance(WIDTHS[type.kind]);
    case 'fixed':
      return void input.advance(type.size);
    case 'bytes':
    case 'string':
      return void input.advance(input.count());
    case 'union':
      return skipValue(chosen(type.branches, input), input, depth + 1);
    case 'record':
      return type.fields.forEach((field) => skipValue(field.type, input, depth + 1));
    default:
      input.items(() => {
        if (type.kind === 'map') input.advance(input.count());
        skipValue(type.items, input, depth + 1);
      });
  }
}

const WIDTHS = { boolean: 1, float: 4, double: 8 };

/** A record that was read to its end, but does not fit the table. */
export interface UnfitRow {
  /** Among the writer's fields, from 1. */
  readonly column: number;
  readonly reason: string;
  readonly text: string;
}

export interface RowReaderOptions extends FitRules {
  readonly fields: readonly Field[];
  readonly wanted: readonly number[];
}

/** Reads records of the writer's schema as the wanted columns, matched by name. Making it checks names and types. */
export function rowReader(schema: AvroType, options: RowReaderOptions): (input: AvroInput) => Value[] | UnfitRow {
  const { fields, wanted } = options;
  const own = withDeclaredNames(fileFieldsOf(schema), fields, options);
  const declared = fields.map((field) => matchColumn(field, own, options));
  const matches = wanted.map((index) => declared[index]);
  const readers = columnsOf(schema).map(({ type }, index): ValueReader => {
    if (matches.some((match) => match.index === index)) return valueReader(type);
    return (input) => {
      skipValue(type, input);
      return null;
    };
  });
  return (input) => {
    const stored = readers.map((read) => read(input));
    const row: Value[] = [];
    for (const match of matches) {
      const value = match.index < 0 ? null : stored[match.index];
      const fitted = value === null ? null : match.fit(value);
      if (fitted instanceof Unreadable || (fitted === null && match.field.notNull)) {
        const reason = fitted === null ? nullReason(match) : unfitReason(match, value, fitted);
        const text = rowText(
          matches,
          matches.map(({ index }) => stored[index] ?? null),
        );
        return { column: Math.max(1, match.index + 1), reason, text };
      }
      row.push(fitted);
    }
    return row;
  };
}
