/**
 * Runs a script through the real task, with one seed deciding the interleaving of sources and partitions, the sizes of
 * batches, the clock, the checkpoints, and crashes at any point of a step or a checkpoint.
 */
import { Catalog } from '../../src/plan/catalog.js';
import { openWriter, type Plan } from '../../src/plan/plan.js';
import { interleaved } from '../../src/plan/rewrite/read-first.js';
import type { Mode } from '../../src/plan/settings.js';
import type { Reject } from '../../src/runtime/job-options.js';
import { StepClock } from '../../src/runtime/step-clock.js';
import { type Endpoints, Task } from '../../src/runtime/task.js';
import { parseScript } from '../../src/sql/parse.js';
import { memoryStorage, Storage } from '../../src/state/storage.js';
import { seededRandom } from './random.js';
import { Crash, type Row, World } from './simulated-world.js';

export type { Row };

export interface Simulation {
  /** Its tables need no `WITH`. The result is that of its last `SELECT`. */
  readonly script: string;
  /** Each table's partitions. */
  readonly tables: Readonly<Record<string, readonly (readonly Row[])[]>>;
  readonly seed: number;
  readonly mode: Mode;
  /** At most this many. With any number, 0 too, the run is durable. */
  readonly crashes?: number;
  /** The sources never end, rows reach them at their `$at`, and the run goes on until the clock shows this. */
  readonly liveUntil?: number;
  /** Bounded dimensions are read to their end first, as in a real run. Otherwise they come between the events. */
  readonly readsFirst?: boolean;
  /** Where the clock starts. */
  readonly startAt?: number;
  /** Whether the sink takes every row kind, shown as `$kind`. */
  readonly updating?: boolean;
  /** Adds to the catalog before the script runs. */
  readonly prepare?: (catalog: Catalog) => void;
  /** Changes the plan before each start. */
  readonly rewrite?: (plan: Plan) => Plan;
  /** Dimensions are built anew from these tables at each start, and not stored, as whole tables are on Kafka. */
  readonly volatileTables?: readonly string[];
  /** Sees the state that the run leaves. */
  readonly inspect?: (storage: Storage) => Promise<void>;
}

const STEPS_MAX = 200_000;
/** At the end of a live run, enough for every stalling source to have caught up. */
const CLOSING_TICKS = 600;

export async function simulate(simulation: Simulation) {
  const { seed, mode, crashes, liveUntil, startAt = 0 } = simulation;
  const random = seededRandom(seed);
  const world = new World(random);
  Object.assign(world, { now: startAt, crashesLeft: crashes ?? 0, crashChance: random.pick([0.02, 0.1]) });
  const endless = liveUntil !== undefined;
  const tickMsMax = endless ? (liveUntil - startAt) / random.pick([20, 200]) : 10;
  const checkpointChance = random.pick([0.1, 0.5, 1]);
  const rejects: Reject[] = [];

  async function drive(task: Task) {
    for (let steps = 0, closingTicks = 0; !task.isDone && closingTicks < CLOSING_TICKS; steps++) {
      if (steps > STEPS_MAX) throw new Error(`the run of seed ${seed} does not end`);
      if (!(await task.step()) || random.chance(0.1)) {
        if (endless && world.now >= liveUntil) closingTicks++;
        world.now += 1 + random.below(tickMsMax);
        await task.tick();
      }
      if (random.chance(checkpointChance)) await task.checkpoint();
    }
    await task.finish();
  }

  for (;;) {
    const planned = planOf(simulation, world);
    const plan = simulation.rewrite?.(planned) ?? planned;
    const storage =
      crashes === undefined
        ? memoryStorage()
        : new Storage(world.backend(random.chance(0.3)), { cacheBytes: random.pick([1, 2 ** 20]) });
    const clock = new StepClock(plan.settings.futureToleranceMs, () => world.now);
    const task = await Task.open(plan, {
      mode,
      endless,
      storage,
      clock,
      endpoints: simulation.volatileTables && endpointsWith(plan, simulation.volatileTables),
      wake() {},
      onReject: (row) => rejects.push(row),
    });
    try {
      await drive(task);
      await simulation.inspect?.(storage);
      /** The figures are those of the last start. */
      return { rows: world.written, stats: task.stats(), rejects };
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
    } finally {
      await task.close();
      await storage.close();
    }
  }
}

function endpointsWith(plan: Plan, volatileTables: readonly string[]): Endpoints {
  return {
    isVolatile: (node) => node.kind === 'dimension' || (node.kind === 'scan' && volatileTables.includes(node.table)),
    read: () => undefined,
    write: (sink, request) => openWriter(sink, plan, request),
  };
}

function planOf(
  { script, tables, crashes, liveUntil, updating = false, prepare, readsFirst }: Simulation,
  world: World,
) {
  const catalog = new Catalog({
    baseDir: '.',
    substitute: ({ name, fields }, base) => world.source(base, fields, tables[name] ?? [], liveUntil !== undefined),
  });
  prepare?.(catalog);
  for (const statement of parseScript({ name: 'simulation.sql', text: script })) catalog.apply(statement);
  const plan = catalog.plan({ printTo: (_, fields) => world.sink(fields, updating), durable: crashes !== undefined });
  return readsFirst ? plan : { ...plan, sinks: interleaved(plan.sinks) };
}

/** For comparing rows whatever their order. */
export function sorted(rows: readonly object[]): string[] {
  const spell = (_: string, value: unknown) => (typeof value === 'bigint' ? `${value}n` : value);
  return rows.map((row) => JSON.stringify(row, spell)).sort();
}
