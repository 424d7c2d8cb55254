// Joins under a tiny memory budget are held to their runs with no limit: the rows, their order, and the figures.
import { describe, expect, test } from 'vitest';
import { type Random, seededRandom } from '../support/random.js';
import { type Row, type Simulation, simulate, sorted } from '../support/simulator.js';

const SEEDS = Array.from({ length: Number(process.env.MODEL_SEEDS ?? 4) }, (_, index) => index + 1);
const BUDGETS = ['1 B', '6 KB', '24 KB'];
const COLUMNS = 'k STRING, ts TIMESTAMP(3), until TIMESTAMP(3), v INT';
const WATERMARK = "WATERMARK FOR ts AS ts - INTERVAL '0.2' SECOND";

/** Of one key, a few, or many with one that has most rows; in the order of time, against it, or in none. */
function randomRows(random: Random, count: number, deleteChance = 0): Row[] {
  const [keyCount, hotChance] = random.pick([
    [1, 0],
    [4, 0],
    [200, 0],
    [60, 0.7],
  ]);
  const span = random.pick([30, 1000]);
  const direction = random.pick([1, -1, 0]);
  const rows = Array.from({ length: count }, (): Row => {
    const ts = 10 + random.below(span);
    return {
      k: random.chance(0.02) ? null : `key ${random.chance(hotChance) ? 0 : random.below(keyCount)}`,
      ts,
      until: random.chance(0.005) ? null : ts + random.below(random.chance(0.03) ? span : 3),
      v: random.chance(0.05) ? null : random.below(100),
      ...(random.chance(deleteChance) && { $kind: 'delete' }),
    };
  });
  return rows.sort((a, b) => direction * ((a.ts as number) - (b.ts as number)));
}

async function bothWays(simulation: Simulation) {
  const budget = BUDGETS[simulation.seed % BUDGETS.length];
  const free = await simulate(simulation);
  const limited = await simulate({ ...simulation, script: `SET 'asof.memory' = '${budget}'; ${simulation.script}` });
  expect(free.stats.counters.spilledBytes).toBeUndefined();
  return { free, limited, hasSpilled: limited.stats.counters.spilledBytes > 0 };
}

const FACTS = 'MATCH_REASON(d) AS reason, VALID_FROM(d) AS since, VALID_TO(d) AS upto';
const asOf = (clause = '', on = '') =>
  `SELECT e.k, e.ts, d.v, ${FACTS} FROM e LEFT JOIN d FOR SYSTEM_TIME AS OF e.ts ${clause} ON e.k = d.k ${on}`;
const nearest = (on: string) => `SELECT e.k, e.ts, d.v, ${FACTS} FROM e ASOF LEFT JOIN d ON e.k = d.k AND ${on}`;
const VERSIONED = `PRIMARY KEY (k) NOT ENFORCED, ${WATERMARK}`;
const VALIDITY = 'PRIMARY KEY (k) NOT ENFORCED, PERIOD FOR SYSTEM_TIME (ts, until)';

const TEMPORAL_JOINS: [name: string, query: string, declared?: string, deletes?: boolean][] = [
  ['as of', asOf(), VERSIONED, true],
  ['within, or earliest', asOf("WITHIN INTERVAL '0.3' SECOND OR EARLIEST"), VERSIONED, true],
  ['inner, with a condition', asOf('', 'AND d.v < e.v').replace('LEFT ', ''), VERSIONED],
  ['on a validity table', asOf('OR EARLIEST'), VALIDITY],
  [
    'of the current version',
    'SELECT e.k, d.v FROM e LEFT JOIN d FOR SYSTEM_TIME AS OF PROCTIME() ON e.k = d.k',
    VERSIONED,
    true,
  ],
  ['strictly before', nearest('e.ts > d.ts')],
  ['forward', nearest('e.ts <= d.ts'), VERSIONED, true],
  ['falling back', nearest('e.ts >= d.ts AND d.v > e.v + 60')],
  ['falling forward', nearest('e.ts < d.ts AND d.v > e.v + 60')],
  [
    'twice to one table',
    `${asOf()} LEFT JOIN d FOR SYSTEM_TIME AS OF e.until AS later ON later.k = d.k WHERE later.v > 9`,
    VERSIONED,
  ],
  [
    'of a table to itself',
    'SELECT e.k, e.ts, d.v FROM d AS e LEFT JOIN d FOR SYSTEM_TIME AS OF e.until ON e.k = d.k',
    VERSIONED,
  ],
];

describe.each([
  ['batch mode', { mode: 'batch' }],
  ['stream mode, with the table read first', { mode: 'stream', readsFirst: true }],
  ['stream mode, with the table read among the events', { mode: 'stream' }],
] as const)('a temporal join that spills, in %s', (_, run) => {
  test.each(TEMPORAL_JOINS)('%s', async (_, query, declared = WATERMARK, deletes = false) => {
    const isReadFirst = run.mode === 'batch' || 'readsFirst' in run;
    let spills = 0;
    for (const seed of SEEDS) {
      const random = seededRandom(seed);
      const versions = randomRows(random, 400, deletes ? random.pick([0.1, 0.97]) : 0);
      const tables = { e: [randomRows(random, 150)], d: [versions.slice(0, 150), versions.slice(150)] };
      const script = `CREATE TABLE e (${COLUMNS}, ${WATERMARK}); CREATE TABLE d (${COLUMNS}, ${declared}); ${query}`;
      const { free, limited, hasSpilled } = await bothWays({ script, tables, seed, ...run });
      // A cache counts only the versions that it holds.
      const figures = ({ joins }: typeof free.stats) =>
        joins.map((join) => ({ ...join, stateBytes: 0, ...(!isReadFirst && { versions: 0 }) }));
      expect(limited.rows, `seed ${seed}`).toEqual(free.rows);
      expect(figures(limited.stats), `seed ${seed}`).toEqual(figures(free.stats));
      spills += Number(hasSpilled);
    }
    expect(spills).toBeGreaterThan(0);
  });
});

test.each([
  ['a log that has lost its start', '', { mode: 'batch' }, true],
  ['a cap on versions', "SET 'asof.history.max-versions' = '3';", { mode: 'stream', readsFirst: true }, false],
  ['a retention', "SET 'asof.history.retention' = '10 ms';", { mode: 'stream', liveUntil: 100 }, false],
] as const)(
  'history that has gone through %s is expired in a table that spills too',
  async (_, setting, run, isLossy) => {
    let expired = 0;
    for (const seed of SEEDS) {
      const random = seededRandom(seed);
      const [early, late] = [randomRows(random, 200), randomRows(random, 200)];
      // Where the run is live, one event moves the horizon, the versions follow, and the other events are late.
      const at = (time: number, rows: Row[]) =>
        rows.map((row) => ({ ...row, ...('liveUntil' in run && { $at: time }) }));
      const tables = {
        e: [[{ k: 'key 0', ts: 700 }, ...at(80, randomRows(random, 150))]],
        d: [at(20, early), at(20, late).map((row) => ({ ...row, $followsLoss: isLossy }))],
      };
      const script = `${setting} CREATE TABLE e (${COLUMNS}, ${WATERMARK}); CREATE TABLE d (${COLUMNS}, ${VERSIONED}); ${asOf()}`;
      const { free, limited, hasSpilled } = await bothWays({ script, tables, seed, ...run });
      expect(limited.rows, `seed ${seed}`).toEqual(free.rows);
      if (hasSpilled) expired += limited.stats.joins[0].unmatched.expired ?? 0;
    }
    expect(expired).toBeGreaterThan(0);
  },
);

test('endless events are joined to a table that has spilled as they come', async () => {
  const random = seededRandom(1);
  const values = Array.from(
    { length: 300 },
    (_, v) => `('key ${random.below(9)}', TO_TIMESTAMP_LTZ(${random.below(500)}, 3), ${v})`,
  );
  const script = `CREATE TABLE e (${COLUMNS}, ${WATERMARK});
    CREATE VIEW d AS SELECT k, CAST(ts AS TIMESTAMP(3)) AS ts, v FROM (VALUES ${values.join()}) AS t (k, ts, v);
    SELECT e.k, e.ts, d.v, o.v AS w FROM e ASOF LEFT JOIN d ON e.k = d.k AND e.ts >= d.ts LEFT JOIN d AS o ON o.ts = e.ts`;
  const e = [randomRows(random, 100).map((row, index) => ({ ...row, $at: index }))];
  const run = { script, tables: { e }, seed: 1, mode: 'stream', readsFirst: true, liveUntil: 200 } as const;
  const { free, limited, hasSpilled } = await bothWays(run);
  expect(free.rows.length).toBeGreaterThanOrEqual(100);
  expect([limited.rows, hasSpilled]).toEqual([free.rows, true]);
});

test('a checkpointed join loses no event to a table that is not stored and spills', async () => {
  let spills = 0;
  for (const seed of SEEDS) {
    const random = seededRandom(seed);
    const tables = {
      e: [randomRows(random, 100)],
      d: [randomRows(random, 300).map((row, at) => ({ ...row, k: `key ${at % 90}` }))],
    };
    const script = `CREATE TABLE e (${COLUMNS}, ${WATERMARK}); CREATE TABLE d (${COLUMNS}, ${VERSIONED}); ${asOf()}`;
    const run = { script, tables, seed, mode: 'batch', crashes: 20, volatileTables: ['d'] } as const;
    const { free, limited, hasSpilled } = await bothWays(run);
    expect(limited.rows, `seed ${seed}`).toEqual(free.rows);
    spills += Number(hasSpilled);
  }
  expect(spills).toBeGreaterThan(0);
});

const ORDINARY_JOINS = [
  'a.k = b.k',
  'a.k IS NOT DISTINCT FROM b.k AND a.v < b.v - 80',
  'a.v < b.v - 90',
  "a.k = b.k AND b.until BETWEEN a.until - INTERVAL '0.002' SECOND AND a.until + INTERVAL '0.005' SECOND",
];

describe.each(['batch', 'stream'] as const)('an ordinary join that spills, in %s mode', (mode) => {
  test.each(ORDINARY_JOINS)('on %s', async (on) => {
    for (const seed of SEEDS) {
      const random = seededRandom(seed);
      const type = ['FULL', 'INNER', 'LEFT', 'RIGHT'][seed % 4];
      const tables = { a: [randomRows(random, 60)], b: [randomRows(random, 400)] };
      const [left, right] = type === 'RIGHT' ? ['b', 'a'] : ['a', 'b'];
      const script = `CREATE TABLE a (${COLUMNS}); CREATE TABLE b (${COLUMNS});
        SELECT a.k, a.v, b.ts, b.v AS w FROM ${left} ${type} JOIN ${right} ON ${on}`;
      const { free, limited, hasSpilled } = await bothWays({ script, tables, seed, mode });
      expect(JSON.stringify(limited.rows), `seed ${seed}`).toBe(JSON.stringify(free.rows));
      expect(hasSpilled || seed % BUDGETS.length === 2).toBe(true);
    }
  });
});

test('a join of a table to itself spills the rows that come before their partners', async () => {
  const tables = { a: [randomRows(seededRandom(2), 300)] };
  const script = `CREATE TABLE a (${COLUMNS}); SELECT x.ts, y.v FROM a AS x FULL JOIN a AS y ON x.ts = y.until`;
  const { free, limited, hasSpilled } = await bothWays({ script, tables, seed: 1, mode: 'batch' });
  expect([limited.rows, hasSpilled]).toEqual([free.rows, true]);
});

test.each([
  ['an ordinary join', 'a.k = b.k AND a.v = b.v', (rows: Row[]) => rows],
  ['an interval join', "a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '0.01' SECOND", sorted],
])('%s of two endless tables spills', async (_, on, comparable) => {
  let spills = 0;
  for (const seed of SEEDS) {
    const random = seededRandom(seed);
    const tables = { a: [randomRows(random, 200)], b: [randomRows(random, 200)] };
    const script = `CREATE TABLE a (${COLUMNS}, ${WATERMARK}); CREATE TABLE b (${COLUMNS}, ${WATERMARK});
      SELECT a.ts, a.v, b.ts AS other FROM a FULL JOIN b ON ${on}`;
    const run = { script, tables, seed, mode: 'stream', liveUntil: 100, updating: true } as const;
    const { free, limited, hasSpilled } = await bothWays(run);
    expect(comparable(limited.rows), `seed ${seed}`).toEqual(comparable(free.rows));
    spills += Number(hasSpilled);
  }
  expect(spills).toBeGreaterThan(0);
});

test('an interval join that outgrows its budget between checkpoints gives the same rows across crashes', async () => {
  for (const seed of SEEDS) {
    const random = seededRandom(seed);
    const inOrder = () => randomRows(random, 150).sort((a, b) => (a.ts as number) - (b.ts as number));
    const script = `CREATE TABLE a (${COLUMNS}, ${WATERMARK}); CREATE TABLE b (${COLUMNS}, ${WATERMARK});
      SELECT a.k, b.v FROM a FULL JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '0.003' SECOND`;
    const run = { script, tables: { a: [inOrder()], b: [inOrder()] }, seed, mode: 'stream' } as const;
    const { limited } = await bothWays({ ...run, crashes: 3 });
    expect(sorted(limited.rows), `seed ${seed}`).toEqual(sorted((await simulate({ ...run, mode: 'batch' })).rows));
  }
});
