import type { Outlet } from '../connectors/outlet.js';
import { explainApplication } from '../deploy/kafka/explain.js';
import { objectsOf } from '../formats/objects.js';
import type { Catalog } from '../plan/catalog.js';
import { explainPlan } from '../plan/explain.js';
import type { Plan } from '../plan/plan.js';
import type { JobOptions } from '../runtime/job-options.js';
import type { Job } from '../runtime/job.js';
import { startJob } from '../deploy/start-job.js';
import type { Stats } from '../runtime/stats.js';
import { type Field, formatType } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';
import { type Pipeline, type StartOptions, startPipeline } from './queries/pipeline.js';
import type { AnyRow } from './schema.js';

/** @internal The key of an option by which the test driver takes plans, so that no job starts. */
export const LAUNCH = Symbol('launch');

/** @internal */
export type Launch = (run: Pick<Run, 'plan' | 'options' | 'catalog'>) => undefined;

export interface RunOptions extends JobOptions {
  /** Stops the run, which then fails with the signal's reason. */
  readonly signal?: AbortSignal;
  /** @internal */
  readonly [LAUNCH]?: Launch;
}

/** @internal */
export const RUN_OPTIONS = Object.keys({
  mode: true,
  threads: true,
  state: true,
  rebuild: true,
  drain: true,
  keepPast: true,
  rejects: true,
  onReject: true,
  skipRecords: true,
  onWarning: true,
  onNotice: true,
  signal: true,
} satisfies Record<keyof RunOptions & string, true>) as (keyof RunOptions & string)[];

export interface ColumnInfo {
  readonly name: string;
  /** As it is written in SQL. */
  readonly type: string;
}

/** @internal */
export function columnInfoOf({ name, type }: Field): ColumnInfo {
  return { name, type: formatType(type) };
}

/** @internal */
export interface Run {
  readonly plan: Plan;
  readonly catalog: Catalog;
  readonly outlet: Outlet;
  /** Of the rows that reach the outlet. */
  readonly fields: readonly Field[];
  readonly options: RunOptions;
  /** Holds the result while it runs. */
  readonly running: Set<{ stop(): Promise<void> }>;
}

/**
 * One run of a plan. Nothing is read or written until it is awaited, which gives all of its rows, or iterated, which
 * gives them as they come.
 *
 * @example
 * await session.sql('INSERT INTO archive SELECT * FROM clicks');
 * for await (const row of session.sql('SELECT * FROM clicks')) console.log(row);
 */
export class Result<Row = AnyRow> implements AsyncIterable<Row>, PromiseLike<Row[]> {
  readonly #run: Run;
  #job: Job | undefined;
  #started = false;
  #stopped = false;
  #all: Promise<Row[]> | undefined;

  /** @internal */
  constructor(run: Run) {
    this.#run = run;
  }

  get columns(): ColumnInfo[] {
    return this.#run.fields.map(columnInfoOf);
  }

  /** The account of the rows so far: undefined until the run begins, and final once it has ended. */
  get stats(): Stats | undefined {
    return this.#job?.stats();
  }

  /** The plan, as `asof explain` prints it. */
  explain(): string {
    return explainPlan(this.#run.plan, explainApplication(this.#run.plan));
  }

  /** Leaving the loop stops the run. */
  async *[Symbol.asyncIterator](): AsyncGenerator<Row, void> {
    for await (const rows of this.batches()) {
      let unusedRows = rows.length;
      for (const row of rows) {
        if (this.#stopped) break;
        this.#run.outlet.unusedRows = --unusedRows;
        yield row;
      }
    }
  }

  /** The rows in arrays, as the engine hands them over. It is faster than one row at a time. */
  async *batches(): AsyncGenerator<Row[], void> {
    const { outlet, fields, options, running } = this.#run;
    const job = this.#start();
    if (job === undefined) return;
    const stop = (): void => void this.stop();
    const release = (): void => {
      outlet.close();
      running.delete(this);
      options.signal?.removeEventListener('abort', stop);
    };
    running.add(this);
    options.signal?.addEventListener('abort', stop);
    job.done.then(release, release);
    try {
      for (let batch = await outlet.take(); batch !== undefined; batch = await outlet.take()) {
        if (batch.length > 0) yield objectsOf(batch, fields) as Row[];
      }
    } finally {
      job.stop();
      outlet.close();
      await job.done;
    }
    options.signal?.throwIfAborted();
  }

  /**
   * Runs it in the background, and keeps its state open to queries until the pipeline is closed.
   *
   * @example
   * const pipeline = await session.sql(script).start({ listen: 8080 });
   * await pipeline.ready();
   * await pipeline.store('users', 'table').get(42, '2026-03-01 10:00');
   */
  async start(options: StartOptions<Row> = {}): Promise<Pipeline> {
    if (this.#run.options[LAUNCH])
      throw scriptError('the test driver starts the run itself; return it without start()');
    this.#claim();
    return startPipeline(this.#run, options, (job) => (this.#job = job));
  }

  toArray(): Promise<Row[]> {
    return (this.#all ??= this.#gather());
  }

  /** Ends the run at its next batch, and resolves once all is closed. Its failure, if any, goes to its reader. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#job?.stop();
    this.#run.outlet.close();
    await Promise.allSettled([this.#job?.done]);
  }

  // oxlint-disable-next-line unicorn/no-thenable -- awaiting a statement is what runs it
  then<Next = Row[], Recovered = never>(
    onRows?: ((rows: Row[]) => Next | PromiseLike<Next>) | null,
    onError?: ((error: unknown) => Recovered | PromiseLike<Recovered>) | null,
  ): Promise<Next | Recovered> {
    return this.toArray().then(onRows, onError);
  }

  catch<Recovered>(onError: (error: unknown) => Recovered | PromiseLike<Recovered>): Promise<Row[] | Recovered> {
    return this.toArray().catch(onError);
  }

  #start(): Job | undefined {
    const { plan, options } = this.#run;
    this.#claim();
    if (this.#stopped || plan.sinks.length === 0) return undefined;
    this.#job = options[LAUNCH] ? options[LAUNCH](this.#run) : startJob(plan, options);
    return this.#job;
  }

  #claim(): void {
    if (this.#started) throw scriptError('a result is read once; run the query again, or keep the array of its rows');
    this.#started = true;
    this.#run.options.signal?.throwIfAborted();
  }

  async #gather(): Promise<Row[]> {
    const all: Row[] = [];
    for await (const rows of this.batches()) for (const row of rows) all.push(row);
    return all;
  }
}
