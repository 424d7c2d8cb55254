import { AsofError } from '../../types/errors.js';
import { asDamage, type FileField, type StoredFile } from '../binary/binary-format.js';
import type { WorkbookSettings } from '../binary/settings.js';
import { extentOf, filledCount, headerIndex, namesAll, positionalNames } from '../infer/header.js';
import { settle } from '../infer/settle.js';
import { type ColumnGuess, TableGuess } from '../infer/table-guess.js';
import { columnNamesOf } from '../spelling/header-names.js';
import { type Cell, columnName, type Row, rowsOf } from './sheet.js';
import { lastRowOfHeader, severalSheetsError, sheetsToTry, textsOf, topRows, withoutNotes } from './table.js';
import { settlingTotals } from './totals.js';
import { openWorkbook, type Workbook } from './workbook.js';

export async function inferFields(file: StoredFile, settings: WorkbookSettings): Promise<FileField[]> {
  const table = new TableGuess({ hasHeader: settings.hasHeader ? undefined : false, totalsRow: settings.totalsRow });
  await guessWorkbook(file, settings, table);
  return settle(table, settings).fields.map(({ name, type }) => ({ name, type }));
}

/** Learns from every cell of the first sheet that has the expected names, or else of the first that holds a table. */
export async function guessWorkbook(file: StoredFile, settings: WorkbookSettings, table: TableGuess): Promise<void> {
  try {
    guessSheets(await openWorkbook(file), settings, table);
  } catch (error) {
    throw asDamage('workbook', error);
  }
}

function guessSheets(workbook: Workbook, settings: WorkbookSettings, table: TableGuess): void {
  const sheets = sheetsToTry(workbook, settings).flatMap((entry) => {
    const xml = entry.xml();
    const top = topRows(xml, workbook);
    return top.length === 0 ? [] : [{ name: entry.name, xml, top, texts: top.map(textsOf) }];
  });
  const named = sheets.filter(({ texts }) => texts.some((row) => namesAll(row, table.expectedNames)));
  const tables =
    named.length > 0 ? named : sheets.filter(({ texts }) => texts.filter((row) => filledCount(row) > 1).length > 1);
  const sheet = tables.at(0) ?? sheets.at(0);
  if (sheet === undefined) return;
  if (tables.length > 1) throw severalSheetsError(sheet.name, tables[1].name);
  if (workbook.sheets.length > 1) table.suggestOption('sheet', settings.sheet ?? sheet.name);

  const { texts, top, xml } = sheet;
  const at = headerIndex(texts, table);
  table.suggestOption('header', String(at >= 0));
  const names = at < 0 ? positionalNames(Math.max(...texts.map(extentOf))) : textsOf(withoutNotes(top[at], top));
  const header = names.slice(0, extentOf(names));
  // A table need not start in column A.
  const starts = [header, ...top.slice(at + 1).map((row) => textsOf(withoutCellsOf(top[at], row)))].map((row) =>
    row.findIndex(Boolean),
  );
  const first = at < 0 ? 0 : Math.min(...starts.filter((place) => place >= 0));
  const guesses = table.columnsUnder(columnNamesOf(header).slice(first));
  const headerEnd = at < 0 ? 0 : lastRowOfHeader(top[at], top);
  const { totalsRow } = table.hints;
  if (totalsRow !== undefined) table.suggestOption('totals-row', totalsRow);
  for (const { row, doubt } of settlingTotals(rowsOf(xml, workbook), totalsRow)) {
    if (row.number <= headerEnd) continue;
    if (doubt !== undefined) throw new AsofError('input', doubt);
    row.cells.forEach((cell, place) => {
      const guess = guesses[place - first] as ColumnGuess | undefined;
      if (cell && guess) addCell(guess, cell);
      else if (cell) table.warnings.add(`column ${columnName(place)} lies outside the header, and is left out`);
    });
  }
}

/** Without the cells that reach down into it from the header. */
function withoutCellsOf(header: Row | undefined, row: Row): Row {
  return { ...row, cells: row.cells.map((cell, place) => (cell === header?.cells[place] ? undefined : cell)) };
}

function addCell(guess: ColumnGuess, { kind, text }: Cell): void {
  if (kind === 'fault' || guess.isText) return;
  if (kind === 'number') guess.addNumber(text);
  else guess.addText(text);
}
