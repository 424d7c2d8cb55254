import { AsofError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import type { WorkbookSettings } from '../binary/settings.js';
import { TITLE_ROWS_MAX } from '../csv/head.js';
import type { DecodeRequest } from '../format.js';
import { placesInHeader } from '../spelling/header-names.js';
import { columnName, type Row, rowsOf } from './sheet.js';
import type { SheetEntry, Workbook } from './workbook.js';

/** Where in a workbook a table's rows are. */
export interface SheetTable {
  readonly xml: string;
  /** 0 if there is no header. */
  readonly headerRow: number;
  /** For each declared field its column, or -1. */
  readonly places: readonly number[];
  readonly warnings: readonly string[];
}

export function sheetsToTry({ sheets }: Workbook, { sheet }: WorkbookSettings): readonly SheetEntry[] {
  if (sheet === undefined)
    return sheets.some(({ isHidden }) => !isHidden) ? sheets.filter(({ isHidden }) => !isHidden) : sheets;
  const chosen = sheets.find(({ name }) => name.toLowerCase() === sheet.toLowerCase()) ?? sheets[Number(sheet) - 1];
  if (chosen !== undefined) return [chosen];
  throw new AsofError(
    'input',
    `the workbook has no sheet \`${sheet}\`${didYouMean(
      sheet,
      sheets.map(({ name }) => name),
    )}`,
  );
}

export function severalSheetsError(name: string, other: string): AsofError {
  return new AsofError(
    'input',
    `the sheets \`${name}\` and \`${other}\` both fit the table; set 'xlsx.sheet' to the one to read`,
  );
}

export function topRows(xml: string, workbook: Workbook): Row[] {
  const rows: Row[] = [];
  for (const row of rowsOf(xml, workbook)) if (rows.push(row) > TITLE_ROWS_MAX) break;
  return rows;
}

export function textsOf({ cells }: Row): string[] {
  return Array.from(cells, (cell) => cell?.text ?? '');
}

/** The sheet and the row that name most of the table's columns. Undefined if the sheets are empty. */
export function findTable(workbook: Workbook, request: DecodeRequest<WorkbookSettings>): SheetTable | undefined {
  const { settings } = request.format;
  const names = request.fields.map(({ name }) => name);
  const candidates = sheetsToTry(workbook, settings).flatMap((sheet) => {
    const xml = sheet.xml();
    return topRows(xml, workbook).map((row, index) => {
      const found = placesInHeader(names, textsOf(row));
      const nameCount = settings.hasHeader ? found.filter((places) => places.length > 0).length : 0;
      return { sheet, xml, row, found, nameCount, isFirst: index === 0 };
    });
  });
  if (candidates.length === 0) return undefined;
  const best = candidates.reduce((leader, candidate) => (candidate.nameCount > leader.nameCount ? candidate : leader));
  const { sheet, xml, row, found, nameCount } = best;
  const rival = candidates.find((candidate) => candidate.sheet !== sheet && candidate.nameCount === nameCount);
  if (rival && (nameCount > 0 || !settings.hasHeader)) throw severalSheetsError(sheet.name, rival.sheet.name);
  const warnings: string[] = [];
  if (!settings.hasHeader) return { xml, headerRow: 0, places: names.map((_, place) => place), warnings };
  const header = `the header in row ${row.number} of the sheet \`${sheet.name}\``;
  if (!best.isFirst) warnings.push(`${header} has rows above it, which were passed over`);
  for (const [index, name] of names.entries()) {
    const isWanted = request.wanted.includes(index);
    if (found[index].length > 1 && isWanted) {
      throw new AsofError(
        'input',
        `${header} has \`${name}\` in the columns ${found[index].map(columnName).join(' and ')}; rename all but one`,
      );
    }
    if (found[index].length > 0) continue;
    const problem = `${header} has no column \`${name}\``;
    if (nameCount === 0 || (isWanted && !settings.allowsMissing)) {
      const option =
        nameCount === 0
          ? "'xlsx.header' = 'false' to read by position"
          : "'xlsx.fail-on-missing-columns' = 'false' to read it as NULL";
      throw new AsofError('input', `${problem}${didYouMean(name, textsOf(row).filter(Boolean))} (or set ${option})`);
    }
    warnings.push(`${problem}, so it is NULL in every row`);
  }
  const places = found.map((columns) => columns[0] ?? -1);
  const headerEnd = lastRowOfHeader(
    row,
    candidates.flatMap((candidate) => (candidate.sheet === sheet ? candidate.row : [])),
  );
  const below = candidates.find(
    (candidate) => candidate.sheet === sheet && candidate.row.number === headerEnd + 1,
  )?.row;
  if (below === undefined || !isFiller(below, places)) return { xml, headerRow: headerEnd, places, warnings };
  warnings.push(`row ${below.number} holds no values, and was passed over as part of the header`);
  return { xml, headerRow: below.number, places, warnings };
}

/** A header goes on for as long as one of its names is merged downwards. `rows` come of the same reading as it. */
export function lastRowOfHeader(header: Row, rows: readonly Row[]): number {
  const names = withoutNotes(header, rows);
  const continues = ({ cells }: Row): boolean => cells.some((cell, place) => cell && cell === names.cells[place]);
  return (rows.findLast(continues) ?? header).number;
}

/** The header less the notes beside the table: cells that are merged downwards, and head no column of it. */
export function withoutNotes(header: Row, rows: readonly Row[]): Row {
  const cells = header.cells.map((cell, place) => {
    const last = rows.findLastIndex((row) => row.cells[place] === cell);
    if (rows[last] === header) return cell;
    const below = rows.slice(last + 1);
    const filledCount = (column: number): number => below.filter((row) => row.cells[column]).length;
    const headsColumn = filledCount(place) > below.length / 2 && filledCount(place - 1) + filledCount(place + 1) > 0;
    return headsColumn ? cell : undefined;
  });
  return { ...header, cells };
}

/** Such as a row of units in which the table's columns have only a dash. */
function isFiller({ cells }: Row, places: readonly number[]): boolean {
  return places.length > 1 && places.every((place) => /^[-–—]*$/.test(cells[place]?.text.trim() ?? ''));
}
