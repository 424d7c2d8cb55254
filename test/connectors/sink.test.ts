import { existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { byId, COLUMNS, from, textOf, visibleIn } from './sink-support.js';
import { csvOf, filesIn, folderWith, numbered, openSink, readAll, tableIn, writeAll } from './support.js';

describe('a bounded run', () => {
  test('replaces a file only when it finishes, through a link, and keeps its mode', async () => {
    const dir = folderWith();
    writeFileSync(join(dir, 'real.csv'), 'old', { mode: 0o600 });
    symlinkSync('real.csv', join(dir, 'out.csv'));
    const sink = await openSink(tableIn(dir, COLUMNS, { path: 'out.csv' }), { overwrites: true });
    await sink.put([[1, 'a']]);
    await sink.encoded.write(Buffer.from('2,b\n'));
    await sink.flush();
    await sink.prepare();
    expect(textOf(dir, 'real.csv')).toBe('old');
    await sink.finish();
    expect(textOf(dir, 'real.csv')).toBe('id,name\n1,a\n2,b\n');
    expect([visibleIn(dir), lstatSync(join(dir, 'out.csv')).isSymbolicLink()]).toEqual([['out.csv', 'real.csv'], true]);
    expect(statSync(join(dir, 'real.csv')).mode & 0o777).toBe(0o600);
  });

  test.each([
    { path: 'out.csv' },
    { path: 'new/deep/out.csv.gz' },
    { path: 'parts', format: 'csv' },
    { path: 'new/parts', format: 'parquet', partitionedBy: ['name'] },
  ])('that fails leaves all as it was: %j', async (options) => {
    const dir = folderWith({ 'out.csv': 'old', 'parts/part-asof-000000.csv': 'old' });
    const sink = await openSink(tableIn(dir, COLUMNS, options), { overwrites: true });
    await sink.put(numbered(3));
    await sink.flush();
    await sink.abort();
    expect(readdirSync(dir)).toEqual(['out.csv', 'parts']);
    expect(filesIn(dir).map((name) => textOf(dir, name))).toEqual(['old', 'old']);
  });

  test('writes gzip, a header for no rows, and clears up after a killed run', async () => {
    const dir = folderWith({ 'a/.asof-99999999-ab.tmp': '' });
    const sink = await openSink(tableIn(dir, COLUMNS, { path: 'a/out.csv.gz' }));
    for (let first = 0; first < 200_000; first += 20_000) await sink.put(numbered(20_000, first));
    await sink.finish();
    expect(gunzipSync(readFileSync(join(dir, 'a/out.csv.gz'))).toString()).toBe(`id,name\n${csvOf(numbered(200_000))}`);
    await writeAll(tableIn(dir, COLUMNS, { path: 'a/none.csv' }), []);
    expect([filesIn(dir), textOf(dir, 'a/none.csv')]).toEqual([
      ['a/.none.csv.asof-output', 'a/.out.csv.gz.asof-output', 'a/none.csv', 'a/out.csv.gz'],
      'id,name\n',
    ]);
  });

  test('replaces the parts of the same call, and nothing else', async () => {
    const dir = folderWith({
      'out/_notes.txt': '',
      'out/name=a/_part-0.csv': '',
      'out/other/part-asof-000000.csv': '',
    });
    const table = tableIn(dir, COLUMNS, { path: 'out', format: 'csv', partitionedBy: ['name'] });
    await writeAll(
      table,
      [
        [1, 'a'],
        [2, 'b'],
      ],
      from('job', 'call'),
    );
    await writeAll(table, [[3, 'c']], from('job', 'call'));
    expect(filesIn(join(dir, 'out'))).toEqual([
      '_notes.txt',
      'name=a/_part-0.csv',
      'name=c/part-asof-000000.csv',
      'other/part-asof-000000.csv',
    ]);
    expect([textOf(dir, 'out/name=c/part-asof-000000.csv'), existsSync(join(dir, 'out/name=b'))]).toEqual([
      'id\n3\n',
      false,
    ]);
  });

  test('any partition value comes back, and stays inside the folder', async () => {
    const dir = folderWith();
    const names = [
      '../../x',
      '',
      null,
      'a=b',
      '50%25',
      'é\n',
      '__DEFAULT_PARTITION__',
      'NULL',
      ...numbered(100).map(([, name]) => name),
    ];
    const rows = [...names, ...names].map((name, id) => [id, name, 1500]);
    const table = tableIn(dir, `${COLUMNS}, t TIMESTAMP(3)`, {
      path: 'out',
      format: 'json',
      partitionedBy: ['t', 'name'],
    });
    const sink = await openSink(table);
    await sink.put(rows.slice(0, names.length));
    await sink.put(rows.slice(names.length));
    await sink.finish();
    expect(byId(await readAll(table))).toEqual(rows);
    expect(readdirSync(join(dir, 'out'))).toEqual(['t=1970-01-01 00%3A00%3A01.5']);
  });

  test.skipIf(!existsSync('/dev/full'))('devices are written in place, and a full one says so', async () => {
    await writeAll(tableIn('/', COLUMNS, { path: '/dev/null', format: 'csv' }), numbered(3));
    expect(statSync('/dev/null').isCharacterDevice()).toBe(true);
    await expect(writeAll(tableIn('/', COLUMNS, { path: '/dev/full', format: 'csv' }), numbered(3))).rejects.toThrow(
      /the disk is full/,
    );
  });

  test.each([
    [{ path: 'file', format: 'csv' }, /no extension is a folder, but a file is there/],
    [{ path: 'file/out.csv' }, /a part of the path is a file/],
    [{ path: 'out.xlsx' }, /does not write it/],
  ])('refuses %j', async (options, message) => {
    await expect(writeAll(tableIn(folderWith({ file: '' }), COLUMNS, options), [])).rejects.toThrow(message);
  });
});

test.each([{ path: 'out.csv' }, { path: 'out.csv.gz' }, { path: 'out.avro' }, { path: 'out', format: 'parquet' }])(
  'an endless run shows rows as they come: %j',
  async (options) => {
    const table = tableIn(folderWith(), COLUMNS, options);
    await writeAll(table, [[0, 'old']]);
    const sink = await openSink(table, { endless: true });
    await sink.flush();
    expect(await readAll(table)).toEqual([[0, 'old']]);
    for (const count of [1, 2]) {
      await sink.put(numbered(1, count));
      await expect.poll(() => sink.flush().then(() => readAll(table)), { timeout: 60_000 }).toEqual(numbered(count, 1));
    }
    await sink.abort();
    expect(await readAll(table)).toEqual(numbered(2, 1));
  },
);

test.each([
  ['in/a.csv', 'in/a.csv', true],
  ['link.csv', 'in/a.csv', true],
  ['in/new.csv', 'in', true],
  ['in/new.csv', 'in/*.csv', true],
  ['in/parts', 'in', true],
  ['in', 'in', true],
  ['in', 'in/a.csv', false],
  ['in/new.jsonl', 'in/*.csv', false],
  ['in/_out/new.csv', 'in', false],
  ['new.csv', 'in', false],
])('writing %s harms the reading of %s: %s', (written, read, isHarmed) => {
  const dir = folderWith({ 'in/a.csv': '' });
  symlinkSync('in/a.csv', join(dir, 'link.csv'));
  const [sink, source] = [written, read].map((path) => tableIn(dir, COLUMNS, { path, format: 'csv' }).connector);
  expect(sink.overwrites(source) !== undefined).toBe(isHarmed);
});
