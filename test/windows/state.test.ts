/** Drives the operators by hand, to see what reaches an updating sink and what the state holds on the way. */
import { describe, expect, test } from 'vitest';
import { sinkCapabilities } from '../../src/connectors/capabilities.js';
import type { Connector } from '../../src/connectors/connector.js';
import { NO_PROGRESS } from '../../src/operators/progress.js';
import { Catalog } from '../../src/plan/catalog.js';
import { explainPlan } from '../../src/plan/explain.js';
import { Dataflow } from '../../src/runtime/dataflow.js';
import { parseScript } from '../../src/sql/parse.js';
import { MemoryBackend } from '../../src/state/backends/memory.js';
import { MemoryBudget } from '../../src/state/memory/budget.js';
import { memoryStorage, Storage } from '../../src/state/storage.js';
import { readDefinitions } from '../../src/state/stores/definition.js';
import { readStore } from '../../src/state/stores/read-store.js';
import { batchFromRows, rowAt } from '../../src/types/batch.js';

const EVENTS = 'CREATE TABLE events (k STRING, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);';
const KINDS = ['+I', '-U', '+U', '-D'];

function planOf(script: string) {
  const substitute = ({ name }: { name: string }, base: Connector): Connector => ({
    capabilities: { ...base.capabilities, bounded: false, updating: name === 'latest' },
  });
  const catalog = new Catalog({ baseDir: '.', substitute });
  for (const statement of parseScript({ name: 'test.sql', text: EVENTS + script })) catalog.apply(statement);
  const printTo = () => ({ capabilities: sinkCapabilities('test', true) });
  return catalog.plan({ printTo, keepsDimensionColumns: true });
}

async function start(script: string, storage = memoryStorage()) {
  const clock = { now: 0 };
  const now = () => clock.now;
  const written: string[] = [];
  const commitSizes: number[] = [];
  const dataflow = new Dataflow({
    sinks: planOf(script).sinks,
    context: {
      streaming: true,
      env: { timeZone: 'UTC', now },
      storage,
      memory: new MemoryBudget(),
      now,
      believableUpTo: () => Infinity,
      count() {},
    },
    sinkOperator: ({ input }) => ({
      async push(_, batch) {
        const types = input.output.map(({ type }) => type);
        for (let row = 0; row < batch.length; row++)
          written.push(`${KINDS[batch.kinds?.[row] ?? 0]} ${JSON.stringify(rowAt(batch, types, row))}`);
      },
      async advance() {},
    }),
  });
  await dataflow.restore();
  const [source] = dataflow.sources;
  const outlet = dataflow.outletOf(source);
  const settle = async () => {
    if (storage.hasBackend) dataflow.snapshot();
    commitSizes.push(storage.uncommittedBytes);
    await storage.commit();
    return written.splice(0);
  };
  return {
    commitSizes,
    async send(...rows: { k: string | null; v?: number; ts?: number }[]) {
      const values = rows.map((row) => source.output.map(({ name }) => row[name as 'k'] ?? (name === 'k' ? null : 0)));
      await outlet.push(
        batchFromRows(
          source.output.map(({ type }) => type),
          values,
        ),
      );
      return settle();
    },
    async advance(watermark: number) {
      await outlet.advance({ ...NO_PROGRESS, watermark });
      return settle();
    },
    async tick(time: number) {
      clock.now = time;
      await dataflow.tick();
      return settle();
    },
    async read(name: string, from?: unknown, to?: unknown) {
      const definition = (await readDefinitions(storage.committed)).find((each) => each.name === name);
      const { kind, store } = readStore(storage.committed, definition!);
      const entries = [];
      for await (const entry of 'fetchRange' in store
        ? store.fetchRange(from, to)
        : kind === 'keyValue'
          ? store.range(from, to)
          : [])
        entries.push(entry);
      return entries;
    },
  };
}

describe('an upsert sink', () => {
  const LATEST = "CREATE TABLE latest (k STRING PRIMARY KEY NOT ENFORCED, n BIGINT) WITH ('connector' = 'blackhole');";

  test('gets an upsert for each change, and a delete when HAVING lets a key go', async () => {
    const script = `${LATEST} INSERT INTO latest SELECT k, SUM(v) FROM events GROUP BY k HAVING SUM(v) < 10`;
    const run = await start(script);
    expect(await run.send({ k: 'a', v: 1 }, { k: 'b', v: 2 })).toEqual(['+I ["a",1]', '+I ["b",2]']);
    expect(await run.send({ k: 'a', v: 3 }, { k: 'b', v: 0 })).toEqual(['+U ["a",4]']);
    expect(await run.send({ k: 'a', v: 6 }, { k: 'b', v: 1 })).toEqual(['-D ["a",4]', '+U ["b",3]']);
    expect(explainPlan(planOf(script))).not.toContain('keeps the rows');
  });

  test('whose key several rows share gets the latest that is left', async () => {
    const run = await start(
      `${LATEST} INSERT INTO latest SELECT 'all', SUM(v) FROM events GROUP BY k HAVING SUM(v) < 10`,
    );
    await run.send({ k: 'a', v: 1 });
    expect(await run.send({ k: 'b', v: 2 })).toEqual(['+U ["all",2]']);
    expect(await run.send({ k: 'b', v: 10 })).toEqual(['+U ["all",1]']);
    expect(await run.send({ k: 'a', v: 10 })).toEqual(['-D ["all",1]']);
  });
});

test('the group of NaN does not pass for that of NULL in a store', async () => {
  const run = await start('totals := SELECT CAST(k AS DOUBLE) AS x, SUM(v) AS total FROM events GROUP BY 1');
  await run.send({ k: null, v: 1 }, { k: 'NaN', v: 2 });
  expect(await run.read('totals')).toEqual([
    { key: null, value: { x: null, total: 1 } },
    { key: Number.NaN, value: { x: 'NaN', total: 2 } },
  ]);
});

test('state that would grow for ever is flagged, unless it has a time to live or a window', () => {
  const warningsOf = (script: string) => planOf(script).warnings.join();
  expect(explainPlan(planOf('SELECT DISTINCT k FROM events'))).toMatch(
    /Warning: DISTINCT k .* for ever.*table\.exec\.state\.ttl/,
  );
  expect(warningsOf('SELECT COUNT(DISTINCT k) FROM events')).toMatch(/COUNT\(DISTINCT\) keeps the values/);
  expect(warningsOf('SELECT COUNT(*) FROM events')).toBe('');
  expect(warningsOf("SET 'table.exec.state.ttl' = '1 h'; SELECT DISTINCT k FROM events")).toBe('');
  const windows = "TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' HOUR))";
  expect(warningsOf(`SELECT k FROM ${windows} GROUP BY k, window_start, window_end`)).toBe('');
});

describe.each([
  ['in memory', '', () => memoryStorage()],
  ['durable', '', () => new Storage(new MemoryBackend())],
  ['larger than its cache', "SET 'asof.state.cache-size' = '1 kb';", () => new Storage(new MemoryBackend())],
])('state %s', (_, settings, storageOf) => {
  test('forgets a key that has been quiet for the time to live', async () => {
    const script = "SET 'table.exec.state.ttl' = '8 s'; counts := SELECT k, COUNT(*) AS n FROM events GROUP BY k;";
    const run = await start(settings + script, storageOf());
    await run.send({ k: 'a' }, { k: 'b' });
    await run.tick(7999);
    expect(await run.send({ k: 'b' })).toEqual(['-U ["b",1]', '+U ["b",2]']);
    await run.tick(9000);
    expect(await run.read('counts')).toEqual([{ key: 'b', value: { k: 'b', n: 2 } }]);
    expect(await run.send({ k: 'a' }, { k: 'b' })).toEqual(['+I ["a",1]', '-U ["b",2]', '+U ["b",3]']);
  });

  test("shows windows by key range under the view's name, until the retention is over", async () => {
    const run = await start(
      `${settings} SET 'asof.window.retention' = '5 s';
      totals := SELECT SUM(v) AS total, 6 / SUM(v) AS share
      FROM TABLE(TUMBLE(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY k, window_start, window_end;`,
      storageOf(),
    );
    await run.send({ k: 'c', v: 1 }, { k: 'a', v: 2, ts: 1500 }, { k: null, v: 3 }, { k: 'b', v: 0 });
    expect(await run.read('totals', 'a', 'b')).toEqual([
      { key: 'a', start: 1000, end: 2000, value: { total: 2, share: 3 } },
      { key: 'b', start: 0, end: 1000, value: { total: 0, share: null } },
    ]);
    await run.send({ k: 'b', v: 6 });
    expect(await run.advance(1000)).toHaveLength(3);
    expect((await run.read('totals')).map(({ key, value }) => [key, value.total])).toEqual([
      [null, 3],
      ['a', 2],
      ['b', 6],
      ['c', 1],
    ]);
    await run.advance(6000);
    expect((await run.read('totals')).map(({ key }) => key)).toEqual(['a']);
  });

  test('shows sessions as they merge', async () => {
    const run = await start(
      `${settings} visits := SELECT COUNT(*) AS n
      FROM TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY k, window_start, window_end;`,
      storageOf(),
    );
    await run.send({ k: 'a', ts: 0 }, { k: 'a', ts: 2000 }, { k: 'b', ts: 0 });
    expect(await run.read('visits', 'a', 'a')).toHaveLength(2);
    await run.send({ k: 'a', ts: 1000 });
    expect(await run.read('visits', 'a', 'a')).toEqual([{ key: 'a', start: 0, end: 3000, value: { n: 3 } }]);
    expect(await run.advance(3000)).toEqual(['+I [1]']);
    expect(await run.advance(1e9)).toEqual(['+I [3]']);
    expect(await run.read('visits')).toEqual([]);
  });
});

test('a closed window leaves nothing in the storage', async () => {
  const storage = new Storage(new MemoryBackend());
  const windows = "TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '2' SECOND))";
  const run = await start(`SELECT COUNT(*) FROM ${windows} GROUP BY k, window_start, window_end`, storage);
  const entries = async () =>
    (await Promise.all(storage.openedMaps().map(async (name) => storage.map(name).count()))).reduce((a, b) => a + b);
  const sizes = new Set<number>();
  for (let ts = 0; ts < 60_000; ts += 1000) {
    await run.send(...Array.from({ length: 100 }, (_, key) => ({ k: String(key), ts })));
    expect(await run.advance(ts + 1000)).toEqual(new Array(100).fill(ts === 0 ? '+I [1]' : '+I [2]'));
    sizes.add(await entries());
  }
  expect(sizes.size).toBe(1);
});

test.each(['256 MB', '1 kb'])(
  'a large group costs a checkpoint what was added, and comes back whole (cache: %s)',
  async (size) => {
    const backend = new MemoryBackend();
    const windows = "TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '1' SECOND, INTERVAL '2' SECOND))";
    const script = `SET 'asof.state.cache-size' = '${size}';
    SELECT COUNT(DISTINCT v), COUNT(*), SUM(v) FROM ${windows} GROUP BY window_start, window_end`;
    const rowsFrom = (first: number, length: number) => Array.from({ length }, (_, at) => ({ k: null, v: first + at }));
    let storage = new Storage(backend);
    let run = await start(script, storage);
    await run.send(...rowsFrom(0, 5000));
    await run.send(...rowsFrom(4990, 20));
    await run.send(...rowsFrom(5010, 1));
    expect(run.commitSizes[1]).toBeLessThan(run.commitSizes[0] / 20);
    for (let round = 0; round < 4; round++) {
      await storage.close();
      run = await start(script, (storage = new Storage(backend)));
      await run.send(...rowsFrom(0, 3000));
      await run.send(...rowsFrom(5011 + round, 1));
    }
    const sum = (5015 * 5014) / 2 + 49_945 + 2 * 3000 * 2999;
    expect(await run.advance(2000)).toEqual([`+I [5015,17025,${sum}]`, `+I [5015,17025,${sum}]`]);
    const parts = storage.openedMaps().filter((name) => name.endsWith('/parts'));
    expect(await Promise.all(parts.map(async (name) => storage.map(name).count()))).toEqual([0]);
  },
);
