/**
 * Runs a random script on one thread, and again on several simulated ones, through the real exchanges and checkpoint.
 * One seed decides the rows, the blocks, the pace of each thread, its pauses and its death, and the crashes of the
 * process, after each of which the state is opened with another number of threads.
 */
import { deepStrictEqual, ok } from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { Catalog } from '../../src/plan/catalog.js';
import type { Mode } from '../../src/plan/settings.js';
import type { Reject } from '../../src/runtime/job-options.js';
import { ThreadPool } from '../../src/runtime/stages/thread-pool.js';
import { StepClock } from '../../src/runtime/step-clock.js';
import { Task } from '../../src/runtime/task.js';
import { parseScript } from '../../src/sql/parse.js';
import { memoryStorage, Storage } from '../../src/state/storage.js';
import { AsofError } from '../../src/types/errors.js';
import { type Random, seededRandom } from '../support/random.js';
import { Crash, World } from '../support/simulated-world.js';
import { decodeBlock, SimulatedOutput, simulatedFile } from './simulated-files.js';
import { simulatedWorkers } from './simulated-workers.js';

const JOIN = 'JOIN d FOR SYSTEM_TIME AS OF e.t ON e.k = d.k';
const QUERIES = [
  'SELECT id, k, 100 / n AS q FROM e WHERE id % 5 <> 0',
  'SELECT id, x FROM e CROSS JOIN UNNEST(xs) AS u (x)',
  // A block gives several batches, and so several replies.
  `SELECT id, x FROM e CROSS JOIN UNNEST(SPLIT(REPEAT(',', 700) || k, ',')) AS u (x) WHERE x <> ''`,
  `SELECT id, e.k, v, s FROM e LEFT ${JOIN}`,
  `SELECT id, xs, 100 / n AS q, s FROM e ${JOIN} WHERE v % 3 > 0`,
  `SELECT id, s FROM e LEFT ${JOIN} AND 100 / (v % 23) > n`,
  `SELECT id, d.s, b.v FROM e LEFT ${JOIN} LEFT JOIN b FOR SYSTEM_TIME AS OF e.t ON b.k = e.k`,
  `SELECT id, d.s, b.v FROM e ${JOIN} LEFT JOIN d FOR SYSTEM_TIME AS OF e.t AS b ON b.k = d.s`,
  'SELECT id, v FROM e ASOF LEFT JOIN d ON e.k = d.k AND e.t <= d.t',
  `SELECT id, s FROM e LEFT ${JOIN} LIMIT 17`,
  'SELECT k, COUNT(*) AS c, SUM(100 / n) AS q, LISTAGG(CAST(id AS STRING)) AS ids FROM e GROUP BY k',
  'SELECT 100 / n AS q, COUNT(DISTINCT k) AS c FROM e GROUP BY 100 / n',
  'SELECT k, SUM(big) AS total FROM e GROUP BY k',
  'SELECT k, SUM(100 / n) AS q FROM e WHERE id % 3 > 0 GROUP BY k',
  'SELECT DISTINCT k, n FROM e LIMIT 9',
  `SELECT s, MAX(e.t) AS t, 10 / (COUNT(*) - 3) AS q FROM e LEFT ${JOIN} GROUP BY s`,
  'SELECT c, COUNT(*) AS ks FROM (SELECT k, COUNT(*) AS c FROM e GROUP BY k) GROUP BY c',
  `SELECT id, s FROM e LEFT ${JOIN} ORDER BY s DESC`,
  `SELECT window_end, COUNT(s) AS c FROM TABLE(TUMBLE(TABLE j, DESCRIPTOR(t), INTERVAL '10' SECOND)) GROUP BY window_start, window_end`,
  `SELECT id, s FROM e LEFT ${JOIN} UNION ALL SELECT v, k FROM b`,
  'INSERT INTO o SELECT 100 / (v % 23) FROM b; SELECT id, 100 / n AS q FROM e',
];

interface Case {
  readonly script: string;
  readonly blocks: Readonly<Record<string, string[][]>>;
  readonly mode: Mode;
  readonly hasLateRows: boolean;
  readonly rejects: boolean;
  readonly isDurable: boolean;
}

function caseOf(random: Random): Case {
  const keyCount = random.pick([2, 12, 60]);
  const faultChance = random.pick([0, 0, 0.03]);
  const lateChance = random.pick([0, 0.05]);
  const key = () => (random.chance(0.03) ? null : `k${random.below(keyCount)}`);
  function blocksOf(rowOf: (index: number) => object) {
    const count = random.chance(0.03) ? 0 : random.below(random.pick([30, 150]));
    const sizeMax = random.pick([3, 12, 40]);
    const lines = Array.from({ length: count }, (_, index) => {
      const second = 50 + (100 * index) / count - random.below(random.chance(lateChance) ? 50 : 2);
      const t = new Date(Math.floor(second) * 1000).toISOString().slice(0, 19).replace('T', ' ');
      return random.chance(faultChance / 4) ? '{oops' : JSON.stringify({ ...rowOf(index), k: key(), t });
    });
    const blocks: string[][] = [];
    while (lines.length > 0) blocks.push(lines.splice(0, 1 + random.below(sizeMax)));
    return blocks;
  }
  const event = (id: number) => ({
    id,
    n: random.chance(faultChance) ? 0 : 1 + random.below(20),
    big: random.chance(4 * faultChance) ? '9000000000000000000' : id,
    xs: Array.from({ length: random.below(3) }, (_, at) => `x${id + at}`),
  });
  const version = (v: number) => ({ v: faultChance > 0 ? v : 23 * v + 1 + (v % 22), s: key() });
  const mode = random.pick(['batch', 'stream'] as const);
  const wait = mode === 'stream' && random.chance(0.6) ? "WITH ('asof.wait' = 'watermark')" : '';
  // With the longer delay, the events of several blocks are released at once.
  const watermark = `WATERMARK FOR t AS t - INTERVAL '${random.pick([2, 40])}' SECOND`;
  const versioned = `(k STRING, v INT, s STRING, t TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, ${watermark}) ${wait}`;
  const script = `
    SET 'asof.history.retention' = '${random.pick(['forever', 'forever', '5 s'])}';
    CREATE TABLE e (id INT, k STRING, n INT, big BIGINT, xs ARRAY<STRING>, t TIMESTAMP(3), ${watermark});
    CREATE TABLE d ${versioned};
    CREATE TABLE b ${versioned};
    CREATE TABLE o (q INT);
    CREATE VIEW j AS SELECT e.t, s FROM e LEFT ${JOIN};
    ${random.pick(QUERIES)}`;
  const blocks = { e: blocksOf(event), d: blocksOf(version), b: blocksOf(version) };
  return {
    script,
    blocks,
    mode,
    hasLateRows: lateChance > 0,
    rejects: random.chance(0.5),
    isDurable: random.chance(0.25),
  };
}

/** What a run has been seen to do, so that a test can tell that the seeds reach all of it. */
export type Coverage = Set<string>;

async function run(test: Case, random: Random, threadsMax: number, coverage: Coverage) {
  const world = new World(random);
  const hasFaults = threadsMax > 1 && test.isDurable;
  Object.assign(world, { crashesLeft: hasFaults ? random.below(5) : 0, crashChance: random.pick([0.01, 0.05]) });
  const mayCrash = () => world.mayCrash();
  const [output, other] = [new SimulatedOutput(), new SimulatedOutput()];
  const catalog = new Catalog({
    baseDir: '.',
    substitute: ({ name, fields }) =>
      name === 'o' ? other.sink(fields, mayCrash) : simulatedFile(name, fields, test.blocks[name], mayCrash),
  });
  for (const statement of parseScript({ name: 'simulation.sql', text: test.script })) catalog.apply(statement);
  const plan = catalog.plan({ printTo: (_, fields) => output.sink(fields, mayCrash), durable: test.isDurable });

  function threadsOf() {
    const start = simulatedWorkers(random, decodeBlock, {
      death() {
        try {
          mayCrash();
          return undefined;
        } catch (crash) {
          coverage.add('a worker dies');
          return crash as Crash;
        }
      },
    });
    const pool = new ThreadPool(
      threadsMax === 1 ? 0 : random.below(threadsMax) + (test.isDurable ? 0 : 1),
      (listener) => {
        const port = start(listener);
        return {
          ...port,
          send(message) {
            if (message.kind === 'more') coverage.add('a task waits to be asked for more');
            if (message.kind === 'open') {
              const { stage, encoding } = message.spec;
              const how = stage.isPartitioned ? 'partitioned' : 'dealt';
              for (const { kind } of stage.steps) coverage.add(`${how} ${kind}`);
              if (encoding) coverage.add('dealt encoding');
            }
            port.send(message);
          },
        };
      },
    );
    const tuning = {
      bytesBeforeWorkers: random.pick([0, 0, 2000]),
      rowsBeforeWorkers: random.pick([0, 0, 30]),
      dealtRowsMin: random.pick([1, 1, 4]),
      partitionedBytesMin: random.pick([0, 0, 0, Infinity]),
      partitionedKeysMin: random.pick([0, 0, 1]),
      partitionedThreadsMin: random.pick([2, 2, 4]),
      replyBytesMax: random.pick([1, 1, 2 ** 20]),
    };
    return { pool, decodeBlock, tuning, isStateRead: false };
  }

  async function drive(task: Task) {
    const checkpointChance = random.pick([0.05, 0.5]);
    for (let steps = 0; !task.isDone; steps++) {
      ok(steps < 10_000, 'the run ends');
      await task.step();
      if (random.chance(0.05)) await task.tick();
      if (random.chance(0.02)) await task.flush();
      if (random.chance(checkpointChance)) await task.checkpoint();
    }
    await task.finish();
  }

  for (let crashes = 0; ; crashes++) {
    const rejects: Reject[] = [];
    const threads = threadsOf();
    const storage = test.isDurable ? new Storage(world.backend(false), { cacheBytes: 2 ** 20 }) : memoryStorage();
    const task = await Task.open(plan, {
      mode: test.mode,
      endless: false,
      storage,
      workers: threads,
      clock: new StepClock(Infinity, () => 0),
      wake() {},
      onReject: test.rejects ? (row) => rejects.push(row) : undefined,
    });
    try {
      // All else waits only for promises, so a run that outlasts a turn of the event loop waits for ever.
      await Promise.race([drive(task), setImmediate().then(() => Promise.reject(new Error('the threads deadlock')))]);
      return { text: output.text, crashes, rejects, stats: task.stats() };
    } catch (error) {
      if (error instanceof AsofError) return { text: output.text, crashes, error: error.message };
      if (!(error instanceof Crash)) throw error;
    } finally {
      await task.close();
      threads.pool.close();
      await storage.close();
    }
  }
}

/** Seeds that follow each other try one script and its rows under different schedules. */
export const SEEDS_PER_CASE = 4;

let reference: { number: number; test: Case; alone: Awaited<ReturnType<typeof run>> } | undefined;

async function referenceOf(number: number) {
  if (reference?.number === number) return reference;
  const random = seededRandom(number);
  const test = caseOf(random);
  return (reference = { number, test, alone: await run(test, random, 1, new Set()) });
}

/** Throws unless the threads give the rows, the order, the first error and the counts that one does. */
export async function simulateThreads(seed: number, coverage: Coverage = new Set()) {
  const { test, alone } = await referenceOf(Math.ceil(seed / SEEDS_PER_CASE));
  const random = seededRandom(-seed);
  // A join that spills gives no row before it has read all its events, so it fails and ends early in its own way.
  const maySpill = seed % 2 === 0 && !test.script.includes('LIMIT');
  const isClean = alone.error === undefined && alone.rejects?.length === 0;
  const budget = maySpill && isClean ? `SET 'asof.memory' = '${64 << (seed % 7)} B';` : '';
  const together = await run({ ...test, script: budget + test.script }, random, 4, coverage);
  if (together.stats?.counters.spilledBytes) coverage.add('a spill');
  const context = `seed ${seed}, in ${test.mode} mode${test.isDurable ? ' with state' : ''}:${budget}${test.script}\n`;
  const same = (what: string, of: (outcome: typeof alone) => unknown) => {
    const [actual, expected] = [of(together), of(alone)];
    try {
      deepStrictEqual(actual, expected);
    } catch (cause) {
      throw new Error(`${what} differ with ${context}${(cause as Error).message}`, { cause });
    }
  };
  const lines = (text: string) => text.split('\n');
  if (together.crashes > 0) {
    coverage.add('a restart');
    // After a restart sources take turns anew, which decides what becomes of late rows, and groups come in another order.
    if (test.hasLateRows && test.script.includes('asof.wait')) return;
    same('the outcomes', ({ error }) => error === undefined);
    if (alone.error !== undefined || /(DISTINCT|asof.wait).*LIMIT/s.test(test.script)) return;
    const isOrdered = test.mode === 'batch' && !test.script.includes('GROUP BY');
    same('the rows', ({ text }) => (isOrdered ? lines(text) : lines(text).sort()));
    return;
  }
  if (alone.error !== undefined) coverage.add('an error');
  if (alone.rejects?.length) coverage.add('a reject');
  same('the first errors', ({ error }) => error);
  // Until a failure on the way to one sink is known, rows go on to the other.
  if (alone.error !== undefined && test.script.includes('INSERT')) return;
  // In stream mode the branches of a union take turns, and a join that spills puts its rows off.
  const mayOvertake = budget !== '' && test.mode === 'stream' && test.script.includes('UNION');
  same('the rows', ({ text }) => (mayOvertake ? lines(text).sort() : lines(text)));
  same('the rejects', ({ rejects }) => rejects?.map((reject) => JSON.stringify({ ...reject, text: '' })).sort());
  same(
    'the counts',
    ({ stats }) =>
      stats && {
        ...stats,
        counters: { ...stats.counters, spilledBytes: 0 },
        joins: stats.joins.map((join) => ({ ...join, stateBytes: 0, versions: 0, sampleKeys: {} })),
      },
  );
}
