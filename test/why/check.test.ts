import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { asofInProcess, CLI } from '../support/command.js';
import { AS_OF, clicks, csv, day, FOLLOWED, onFile, project, USER_COLUMNS, users } from './support.js';

const SELECT = `SELECT u.tier FROM clicks c ${AS_OF} AS u ON c.id = u.id;`;
const into = (path: string) => `CREATE TABLE joined (tier STRING) ${onFile(path)}; INSERT INTO joined ${SELECT}`;
const CLEAN = {
  'users.csv': csv('id,tier,ts', ['1', 'free', day(1)], ['1', 'free', day(1)], ['1', 'gold', day(2)]),
  'clicks.csv': csv('id,wanted,ts', ['1', '', day(3)]),
};

async function check(sql: string, files: Record<string, string>, ...flags: string[]) {
  const { script, path } = project(sql, files);
  const { status, stdout, stderr } = await asofInProcess(['check', script, '--output-format', 'json', ...flags]);
  expect(stderr).toBe('');
  return { status, script, path, ...JSON.parse(stdout) };
}

const countsOf = ({ findings }) => Object.fromEntries(findings.map(({ kind, count }) => [kind, count]));

test('a clean script passes, also where it follows its files, and nothing is written', async () => {
  const report = await check(
    `${users(FOLLOWED)} ${clicks(FOLLOWED)} ${into('out/joined.csv')}`,
    CLEAN,
    '--fail-on',
    'any',
  );
  expect(report).toMatchObject({
    status: 0,
    ok: true,
    mode: 'stream',
    dimensions: [{ table: 'users', rows: 3, keys: 1, findings: [], disorder: { foundMs: 0, declaredMs: 0 } }],
    events: [{ table: 'clicks', rows: 1, findings: [] }],
  });
  expect(readdirSync(report.path('.')).sort()).toEqual(['clicks.csv', 'script.sql', 'users.csv']);
});

test('it finds overlaps, gaps and ends before starts, in whatever order the rows are', async () => {
  const table = `CREATE TABLE users (${USER_COLUMNS}, till TIMESTAMP(3), PERIOD FOR SYSTEM_TIME (ts, till)) ${onFile('users.csv')};`;
  const rows = [
    ['gap', 'a', day(7), ''],
    ['gap', 'a', day(1), day(5)],
    ['nested', 'a', day(1), day(20)],
    ['nested', 'b', day(2), day(3)],
    ['nested', 'c', day(5), day(6)],
    ['backwards', 'a', day(9), day(2)],
    ['closed', 'a', day(1), ''],
    ['closed', 'a', day(1), day(2)],
    ['closed', 'b', day(2), '9999-12-31 00:00:00'],
  ];
  const sql = `${table} ${clicks()} ${SELECT}`;
  const { status, script, dimensions } = await check(sql, { ...CLEAN, 'users.csv': csv('id,tier,ts,till', ...rows) });
  expect([status, countsOf(dimensions[0])]).toEqual([0, { overlap: 2, gap: 1, 'end-before-start': 1 }]);
  const text = await asofInProcess(['check', script, '--fail-on', 'gap']);
  expect(text.status).toBe(3);
  expect(text.stdout).toContain(
    `gap: 1 gap between the rows of a key\n      key 'gap': 2 days, from ${day(5)} to ${day(7)}`,
  );
  expect((await asofInProcess(['check', script, '--fail-on', 'disorder'])).status).toBe(0);
});

test('it finds equal times, far-future times, NULL keys and disorder beyond the delay', async () => {
  const at = (second: number) => `2020-03-01 00:00:${second}`;
  const { script, dimensions, events } = await check(`${users('', '5')} ${clicks()} ${SELECT}`, {
    'users.csv': csv(
      'id,tier,ts',
      ['1', 'free', at(30)],
      ['1', 'gold', at(30)],
      ['2', 'free', '2999-01-01 00:00:00'],
      ['3', 'free', at(25)],
      ['4', 'free', at(10)],
      ['5', 'free', ''],
    ),
    'clicks.csv': csv('id,wanted,ts', ['1', '', day(3)], ['', '', day(1)]),
  });
  expect(countsOf(dimensions[0])).toEqual({ 'equal-times': 1, 'far-future': 1, 'null-key': 1, disorder: 1 });
  expect(dimensions[0].disorder).toEqual({ foundMs: 20_000, declaredMs: 5000 });
  expect([countsOf(events[0]), events[0].disorder.foundMs]).toEqual([{ 'null-key': 1, disorder: 1 }, 2 * 86_400_000]);
  const { stdout } = await asofInProcess(['check', script]);
  expect(stdout).toContain('out of order by up to 20 seconds; the declared delay is 5 seconds');
  expect(stdout).toContain("give the WATERMARK a delay of INTERVAL '20' SECOND");
  expect(stdout).toMatch(/tier='gold'.* wins over .*tier='free'/);
});

test('a table that outgrows the memory budget has the same keys and counts, its largest key included', async () => {
  const table = `CREATE TABLE users (${USER_COLUMNS}, till TIMESTAMP(3), PERIOD FOR SYSTEM_TIME (ts, till)) ${onFile('users.csv')};`;
  const at = (second: number) => new Date(1000 * second).toISOString().slice(0, 19).replace('T', ' ');
  const rows = Array.from({ length: 20_000 }, (_, row) => {
    const [key, start] = row < 10_000 ? ['large', row] : [`small ${row % 100}`, Math.floor(row / 100)];
    return [key, 'free', at(10 * start), at(10 * start + (key === 'large' ? 5 : 15))];
  });
  const files = { ...CLEAN, 'users.csv': csv('id,tier,ts,till', ...rows) };
  const script = `SET 'asof.memory' = '64 KB'; SET 'asof.temp-dir' = 'spill'; ${table} ${clicks()} ${SELECT}`;
  const { dimensions, path } = await check(script, files);
  expect([dimensions[0].keys, countsOf(dimensions[0])]).toEqual([101, { gap: 9999, overlap: 9900 }]);
  expect(readdirSync(path('spill'))).toEqual([]);
});

test('disorder is measured within each file, as the watermark is', async () => {
  const { dimensions } = await check(`${users().replace('users.csv', 'users')} ${clicks()} ${SELECT}`, {
    'clicks.csv': CLEAN['clicks.csv'],
    'users/a.csv': csv('id,tier,ts', ['1', 'free', day(9)]),
    'users/b.csv': csv('id,tier,ts', ['2', 'free', day(1)]),
  });
  expect(dimensions).toMatchObject([{ rows: 2, disorder: { foundMs: 0 } }]);
});

test('it reports a missing input, a sink with no place and an unreadable row all at once', async () => {
  const report = await check(`${users()} ${clicks()} ${into('taken/joined.csv')}`, {
    'users.csv': csv('id,tier,ts', ['1', 'free', 'never'], ['1', 'free', day(1)]),
    taken: '',
  });
  expect(report).toMatchObject({ status: 1, ok: false, events: [] });
  expect(Object.fromEntries(report.connections.map(({ name, error }) => [name, error]))).toEqual({
    clicks: expect.stringContaining('clicks.csv'),
    users: null,
    joined: expect.stringContaining('taken is a file'),
  });
  expect(report.dimensions).toMatchObject([{ rows: 1, error: expect.stringContaining('users.csv:2') }]);
});

test('a mistake in the script exits with 2', async () => {
  const { script } = project(`${users()} SELECT teir FROM users;`, CLEAN);
  expect(await asofInProcess(['check', script])).toMatchObject({ status: 2, stderr: expect.stringContaining('teir') });
});

test('a bad value is an error only in a column that a run reads', async () => {
  const table = users().replace('tier STRING', 'tier STRING, age INT');
  const files = { ...CLEAN, 'users.csv': csv('id,tier,age,ts', ['1', 'free', 'old', day(1)]) };
  const unused = await check(table + clicks() + SELECT, files);
  expect(unused).toMatchObject({
    status: 0,
    dimensions: [{ findings: [{ cure: expect.stringContaining('--state') }] }],
  });
  expect((await asofInProcess(['run', unused.script])).status).toBe(0);
  expect((await check(table + clicks() + SELECT.replace('u.tier', 'u.age'), files)).status).toBe(1);
});

test.each([
  ['a', 'b'],
  ['b', 'a'],
])('of a table that is read twice, for %s and for %s, it sees the columns of both', async (first, second) => {
  const script = `CREATE TABLE t (a INT, b INT) ${onFile('t.csv')}; SELECT ${first} FROM t UNION ALL SELECT ${second} FROM t`;
  const { status, events } = await check(script, { 't.csv': 'a,b\n1,two\n' });
  expect([status, events.map(countsOf)]).toEqual([1, [{ unreadable: 1 }]]);
});

test('a pipe that is used twice is profiled once, and never as empty', () => {
  const { script } = project(`${clicks()} SELECT b.ts FROM clicks a ASOF JOIN clicks b ON a.ts > b.ts`, {});
  const flags = ['--input', 'clicks=-', '--output-format', 'json'];
  const output = execFileSync(process.execPath, [CLI, 'check', script, ...flags], { input: CLEAN['clicks.csv'] });
  expect(JSON.parse(String(output))).toMatchObject({
    dimensions: [{ rows: 1 }],
    events: [],
    warnings: [expect.stringContaining('clicks can be read only once')],
  });
});
