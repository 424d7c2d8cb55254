import { GENERAL, serialText, shownNumber } from './numbers.js';
import { ValueText } from './value-text.js';
import type { Workbook } from './workbook.js';
import { readXml, type XmlAttributes, xmlParser } from './xml.js';

export interface Cell {
  /** `time` is a date, a time of day or both. The text of a `fault` says what is wrong. */
  readonly kind: 'text' | 'number' | 'time' | 'boolean' | 'fault';
  /** In plain spelling, whatever the sheet's locale. */
  readonly text: string;
  /** A number with all its digits. */
  readonly stored?: string;
}

export interface Row {
  /** From 1, as the sheet shows it. */
  readonly number: number;
  /** By column; empty cells are holes. */
  readonly cells: (Cell | undefined)[];
}

const COLUMNS_MAX = 16_384;
const ROWS_MAX = 1 << 24;

/** How much XML is parsed at a time, so that a sheet is read no further than it is needed. */
const CHUNK_LENGTH = 1 << 14;

/** The rows that hold something. A cell merged over several rows counts for each of them. */
export function* rowsOf(sheetXml: string, workbook: Workbook): Generator<Row> {
  const mergeEnds = mergesIn(sheetXml);
  const merged = new Map<number, { cell: Cell; lastRow: number }>();
  for (const row of storedRows(sheetXml, workbook)) {
    const { number, cells } = row;
    for (const [column, { cell, lastRow }] of merged) {
      if (number <= lastRow) cells[column] ??= cell;
      else merged.delete(column);
    }
    for (const { column, lastRow } of mergeEnds.get(number) ?? []) {
      if (cells[column]) merged.set(column, { cell: cells[column], lastRow });
    }
    yield row;
  }
}

function* storedRows(sheetXml: string, workbook: Workbook): Generator<Row> {
  const rows: Row[] = [];
  const content = new ValueText();
  let cells: (Cell | undefined)[] = [];
  let cellAttributes: XmlAttributes = {};
  let [number, column] = [0, -1];
  let [isInData, isFormula] = [false, false];
  const parser = xmlParser({
    open(name, attributes) {
      if (!isInData) isInData = name === 'sheetData';
      else if (name === 'c') {
        column = attributes.r === undefined ? column + 1 : columnOf(attributes.r);
        if (column < 0 || column >= COLUMNS_MAX) throw new RangeError('a cell lies outside the sheet');
        cellAttributes = attributes;
        isFormula = false;
      } else if (name === 'row') {
        const previous = number;
        number = Number(attributes.r ?? number + 1);
        if (!(Number.isInteger(number) && number > previous && number <= ROWS_MAX))
          throw new RangeError('its rows are out of order');
        cells = [];
        column = -1;
      } else if (name === 'f') isFormula = true;
      else content.open(name);
    },
    text: (text) => content.text(text),
    close(name) {
      if (!isInData) return;
      if (name === 'c') {
        const cell = cellOf(cellAttributes, content.take(), isFormula, workbook);
        if (cell !== undefined && (cell.kind !== 'text' || /\S/.test(cell.text))) cells[column] = cell;
      } else if (name === 'row') {
        if (cells.length > 0) rows.push({ number, cells });
      } else if (name === 'sheetData') isInData = false;
      else content.close(name);
    },
  });
  for (let at = 0; at < sheetXml.length; at += CHUNK_LENGTH) {
    parser.write(sheetXml.slice(at, at + CHUNK_LENGTH));
    yield* rows.splice(0);
  }
  if (sheetXml !== '') parser.close();
}

function cellOf(attributes: XmlAttributes, text: string, isFormula: boolean, workbook: Workbook): Cell | undefined {
  const { sharedStrings, formats, countsFrom1904 } = workbook;
  const type = attributes.t ?? 'n';
  const format = formats[Number(attributes.s ?? 0)] ?? GENERAL;
  if (text === '' && isFormula && type !== 'str') {
    return {
      kind: 'fault',
      text: 'holds a formula that was never calculated; open the workbook in a spreadsheet and save it',
    };
  }
  if (text === '' || (type === 'e' && text === '#N/A')) return undefined;
  switch (type) {
    case 's': {
      const shared: string | undefined = sharedStrings[Number(text)];
      if (shared === undefined) throw new RangeError('a shared string is missing');
      return { kind: 'text', text: shared };
    }
    case 'b':
      return { kind: 'boolean', text: String(text === '1' || text === 'true') };
    case 'e':
      return { kind: 'fault', text: `holds the error ${text}; mend its formula` };
    case 'd':
      return { kind: 'time', text: text.replace(/(?<=.)T00:00:00(\.0+)?Z?$|Z$|^T/, '').replace('T', ' ') };
    case 'n': {
      if (!Number.isFinite(Number(text))) return { kind: 'text', text };
      if (format.kind === 'number') {
        const shown = shownNumber(text);
        return { kind: 'number', text: /^\d+$/.test(shown) ? shown.padStart(format.digits, '0') : shown, stored: text };
      }
      const moment = serialText(Number(text), format, countsFrom1904);
      return moment === undefined
        ? { kind: 'fault', text: `is formatted as a date, but ${text} is none; mend its value or format` }
        : { kind: 'time', text: moment };
    }
    default:
      return { kind: 'text', text };
  }
}

/** By their first row. They are listed after the cells. */
function mergesIn(sheetXml: string): Map<number, { column: number; lastRow: number }[]> {
  const merges = new Map<number, { column: number; lastRow: number }[]>();
  const afterCells = sheetXml.slice(Math.max(0, sheetXml.lastIndexOf('sheetData>')));
  const [start, end] = [/<(?:[\w.-]+:)?mergeCells[\s>]/, /<\/(?:[\w.-]+:)?mergeCells\s*>/].map((tag) =>
    tag.exec(afterCells),
  );
  if (start === null || end === null) return merges;
  readXml(afterCells.slice(start.index, end.index) + end[0], {
    open(_, { ref = '' }) {
      const [, letters, first, last] = /^([A-Z]+)(\d+):[A-Z]+(\d+)$/.exec(ref) ?? [];
      if (letters === undefined || first === last) return;
      const merge = { column: columnOf(letters), lastRow: Number(last) };
      if (merges.get(Number(first))?.push(merge) === undefined) merges.set(Number(first), [merge]);
    },
  });
  return merges;
}

function columnOf(reference: string): number {
  let column = 0;
  for (let at = 0; reference.charCodeAt(at) >= 65; at++) column = 26 * column + (reference.charCodeAt(at) & 31);
  return column - 1;
}

export function columnName(column: number): string {
  return (column >= 26 ? columnName(Math.floor(column / 26) - 1) : '') + String.fromCharCode(65 + (column % 26));
}
