import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { asof, CLI, launchNode } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { seededRandom } from '../support/random.js';

const EVENTS = 400_000;
const KEYS = 500;
const random = seededRandom(7);
const stamp = (second: number) => new Date(second * 1000).toISOString().slice(0, 19).replace('T', ' ');

const versions = Array.from({ length: 60_000 }, (_, t) => ({ k: `key-${random.below(KEYS)}`, v: t, t: t * 6 }));
const events = Array.from({ length: EVENTS }, (_, id) => ({ id, k: `key-${random.below(KEYS + 20)}`, t: id }));
const lines = (rows: { t: number }[]) => rows.map((row) => JSON.stringify({ ...row, t: stamp(row.t) }));
const text = (all: string[]) => `${all.join('\n')}\n`;

function expectedLines() {
  const current = new Map<string, number>();
  let next = 0;
  return events.map(({ id, k, t }) => {
    for (; next < versions.length && versions[next].t <= t; next++) current.set(versions[next].k, versions[next].v);
    return JSON.stringify({ id, v: current.get(k) ?? null });
  });
}

const SCRIPT = `
  CREATE TABLE e (id INT, k STRING, t TIMESTAMP(3), WATERMARK FOR t AS t);
  CREATE TABLE d (k STRING, v INT, t TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR t AS t);`;
const JOIN = 'FROM e LEFT JOIN d FOR SYSTEM_TIME AS OF e.t ON e.k = d.k';

async function run(eventFile: string, content: string | Buffer, flags: string[], query = `SELECT id, v ${JOIN}`) {
  const cwd = folderWith({ 'q.sql': SCRIPT + query, 'd.jsonl': text(lines(versions)), [eventFile]: content });
  const outcome = await asof(
    ['run', 'q.sql', '--input', `e=${eventFile}`, '--input', 'd=d.jsonl', '--stats', 's.json', ...flags],
    { cwd },
  );
  const read = (name: string) => readFileSync(join(cwd, name), 'utf8');
  return { ...outcome, read, stats: JSON.parse(read('s.json')) };
}

/** A failed comparison of whole texts would print megabytes. */
function firstDifference(actual: string[], expected: string[]) {
  const at = expected.findIndex((line, index) => actual[index] !== line);
  return at < 0 && actual.length === expected.length ? undefined : { at, actual: actual[at], expected: expected[at] };
}

describe('on several threads', () => {
  const eventLines = lines(events);
  const expected = expectedLines();
  const unmatched = expected.filter((line) => line.endsWith('null}')).length;

  test.each([
    ['e.jsonl', '1'],
    ['e.jsonl', '4'],
    ['e.jsonl.gz', '3'],
  ])('batch mode keeps the order of %s and counts every row, with --threads %s', async (name, threads) => {
    const content = name.endsWith('.gz') ? gzipSync(text(eventLines), { level: 1 }) : text(eventLines);
    const { stdout, stats } = await run(name, content, ['--threads', threads]);
    expect(firstDifference(stdout.trimEnd().split('\n'), expected)).toBeUndefined();
    expect(stats.joins[0].matched).toBe(EVENTS - unmatched);
    expect(stats.threads > 1).toBe(threads !== '1');
  });

  test('stream mode gives the same rows, and keeps only the history that can match', async () => {
    const query = `SET 'asof.history.retention' = '1 h'; DROP TABLE d;
      CREATE TABLE d (k STRING, v INT, t TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR t AS t)
        WITH ('asof.wait' = 'watermark'); SELECT id, v ${JOIN}`;
    const { stdout, stats } = await run('e.jsonl', text(eventLines), ['--threads', '3', '--mode', 'stream'], query);
    expect(firstDifference(stdout.trimEnd().split('\n').sort(), expected.toSorted())).toBeUndefined();
    expect(stats.joins[0].versions).toBeLessThan(versions.length / 3);
  });

  // The memory of a block is read into again as soon as its rows have been handed on.
  test.each([
    ['e.jsonl', 'id, e.k', '1'],
    ['e.jsonl', 'id, e.k', '3'],
    ['e.parquet', 'id', '1'],
  ])('events of %s keep their %s while they wait, with --threads %s', async (name, columns, threads) => {
    const cwd = folderWith({
      'e.jsonl': text(eventLines),
      'copy.sql': `${SCRIPT} CREATE TABLE p (id INT, k STRING, t TIMESTAMP(3))
        WITH ('connector' = 'filesystem', 'path' = 'e.parquet'); INSERT INTO p SELECT * FROM e`,
      'q.sql': `${SCRIPT.slice(0, -1)} WITH ('connector' = 'filesystem', 'path' = '-', 'format' = 'json',
        'asof.wait' = 'watermark'); SELECT ${columns} FROM e ASOF LEFT JOIN d ON e.t >= d.t`,
    });
    if (name === 'e.parquet') await asof(['run', 'copy.sql', '--input', 'e=e.jsonl'], { cwd });
    const flags = ['--input', `e=${name}`, '--mode', 'stream', '--threads', threads];
    const { child, ended } = launchNode([CLI, 'run', 'q.sql', ...flags], { cwd });
    // The first events go, and many blocks of them are read behind those while the dimension is silent.
    child.stdin.write(text(lines(versions.slice(0, 2))));
    await once(child.stdout, 'data');
    await setTimeout(500);
    child.stdin.end();
    const { stdout } = await ended;
    const rows = events.map(({ id, k }) => JSON.stringify(columns === 'id' ? { id } : { id, k }));
    expect(firstDifference(stdout.trimEnd().split('\n').sort(), rows.sort())).toBeUndefined();
  });

  test.each([
    ['batch', '1'],
    ['batch', '3'],
    ['stream', '3'],
  ])('rows too long to be written at once come in order, in %s mode with --threads %s', async (mode, threads) => {
    const long = 'x'.repeat(4000);
    const query = `SELECT id, IF(id BETWEEN 300000 AND 306000, '${long}', '') AS s ${JOIN}`;
    const { stdout } = await run('e.jsonl', text(eventLines), ['--mode', mode, '--threads', threads], query);
    const rows = events.map(({ id }) => JSON.stringify({ id, s: id >= 300_000 && id <= 306_000 ? long : '' }));
    const order = (all: string[]) => (mode === 'batch' ? all : all.sort());
    expect(firstDifference(order(stdout.trimEnd().split('\n')), order(rows))).toBeUndefined();
  });

  test('without WebAssembly the general paths give the same rows', async () => {
    const cwd = folderWith({
      'q.sql': `${SCRIPT} SELECT id, v ${JOIN}`,
      'd.jsonl': text(lines(versions.slice(0, 1000))),
      'e.jsonl': text(eventLines.slice(0, 5000)),
    });
    const args = ['--jitless', CLI, 'run', 'q.sql', '--input', 'e=e.jsonl', '--input', 'd=d.jsonl'];
    const { stdout } = await launchNode(args, { cwd }).ended;
    expect(firstDifference(stdout.trimEnd().split('\n'), expected.slice(0, 5000))).toBeUndefined();
  });

  test('a step after the shared ones gets the rows in order', async () => {
    const { stdout } = await run(
      'e.jsonl',
      text(eventLines),
      ['--threads', '3'],
      `SELECT id, v ${JOIN} LIMIT 5 OFFSET 390000`,
    );
    expect(stdout).toBe(text(expected.slice(390_000, 390_005)));
  });

  test('groups that are divided among the threads come in the order of their first rows', async () => {
    const query = 'SELECT MOD(id * 7, 50021) AS g, COUNT(*) AS n, MAX(k) AS k FROM e GROUP BY MOD(id * 7, 50021)';
    const { stdout, stats } = await run('e.jsonl', text(eventLines), ['--threads', '4'], query);
    const groups = new Map<number, { g: number; n: number; k: string }>();
    for (const { id, k } of events) {
      const g = (id * 7) % 50_021;
      const { n = 0, k: greatest = '' } = groups.get(g) ?? {};
      groups.set(g, { g, n: n + 1, k: k > greatest ? k : greatest });
    }
    const rows = Array.from(groups.values(), (group) => JSON.stringify(group));
    expect(firstDifference(stdout.trimEnd().split('\n'), rows)).toBeUndefined();
    expect(stats.threads).toBe(4);
  });

  test('a join whose table is divided among the threads keeps the order of its events', async () => {
    const query = 'SELECT v, id FROM d ASOF LEFT JOIN e ON d.k = e.k AND d.t >= e.t';
    const { stdout, stats } = await run('e.jsonl', text(eventLines), ['--threads', '4'], query);
    const latest = new Map<string, number>();
    let next = 0;
    const rows = versions.map(({ k, v, t }) => {
      for (; next < EVENTS && events[next].t <= t; next++) latest.set(events[next].k, events[next].id);
      return JSON.stringify({ v, id: latest.get(k) ?? null });
    });
    expect(firstDifference(stdout.trimEnd().split('\n'), rows)).toBeUndefined();
    expect(stats).toMatchObject({ threads: 4, joins: [{ versions: EVENTS }] });
  });

  const damaged = text(eventLines.with(350_000, '{"id":"x"}').with(399_000, '{oops'));

  test('the first bad row stops the run, with its own line', async () => {
    const { status, stderr } = await run('e.jsonl', damaged, ['--threads', '4']);
    expect(status).toBe(1);
    expect(stderr).toContain('e.jsonl:350001:');
  });

  test('rejects come in order', async () => {
    const { read, stats } = await run('e.jsonl', damaged, ['--threads', '4', '--rejects', 'r.jsonl']);
    expect(
      read('r.jsonl')
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line).line),
    ).toEqual([350_001, 399_001]);
    expect(stats).toMatchObject({ rejected: 2, sinks: [{ rows: EVENTS - 2 }] });
  });

  test('groups that fail on different threads do so in the order of their first rows', async () => {
    const query = `SELECT id / 2 AS g, SUM(IF(id % 800 < 2, 9000000000000000000, 0)) AS total FROM e GROUP BY id / 2`;
    const { read } = await run('e.jsonl', text(eventLines), ['--threads', '4', '--rejects', 'r.jsonl'], query);
    const groups = read('r.jsonl')
      .trimEnd()
      .split('\n')
      .map((line) => Object.values(JSON.parse(JSON.parse(line).text))[0]);
    expect(groups).toEqual(Array.from({ length: EVENTS / 800 }, (_, at) => 400 * at));
  });

  test('an expression that fails names its place in the script', async () => {
    const { status, stderr } = await run(
      'e.jsonl',
      text(eventLines),
      ['--threads', '4'],
      `SELECT 1 / (id - 380000) AS x ${JOIN}`,
    );
    expect(status).toBe(1);
    expect(stderr).toMatch(/q\.sql:3:\d+: .*zero/);
  });
});
