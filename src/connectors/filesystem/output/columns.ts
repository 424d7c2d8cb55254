import { extname } from 'node:path';
import type { FileField } from '../../../formats/binary/binary-format.js';
import { binaryFormatNamed } from '../../../formats/binary/formats.js';
import type { CsvSettings } from '../../../formats/csv/settings.js';
import { textFormatNamed } from '../../../formats/registry.js';
import {
  type DataType,
  formatType,
  isFloating,
  isInteger,
  isNumeric,
  STRING,
  sameType,
} from '../../../types/data-type.js';
import { shownPath } from '../../local-disk.js';
import type { FileRef } from '../file-system/file-system.js';
import { type StoredInput, withStoredFile } from '../input/stored-input.js';
import { checkHeader } from './append.js';
import { type Author, type Layout, sameLayout } from './author.js';
import { ANOTHER_PATH, cannotWrite, whose } from './refusals.js';
import { type FoundFile, filesClaimed, findFile, type Site } from './site.js';

const HEADER_BYTES_MAX = 1 << 20;

// DuckDB, pandas and Polars take a folder's columns from one of its files, so all must have the same.

/** Of the files that `stay`, those that must be written anew with the table's columns. Refuses any that cannot be. */
export async function outdatedFiles(site: Site, stays: (name: string) => boolean): Promise<FoundFile[]> {
  const { target, format, author } = site;
  if (!target.isFolder) return [];
  const differing = new Map<Author, boolean>();
  const differs = (earlier: Author): boolean => {
    const known =
      differing.get(earlier) ?? (earlier.layout !== undefined && !sameLayout(earlier.layout, format.layout));
    differing.set(earlier, known);
    return known;
  };
  // Each record of captured changes names its own columns, and is not a row that could be written again.
  const holdsChanges = ({ format: name }: Layout): boolean =>
    name === format.layout.format && textFormatNamed(name)?.changeMetadata !== undefined;
  return (await filesClaimed(site, differs)).filter((file) => {
    const earlier = file.claim?.author;
    if (!earlier?.layout || !differs(earlier) || !stays(file.name) || holdsChanges(earlier.layout)) return false;
    const isOurs = file.isOwn || (earlier.job === author.job && earlier.state === undefined);
    const obstacle = isOurs ? obstacleTo(earlier.layout, format.layout) : `${whose(site, file)} and has other columns`;
    if (obstacle === undefined) return true;
    throw cannotWrite(target.path, `its files would not read as one table, as ${shownPath(file.path)} ${obstacle}`, [
      'declare the table as it was',
      ANOTHER_PATH,
      file.isOwn ? 'remove the state folder to start afresh' : 'remove the earlier output',
    ]);
  });
}

function obstacleTo(before: Layout, now: Layout): string | undefined {
  if (before.format !== now.format) return `is ${before.format} and not ${now.format}`;
  for (const { name, type } of before.fields) {
    const field = now.fields.find((each) => each.name === name);
    if (field === undefined) return `has the column \`${name}\`, which the table has not`;
    if (!widens(type, field.type))
      return `has \`${name}\` as ${formatType(type)}, which ${formatType(field.type)} cannot hold`;
  }
  const required = now.fields.find(({ name, notNull }) => notNull && !before.fields.some((each) => each.name === name));
  return required && `lacks the column \`${required.name}\`, which is NOT NULL`;
}

/** In decimal digits: what an integer type may need, and what it can always hold. */
const INTEGER_DIGITS = { tinyint: 3, smallint: 5, int: 10, bigint: 19 };
const FLOAT_DIGITS = { float: 6, double: 15 };

/** Whether every value of the one type is also a value of the other. */
function widens(from: DataType, to: DataType): boolean {
  if (sameType(from, to)) return true;
  if (isFloating(from)) return to.kind === 'double';
  if (isInteger(from) || from.kind === 'decimal') {
    const [whole, scale] = isInteger(from) ? [INTEGER_DIGITS[from.kind], 0] : [from.precision - from.scale, from.scale];
    if (isInteger(to)) return scale === 0 && whole < INTEGER_DIGITS[to.kind];
    if (to.kind === 'decimal') return scale <= to.scale && whole <= to.precision - to.scale;
    return (to.kind === 'float' || to.kind === 'double') && whole + scale <= FLOAT_DIGITS[to.kind];
  }
  if (from.kind === 'array' && to.kind === 'array') return widens(from.element, to.element);
  if (from.kind === 'map' && to.kind === 'map') return widens(from.key, to.key) && widens(from.value, to.value);
  if (from.kind === 'row' && to.kind === 'row') {
    const before = { format: '', fields: from.fields };
    return obstacleTo(before, { ...before, fields: to.fields }) === undefined;
  }
  return from.kind === to.kind && 'precision' in from && 'precision' in to && from.precision <= to.precision;
}

/** The columns of a file that has no record, as far as it tells them. `shape` is the ledger's, if it is in one. */
export async function storedLayoutOf(
  { table, format, target }: Site,
  file: FileRef,
  shape?: number,
): Promise<Layout | undefined> {
  if (format.isAppendable && shape === format.shape) return format.layout;
  const codec = await binaryFormatNamed(table.format.name)?.load();
  if (extname(file.path) !== extname(target.nameOf('', 0)) || (!codec && format.head.length === 0)) return undefined;
  const { settings } = table.format;
  const stored = await withStoredFile(
    file,
    (bytes) => codec?.schema(bytes, settings) ?? headerOf(bytes, settings as CsvSettings),
  );
  const fields = stored.map(({ name, type }) => {
    // A file keeps the types of numbers as they were declared, but not those of times or intervals.
    const declared = format.layout.fields.find((each) => each.name === name)?.type;
    return { name, type: (type && isNumeric(type) ? type : (declared ?? type)) ?? STRING };
  });
  return { format: table.format.name, fields };
}

/** Of a CSV file that asof wrote. */
async function headerOf(file: StoredInput, { delimiter, usualDelimiter }: CsvSettings): Promise<FileField[]> {
  const [line] = (await file.read(0, Math.min(file.size, HEADER_BYTES_MAX))).toString().split('\n', 1);
  const names = line.split(String.fromCharCode(delimiter ?? usualDelimiter));
  return names.map((name) => ({ name: name.replace(/^"(.*)"$/, '$1'), type: undefined }));
}

/** Before rows are put beside files that another program wrote: looks at the first that has the same extension. */
export async function checkNeighbour(site: Site, partition: string): Promise<void> {
  const { survey, record, target, format, origin } = site;
  const extension = extname(target.nameOf('', 0));
  const entry = survey
    .get(partition)
    ?.find(({ name }) => extname(name) === extension && record.claimsOn(name).length === 0);
  const file = entry && (await findFile(site, entry));
  if (file === undefined || file.status.size === 0 || origin.reports.includes(file.path)) return;
  if (format.textRequest) return checkHeader(site, file);
  const stored = await storedLayoutOf(site, file);
  const [found, wanted] = [stored ?? format.layout, format.layout].map(({ fields }) =>
    fields.map((each) => each.name).join(', '),
  );
  if (found === wanted) return;
  throw cannotWrite(target.path, `${shownPath(file.path)} has the columns ${found}, and the table has ${wanted}`, [
    'declare the table as the files are',
    ANOTHER_PATH,
  ]);
}
