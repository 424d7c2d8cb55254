import { join } from 'node:path';
import { storedTasks } from '../../backends/task-folders.js';
import type { Offsets } from '../../connectors/kafka/client/offsets.js';
import type { JobRecord } from '../../runtime/claim/job-record.js';
import type { Stats } from '../../runtime/stats.js';
import { combineSteps, type GroupStatus, type StepStatus } from '../../runtime/status.js';
import type { Holdings } from './assignment.js';
import type { PreparedWork, Runner, RunnerFailure, RunnerState, RunnerTotals, TaskShare, WorkDone } from './runner.js';
import { addStats, type TaskStats } from './stats.js';
import { TaskNotices } from './task-notices.js';
import { type RunnerOptions, TaskRunner } from './task-runner.js';
import { placeOnThreads } from './threads/placement.js';

/** The threads that a process may use, its main one included. */
export interface Threads {
  readonly countMax: number;
  /** Starts one beside the main thread. */
  start(options: RunnerOptions): Runner;
}

export interface OwnOptions {
  readonly job: JobRecord;
  /** Whether no other process has a task either. */
  readonly isVacant: boolean;
  readonly onMainThread: boolean;
}

const NO_SHARE: TaskShare = { tasks: [], standbys: [] };

/** The tasks that a process has been given, spread over its threads. */
export class TaskPool {
  /** The runner of the main thread. */
  readonly local: TaskRunner;
  readonly #options: RunnerOptions;
  readonly #threads: Threads;
  readonly #notices: TaskNotices;
  /** By the number of their thread, 0 for the main one. Another runs only while it has a task or a standby. */
  readonly #runners = new Map<number, Runner>();
  /** Of the threads that have ended. */
  #totals: RunnerTotals = { past: [], restores: 0, restoredRecords: 0 };

  constructor(options: RunnerOptions, threads: Threads) {
    const onChange = (): void => {
      this.#notices.update(this.#states);
      options.onChange();
    };
    this.#options = { ...options, onChange };
    this.#threads = threads;
    this.#notices = new TaskNotices(options);
    this.local = new TaskRunner(this.#options);
    this.#runners.set(0, this.local);
  }

  get running(): WorkDone[] {
    return this.#states.flatMap(({ running }) => running);
  }

  get warm(): number[] {
    return this.#states.flatMap(({ warm }) => warm);
  }

  get failure(): RunnerFailure | undefined {
    return this.#states.find(({ failure }) => failure !== undefined)?.failure;
  }

  get isBehind(): boolean {
    return this.#states.some(({ isBehind }) => isBehind);
  }

  get isFull(): boolean {
    return this.#states.some(({ isFull }) => isFull);
  }

  /** Running or restoring. The threads take turns, since the leader takes tasks away from the end. */
  get numbers(): number[] {
    return this.#states
      .flatMap(({ running, restoring }) => [...running, ...restoring].map(({ task }, rank) => ({ task, rank })))
      .sort((a, b) => a.rank - b.rank)
      .map(({ task }) => task);
  }

  runnerOf(number: number): Runner | undefined {
    return [...this.#runners.values()].find(({ state }) => state.running.some(({ task }) => task === number));
  }

  async copies(): Promise<Omit<Holdings, 'running'>> {
    const { options, deployment } = this.#options;
    const stored =
      options.state === undefined
        ? this.#states.flatMap(({ copies }) => copies)
        : await storedTasks(join(options.state, deployment.application.id));
    return { stored, standbys: this.#states.flatMap(({ standbys }) => standbys), warm: this.warm };
  }

  /** Call it paused, with all work committed. */
  async own(share: TaskShare, { job, isVacant, onMainThread }: OwnOptions): Promise<void> {
    const { options, deployment } = this.#options;
    const { warm } = this;
    const shares = placeOnThreads(share, {
      threadCount: onMainThread ? 1 : this.#threads.countMax,
      homes: new Map([...this.#runners].flatMap(([thread, { state }]) => state.copies.map((task) => [task, thread]))),
      canMove: options.state !== undefined || deployment.shared !== undefined,
    });
    this.#notices.forgetShare();
    for (const thread of shares.keys())
      if (!this.#runners.has(thread)) this.#runners.set(thread, this.#threads.start(this.#options));
    // A task that changes its thread is closed on the one before it is opened on the other.
    await this.#onAll(async (runner, thread) => {
      await runner.keepOnly(shares.get(thread) ?? NO_SHARE);
      if (!shares.has(thread) && runner !== this.local && !runner.state.failure) await this.#end(runner, thread);
    });
    const processTaskCount = share.tasks.length;
    await this.#onAll((runner, thread) => runner.open({ ...(shares.get(thread) ?? NO_SHARE), processTaskCount, job }));
    if (!isVacant) this.#notices.expect(share, warm, this.#states);
  }

  async stopOpening(): Promise<void> {
    this.#notices.forgetTasks();
    await this.#onAll((runner) => runner.stopOpening());
  }

  async resume(): Promise<void> {
    await this.#onAll((runner) => runner.resume());
  }

  /** It does not throw: a thread that has ended shows in `failure`. */
  async pause(): Promise<void> {
    await this.#onAll((runner) => runner.pause()).catch(() => {});
  }

  prepare(): Promise<PreparedWork[]> {
    return this.#onAll((runner) => runner.prepare());
  }

  async complete(ends: Offsets): Promise<void> {
    await this.#onAll((runner) => runner.complete(ends));
  }

  async clear(): Promise<void> {
    this.#notices.forgetTasks();
    await this.#onAll((runner) => runner.clear());
  }

  async checkStores(): Promise<void> {
    await this.#onAll((runner) => runner.checkStores());
  }

  async close(): Promise<void> {
    this.#notices.forgetShare();
    await this.#onAll((runner) => runner.close());
  }

  stats(): Omit<Stats, 'mode' | 'elapsedMs'> {
    const { past, restoredRecords } = this.#sumOf(this.#states);
    const all = this.#merged([...past, ...this.running.map(({ stats }) => stats)]);
    const { sources = [], joins = [], sinks = [], rejected = 0, counters = {} } = all.at(0) ?? {};
    return {
      threads: this.#runners.size,
      sources,
      joins,
      sinks,
      rejected,
      counters: { ...counters, ...(restoredRecords > 0 && { restoredOffsets: restoredRecords }) },
    };
  }

  steps(): StepStatus[] {
    return combineSteps([...this.#runners.values()].flatMap((runner) => runner.steps()));
  }

  status(): Omit<GroupStatus, 'rebalances' | 'backlog'> {
    const restoring = this.#states.flatMap((state) => state.restoring);
    return {
      runningTasks: this.running.length,
      restoringTasks: restoring.length,
      restores: this.#sumOf(this.#states).restores,
      restoreRecordsLeft: restoring.reduce((sum, { done, total }) => sum + total - done, 0),
    };
  }

  get #states(): RunnerState[] {
    return Array.from(this.#runners.values(), ({ state }) => state);
  }

  /** Waits for every runner, even if one fails, so that no command overtakes another. */
  async #onAll<T>(command: (runner: Runner, thread: number) => Promise<T>): Promise<T[]> {
    const results = Array.from(this.#runners, ([thread, runner]) => command(runner, thread));
    await Promise.allSettled(results);
    return Promise.all(results);
  }

  async #end(runner: Runner, thread: number): Promise<void> {
    this.#totals = this.#sumOf([runner.state]);
    this.#runners.delete(thread);
    await runner.close();
  }

  /** With those of the threads that have ended. */
  #sumOf(states: readonly RunnerState[]): RunnerTotals {
    return states.reduce(
      (sum, { totals }) => ({
        past: this.#merged([...sum.past, ...totals.past]),
        restores: sum.restores + totals.restores,
        restoredRecords: sum.restoredRecords + totals.restoredRecords,
      }),
      this.#totals,
    );
  }

  /** As one, or none if there are none. */
  #merged(all: readonly TaskStats[]): TaskStats[] {
    return all.length === 0 ? [] : [all.reduce((sum, stats) => addStats(sum, stats, this.#options.deployment.plan))];
  }
}
