import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, openSource, readAll, TestBookmarks, tableIn } from '../../connectors/support.js';
import { TIMEOUT_MS } from '../arbitraries.js';
import { sheetOf, workbookOf, zipOf } from '../../support/workbook.js';
import { expectDamageIsReported, runPeer, schemaOf } from './support.js';

const tableOf = (content, columns, options = {}) =>
  tableIn(folderWith({ 'a.xlsx': content }), columns, { path: 'a.xlsx', ...options });
const readCell = async (cell, type) =>
  (await readAll(tableOf(workbookOf({ s: sheetOf([['x'], [cell]]) }), `x ${type}`)))[0][0];

test('reads what openpyxl writes, in both date systems', async (context) => {
  const dir = folderWith();
  runPeer(context, 'write_workbook', dir);
  const columns =
    'currency STRING, valid_from DATE, rate DECIMAL(24, 17), `at` TIMESTAMP(3), clock TIME(0), active BOOLEAN, zip STRING';
  for (const path of ['1900.xlsx', '1904.xlsx']) {
    const source = await openSource(tableIn(dir, columns, { path }));
    expect(await source.drain()).toEqual([
      ['EUR', Date.UTC(2026, 0, 31), 3n * 10n ** 16n, Date.UTC(2026, 1, 1) - 1, 48_600_000, true, '00007'],
      ['a<&>b', Date.UTC(2026, 3, 25), 12_345n * 10n ** 16n, null, null, false, null],
      ['a<&>b', Date.UTC(2026, 3, 3), 1234n * 10n ** 14n, Date.UTC(1904, 0, 2), null, null, '0815'],
    ]);
    expect(source.warnings).toEqual([expect.stringMatching(/header in row 3 of the sheet `Rates` has rows above it/)]);
  }
});

test.each([
  ['<c t="s"><v>0</v></c>', 'STRING', 'two\n<runs>€'],
  ['<c t = "inlineStr"><is><t>&#x1F600;<!-- no -->&amp;</t></is></c>', 'STRING', '😀&'],
  ['<c><v>1.1000000000000001</v></c>', 'STRING', '1.1'],
  ['<c><v>0.30000000000000004</v></c>', 'DOUBLE', 0.1 + 0.2],
  ['<c><v>9007199254740993</v></c>', 'BIGINT', 9007199254740993n],
  ['<c s="2"><f>A1</f><v>1E+3</v></c>', 'INT', 1000],
  ['<c s="1"><v>59</v></c>', 'STRING', '1900-02-28'],
  ['<c s="1"><v>61.5</v></c>', 'STRING', '1900-03-01 12:00:00'],
  ['<c t="d"><v>2026-01-31T00:00:00</v></c>', 'STRING', '2026-01-31'],
])('%s as %s', async (cell, type, expected) => {
  expect(await readCell(cell, type)).toBe(expected);
});

test.each([
  ['<c t="e"><v>#DIV/0!</v></c>', 'STRING', /a.xlsx:2:1: cell A2: .*#DIV\/0!/],
  ['<c><f>1+1</f><v/></c>', 'INT', /never calculated/],
  ['<c s="1"><v>60</v></c>', 'DATE', /60 is none/],
  ['<c s="1"><v>46000</v></c>', 'INT', /formatted as a date/],
  [46_000, 'DATE', /bare number/],
  ['03/04/2026', 'DATE', /xlsx.date-order/],
])('%s as %s is refused', async (cell, type, message) => {
  await expect(readCell(cell, type)).rejects.toThrow(message);
});

test('a header that is merged over two rows is no data', async () => {
  const rows = [
    ['code', 'name', 'sales'],
    ['<c/>', '<c/>', 'north'],
    ['7', 'Ann', 1],
    ['8', 'Bo', 2],
  ];
  const merges = '<mergeCells><mergeCell ref="A1:A2"/><mergeCell ref="B1:B2"/></mergeCells></worksheet>';
  const book = workbookOf({ s: sheetOf(rows).replace('</worksheet>', merges) });
  expect(await readAll(tableOf(book, 'name STRING'))).toEqual([['Ann'], ['Bo']]);
  const [code] = await schemaOf('xlsx', join(folderWith({ 'a.xlsx': book }), 'a.xlsx'));
  expect(code).toBe('code BIGINT');
});

test.each(['C1:C2', 'C1:D4', 'E1:F3'])('a note that is merged over %s takes no row for the header', async (range) => {
  const header = ['k', 'v', `<c r="${range.slice(0, 2)}" t="inlineStr"><is><t>Checked</t></is></c>`];
  const rows = [
    ['a', 'x'],
    ['b', 'y'],
    ['c', 'z'],
  ];
  const merges = `<mergeCells><mergeCell ref="${range}"/></mergeCells></worksheet>`;
  const book = workbookOf({ s: sheetOf([header, ...rows]).replace('</worksheet>', merges) });
  expect(await readAll(tableOf(book, 'k STRING, v STRING'))).toEqual(rows);
  expect(await schemaOf('xlsx', join(folderWith({ 'a.xlsx': book }), 'a.xlsx'))).toEqual(['k STRING', 'v STRING']);
});

test('a last row of totals is refused until an option says what it is', async () => {
  const read = (labels, options = {}) => {
    const rows = [['name', 'n'], ...labels.map((label, n) => [label, n]), ['Source: ours']];
    return readAll(tableOf(workbookOf({ s: sheetOf(rows) }), 'name STRING, n INT', options));
  };
  const note = ['Source: ours', null];
  expect(await read(['Total', 'Shell'])).toEqual([['Total', 0], ['Shell', 1], note]);
  await expect(read(['Shell', 'Total:'])).rejects.toThrow(/'Total:, 1', looks like totals; set 'xlsx.totals-row'/);
  expect(await read(['Subtotal', 'Shell', 'Total:'], { 'xlsx.totals-row': 'skip' })).toEqual([['Shell', 1], note]);
  expect(await read(['Total'], { 'xlsx.totals-row': 'data' })).toEqual([['Total', 0], note]);
});

test('the sheet is the one that fits, or the one named', async () => {
  const book = workbookOf({ Notes: sheetOf([['hello']]), Jan: sheetOf([['id'], [1]]), Feb: sheetOf([['id'], [2]]) });
  const read = (options, columns = 'id INT') => readAll(tableOf(book, columns, options));
  await expect(read({})).rejects.toThrow(/`Jan` and `Feb` both fit the table; set 'xlsx.sheet'/);
  expect([await read({ 'xlsx.sheet': 'feb' }), await read({ 'xlsx.sheet': '3' })]).toEqual([[[2]], [[2]]]);
  await expect(read({ 'xlsx.header': 'false' }, 'word STRING')).rejects.toThrow(/'xlsx.sheet'/);
  expect(await read({ 'xlsx.header': 'false', 'xlsx.sheet': '1' }, 'word STRING')).toEqual([['hello']]);
  await expect(read({ 'xlsx.sheet': 'Fbe' })).rejects.toThrow(/no sheet `Fbe`; did you mean `Feb`/);
  await expect(read({ 'xlsx.sheet': 'Jan' }, 'id INT, tier STRING')).rejects.toThrow(
    /sheet `Jan` has no column `tier`/,
  );
});

test('a row of dashes under the header is no row of NULLs', async () => {
  const source = await openSource(
    tableOf(
      workbookOf({
        s: sheetOf([
          ['id', 'n'],
          ['', '-'],
          [1, '-'],
        ]),
      }),
      'id INT, n INT',
    ),
  );
  expect([await source.drain(), source.warnings]).toEqual([
    [[1, null]],
    [expect.stringMatching(/row 2 holds no values/)],
  ]);
});

test('a later run goes on in a long sheet, whose types can be inferred', async () => {
  const rows = Array.from({ length: 5000 }, (_, id) => [id, id / 4, `<c s="1"><v>${46_000 + id}</v></c>`, '007']);
  const dir = folderWith({
    'a.xlsx': workbookOf({ s: sheetOf([['Title'], ['id', 'price', 'day', 'code'], ...rows]) }),
  });
  const [table, bookmarks] = [tableIn(dir, 'id INT', { path: 'a.xlsx' }), new TestBookmarks()];
  const first = await (await openSource(table, { bookmarks })).drain(1);
  expect([...first, 'restart', ...(await readAll(table, { bookmarks }))].flat()).toEqual(
    rows.map(([id]) => id).toSpliced(4096, 0, 'restart'),
  );
  expect(await schemaOf('xlsx', join(dir, 'a.xlsx'))).toEqual([
    'id BIGINT',
    'price DECIMAL(18, 2)',
    'day DATE',
    'code STRING',
  ]);
});

function withWrongChecksums(zip) {
  for (const [header, offset] of Object.entries({ 'PK\x03\x04': 14, 'PK\x01\x02': 16 }))
    for (let at = zip.indexOf(header); at >= 0; at = zip.indexOf(header, at + 1)) zip[at + offset] ^= 1;
  return zip;
}

test.each([
  ['too large', workbookOf({ s: '' }, 2 ** 30), /unpacks to more than the limit of 500 MB/],
  ['larger than it says', workbookOf({ s: '' }, 10), /damaged/],
  ['cut short', workbookOf({ s: '' }).subarray(0, 200), /truncated/],
  ['cut short within a sheet', workbookOf({ s: sheetOf([['id'], [1]]).split('</sheetData>')[0] }), /damaged/],
  [
    'full of entities of its own',
    workbookOf({ s: sheetOf([['id'], ['&a;']]).replace('?>', '?><!DOCTYPE worksheet [<!ENTITY a "1">]>') }),
    /damaged.*entity/,
  ],
  ['changed after it was summed', withWrongChecksums(workbookOf({ s: sheetOf([['id'], [1]]) })), /damaged.*checksum/],
  ['locked', Buffer.from('d0cf11e0a1b11ae1', 'hex'), /password/],
  ['text', 'id\n1\n', /not an .xlsx workbook/],
  ['another archive', zipOf({ 'a.csv': '' }), /not an .xlsx workbook/],
])('a workbook that is %s', async (_, content, message) => {
  await expect(readAll(tableOf(content, 'id INT'))).rejects.toThrow(message);
});

test('damage is reported', { timeout: TIMEOUT_MS }, async () => {
  const sheet = sheetOf([
    ['id', 'day'],
    [1, '<c r="B2" s="1"><v>46000</v></c>'],
    ['2', '<c t="s"><v>0</v></c>'],
  ]);
  await expectDamageIsReported('xlsx', 'id INT, `day` DATE', workbookOf({ s: sheet }));
  await expectDamageIsReported('xlsx', 'id INT, `day` DATE', Buffer.from(sheet), (changed) =>
    workbookOf({ s: changed }),
  );
});
