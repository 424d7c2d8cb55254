import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { Engine } from '../../src/api/engine.js';
import { columnExpr } from '../../src/expr/expression.js';
import { Session } from '../../src/index.js';
import type { Distribution } from '../../src/operators/exchange/node.js';
import type { Catalog } from '../../src/plan/catalog.js';
import { needsUserCode } from '../../src/plan/operators.js';
import type { Plan } from '../../src/plan/plan.js';
import { mapPlan } from '../../src/plan/rewrite/map-plan.js';
import { allNodes } from '../../src/plan/tree.js';
import { events, pricing } from '../process/support.js';
import { ROOT } from '../support/files.js';
import { type Row, type Simulation, simulate } from '../support/simulator.js';

const TABLES = `
  CREATE TABLE users (k STRING, n INT, ts TIMESTAMP_LTZ(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR ts AS ts);
  CREATE TABLE accounts (k STRING, n INT, PRIMARY KEY (k) NOT ENFORCED)
    WITH ('connector' = 'filesystem', 'path' = 'accounts.jsonl', 'format' = 'debezium-json');`;

const rowsOf = (count: number, stepMs: number): Row[] =>
  Array.from({ length: count }, (_, at) => ({ k: 'abc'[at % 3], n: (at * 7) % 11, ts: at * stepMs }));

const tables = {
  orders: [rowsOf(30, 400)],
  rates: [rowsOf(12, 900)],
  users: [rowsOf(9, 1300)],
  accounts: [rowsOf(6, 1).map((row, at): Row => ({ ...row, $kind: 'insert', $event: ['change', at, at, at, null] }))],
};

function prepare(catalog: Catalog) {
  const session = new Session(new Engine(catalog, {}));
  for (const name of ['orders', 'rates']) events(session, name);
  pricing(session);
  session.createFunction('twice', { parameters: ['INT'], returns: 'INT', evaluate: (n) => 2 * n });
  session.createFunction('squares', {
    parameters: ['INT'],
    returns: 'INT',
    create: () => 0,
    add: (sum, n) => sum + n * n,
    merge: (a, b) => a + b,
    result: (sum) => sum,
  });
}

const windowed = (call: string, shape: string) => `TABLE(${call}(TABLE orders, DESCRIPTOR(ts), ${shape}))`;
const HOPS = windowed('HOP', "INTERVAL '1' SECOND, INTERVAL '3' SECOND");
const SESSIONS = "TABLE(SESSION(TABLE orders PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' SECOND))";

/** Each query, and the kinds of its steps that need the user's code. */
const QUERIES: [string, ...string[]][] = [
  ["SELECT UPPER(k) AS k, n * 1.5 AS n, x'00ff' AS raw, MAP['a', n] AS m FROM orders WHERE n > 2 AND k LIKE '_'"],
  ["SELECT k, e FROM orders CROSS JOIN UNNEST(ARRAY[n, 1]) AS t (e) UNION ALL VALUES ('z', 9)"],
  ['SELECT k, n FROM orders ORDER BY n DESC, ts LIMIT 5 OFFSET 2'],
  ["SELECT k, COUNT(DISTINCT n), AVG(n), LISTAGG(k, '-'), FIRST_VALUE(n), ARRAY_AGG(n) FROM orders GROUP BY k"],
  [`SELECT window_start, k, SUM(n) FILTER (WHERE n > 1) FROM ${HOPS} GROUP BY window_start, window_end, k`],
  [`SELECT k, n, window_end FROM ${SESSIONS}`],
  ['SELECT k, SUM(n) OVER w, LAG(n) OVER w FROM orders WINDOW w AS (PARTITION BY k ORDER BY ts)'],
  [
    `SELECT * FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, k) AS place
      FROM (SELECT k, SUM(n) AS total FROM orders GROUP BY k)) WHERE place <= 2`,
  ],
  ['SELECT o.k, r.n FROM orders o LEFT JOIN rates r ON o.n = r.n'],
  ["SELECT o.k, r.n FROM orders o JOIN rates r ON o.k = r.k AND r.ts BETWEEN o.ts AND o.ts + INTERVAL '2' SECOND"],
  [
    `SELECT o.n, u.n, v.n, MATCH_REASON(u) FROM orders o
      LEFT JOIN users FOR SYSTEM_TIME AS OF o.ts u ON o.k = u.k JOIN users FOR SYSTEM_TIME AS OF o.ts v ON o.k = v.k`,
  ],
  ['SELECT o.n, r.n FROM orders o ASOF JOIN rates r ON o.k = r.k AND o.ts > r.ts AND r.n > 3'],
  ['SELECT * FROM accounts'],
  ['SELECT twice(n) FROM orders WHERE twice(n) > 4', 'filter', 'project'],
  ['SELECT k, squares(n) FROM orders GROUP BY k', 'aggregate'],
  ['SELECT k, SUM(twice(n)) FROM orders GROUP BY k', 'aggregate'],
  [`SELECT window_end, squares(n) FROM ${HOPS} GROUP BY window_start, window_end`, 'aggregate', 'window'],
  ['SELECT squares(n) OVER (PARTITION BY k ORDER BY ts) FROM orders', 'over'],
  ['SELECT o.k FROM orders o JOIN rates r ON o.k = r.k AND twice(o.n) > r.n', 'join'],
  [
    'SELECT o.k FROM orders o JOIN users FOR SYSTEM_TIME AS OF o.ts u ON o.k = u.k AND twice(o.n) > u.n',
    'temporal-join',
  ],
  ["SELECT n FROM priced WHERE what = 'sum' UNION ALL SELECT n FROM priced", 'process'],
];

const nodesOf = ({ sinks }: Plan) => allNodes(sinks.map(({ input }) => input));

async function rowsFrom(query: string, options: Partial<Simulation> = {}) {
  return (await simulate({ script: TABLES + query, tables, prepare, seed: 1, mode: 'stream', ...options })).rows;
}

describe.each(QUERIES)('%s', (query, ...withUserCode) => {
  test.each([{ mode: 'batch' }, { mode: 'stream', crashes: 2 }] as const)(
    'gives the same rows from a copy of its nodes, with only the code that they ask for: %o',
    async (options) => {
      const copied = (plan: Plan): Plan => {
        const kinds = nodesOf(plan).flatMap((node) => (needsUserCode(node) ? node.kind : []));
        expect([...new Set(kinds)].sort()).toEqual(withUserCode);
        const code = kinds.length > 0 ? {} : { functions: undefined, aggregates: undefined, processors: undefined };
        return { ...plan, ...code, sinks: structuredClone(plan.sinks) };
      };
      const rows = await rowsFrom(query, options);
      expect(rows.length).toBeGreaterThan(0);
      expect(await rowsFrom(query, { ...options, rewrite: copied })).toEqual(rows);
    },
  );

  test('gives the same rows in one task with an exchange on every edge', async () => {
    const exchanged = (plan: Plan): Plan => {
      let count = 0;
      const sinks = mapPlan(plan.sinks, (input) => {
        const { output } = input;
        const ways: Distribution[] = [
          { kind: 'hash', keys: output.map(columnExpr) },
          { kind: 'single' },
          { kind: 'any' },
        ];
        return { kind: 'exchange', name: `edge-${++count}`, input, distribution: ways[count % ways.length], output };
      });
      return { ...plan, sinks };
    };
    expect(await rowsFrom(query, { rewrite: exchanged })).toEqual(await rowsFrom(query));
  });
});

test('the queries have a node of every operator', async () => {
  const kinds = new Set(['exchange']);
  const noting = (plan: Plan): Plan => {
    for (const { kind } of nodesOf(plan)) kinds.add(kind);
    return plan;
  };
  for (const [query] of QUERIES) await rowsFrom(query, { rewrite: noting });
  const paths = readdirSync(join(ROOT, 'src/operators'), { recursive: true, encoding: 'utf8' });
  const operators = paths.flatMap((path) => /^(.+)[/\\]node\.ts$/.exec(path)?.[1] ?? []);
  expect([...kinds].sort()).toEqual([...operators, 'scan'].sort());
});

test('a worker thread can create any step without the parser, the binder, a format or a connector', async () => {
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['src/plan/operators.ts'],
    bundle: true,
    packages: 'external',
    platform: 'node',
    write: false,
    metafile: true,
  });
  const others = Object.keys(metafile.inputs).filter((path) => !/^src\/(types|expr|state|operators)\//.test(path));
  expect(others.sort()).toEqual(['src/plan/operators.ts', 'src/plan/scan.ts']);
});
