import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { describeFiles } from '../../src/connectors/filesystem/describe.js';
import { locate } from '../../src/connectors/filesystem/location.js';
import { Session } from '../../src/index.js';
import { BUCKET, mountObjectStore } from '../support/object-store.js';
import { byId, COLUMNS, from, openDurable } from './sink-support.js';
import {
  csvOf,
  folderWith,
  numbered,
  openSink,
  openSource,
  put,
  readAll,
  TestBookmarks,
  tableIn,
  writeAll,
} from './support.js';

const FOLDER = { format: 'csv' };
const PARTITIONED = { ...FOLDER, partitionedBy: ['name'] };

const tableAt = (name: string, options = {}, columns = COLUMNS) =>
  tableIn('/', columns, { path: `${BUCKET}/${name}`, ...options });
const csv = (rows: unknown[][]) => `id,name\n${csvOf(rows)}`;
const line = (id: number) => `{"id":${id}}\n`;

describe('a source in an object store', () => {
  test.each([
    ['in', [1, 2, 3, 4]],
    ['in/', [1, 2, 3, 4]],
    ['in/b.jsonl', [2]],
    ['in/*.jsonl', [1, 2]],
    ['in/**/[a-d].jsonl', [1, 2, 3]],
    ['*/{c,x}', [3, 4]],
  ])('reads %s', async (path, ids) => {
    mountObjectStore({
      'in/b.jsonl': line(2),
      'in/a.jsonl': line(1),
      'in/c/d.jsonl': line(3),
      'in/c/e.jsonl.gz': gzipSync(line(4)),
      'in/c_$folder$': 'x',
      'in/_tmp/a.jsonl': line(8),
      'in2/a.jsonl': line(9),
    });
    expect((await readAll(tableAt(path, { format: 'json' }, 'id INT'))).flat()).toEqual(ids);
  });

  test('gives partitions and metadata, and infers its columns', async () => {
    mountObjectStore({
      'in/day=2026-01-05/a.csv': csv([[1, 'a']]),
      'in/day=2026-01-06/b.csv.gz': gzipSync(csv([[2, 'b']])),
    });
    const table = tableAt('in', FOLDER, 'id INT, `day` STRING');
    expect(await readAll(table, { metadata: ['file.path'] })).toEqual([
      [1, '2026-01-05', `${BUCKET}/in/day=2026-01-05/a.csv`],
      [2, '2026-01-06', `${BUCKET}/in/day=2026-01-06/b.csv.gz`],
    ]);
    const { format, table: guess } = await describeFiles(locate(`${BUCKET}/in`, '/'), { name: 't' });
    expect([format, ...guess.columns.keys()]).toEqual(['csv', 'id', 'name', 'day']);
  });

  test('fetches only the Parquet columns that it needs, side by side', async () => {
    const store = mountObjectStore();
    const table = tableAt('a.parquet', { 'parquet.compression': 'uncompressed' }, 'id INT, n INT, note STRING');
    const rows = numbered(3000).map(([id, name]) => [id, id % 7, name.padEnd(300)]);
    await writeAll(table, rows);
    expect(await readAll(table, { wanted: [0, 1] })).toEqual(rows.map((row) => row.slice(0, 2)));
    expect(store.bytesRead).toBeLessThan(store.contents()['a.parquet'].length / 20);
    expect(store.concurrentReadsMax).toBe(2);
    const { table: guess } = await describeFiles(locate(`${BUCKET}/*.parquet`, '/'), { name: 't' });
    expect([...guess.columns.keys()]).toEqual(['id', 'n', 'note']);
  });

  test('follows new objects and longer versions of old ones, and refuses other changes', async () => {
    const store = mountObjectStore({ 'in/b.csv': csv(numbered(2)) });
    const source = await openSource(tableAt('in', { ...FOLDER, 'source.monitor-interval': '1 s' }));
    const look = () => ((source.clock.now += 1000), source.drain());
    expect([await look(), await look()]).toEqual([numbered(2), []]);
    store.put('in/a.csv', csv(numbered(1, 7)));
    store.put('in/b.csv', csv(numbered(3)));
    expect(await look()).toEqual([...numbered(1, 7), ...numbered(1, 2)]);
    store.put('in/b.csv', csv(numbered(4, 1)));
    await expect(look()).rejects.toThrow(`${BUCKET}/in/b.csv: the file has been replaced or rewritten`);
  });

  test('goes on in the middle of an object, without fetching its start', async () => {
    const rows = numbered(50_000);
    const store = mountObjectStore({ 'a.csv': csv(rows) });
    const bookmarks = new TestBookmarks();
    const first = await (await openSource(tableAt('a.csv'), { bookmarks })).drain(1);
    store.bytesRead = 0;
    const rest = await readAll(tableAt('a.csv'), { bookmarks: bookmarks.commit().restart() });
    expect(csv([...first, ...rest])).toBe(csv(rows));
    expect(store.bytesRead).toBe(csvOf(rest).length);
  });

  test.each([
    ['rats.csv', `cannot read ${BUCKET}/rats.csv: there is no such file or folder; did you mean \`rates.csv\`?`],
    ['*.tsv', `no file matches ${BUCKET}/*.tsv`],
    ['lake/*.parquet', `${BUCKET}/lake holds a table in Delta Lake format`],
  ])('says why it cannot read %s', async (path, message) => {
    mountObjectStore({ 'rates.csv': '', 'lake/a.parquet': '', 'lake/_delta_log/0.json': '' });
    await expect(readAll(tableAt(path))).rejects.toThrow(message);
  });

  test('reports a lost connection as that, and not as damage', async () => {
    const store = mountObjectStore();
    await writeAll(tableAt('a.parquet'), numbered(3));
    const open = store.open.bind(store);
    store.open = async (path) => {
      const file = await open(path);
      return {
        ...file,
        read: (target, offset) => ((store.changesLeft = offset > 0 ? -1 : 1), file.read(target, offset)),
      };
    };
    await expect(readAll(tableAt('a.parquet'))).rejects.toThrow(
      `cannot read ${BUCKET}/a.parquet: the connection is lost`,
    );
  });
});

describe('a sink in an object store', () => {
  test.each([
    ['out.csv', {}],
    ['out.jsonl.gz', {}],
    ['out.avro', {}],
    ['out', PARTITIONED],
    ['', { format: 'parquet' }],
  ])("shows '%s' when all went well, and leaves it as it was otherwise", async (path, options) => {
    const store = mountObjectStore();
    const table = tableAt(path, options);
    await writeAll(table, numbered(5), from('job', 'call'));
    const before = store.contents();
    const failing = await openSink(table, from('job', 'call'));
    await failing.put(numbered(2, 10));
    await failing.flush();
    await failing.abort();
    expect([store.contents(), store.uploads.size]).toEqual([before, 0]);
    await writeAll(table, numbered(3, 4), from('job', 'call'));
    expect(await readAll(table)).toEqual(numbered(3, 4));
  });

  test("replaces another's objects only under OVERWRITE, and only in the partitions that it writes", async () => {
    const store = mountObjectStore({
      'out/name=a/x.csv': 'id\n1\n',
      'out/name=b/x.csv': 'id\n2\n',
      'out/name=a/README': '',
    });
    const table = tableAt('out', PARTITIONED);
    const refused = await openSink(table);
    await expect(refused.put([[3, 'a']])).rejects.toThrow(`${BUCKET}/out/name=a/x.csv is there already`);
    await refused.abort();
    await writeAll(table, [[3, 'a']], { overwrites: true });
    expect(store.contents()).toEqual({
      'out/name=a/README': '',
      'out/name=a/part-asof-000000.csv': 'id\n3\n',
      'out/name=b/x.csv': 'id\n2\n',
    });
  });

  test('appends to an object by replacing it, which only a bounded run without state may', async () => {
    const store = mountObjectStore({ 'out.csv': 'id,name\r\n0,mine' });
    const table = tableAt('out.csv', { 'asof.write': 'append' });
    await writeAll(table, [[1, 'a']]);
    expect(store.contents()).toEqual({ 'out.csv': 'id,name\r\n0,mine\r\n1,a\r\n' });
    await expect(openSink(table, { endless: true })).rejects.toThrow(
      `a file in ${BUCKET} cannot be added to, as an endless run`,
    );
    await expect(openDurable(table, new TestBookmarks())).rejects.toThrow('give table t a folder as its path');
  });

  test('shows the rows of an endless run in whole parts', async () => {
    const store = mountObjectStore();
    const sink = await openSink(tableAt('out', FOLDER), { endless: true });
    await sink.put(numbered(1));
    expect(Object.values(store.contents())).toEqual([csv(numbered(1))]);
    await sink.put(numbered(2, 1));
    await sink.finish();
    expect(Object.values(store.contents())).toEqual([csv(numbered(1)), csv(numbered(2, 1))]);
  });

  test('refuses a second writer, but lets those of a backfill take turns', async () => {
    mountObjectStore();
    const first = await openSink(tableAt('out.csv'));
    await expect(openSink(tableAt('out.csv'))).rejects.toThrow('another run');
    await first.abort();
    const table = tableAt('days', PARTITIONED);
    await Promise.all(numbered(4).map((row) => writeAll(table, [row], from('job', row[1]))));
    expect(await readAll(table)).toEqual(numbered(4));
  });

  test.each([
    [FOLDER, COLUMNS],
    [{ ...PARTITIONED, format: 'parquet' }, `${COLUMNS}, more INT`],
  ])('holds each committed row once after a kill at any change: %j %s', async (options, columns) => {
    for (let [changes, wasKilled] = [0, true]; wasKilled; changes++) {
      const store = mountObjectStore();
      let [bookmarks, committed] = [new TestBookmarks(), [] as unknown[][]];
      const fit = (declared: string, rows: unknown[][]) =>
        rows.map((row) => (declared === COLUMNS ? row : [...row, null]));
      async function night(declared: string, ids: number[], tail: unknown[][]) {
        bookmarks = bookmarks.restart();
        const sink = await openDurable(tableAt('out', options, declared), bookmarks);
        for (const id of ids) {
          await sink.put(fit(declared, [[id, 'a']]));
          await sink.prepare();
          [bookmarks, committed] = [bookmarks.commit(), [...committed, [id, 'a']]];
        }
        await sink.put(fit(declared, tail));
        await sink.finish();
      }
      await night(COLUMNS, [1], [[90, 'b']]);
      store.changesLeft = changes;
      await night(columns, [2, 3], [[91, 'c']]).catch((error) => expect(error.message).toContain('connection is lost'));
      [wasKilled, store.changesLeft] = [store.changesLeft < 0, Infinity];
      await night(columns, [4], []);
      expect(byId(await readAll(tableAt('out', options, columns)))).toEqual(fit(columns, committed));
    }
  });
});

describe('a script', () => {
  async function run(input: string, output: string, options = {}) {
    const session = Session.embedded();
    await session.sql(
      `CREATE TABLE a (${COLUMNS}) WITH ('connector' = 'filesystem', 'path' = '${input}', 'format' = 'csv');
       CREATE TABLE b (${COLUMNS}) WITH ('connector' = 'filesystem', 'path' = '${output}', 'format' = 'parquet');
       INSERT INTO b SELECT * FROM a`,
      options,
    );
    await session.close();
  }

  test('with state reads what is new, and redoes what was rewritten', async () => {
    const store = mountObjectStore({ 'in/1.csv': csv(numbered(2)) });
    const state = join(folderWith(), 'state');
    async function night() {
      await run(`${BUCKET}/in`, `${BUCKET}/out`, { state });
      return byId(await readAll(tableAt('out', { format: 'parquet' })));
    }
    expect(await night()).toEqual(numbered(2));
    store.put('in/2.csv', csv(numbered(2, 2)));
    expect(await night()).toEqual(numbered(4));
    store.put('in/2.csv', csv(numbered(1, 9)));
    store.delete('in/1.csv');
    expect(await night()).toEqual([...numbered(2), ...numbered(1, 9)]);
  });

  test('copies from the disk to the store', async () => {
    mountObjectStore();
    const dir = folderWith();
    put(dir, 'a.csv', csv(numbered(3)));
    await run(join(dir, 'a.csv'), `${BUCKET}/a.parquet`);
    expect(await readAll(tableAt('a.parquet'))).toEqual(numbered(3));
  });

  test.each(['', '/out/day=1/*.csv', '/out/raw.csv', '/*/*/*.csv'])(
    "may not write a folder while it reads '%s'",
    async (input) => {
      mountObjectStore();
      await expect(run(BUCKET + input, `${BUCKET}/out`)).rejects.toThrow(`b would overwrite ${BUCKET}/out`);
    },
  );
});
