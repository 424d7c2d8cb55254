import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { asofInProcess, jsonLines } from '../support/command.js';
import { NEVER_IDLE } from '../support/events.js';
import { folderWith } from '../support/files.js';
import { seededRandom } from '../support/random.js';
import { type Row, type Simulation, simulate } from '../support/simulator.js';

const TABLE = `CREATE TABLE t (id INT, k INT, s STRING, v BIGINT, f DOUBLE, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '15' SECOND);`;
const CALLS = `COUNT(*) AS n, SUM(v) AS total, AVG(f) AS mean, MIN(s) AS least, COUNT(DISTINCT s) AS texts,
  SUM(DISTINCT v) FILTER (WHERE id % 3 > 0) AS once, COUNT(DISTINCT s, v) AS pairs, LISTAGG(s) AS list`;
const LATEST = '(SELECT * FROM t QUALIFY ROW_NUMBER() OVER (PARTITION BY id % 70 ORDER BY ts DESC) = 1)';
const windowed = (window: string) =>
  `SELECT k, window_start, window_end, ${CALLS} FROM TABLE(${window}) GROUP BY k, window_start, window_end`;
const over = (frame: string) =>
  `SELECT id, SUM(v) OVER w AS total, COUNT(DISTINCT s) OVER w AS texts, MAX(f) OVER w AS most FROM t
   WINDOW w AS (PARTITION BY k ORDER BY ts ${frame})`;

/** Those that endless input can serve. */
const STREAMING = {
  'a sort by time': 'SELECT * FROM t ORDER BY ts, s DESC',
  groups: `SELECT k, ${CALLS} FROM t GROUP BY k`,
  'one group': `SELECT ${CALLS} FROM t`,
  'distinct rows': 'SELECT DISTINCT s, k FROM t',
  'groups of rows that are taken back': `SELECT k, ${CALLS} FROM ${LATEST} GROUP BY k`,
  'one group of rows that are taken back': `SELECT COUNT(DISTINCT s) AS texts, SUM(DISTINCT v) AS once FROM ${LATEST}`,
  deduplication: `SELECT * FROM ${LATEST}`,
  'top-N': 'SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS place FROM t QUALIFY place <= 3',
  'top-N of rows that are taken back': `SELECT * FROM ${LATEST} QUALIFY ROW_NUMBER() OVER (PARTITION BY k ORDER BY v) <= 2`,
  'tumbling windows': windowed("TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '7' SECOND)"),
  'hopping windows': windowed("HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '15' SECOND)"),
  sessions: windowed("SESSION(TABLE t PARTITION BY k, DESCRIPTOR(ts), INTERVAL '3' SECOND)"),
  'running totals': over('ROWS UNBOUNDED PRECEDING'),
  'a frame of rows': over('ROWS 4 PRECEDING'),
  'a frame of time': over("RANGE INTERVAL '6' SECOND PRECEDING"),
  LAG: 'SELECT id, LAG(s, 2) OVER (PARTITION BY k ORDER BY ts) AS earlier FROM t',
};
const BOUNDED = {
  'a sort': 'SELECT * FROM t ORDER BY s DESC NULLS FIRST, f',
  'a sort with a limit': 'SELECT * FROM t ORDER BY v, s LIMIT 90',
  'a sort of groups': 'SELECT s, COUNT(DISTINCT v) AS n FROM t GROUP BY s ORDER BY n',
  'a frame that looks ahead': over('ROWS BETWEEN 1 PRECEDING AND 3 FOLLOWING'),
};

function rowsOf(seed: number): Row[] {
  const random = seededRandom(seed);
  const keyCount = random.pick([3, 25]);
  const orNull = <T>(value: T) => (random.chance(0.1) ? null : value);
  return Array.from({ length: 200 }, (_, id) => ({
    id,
    k: orNull(random.below(keyCount)),
    s: orNull(random.pick(['', 'é\0', 'a longer text ']) + random.below(15)),
    v: orNull(random.chance(0.03) ? 2n ** 54n + BigInt(random.below(2)) : random.below(40) - 20),
    f: orNull(random.below(1000) / 7),
    ts: 20_000 + id * 200 - random.below(8) * 1000,
    $at: 1_000_000 + id * 5,
  }));
}

async function expectSameRows(
  query: string,
  runs: readonly (Pick<Simulation, 'mode'> & Partial<Simulation>)[],
  settings = '',
) {
  let spilledBytes = 0;
  for (const [index, run] of runs.entries()) {
    const seed = query.length + index;
    const memory = index > 0 && seed % 2 === 0 ? '24 KB' : '1 B';
    const within = (limit: string) =>
      simulate({
        script: `${NEVER_IDLE} ${settings} SET 'asof.memory' = '${limit}'; ${TABLE} ${query}`,
        tables: { t: [rowsOf(seed)] },
        seed,
        startAt: 1_000_000,
        ...run,
      });
    const [free, tight] = [await within('1 GB'), await within(memory)];
    expect(free.rows.length).toBeGreaterThan(0);
    expect(free.stats.counters.spilledBytes).toBeUndefined();
    expect(tight.rows).toEqual(free.rows);
    spilledBytes += tight.stats.counters.spilledBytes ?? 0;
  }
  expect(spilledBytes).toBeGreaterThan(0);
}

describe('the rows and their order do not depend on the budget', () => {
  const ENDING = [{ mode: 'batch' }, { mode: 'stream' }] as const;
  const LIVE = { mode: 'stream', liveUntil: 1_001_200, updating: true } as const;

  test.each(Object.entries(STREAMING))('%s', (_, query) => expectSameRows(query, [...ENDING, LIVE]));
  test.each(Object.entries(BOUNDED))('%s', (_, query) => expectSameRows(query, ENDING));
  test.each(['groups', 'top-N', 'running totals'] as const)('%s whose state expires', (name) =>
    expectSameRows(STREAMING[name], [LIVE], "SET 'table.exec.state.ttl' = '150 ms';"),
  );
});

test('a batch GROUP BY gives its groups in the order of their first rows', async () => {
  const rows = rowsOf(1);
  for (const memory of ['1 B', '1 GB']) {
    const script = `SET 'asof.memory' = '${memory}'; ${TABLE} SELECT s, COUNT(DISTINCT v) AS n FROM t GROUP BY s`;
    const result = await simulate({ script, tables: { t: [rows] }, seed: 1, mode: 'batch', startAt: 2_000_000 });
    const valuesOf = (s: unknown) => rows.flatMap((row) => (row.s === s && row.v !== null ? row.v : []));
    expect(result.rows).toEqual([...new Set(rows.map(({ s }) => s))].map((s) => ({ s, n: new Set(valuesOf(s)).size })));
  }
});

describe('on files', () => {
  const COUNT = 26_000;
  /** The partition 1 is too long for the heap, and lies between two short ones. */
  const partitionOf = (id: number) => (id < 50 ? 0 : id < COUNT - 50 ? 1 : 2);
  const csv = Array.from(
    { length: COUNT },
    (_, id) => `${id},${partitionOf(id)},${Math.floor(id / 9000)},${id % 5000}\n`,
  );

  async function run(query: string, settings: (folder: string) => string = () => '') {
    const folder = folderWith({ 't.csv': `id,k,band,v\n${csv.toReversed().join('')}` });
    const script = folderWith({
      'job.sql': `SET 'asof.memory' = '200 KB'; SET 'asof.temp-dir' = '${folder}/spill'; ${settings(folder)}
        CREATE TABLE t (id INT, k INT, band INT, v INT)
          WITH ('connector' = 'filesystem', 'path' = '${folder}/t.csv', 'format' = 'csv', 'csv.header' = 'true');
        ${query}`,
    });
    return { folder, ...(await asofInProcess(['run', join(script, 'job.sql')])) };
  }

  function openFilesIn(folder: string): string[] {
    const paths = readdirSync('/proc/self/fd').map((fd) => `/proc/self/fd/${fd}`);
    return paths.filter((path) => existsSync(path) && readlinkSync(path).startsWith(folder));
  }

  test('functions that look ahead see all of a long partition', async () => {
    const { stdout, stderr } = await run(`SELECT id, LEAD(id, 9000, -1) OVER w AS later, LAG(id) OVER w AS earlier,
      NTILE(2) OVER w AS half, PERCENT_RANK() OVER w AS share,
      SUM(id) OVER (w ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS near FROM t WINDOW w AS (PARTITION BY k ORDER BY id)`);
    const expected = [0, 1, 2].flatMap((k) => {
      const ids = [...csv.keys()].filter((id) => partitionOf(id) === k);
      return ids.map((id, at) => ({
        id,
        later: ids[at + 9000] ?? -1,
        earlier: ids[at - 1] ?? null,
        half: at < ids.length / 2 ? 1 : 2,
        share: at / (ids.length - 1),
        near: (ids[at - 1] ?? 0) + id + (ids[at + 1] ?? 0),
      }));
    });
    expect(stdout).toBe(expected.map((row) => `${JSON.stringify(row)}\n`).join(''));
    expect(stderr).toMatch(/spilled \d+ MB to disk/);
  });

  test('a frame takes in all peers, however many', async () => {
    const { stdout } = await run(`SELECT DISTINCT band, COUNT(*) OVER w AS n, COUNT(DISTINCT id) OVER w AS ids,
      COUNT(DISTINCT v) OVER w AS vs, CUME_DIST() OVER w AS share FROM t WINDOW w AS (ORDER BY band)`);
    expect(jsonLines(stdout)).toEqual(
      [9000, 18_000, COUNT].map((n, band) => ({ band, n, ids: n, vs: 5000, share: n / COUNT })),
    );
  });

  test.runIf(process.platform === 'linux').each([
    ['ends', 'SELECT id FROM t ORDER BY v', 0],
    ['stops at a limit', 'SELECT * FROM (SELECT id, COUNT(DISTINCT v) AS n FROM t GROUP BY id) LIMIT 1', 0],
    ['fails', 'SELECT 1 / (n - 9000) AS x FROM (SELECT ROW_NUMBER() OVER (ORDER BY v) AS n FROM t)', 1],
  ])('no spill file is left when a run %s', async (_, query, expected) => {
    const { folder, status } = await run(query);
    expect(status).toBe(expected);
    expect(readdirSync(join(folder, 'spill'))).toEqual([]);
    expect(openFilesIn(folder)).toEqual([]);
  });

  test('a folder that cannot take spill files is named, with the cures', async () => {
    const { stderr } = await run(
      'SELECT id FROM t ORDER BY v',
      (folder) => `SET 'asof.temp-dir' = '${folder}/t.csv/x';`,
    );
    expect(stderr).toMatch(/a sort has outgrown 'asof.memory' and spills to .*t\.csv\/x.*SET 'asof.temp-dir'/);
  });
});
