import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { messageFormatNamed } from '../../src/formats/registry.js';
import { ExchangeFormat, RowParcel } from '../../src/deploy/kafka/exchange-format.js';
import { RowKind, rowAt } from '../../src/types/batch.js';
import { CHANGE_EVENT_TYPE } from '../../src/types/change-event.js';
import { columnOf } from '../../src/types/column.js';
import { STRING } from '../../src/types/data-type.js';
import { fieldsOf, requestFor } from '../formats/codecs.js';
import { asofInProcess } from '../support/command.js';
import { folderWith, ROOT } from '../support/files.js';
import { type Random, seededRandom } from '../support/random.js';
import { simulate, sorted } from '../support/simulator.js';
import { type Change, historyOf, KEYS, type Log, LOGS } from './logs.js';
import { event, lines, msAt, onFile, PLACEHOLDER, run, runIn, textAt } from './support.js';

const SEEDS = Number(process.env.FUZZ_RUNS ?? 8);
const COLUMNS = 'id INT, tier INT, updated TIMESTAMP(3)';
const END_OF_TIME = 1000;

/** The rows that the format makes of each change. */
function decoded({ format: name, record }: Log, changes: Change[]) {
  const format = messageFormatNamed(name);
  const plain = requestFor(format, COLUMNS);
  const metadata = ['source.timestamp', '$changed', '$event'];
  const decode = format.decoder({ ...plain, format: { ...plain.format, key: ['id'] }, metadata });
  const names = [...plain.fields.map((field) => field.name), ...metadata];
  const types = [...plain.fields.map(({ type }) => type), ...metadata.map((key) => format.changeMetadata.get(key))];
  return changes.map((change) => {
    const { batch, badMessages } = decode(columnOf(STRING, [JSON.stringify(record(change))]), 1);
    expect(badMessages).toEqual([]);
    return Array.from({ length: batch.length }, (_, row) => ({
      ...Object.fromEntries(rowAt(batch, types, row).map((value, at) => [names[at], value])),
      $kind: Object.keys(RowKind)[batch.kinds?.[row] ?? 0],
    }));
  });
}

/** Each key's versions in the order of the log, none of which starts before the one before it. */
function versionsOf(changes: Change[], time: string) {
  const versions = Array.from({ length: KEYS }, () => []);
  const add = (id: number, second: number, tier: number | null) =>
    versions[id].push({ from: Math.max(second, versions[id].at(-1)?.from ?? 0), tier });
  for (const { op, before, after, second } of changes) {
    for (let id = 0; id < KEYS; id++) {
      const isEnded = op === 't' ? (versions[id].at(-1)?.tier ?? null) !== null : id === before?.id && id !== after?.id;
      if (isEnded) add(id, second, null);
    }
    if (after) add(after.id, time === 'updated' ? (after.updated ?? second) : second, after.tier);
  }
  return (id: number, second: number) => versions[id].findLast(({ from }) => from <= second)?.tier ?? null;
}

/** A connector that restarts goes back to a point after its snapshot, and sends all from there again. */
function withRestarts<T>(random: Random, changes: Change[], events: T[]): T[] {
  const first = changes.findIndex(({ op }) => op !== 'r');
  return events.flatMap((each, at) =>
    at >= first && random.chance(0.1) ? [each, ...events.slice(Math.max(first, at - random.below(6)), at + 1)] : [each],
  );
}

async function check(log: Log, time: string, changes: Change[], users, seconds: number[], seed: number) {
  const tables = `
    CREATE TABLE users (${COLUMNS}, changed TIMESTAMP(3) METADATA FROM 'source.timestamp',
      PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ${time} AS ${time} - INTERVAL '1' MINUTE) ${onFile('users.jsonl', '', log.format)};
    CREATE TABLE clicks (id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);`;
  const tierAt = versionsOf(changes, time);
  const ids = [...Array(KEYS).keys()];
  const expected = seconds.flatMap((second) => ids.map((id) => ({ id, ts: msAt(second), tier: tierAt(id, second) })));
  const left = ids.map((id) => ({ id, tier: tierAt(id, END_OF_TIME) })).filter(({ tier }) => tier !== null);
  const joined = [
    `LEFT JOIN users FOR SYSTEM_TIME AS OF c.ts u ON c.id = u.id`,
    `ASOF LEFT JOIN users u ON c.id = u.id AND c.ts >= u.${time}`,
  ][seed % 2];
  for (const how of [{ mode: 'batch' as const }, { mode: 'stream' as const, crashes: 4 }]) {
    const rowsOf = async (query: string) =>
      sorted((await simulate({ script: tables + query, tables: { users, clicks: [expected] }, seed, ...how })).rows);
    const where = JSON.stringify({ seed, time, ...how });
    expect(await rowsOf('SELECT id, tier FROM users'), where).toEqual(sorted(left));
    expect(await rowsOf(`SELECT c.id, c.ts, tier FROM clicks c ${joined}`), where).toEqual(sorted(expected));
  }
}

/** Where rows share a key, an event finds one of those that are left, and nothing only if none is. */
async function checkShared(log: Log, time: string, logs: object, seed: number) {
  const declared = (name: string) => `
    CREATE TABLE ${name} (${COLUMNS}, changed TIMESTAMP(3) METADATA FROM 'source.timestamp',
      PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ${time} AS ${time} - INTERVAL '1' MINUTE) ${onFile(name, '', log.format)};`;
  const script = `${declared('users')} ${declared('staff')}
    CREATE TABLE clicks (k INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
    CREATE VIEW everyone AS SELECT id, tier, ${time} FROM users UNION ALL SELECT id, tier, ${time} FROM staff;`;
  const clicks = [[...Array(KEYS).keys()].map((k) => ({ k, ts: msAt(END_OF_TIME) }))];
  const how = seed % 2 === 0 ? { mode: 'batch' as const } : { mode: 'stream' as const, crashes: 4 };
  const rowsOf = async (query: string) =>
    (await simulate({ script: script + query, tables: { ...logs, clicks }, seed, ...how })).rows;
  for (const [table, key] of [
    ['users', 'tier'],
    ['everyone', 'id'],
    ['everyone', 'tier'],
  ]) {
    const left = await rowsOf(`SELECT ${key} AS k, id, tier FROM ${table}`);
    const found = await rowsOf(
      `SELECT k, id, tier FROM clicks ASOF JOIN ${table} u ON k = u.${key} AND ts >= u.${time}`,
    );
    const where = JSON.stringify({ seed, time, table, key });
    expect(left, where).toEqual(expect.arrayContaining(found));
    expect(new Set(found.map(({ k }) => k)), where).toEqual(new Set(left.map(({ k }) => k)));
  }
}

describe.each(Object.entries(LOGS))('the log of %s', (_, log) => {
  const timeOf = (seed: number) => (seed & 2 ? 'updated' : 'changed');

  test('gives versions in its own order, and at the end of time the table', async () => {
    for (let seed = 0; seed < SEEDS; seed++) {
      const random = seededRandom(seed);
      const changes = historyOf(random, log);
      const events = withRestarts(random, changes, decoded(log, changes));
      // Where two changes can look alike, those of a key's latest second are applied again.
      const isExact = !log.isClockSteady || timeOf(seed) === 'changed';
      const seconds = [...Array.from({ length: 60 }, (_, at) => 85 + at), END_OF_TIME];
      await check(log, timeOf(seed), changes, [(isExact ? events : decoded(log, changes)).flat()], seconds, seed);
      if (!isExact) await check(log, timeOf(seed), changes, [events.flat()], [END_OF_TIME], seed);
    }
  }, 300_000);

  test('gives the table at the end of time by another key, and through UNION ALL', async () => {
    for (let seed = 0; seed < SEEDS / 2; seed++) {
      const random = seededRandom(seed);
      const [users, staff] = [0, 1].map(() => {
        const changes = historyOf(random, log);
        const events = withRestarts(random, changes, decoded(log, changes));
        const isShuffled = log.isPositioned && random.chance(0.5);
        const order = events.map((rows, at) => ({ rows, at: isShuffled ? random.below(1000) : at }));
        return [order.sort((a, b) => a.at - b.at).flatMap(({ rows }) => rows)];
      });
      await checkShared(log, timeOf(seed), { users, staff }, seed);
    }
  }, 300_000);

  test.runIf(log.isPositioned)(
    'gives the table at the end of time, in whatever order it arrives',
    async () => {
      for (let seed = 0; seed < SEEDS; seed++) {
        const random = seededRandom(seed);
        const changes = historyOf(random, log);
        const partitions = [[], [], []];
        for (const rows of withRestarts(random, changes, decoded(log, changes))) {
          const partition = random.pick(partitions);
          partition.splice(random.below(partition.length + 1), 0, ...rows);
        }
        await check(log, timeOf(seed), changes, partitions, [END_OF_TIME], seed);
      }
    },
    300_000,
  );
});

const USERS = `CREATE TABLE users (id INT, tier STRING, ts TIMESTAMP(3) METADATA FROM 'source.timestamp',
  PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ts AS ts) ${onFile('users')};`;
const CLICKS = `CREATE TABLE clicks (id INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) ${onFile('clicks', '', 'json')};`;
const JOIN = 'SELECT u.tier FROM clicks c LEFT JOIN users FOR SYSTEM_TIME AS OF c.ts u ON c.id = u.id;';

const change = (second: number, tier: string, source: object, op = 'u') =>
  event(op, second, null, { id: 1, tier }, source);
const clicksAt = (...seconds: number[]) => lines(seconds.map((second) => ({ id: 1, ts: textAt(second) })));

async function tiersAt(files: object[][], seconds: number[], users = USERS) {
  const logs = Object.fromEntries(files.map((events, at) => [`users/${at}.jsonl`, lines(events)]));
  const { rows, stderr } = await run(users + CLICKS + JOIN, { ...logs, 'clicks/1.jsonl': clicksAt(...seconds) });
  expect(rows, stderr).toHaveLength(seconds.length);
  return rows.map(({ tier }) => tier);
}

test('files that are read in the wrong order give the history of the log', async () => {
  const log = [10, 30, 20, 40, 40, 50].map((second, lsn) => change(second, `v${lsn}`, { lsn }));
  for (const files of [[log], [log.slice(4), log.slice(0, 4)]])
    expect(await tiersAt(files, [10, 25, 30, 40, 50])).toEqual(['v0', 'v0', 'v2', 'v4', 'v5']);
});

test.each([
  ['another MySQL server', 1, { server_id: 1, file: 'b.000009', pos: 4 }, { server_id: 2, file: 'b.000001', pos: 4 }],
  ['a PostgreSQL that was restored', 600, { lsn: 9000 }, { lsn: 10 }],
])('the lower positions of %s follow those before', async (_, second, before, after) => {
  expect(await tiersAt([[change(0, 'old', before), change(second, 'new', after)]], [0, 999])).toEqual(['old', 'new']);
});

test("a transaction that wrote before PostgreSQL's snapshot and commits after it follows the snapshot", async () => {
  expect(await tiersAt([[change(5, 'old', { lsn: 20 }, 'r'), change(4, 'new', { lsn: 10 })]], [9])).toEqual(['new']);
});

test('by another key, a row leaves the key that it had, and the latest of the others takes its place', async () => {
  const row = (id: number, tier: string) => ({ id, tier });
  const log = [
    event('c', 10, null, row(1, 'gold'), { lsn: 1 }),
    event('c', 20, null, row(2, 'gold'), { lsn: 2 }),
    event('u', 30, null, row(2, 'free'), { lsn: 3 }),
    event('d', 40, { id: 1 }, null, { lsn: 4 }),
    event('d', 25, { id: 2 }, null, { lsn: 5 }),
  ];
  const query =
    "SELECT u.id FROM clicks c ASOF LEFT JOIN users u ON u.tier = 'gold' || LEFT('', c.id) AND c.ts >= u.ts;";
  const dir = folderWith({
    'script.sql': USERS + CLICKS + query,
    'users/1.jsonl': lines(log.slice(0, 3)),
    'clicks/1.jsonl': clicksAt(5, 15, 25, 35),
  });
  const ids = async () => (await runIn(dir, '--state', join(dir, 'state'))).rows.map(({ id }) => id);
  expect(await ids()).toEqual([null, 1, 2, 1]);
  writeFileSync(join(dir, 'users/2.jsonl'), lines(log.slice(3)));
  writeFileSync(join(dir, 'clicks/2.jsonl'), clicksAt(39, 45));
  expect(await ids()).toEqual([1, null]);
});

test('an erased row does not come back when another row of its key is deleted', async () => {
  const query =
    "SELECT u.id FROM clicks c ASOF LEFT JOIN users u ON u.tier = 'gold' || LEFT('', c.id) AND c.ts >= u.ts;";
  const gold = (id: number) => event('c', id, null, { id, tier: 'gold' }, { lsn: id });
  const dir = folderWith({
    'script.sql': USERS + CLICKS + query,
    'users/1.jsonl': lines([gold(1)]),
    'clicks/1.jsonl': clicksAt(1),
  });
  const state = ['--state', join(dir, 'state')];
  await runIn(dir, ...state);
  await asofInProcess(['erase', join(dir, 'script.sql'), ...state, '--dimension', 'users', '--key', 'gold']);
  writeFileSync(join(dir, 'users/2.jsonl'), lines([gold(2), event('d', 3, { id: 2 }, null, { lsn: 3 })]));
  writeFileSync(join(dir, 'clicks/2.jsonl'), clicksAt(2, 4));
  expect((await runIn(dir, ...state)).rows).toEqual([{ id: 2 }, { id: null }]);
});

test('on a validity table the log decides between the changes of one interval', async () => {
  const users = `CREATE TABLE users (id INT, tier STRING, validity_start TIMESTAMP(3), validity_end TIMESTAMP(3),
    PRIMARY KEY (id, validity_start) NOT ENFORCED) ${onFile('users')};`;
  const interval = (lsn: number, tier: string, from: number, to: number | null) =>
    event('u', 0, null, { id: 1, tier, validity_start: textAt(from), validity_end: to && textAt(to) }, { lsn });
  const files = [[interval(2, 'b', 20, null), interval(3, 'a', 10, 15)], [interval(1, 'a', 10, null)]];
  expect(await tiersAt(files, [10, 15, 20], users)).toEqual(['a', null, 'b']);
});

test('state of format version 1 goes on with its versions, rows, truncates and seen events', async () => {
  // It holds these changes, and a truncate at second 5 and position 50.
  const stored = [change(0, 'a', { lsn: 10 }), change(20, 'b', { lsn: 100 }), change(30, 'c', { lsn: 200 })];
  const from = join(ROOT, 'test/change-capture/fixtures/format-1');
  const files = readdirSync(from).map((name) => [
    name.replace('--', '/').replace(/\.gz$/, ''),
    gunzipSync(readFileSync(join(from, name))),
  ]);
  const dir = folderWith({ ...Object.fromEntries(files), 'script.sql': USERS + CLICKS + JOIN });
  const more = [...stored, change(25, PLACEHOLDER, { lsn: 300 }), change(28, 'd', { lsn: 400 })];
  writeFileSync(join(dir, 'users/2.jsonl'), lines([event('t', 5, null, null, { lsn: 50 }), ...more]));
  writeFileSync(join(dir, 'clicks/2.jsonl'), clicksAt(1, 6, 29, 30));
  const { rows, stats, stderr } = await runIn(dir, '--state', join(dir, 'state'));
  expect(rows, stderr).toEqual(['a', null, 'b', 'd'].map((tier) => ({ tier })));
  expect(stats().counters.redeliveredChanges).toBe(4);
});

test('events in a repartition topic are marked as those of format version 1 were', () => {
  const headerFor = (type) => new ExchangeFormat([{ name: '$event', type }], 'topic').encodeRows(0, new RowParcel());
  const fields = fieldsOf('op STRING, `time` DOUBLE, `position` DOUBLE, fingerprint DOUBLE, unchanged ARRAY<STRING>');
  expect(headerFor(CHANGE_EVENT_TYPE)).toEqual(headerFor({ kind: 'row', fields }));
});
