import type { Outlet } from '../../connectors/outlet.js';
import { objectsOf } from '../../formats/objects.js';
import type { Plan } from '../../plan/plan.js';
import type { JobOptions } from '../../runtime/job-options.js';
import type { Job } from '../../runtime/job.js';
import type { Listener } from '../../inspect/queries/listener.js';
import type { Queries } from '../../inspect/queries/queries.js';
import { startServedJob } from '../../inspect/queries/served-job.js';
import type { Stats } from '../../runtime/stats.js';
import type { Status } from '../../runtime/status.js';
import type { Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { refuseUnknownOptions } from '../known-options.js';
import { LISTEN_OPTIONS, type ListenOptions, listenIfAsked, StateView } from './state-view.js';

export interface StartOptions<Row> extends ListenOptions {
  /** Takes the rows of the last `SELECT`, which are otherwise dropped. The run waits for its promise. */
  readonly onRows?: (rows: Row[]) => void | Promise<void>;
}

/** @internal */
export interface PipelineRun {
  readonly plan: Plan;
  readonly outlet: Outlet;
  readonly fields: readonly Field[];
  readonly options: JobOptions & { readonly signal?: AbortSignal };
  readonly running: Set<{ stop(): Promise<void> }>;
}

/** A run in the background, and its state. After the end of bounded input the state stays, until `close`. */
export class Pipeline extends StateView {
  /** Settles when the input has ended, or the run was stopped or has failed. Handle it: a failure is reported here. */
  readonly done: Promise<Stats>;
  readonly #job: Job;
  readonly #run: PipelineRun;
  readonly #membership = { stop: () => this.close() };
  readonly #abort = (): void => void this.close();

  /** @internal */
  constructor(
    job: Job,
    queries: Queries,
    listener: Listener | undefined,
    run: PipelineRun,
    onRows: StartOptions<unknown>['onRows'],
  ) {
    super(queries, listener);
    this.#job = job;
    this.#run = run;
    run.running.add(this.#membership);
    this.done = this.#follow(onRows);
  }

  status(): Status {
    return this.#job.status();
  }

  /** Stops the run if it is still going, commits, stops listening and lets go of the state. */
  override async close(): Promise<void> {
    this.#stop();
    await Promise.allSettled([this.#job.done]);
    this.#run.running.delete(this.#membership);
    this.#run.options.signal?.removeEventListener('abort', this.#abort);
    await super.close();
  }

  #stop(): void {
    this.#job.stop();
    this.#run.outlet.close();
  }

  async #follow(onRows: StartOptions<unknown>['onRows']): Promise<Stats> {
    const { outlet, fields, options } = this.#run;
    const release = (): void => outlet.close();
    options.signal?.addEventListener('abort', this.#abort);
    this.#job.done.then(release, release);
    try {
      for (let batch = await outlet.take(); batch !== undefined; batch = await outlet.take()) {
        if (batch.length > 0) await onRows?.(objectsOf(batch, fields));
      }
    } catch (error) {
      this.#stop();
      await Promise.allSettled([this.#job.done]);
      throw error;
    }
    const stats = await this.#job.done;
    options.signal?.throwIfAborted();
    return stats;
  }
}

/** @internal */
export async function startPipeline<Row>(
  run: PipelineRun,
  options: StartOptions<Row>,
  onJob: (job: Job) => void,
): Promise<Pipeline> {
  refuseUnknownOptions(options, [...LISTEN_OPTIONS, 'onRows']);
  if (run.plan.sinks.length === 0) throw scriptError('there is nothing to start; add an INSERT or a SELECT');
  const plan = run.plan.forQueries?.() ?? run.plan;
  const listener = await listenIfAsked({ ...options, onWarning: run.options.onWarning });
  try {
    run.options.signal?.throwIfAborted();
    const { job, queries } = startServedJob(plan, run.options, listener);
    onJob(job);
    return new Pipeline(job, queries, listener, run, options.onRows as StartOptions<unknown>['onRows']);
  } catch (error) {
    await listener?.close();
    throw error;
  }
}
