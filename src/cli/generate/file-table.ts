import { basename, sep } from 'node:path';
import { type DescribeRequest, describePath } from '../../connectors/registry.js';
import { encodingNamed } from '../../formats/encoding-names.js';
import { type Doubt, type InferredField, settle } from '../../formats/infer/settle.js';
import { excerptOf } from '../../formats/spelling/cell-reader.js';
import type { DataType } from '../../types/data-type.js';
import type { ReadingFlags } from './flags.js';
import { nameSql, pathOption, stringSql, typeSql } from './sql-text.js';

export interface InferredColumn extends InferredField {
  /** A join may need another than the one inferred. */
  type: DataType;
}

/** A table as its files show it. */
export interface InferredTable {
  readonly name: string;
  /** As the user wrote it. */
  readonly path: string;
  readonly format: string;
  readonly columns: readonly InferredColumn[];
  readonly computed: { readonly name: string; readonly sql: string }[];
  /** The columns at which a version starts and ends, as SQL. */
  period?: readonly [string, string];
  readonly options: readonly (readonly [string, string])[];
  readonly warnings: readonly string[];
}

/** `data/Exchange rates.csv.gz` is `exchange_rates`, and `clicks/day=*` is `clicks`. */
export function tableNameOf(path: string): string {
  const named = path.split(sep).findLast((part) => /[\p{L}\p{N}]/u.test(part) && !/[*?=]/.test(part)) ?? '';
  const stem = basename(named).replace(/(?<=.)(\.[a-z]+)?(\.gz|\.zstd?)?$/i, '');
  return (
    stem
      .toLowerCase()
      .match(/[\p{L}\p{M}\p{N}]+/gu)
      ?.join('_') ?? 'data'
  );
}

export async function inferTable(path: string, flags: ReadingFlags, request: DescribeRequest): Promise<InferredTable> {
  const { encoding, sheet, totalsRow, memberNames, dateOrder, decimalSeparator } = flags;
  const { absolutePath, format, table } = await describePath(path, {
    ...request,
    sheet,
    totalsRow,
    memberNames,
    encoding: encoding && encodingNamed(encoding),
  });
  const { fields, options: styles } = settle(table, { dateOrder, decimalMark: decimalSeparator });
  const hasOwnTypes = fields.some(({ guess }) => guess.ownType);
  const usual = new Map([
    ['field-delimiter', format === 'csv' ? ',' : '\\t'],
    ['empty-string-as-null', 'false'],
    ['header', format === 'xlsx' ? 'true' : ''],
  ]);
  const own = [
    // Without the option a reader takes the sheet that fits the columns.
    ...table.options.filter(([name, value]) => usual.get(name) !== value),
    ...(hasOwnTypes ? [] : styles),
    ...(table.hasGaps ? [[hasOwnTypes ? 'fail-on-missing-field' : 'fail-on-missing-columns', 'false']] : []),
  ];
  const options: [string, string][] = [
    ['connector', 'filesystem'],
    ['path', pathOption(absolutePath)],
    ['format', format],
    ...own.map(([name, value]): [string, string] => [`${format}.${name}`, value]),
  ];
  if (encoding !== undefined && !hasOwnTypes && format !== 'xlsx') options.push(['encoding', encoding]);
  const doubts = fields.flatMap((field) => {
    if (field.grouped !== undefined)
      return `in \`${field.name}\`, the point of ${excerptOf(field.grouped)} is read as a mark of thousands; if it marks decimals, pass --decimal-separator .`;
    const why = whyText(field);
    return why === undefined ? [] : [`\`${field.name}\` stays text, as ${why}`];
  });
  const warnings = [...table.warnings, ...doubts].map((warning) => `${path}: ${warning}`);
  // Values of a stored number are looked at only for their size.
  const columns = fields.map((field) => ({
    ...field,
    type: field.guess.hasTypedValues ? (field.guess.ownType ?? field.type) : field.type,
  }));
  return { name: request.name, path, format, columns, computed: [], options, warnings };
}

/** Where a user would expect another type. A join speaks for itself of its time. */
function whyText({ type, doubt, code, guess }: InferredField): string | undefined {
  if (type.kind !== 'string' || guess.holdsTimes || guess.ownType) return undefined;
  if (doubt) return doubtText(doubt);
  if (code !== undefined) return `${excerptOf(code)} may be a code`;
  if (guess.spoiler !== undefined) return `it holds ${excerptOf(guess.spoiler)}`;
  const isMixed = guess.textCount === 0 && (guess.kinds & (guess.kinds - 1)) !== 0;
  return isMixed ? 'its values are of several types' : undefined;
}

export function doubtText({ option, value }: Doubt): string {
  const choices = option === 'date-order' ? 'day-first, month-first or year-first' : "'.' or ','";
  return `${excerptOf(value)} is ambiguous and no other value settles it; pass --${option} ${choices}`;
}

export function createTableSql({ name, format, columns, computed, period, options }: InferredTable): string {
  const lines = [
    ...columns.map(({ name: column, type, doubt }) => {
      const note = doubt ? ` /* ambiguous: another type needs '${format}.${doubt.option}' */` : '';
      return `${nameSql(column)} ${typeSql(type)}${note}`;
    }),
    ...computed.map((column) => `${nameSql(column.name)} AS ${column.sql}`),
    ...(period ? [`PERIOD FOR SYSTEM_TIME (${period.join(', ')})`] : []),
  ];
  const settings = options.map(([option, value]) => `${stringSql(option)} = ${stringSql(value)}`);
  return `CREATE TABLE ${nameSql(name)} (\n  ${lines.join(',\n  ')}\n) WITH (\n  ${settings.join(',\n  ')}\n);\n`;
}
