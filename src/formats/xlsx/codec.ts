import { batchFromRows } from '../../types/batch.js';
import { columnKindOf } from '../../types/column.js';
import { type Field, formatType, isMoment, isNumeric } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import type { TimeZone } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { parseScalar, Unreadable } from '../../types/value-text.js';
import {
  BATCH_ROWS,
  type BinaryBlock,
  type BinaryCodec,
  reportingDamage,
  type StoredFile,
} from '../binary/binary-format.js';
import type { WorkbookSettings } from '../binary/settings.js';
import { cellReadersOf, dateOrdersOf, wantedFieldsOf, zoneOf } from '../decode/styles.js';
import type { BadRecord, DecodeRequest } from '../format.js';
import { type CellReader, notNullReason, unreadableReason } from '../spelling/cell-reader.js';
import { type RowTexts, survey } from '../spelling/survey.js';
import { inferFields } from './infer.js';
import { type Cell, columnName, type Row, rowsOf } from './sheet.js';
import { findTable, textsOf } from './table.js';
import { settlingTotals } from './totals.js';
import { openWorkbook } from './workbook.js';

export const workbookCodec: BinaryCodec<WorkbookSettings> = reportingDamage('workbook', {
  schema: inferFields,
  read: readRows,
});

/** Rows count as the sheet numbers them, with titles and empty rows. */
async function* readRows(
  file: StoredFile,
  request: DecodeRequest<WorkbookSettings>,
  firstRow: number,
): AsyncIterable<BinaryBlock> {
  const nested = wantedFieldsOf(request).find(({ type }) => columnKindOf(type) === 'nested');
  if (nested)
    throw new AsofError('input', `a cell cannot hold ${formatType(nested.type)}; declare \`${nested.name}\` as STRING`);
  const workbook = await openWorkbook(file);
  const table = findTable(workbook, request);
  if (table === undefined) return;
  const dataRows = function* (): Generator<Row> {
    for (const row of rowsOf(table.xml, workbook)) {
      if (row.number > table.headerRow && table.places.some((place) => row.cells[place])) yield row;
    }
  };
  const reader = new RowReader(request, table.places);
  reader.survey(dataRows());
  let rows: Value[][] = [];
  let rowLines: number[] = [];
  let badRecords: BadRecord[] = [];
  let [start, end] = [firstRow, firstRow];
  const block = (): BinaryBlock => ({
    batch: batchFromRows(
      reader.fields.map(({ type }) => type),
      rows,
    ),
    lineCount: end - start,
    badRecords,
    rowLines,
    dateOrders: dateOrdersOf(reader.fields, reader.readers),
    warnings: table.warnings,
    bytesRead: 0,
  });
  for (const { row, doubt } of settlingTotals(dataRows(), request.format.settings.totalsRow)) {
    if (row.number <= firstRow) continue;
    if (rows.length + badRecords.length === BATCH_ROWS) {
      yield block();
      [rows, rowLines, badRecords, start] = [[], [], [], end];
    }
    const values = doubt === undefined ? reader.read(row) : { column: 1, reason: doubt };
    const line = row.number - start - 1;
    if (Array.isArray(values)) {
      rows.push(values);
      rowLines.push(line);
    } else {
      badRecords.push({ ...values, line, text: textsOf(row).join('\t') });
    }
    end = row.number;
  }
  if (end > firstRow) yield block();
}

/** Cells of text are read as those of a CSV file are. Numbers and dates need no guess at their spelling. */
class RowReader {
  readonly fields: readonly Field[];
  readonly readers: readonly CellReader[];
  readonly #settings: WorkbookSettings;
  readonly #zone: TimeZone;
  readonly #places: readonly number[];

  constructor(request: DecodeRequest<WorkbookSettings>, places: readonly number[]) {
    this.fields = wantedFieldsOf(request);
    this.#settings = request.format.settings;
    this.#zone = zoneOf(request);
    this.#places = request.wanted.map((index) => places[index]);
    this.readers = cellReadersOf(request, { ...this.#settings, zone: this.#zone }, []);
  }

  survey(rows: Iterable<Row>): void {
    survey(this.readers, this.#textsIn(rows));
  }

  read({ number, cells }: Row): Value[] | Pick<BadRecord, 'column' | 'reason'> {
    const values: Value[] = [];
    for (const [index, field] of this.fields.entries()) {
      const place = this.#places[index];
      const cell = cells[place];
      const refused = (reason: string): Pick<BadRecord, 'column' | 'reason'> => ({
        column: Math.max(1, place + 1),
        reason: place < 0 ? reason : `cell ${columnName(place)}${number}: ${reason}`,
      });
      if (cell?.kind === 'fault') return refused(`column \`${field.name}\` ${cell.text}`);
      const value = cell === undefined ? null : this.#valueOf(cell, this.readers[index]);
      if (value instanceof Unreadable)
        return refused(unreadableReason(field.name, cell?.text ?? '', field.type, value));
      if (value === null && field.notNull) return refused(notNullReason(field));
      values.push(value);
    }
    return values;
  }

  *#textsIn(rows: Iterable<Row>): Iterable<RowTexts> {
    for (const { cells } of rows)
      yield this.#places.map((place) => (cells[place]?.kind === 'text' ? cells[place].text : undefined));
  }

  #valueOf({ kind, text, stored }: Cell, reader: CellReader): Value | Unreadable {
    const { type } = reader;
    const { nullLiteral, trimsSpaces } = this.#settings;
    const content = trimsSpaces ? text.trim() : text;
    if (content === nullLiteral) return null;
    if (kind === 'text') return reader.read(content);
    if (kind === 'number' && isMoment(type)) return new Unreadable('it is a bare number; give the cell a date format');
    if (kind === 'time' && isNumeric(type))
      return new Unreadable('the cell is formatted as a date or a time; give it a number format');
    return parseScalar(type.kind === 'double' ? (stored ?? text) : text, type, this.#zone);
  }
}
