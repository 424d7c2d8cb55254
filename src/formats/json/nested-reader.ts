import type { DataType, Field } from '../../types/data-type.js';
import { OWN_ARRAYS } from '../../types/allocator.js';
import type { Value } from '../../types/value.js';
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, NULL_WORD, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../ascii.js';
import { ColumnBuilder } from '../decode/column-builder.js';
import { DECLINED, type Input } from '../decode/input.js';
import { scalarReaderOf } from '../decode/scalar-readers.js';
import { UNWANTED } from '../kernels/kinds.js';
import { respellingOf } from '../spelling/member-names.js';
import type { JsonConversion } from './convert.js';
import { NameTable } from './name-table.js';
import { stringAt } from './parse.js';
import { NESTING_MAX, skipColon, skipRestOfString, skipSpace, skipValue } from './scan.js';
import { isQuotedInJson } from './value-text.js';

/** Reads a value in its plainest spelling into `values[index]`, and returns the position after it, or declines. */
export type ValueReader = (input: Input, at: number, values: Value[], index: number) => number;

/** The fast path for rows, arrays and maps, which makes no tree of nodes. `depth` is that of what holds the value. */
export function valueReaderOf(type: DataType, conversion: JsonConversion, depth = 1): ValueReader {
  const read = presentReader(type, conversion, depth + 1);
  return (input, at, values, index) => {
    if (input.view.getInt32(at, true) !== NULL_WORD) return read(input, at, values, index);
    values[index] = null;
    return at + 4;
  };
}

const decline: ValueReader = () => DECLINED;

function presentReader(type: DataType, conversion: JsonConversion, depth: number): ValueReader {
  if (depth > NESTING_MAX) return decline;
  if (type.kind === 'row') return rowReader(type.fields, conversion, depth);
  if (type.kind === 'array') return arrayReader(valueReaderOf(type.element, conversion, depth));
  if (type.kind === 'map') {
    return type.key.kind === 'string' ? mapReader(valueReaderOf(type.value, conversion, depth)) : decline;
  }
  return type.kind === 'string' ? readText : scalarReader(type, conversion);
}

function readText(input: Input, at: number, values: Value[], index: number): number {
  const end = input.bytes[at] === QUOTE ? skipRestOfString(input, at + 1) : DECLINED;
  const text = end < 0 ? undefined : stringAt(input.bytes, at, end);
  if (text === undefined) return DECLINED;
  values[index] = text;
  return end;
}

function scalarReader(type: DataType, { zone }: JsonConversion): ValueReader {
  const read = scalarReaderOf(type);
  if (read === undefined) return decline;
  const isQuoted = isQuotedInJson(type);
  const column = new ColumnBuilder({ name: '', type }, zone);
  column.grow(1, 0, OWN_ARRAYS);
  return (input, at, values, index) => {
    if (isQuoted && input.bytes[at] !== QUOTE) return DECLINED;
    const end = read(input, isQuoted ? at + 1 : at, column, 0);
    if (end < 0 || (isQuoted && input.bytes[end] !== QUOTE)) return DECLINED;
    values[index] = column.firstNumber();
    return isQuoted ? end + 1 : end;
  };
}

/** Reads what stands between two brackets, with `readItem` for each thing between commas. */
function readItems(
  input: Input,
  start: number,
  closer: number,
  readItem: (input: Input, at: number, items: Value[]) => number,
  items: Value[],
): number {
  const { bytes } = input;
  if (bytes[start] !== (closer === CLOSE_BRACE ? OPEN_BRACE : OPEN_BRACKET)) return DECLINED;
  let at = skipSpace(input, start + 1);
  if (bytes[at] === closer) return at + 1;
  while ((at = readItem(input, at, items)) >= 0) {
    at = skipSpace(input, at);
    if (bytes[at] !== COMMA) return bytes[at] === closer ? at + 1 : DECLINED;
    at = skipSpace(input, at + 1);
  }
  return DECLINED;
}

function arrayReader(readElement: ValueReader): ValueReader {
  const readItem = (input: Input, at: number, items: Value[]): number => readElement(input, at, items, items.length);
  return (input, at, values, index) => readItems(input, at, CLOSE_BRACKET, readItem, (values[index] = []));
}

function mapReader(readValue: ValueReader): ValueReader {
  const keys = new Set<Value>();
  function readEntry(input: Input, start: number, entries: Value[]): number {
    const entry: Value[] = [null, null];
    const keyEnd = readText(input, start, entry, 0);
    const at = keyEnd < 0 || keys.has(entry[0]) ? DECLINED : skipColon(input, keyEnd);
    keys.add(entry[0]);
    entries.push(entry);
    return at < 0 ? DECLINED : readValue(input, at, entry, 1);
  }
  return (input, at, values, index) => {
    keys.clear();
    return readItems(input, at, CLOSE_BRACE, readEntry, (values[index] = []));
  };
}

/** So many names of other members are remembered, which spares a string for each. */
const OTHER_NAMES_MAX = 256;

function rowReader(fields: readonly Field[], conversion: JsonConversion, depth: number): ValueReader {
  const known = fields.map(({ name }) => name);
  const respelt = respellingOf(known);
  let names = new NameTable(known);
  const readers = fields.map(({ type }) => valueReaderOf(type, conversion, depth));
  const required = fields.flatMap(({ notNull }, index) => (notNull || conversion.failsOnMissingField ? [index] : []));
  const nulls = fields.map((): Value => null);
  let hasLookalike = false;
  function meet(name: string | undefined): void {
    if (name === undefined || respelt(name) !== undefined) hasLookalike = true;
    else if (known.length < fields.length + OTHER_NAMES_MAX) {
      known.push(name);
      names = new NameTable(known);
    }
  }
  function readMember(input: Input, start: number, row: Value[]): number {
    const nameEnd = input.bytes[start] === QUOTE ? names.read(input, start + 1) : DECLINED;
    const at = nameEnd < 0 ? DECLINED : skipColon(input, nameEnd);
    if (at < 0) return DECLINED;
    const { found } = names;
    if (found === UNWANTED && conversion.memberNames !== 'exact') meet(stringAt(input.bytes, start, nameEnd));
    return found === UNWANTED || found >= fields.length
      ? skipValue(input, at, depth)
      : readers[found](input, at, row, found);
  }
  return (input, at, values, index) => {
    const row = (values[index] = nulls.slice());
    hasLookalike = false;
    const end = readItems(input, at, CLOSE_BRACE, readMember, row);
    return required.some((place) => row[place] === null) || (hasLookalike && row.includes(null)) ? DECLINED : end;
  };
}
