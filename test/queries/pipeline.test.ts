import { getEventListeners } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { codec, openState, openStores, QueryError } from '../../src/index.js';
import { writeDistributions } from '../../src/runtime/queries/stored-source.js';
import { stateFolders } from '../../src/backends/registry.js';
import { Storage } from '../../src/state/storage.js';
import { folderWith } from '../support/files.js';
import { collect, feed, finished, joining, newSession, PATIENT, USERS } from './support.js';

const USER = { id: 'BIGINT', tier: 'STRING', ts: 'TIMESTAMP(3)' } as const;
const KEYED = { primaryKey: 'id', eventTime: 'ts' } as const;
const NEVER = { 'execution.checkpointing.interval': '1 h' };
const problemOf = (asking: Promise<unknown>) =>
  asking.then(
    () => 'none',
    (error) => (error instanceof QueryError ? error.problem : error),
  );
const rowsRead = (pipeline, table: string) =>
  pipeline.status().stats.sources.find((each) => each.table === table)?.rows;

test('a bounded table is not ready until it is read to its end, which is not the same as being unknown', async () => {
  const session = newSession();
  const users = feed();
  session.fromRows('users', USER, users, { ...KEYED, bounded: true });
  session.fromRows('clicks', { id: 'BIGINT', ts: 'TIMESTAMP(3)' }, [{ id: 1, ts: 5 }]);
  const pipeline = await session.sql(joining()).start();
  users.write({ id: 1, tier: 'free', ts: 0 });
  await expect.poll(() => rowsRead(pipeline, 'users'), PATIENT).toBe(1);
  const store = pipeline.store('users');
  expect(await Promise.all([store.get(1), store.all().next(), store.count()].map(problemOf))).toEqual(
    Array(3).fill('not-ready'),
  );
  expect(await problemOf(pipeline.store('user').get(1))).toBe('unknown-store');
  users.end();
  await pipeline.ready();
  expect(await store.count()).toBe(1);
  await pipeline.close();
  expect(await problemOf(store.get(1))).toBe('closed');
});

test.each([
  ['in memory', false, false],
  ['with state', true, false],
  ['from a function', true, true],
])('a live feed is ready once the rows that were queued can be looked up, %s', async (_, isDurable, isFunction) => {
  const state = isDurable ? join(folderWith(), 'state') : undefined;
  for (const id of [10_000, 20_000]) {
    const [session, users] = [newSession({ state }), feed()];
    for (let each = id - 9999; each <= id; each++) users.write({ id: each, tier: 'free', ts: 0 });
    session.fromRows('users', USER, isFunction ? () => users : users, { ...KEYED, delay: '1 h', bounded: false });
    session.fromRows('clicks', { id: 'BIGINT', ts: 'TIMESTAMP(3)' }, feed());
    const pipeline = await session.sql(joining()).start();
    await pipeline.ready();
    expect(await pipeline.store('users').count()).toBe(isDurable ? id : 10_000);
    await pipeline.close();
  }
});

test('a followed table answers while it grows, and the status shows who waits for it', async () => {
  const dir = folderWith({ 'users.jsonl': '{"id":1,"tier":"free","ts":"2026-01-01 00:00:00"}\n' });
  const session = newSession({ baseDir: dir });
  const clicks = feed();
  session.fromRows('clicks', { id: 'BIGINT', ts: 'TIMESTAMP(3)' }, clicks, { eventTime: 'ts' });
  const pipeline = await session.sql(followed("'asof.wait' = 'watermark',") + joining()).start();
  await pipeline.ready();
  expect((await pipeline.store('users', 'table').get(1))?.value.tier).toBe('free');
  clicks.write({ id: 1, ts: '2026-01-05 00:00:00' });
  const step = (kind: string) => pipeline.status().steps.find((each) => each.kind === kind);
  await expect
    .poll(() => step('temporal-join'), PATIENT)
    .toMatchObject({ table: 'users', rowsIn: 1, rowsOut: 0, waiting: 1 });
  expect(step('dimension')).toMatchObject({ rowsIn: 1, watermark: Date.UTC(2026, 0, 1), ended: false });
  appendFileSync(join(dir, 'users.jsonl'), PRO);
  await expect.poll(() => step('sink')?.rowsOut, PATIENT).toBe(1);
  expect(await collect(pipeline.store('users').history(1))).toHaveLength(2);
  expect(pipeline.status().phase).toBe('running');
});

const PRO = '{"id":1,"tier":"pro","ts":"2026-02-01 00:00:00"}\n';

function followed(options = '') {
  return `CREATE TABLE users (id BIGINT, tier STRING, ts TIMESTAMP(3), PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ts AS ts)
    WITH (${options} 'connector' = 'filesystem', 'path' = 'users.jsonl', 'format' = 'json', 'source.monitor-interval' = '20 ms');`;
}

test('on durable state a reader sees only what is committed, in the same process or from the folder', async () => {
  const dir = folderWith({ 'users.jsonl': '{"id":1,"tier":"free","ts":"2026-01-01 00:00:00"}\n' });
  const state = join(dir, 'state');
  const session = newSession({ baseDir: dir, state, settings: NEVER });
  const pipeline = await session
    .sql(`${followed()} CREATE TABLE more (id BIGINT, tier STRING, ts TIMESTAMP(3))
    WITH ('connector' = 'filesystem', 'path' = 'users.jsonl', 'format' = 'json', 'source.monitor-interval' = '20 ms'); ${joining('users', 'more')}`)
    .start();
  await pipeline.ready();
  const outside = await openState({ dir: state });
  onTestFinished(() => outside.close());
  appendFileSync(join(dir, 'users.jsonl'), PRO);
  await expect.poll(() => rowsRead(pipeline, 'users'), PATIENT).toBe(2);
  for (const view of [pipeline, outside]) expect((await view.store('users', 'table').get(1))?.value.tier).toBe('free');
  await pipeline.close();
  await expect.poll(async () => (await outside.store('users', 'table').get(1))?.value.tier, PATIENT).toBe('pro');
});

test("a processor's store is read while the run goes on", async () => {
  const session = newSession();
  const words = feed();
  const counted = session.fromRows('words', { word: 'STRING' }, words).process('count', {
    partitionBy: 'word',
    output: { word: 'STRING' },
    open({ stores }) {
      const counts = stores.keyValue('counts', { key: codec.string, value: codec.number });
      return { onRow: async ({ word }) => counts.put(word, ((await counts.get(word)) ?? 0) + 1) };
    },
  });
  const pipeline = await counted.execute().start();
  await pipeline.ready();
  for (const word of ['to', 'be', 'or', 'not', 'to', 'be']) words.write({ word });
  const counts = pipeline.store<string, number>('counts', 'keyValue');
  // A loop of queries must leave the run its turns.
  while ((await counts.get('be')) !== 2);
  expect(await collect(counts.range('n', 'p'))).toEqual([
    { key: 'not', value: 1 },
    { key: 'or', value: 1 },
  ]);
  expect(await pipeline.stores()).toEqual([
    { name: 'counts', kind: 'keyValue', key: [{ type: 'string' }], value: 'number' },
  ]);
  await expect(pipeline.store('counts', 'window').get('be', 0)).rejects.toThrow("kind 'keyValue', not 'window'");
  await expect(pipeline.store('counts').history('be').next()).rejects.toThrow('has no `history`');
  await expect(counts.get(7 as never)).rejects.toThrow('bad key 7: expected a string');
});

test('in batch mode an aggregate is not ready before the end, as it has only a part of its rows', async () => {
  const session = newSession();
  const words = feed();
  session.fromRows('words', { word: 'STRING' }, words, { bounded: true });
  const pipeline = await session
    .sql('CREATE VIEW counts AS SELECT word, COUNT(*) AS n FROM words GROUP BY word; SELECT * FROM counts')
    .start();
  words.write({ word: 'a' });
  await expect.poll(() => rowsRead(pipeline, 'words'), PATIENT).toBe(1);
  expect(await problemOf(pipeline.store('counts').get('a'))).toBe('not-ready');
  words.end({ word: 'a' });
  await pipeline.ready();
  expect(await pipeline.store('counts').get('a')).toEqual({ word: 'a', n: 2n });
});

test("a view's store keeps the groups of NULL and of NaN apart", async () => {
  const pipeline = await finished(`CREATE VIEW counts AS SELECT x, COUNT(*) AS n
    FROM (SELECT CAST(s AS DOUBLE) AS x FROM (VALUES ('NaN'), (NULL), ('NaN'), ('Infinity')) AS t (s)) GROUP BY x;
    SELECT * FROM counts`);
  const counts = pipeline.store('counts', 'keyValue');
  expect((await collect(counts.all())).map(({ key, value }) => [key, value.n])).toEqual([
    [null, 1n],
    [Infinity, 1n],
    [Number.NaN, 2n],
  ]);
  expect(await counts.get(Number.NaN)).toEqual({ x: Number.NaN, n: 2n });
});

test("a view's store cannot be opened with codecs, which would misread it", async () => {
  const state = join(folderWith(), 'state');
  const script = `${USERS} CREATE VIEW counts AS SELECT tier, COUNT(*) AS n FROM users GROUP BY tier; SELECT * FROM counts`;
  await (await finished(script, {}, { state })).close();
  const stores = await openStores({ dir: state });
  expect(() => stores.keyValue('counts', { key: codec.string, value: codec.json() })).toThrow('rows of a view');
  await stores.close();
});

test('a run that has failed answers nothing, and a wait for it ends', async () => {
  const missing =
    "CREATE TABLE more (id BIGINT, ts TIMESTAMP(3)) WITH ('connector' = 'filesystem', 'path' = 'none.csv', 'format' = 'csv');";
  const pipeline = await newSession({ baseDir: folderWith() })
    .sql(USERS + missing + joining('users', 'more'))
    .start();
  await expect(pipeline.done).rejects.toThrow('none.csv');
  expect(await problemOf(pipeline.ready())).toBe('closed');
  expect(pipeline.status().phase).toBe('failed');
});

test('the folder of one task of an application is refused, as it would pass for the whole', async () => {
  const dir = folderWith();
  const storage = new Storage(await stateFolders.open(join(dir, 'task-0')));
  writeDistributions(storage, { named: [] });
  await storage.commit();
  await storage.close();
  for (const each of [dir, join(dir, 'task-0')])
    await expect(openState({ dir: each })).rejects.toThrow("this machine's share");
});

test('closing gives the folder up for the next run', async () => {
  const state = folderWith();
  await (await finished(USERS + joining(), {}, { state })).close();
  expect(await (await finished(USERS + joining(), {}, { state })).store('USERS').count()).toBe(4);
});

test('steps that other threads take count their rows too', async () => {
  const rows = Array.from({ length: 300_000 }, (_, id) => `{"id":${id},"pad":"xxxxxxxxxxxxxxxx"}\n`).join('');
  const table = (name: string) =>
    `CREATE TABLE ${name} (id BIGINT) WITH ('connector' = 'filesystem', 'path' = '${name}.jsonl', 'format' = 'json');`;
  const script = `${table('a')} ${table('b')} INSERT INTO b SELECT id + 1 FROM a WHERE MOD(id, 3) = 0`;
  const { steps } = (await finished(script, {}, { baseDir: folderWith({ 'a.jsonl': rows }), threads: 2 })).status();
  expect(steps.map(({ kind, rowsIn, rowsOut }) => [kind, rowsIn, rowsOut])).toEqual([
    ['scan', 300_000, 300_000],
    ['filter', 300_000, 100_000],
    ['project', 100_000, 100_000],
    ['sink', 100_000, 100_000],
  ]);
});

test('a signal stops a pipeline that is still starting, and a closed pipeline lets go of it', async () => {
  const controller = new AbortController();
  const { signal } = controller;
  await (await finished(USERS + joining(), {}, { signal })).close();
  expect(getEventListeners(signal, 'abort')).toEqual([]);
  const starting = newSession({ signal }).sql('SELECT 1').start({ listen: 0, token: '' });
  controller.abort(new Error('enough'));
  await expect(starting).rejects.toThrow('enough');
});
