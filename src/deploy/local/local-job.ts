import { availableParallelism } from 'node:os';
import { providerOf } from '../../backends/registry.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { obstructedApplicationOf } from '../kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import type { Mode } from '../../plan/settings.js';
import type { Storage } from '../../state/storage.js';
import { claimLocalState } from '../../runtime/claim/local.js';
import { DriveLoop } from '../../runtime/drive-loop.js';
import type { Job, Serving } from '../../runtime/job.js';
import { refuseRunBeside } from '../kafka/job/other-forms.js';
import { checkConditionVariables } from '../../runtime/pause/condition-variables.js';
import type { PausingRun } from '../../runtime/pause/pausing-run.js';
import { LocalSource } from '../../runtime/queries/local-source.js';
import { WorkPace } from '../../runtime/queries/pace.js';
import type { Stats } from '../../runtime/stats.js';
import { commitStatusOf, type RunPhase, type Status, stepsOf } from '../../runtime/status.js';
import { StepClock } from '../../runtime/step-clock.js';
import { Task, type TaskOptions } from '../../runtime/task.js';
import type { Workers } from '../../runtime/stages/context.js';
import { SYSTEM_CLOCK } from '../../types/clock.js';
import { workerThreads } from './worker-threads.js';

/** Past this, a checkpoint comes early, so that what is not yet committed takes bounded memory. */
const UNCOMMITTED_BYTES_MAX = 32 * 2 ** 20;

export interface LocalJobOptions extends JobOptions {
  readonly mode: Mode;
  readonly endless: boolean;
}

/** Runs one task in this process, by the real clock, until it is done or stopped. */
export class LocalJob implements Job {
  readonly done: Promise<Stats>;
  readonly state: LocalSource | undefined;
  readonly #plan: Plan;
  readonly #options: LocalJobOptions;
  readonly #workers: Workers;
  readonly #loop: DriveLoop;
  readonly #stopping = new AbortController();
  readonly #startedAt = performance.now();
  #endedAt: number | undefined;
  /** Present while a durable run with no end is under way. */
  #commits: { settledAt: number; succeeded: number; failed: number } | undefined;
  #task: Task | undefined;
  #pausing: PausingRun | undefined;
  #phase: RunPhase = 'starting';
  #isStopped = false;
  /** Taken before the storage closes, which frees the versions that they count. */
  #lastStats: Stats | undefined;

  constructor(plan: Plan, options: LocalJobOptions, serving?: Serving) {
    this.state = serving && new LocalSource();
    this.#plan = plan;
    this.#options = options;
    this.#workers = workerThreads(options.threads ?? availableParallelism(), serving !== undefined);
    this.#loop = new DriveLoop({
      clock: SYSTEM_CLOCK,
      flushesOnTick: options.endless,
      pace: serving && new WorkPace(),
    });
    this.done = this.#run().catch((error: unknown) => {
      this.#phase = 'failed';
      this.state?.noteFailure(error);
      throw error;
    });
  }

  stats(): Stats {
    if (this.#lastStats !== undefined) return this.#lastStats;
    const { mode } = this.#options;
    return {
      mode,
      threads: 1 + this.#workers.pool.workers.length,
      elapsedMs: Math.round((this.#endedAt ?? performance.now()) - this.#startedAt),
      ...(this.#task?.stats() ?? { sources: [], joins: [], sinks: [], rejected: 0, counters: {} }),
      ...(this.#pausing && { redone: this.#pausing.redone }),
    };
  }

  status(): Status {
    const { settings } = this.#plan;
    const commits = this.#phase === 'running' ? this.#commits : undefined;
    return {
      phase: this.#phase,
      stats: this.stats(),
      steps: this.#task ? stepsOf(this.#task) : [],
      ...(commits && { commits: commitStatusOf(commits, settings.checkpointIntervalMs, settings) }),
    };
  }

  fractionRead(): number | undefined {
    return this.#task?.fractionRead();
  }

  stop(): void {
    this.#isStopped = true;
    this.#stopping.abort();
    this.#loop.wake();
  }

  async #run(): Promise<Stats> {
    const obstructed = obstructedApplicationOf(this.#plan);
    if (obstructed) await refuseRunBeside(obstructed, this.#plan, (message) => this.#options.onWarning?.(message));
    const { settings } = this.#plan;
    const { state: dir, onWarning: warn } = this.#options;
    const provider = await providerOf(settings, { dir, warn, stopping: this.#stopping.signal });
    const storage = await provider.open();
    try {
      const task = await this.#open(storage);
      const run = this.#pausing ?? task;
      try {
        this.#phase = 'running';
        // Queries read a shared back end apart from the task, whose reads wait while its server is down.
        this.state?.attach(task, settings.backend.isShared ? await provider.read() : undefined);
        await this.#drive(run, task, storage);
        if (run.isDone || storage.resumable || this.#options.endless) await run.finish();
      } catch (error) {
        await task.abandon();
        throw error;
      }
      await task.close();
      task.completeness.mark(run.isDone);
      this.#phase = run.isDone ? 'finished' : 'stopped';
      this.state?.noteEnd();
      this.#endedAt = performance.now();
      return this.stats();
    } finally {
      this.#lastStats = this.stats();
      this.#workers.pool.close();
      if (this.state === undefined || this.#endedAt === undefined) await storage.close();
    }
  }

  async #open(storage: Storage): Promise<Task> {
    const options: TaskOptions = {
      ...this.#options,
      storage,
      clock: new StepClock(this.#plan.settings.futureToleranceMs),
      wake: () => this.#loop.wake(),
      workers: this.#workers,
    };
    if (!storage.resumable) return (this.#task = await Task.open(this.#plan, options));
    const claim = await claimLocalState(this.#plan, storage, options.rebuild);
    if (options.endless) {
      await (await import('../../runtime/pause/savepoints.js')).dropSavepoints(storage, 'endless');
      return (this.#task = await Task.open(claim.plan, { ...options, claim }));
    }
    await checkConditionVariables(claim.plan, storage);
    this.#pausing = await (await import('../../runtime/pause/pausing-run.js')).PausingRun.open(claim, options);
    return (this.#task = this.#pausing.task);
  }

  async #drive(run: Task | PausingRun, task: Task, storage: Storage): Promise<void> {
    const { checkpointIntervalMs } = this.#plan.settings;
    // Queries see what is committed, so they need not wait a whole interval for their first answer.
    let checkpointAt = this.state ? 0 : performance.now() + checkpointIntervalMs;
    if (this.#options.endless && storage.hasBackend)
      this.#commits = { settledAt: performance.now(), succeeded: 0, failed: 0 };
    const tasks = [{ step: () => run.step(), tick: () => run.tick(), flush: () => task.flush() }];
    await this.#loop.run({
      tasks: () => tasks,
      isOver: () => this.#isStopped || run.isDone,
      afterStep: async () => {
        if (this.state && task.completeness.mark(false)) checkpointAt = 0;
        const isUrgent = storage.uncommittedBytes > UNCOMMITTED_BYTES_MAX;
        const isDue = storage.hasBackend && (isUrgent || performance.now() >= checkpointAt);
        if (!isDue || this.#pausing?.allowsCheckpoint(isUrgent) === false) return;
        await run.checkpoint();
        this.state?.noteCommit();
        this.#commits &&= { ...this.#commits, settledAt: performance.now(), succeeded: this.#commits.succeeded + 1 };
        checkpointAt = performance.now() + checkpointIntervalMs;
      },
    });
  }
}
