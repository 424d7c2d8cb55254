import { join } from 'node:path';
import type { Stats } from '../../runtime/stats.js';
import type { GroupStatus } from '../../runtime/status.js';
import type { Holdings } from './assignment.js';
import { LocalCopy } from './local-copy.js';
import { PartitionTask, type Surroundings } from './partition-task.js';
import { Standbys } from './standbys.js';
import { addStats, type TaskStats, withoutGauges } from './stats.js';
import { storedTasks } from '../../backends/task-folders.js';
import { TaskState } from './task-state.js';

interface Opening {
  isWanted: boolean;
  done: number;
  total: number;
  finished: Promise<void>;
}

const REPORT_INTERVAL_MS = 2000;

class NotWanted extends Error {}

/** The tasks that a process has been given. Those that are running go on while others restore. */
export class TaskPool {
  running: readonly PartitionTask[] = [];
  /** Why a task could not be opened. */
  failure: unknown;
  readonly standbys: Standbys;
  readonly #surroundings: Surroundings;
  readonly #news: () => Promise<void>;
  readonly #dir: string | undefined;
  readonly #openings = new Map<number, Opening>();
  /** Of its tasks and its standbys. */
  readonly #copies = new Map<number, LocalCopy>();
  /** Of the tasks that have left. */
  #past: TaskStats | undefined;
  #restored = 0;
  #restores = 0;
  #reportedAt = -Infinity;

  constructor(surroundings: Surroundings, news: () => Promise<void>) {
    const { options, deployment } = surroundings;
    this.#surroundings = surroundings;
    this.#news = news;
    this.#dir = options.state === undefined ? undefined : join(options.state, deployment.application.id);
    this.standbys = new Standbys({
      cluster: surroundings.cluster,
      changelog: deployment.changelog,
      onWarm: () => this.#reportStandbys(),
      onFailure: (error) => (this.failure ??= error),
    });
  }

  get numbers(): number[] {
    return [...this.running.map(({ number }) => number), ...this.#openings.keys()];
  }

  async copies(): Promise<Omit<Holdings, 'running'>> {
    const stored = this.#dir === undefined ? [...this.#copies.keys()] : await storedTasks(this.#dir);
    return { stored, standbys: this.standbys.tasks, warm: this.standbys.warm };
  }

  /** Cuts the restores short, as they prove nothing about who owns a task after a rebalance. Local state keeps its gains. */
  async stopOpening(): Promise<void> {
    const openings = [...this.#openings.values()];
    for (const opening of openings) opening.isWanted = false;
    this.#surroundings.wake();
    await Promise.all(openings.map(({ finished }) => finished));
  }

  /** Call it with all work committed. `isVacant` if no other process has a task either. */
  async own(numbers: readonly number[], standbys: readonly number[], isVacant: boolean): Promise<void> {
    const kept = await Promise.all(
      this.running.map(async ({ number, state }) => numbers.includes(number) && (await state.isCurrent())),
    );
    await this.#close(this.running.filter((_, index) => !kept[index]));
    const { warm } = this.standbys;
    await this.standbys.keepOnly(standbys);
    for (const number of this.#copies.keys())
      if (!numbers.includes(number) && !standbys.includes(number)) this.#copies.delete(number);
    for (const number of standbys) this.standbys.follow(number, this.#copyOf(number));
    for (const number of numbers)
      if (!this.running.some((task) => task.number === number)) this.#open(number, numbers.length);
    // The last few records that a standby lacks are not worth a report.
    this.#reportedAt = [...this.#openings.keys()].every((number) => warm.includes(number))
      ? this.#surroundings.cluster.clock.monotonicMs()
      : -Infinity;
    if (!isVacant) this.#reportIfReady();
  }

  /** Drops all tasks, with whatever they have not committed. */
  async clear(): Promise<void> {
    await this.stopOpening();
    await this.#close(this.running);
  }

  stats(): Pick<Stats, 'sources' | 'joins' | 'sinks' | 'rejected' | 'counters'> {
    const { plan } = this.#surroundings.deployment;
    const all = this.running.reduce((sum, { committed }) => addStats(sum, committed.stats, plan), this.#past);
    const { sources = [], joins = [], sinks = [], rejected = 0, counters = {} } = all ?? {};
    return {
      sources,
      joins,
      sinks,
      rejected,
      counters: { ...counters, ...(this.#restored > 0 && { restoredOffsets: this.#restored }) },
    };
  }

  status(): Omit<GroupStatus, 'rebalances' | 'backlog'> {
    const openings = [...this.#openings.values()];
    return {
      runningTasks: this.running.length,
      restoringTasks: openings.length,
      restores: this.#restores,
      restoreRecordsLeft: openings.reduce((sum, { done, total }) => sum + total - done, 0),
    };
  }

  async #close(tasks: readonly PartitionTask[]): Promise<void> {
    this.running = this.running.filter((task) => !tasks.includes(task));
    const { plan } = this.#surroundings.deployment;
    for (const { committed } of tasks) this.#past = addStats(this.#past, withoutGauges(committed.stats), plan);
    await Promise.all(tasks.map((task) => task.close()));
  }

  #copyOf(number: number): LocalCopy {
    const copy = this.#copies.get(number) ?? new LocalCopy(this.#dir, number);
    this.#copies.set(number, copy);
    return copy;
  }

  #reportStandbys(): void {
    const { options, deployment } = this.#surroundings;
    const { tasks, warm } = this.standbys;
    if (this.#openings.size === 0 && tasks.length > 0 && warm.length === tasks.length)
      options.onNotice?.(`${deployment.application.id}: ready to take over ${listed(tasks)}`);
  }

  #reportRestore(): void {
    if (this.#surroundings.cluster.clock.monotonicMs() - this.#reportedAt < REPORT_INTERVAL_MS) return;
    this.#reportedAt = this.#surroundings.cluster.clock.monotonicMs();
    const sum = (part: 'done' | 'total'): number =>
      [...this.#openings.values()].reduce((all, opening) => all + opening[part], 0);
    const share = `${Math.floor((100 * sum('done')) / sum('total'))}% of ${sum('total').toLocaleString('en-US')} records`;
    this.#surroundings.options.onNotice?.(
      `restoring ${listed([...this.#openings.keys()])} from the changelog: ${share}`,
    );
  }

  #reportIfReady(): void {
    if (this.#openings.size > 0) return;
    const { options, deployment } = this.#surroundings;
    const { application, taskCount } = deployment;
    const own =
      this.running.length > 0
        ? `running ${listed(this.numbers)} of ${taskCount}`
        : `standing by, as others run all ${taskCount} tasks`;
    options.onNotice?.(`${application.id}: ${own}`);
    this.#reportStandbys();
  }

  #open(number: number, count: number): void {
    const opening: Opening = { isWanted: true, done: 0, total: 0, finished: Promise.resolve() };
    this.#openings.set(number, opening);
    opening.finished = this.#restore(number, count, opening)
      .catch((error: unknown) => {
        if (!(error instanceof NotWanted)) this.failure ??= error;
      })
      .finally(() => {
        this.#restored += opening.done;
        this.#openings.delete(number);
        if (opening.isWanted && this.failure === undefined) this.#reportIfReady();
        this.#surroundings.wake();
      });
  }

  async #restore(number: number, count: number, opening: Opening): Promise<void> {
    const { cluster, fetcher, deployment } = this.#surroundings;
    const state = await TaskState.open({
      cluster,
      fetcher,
      changelog: deployment.changelog,
      task: number,
      copy: this.#copyOf(number),
      shared: deployment.shared,
      cacheBytes: deployment.plan.settings.cacheBytes / count,
      checkWanted() {
        if (!opening.isWanted) throw new NotWanted();
      },
      news: this.#news,
      onProgress: (done, total) => {
        Object.assign(opening, { done, total });
        this.#reportRestore();
      },
    });
    try {
      const task = await PartitionTask.open(number, state, this.#surroundings);
      this.running = [...this.running, task];
      if (opening.done > 0) this.#restores++;
    } catch (error) {
      await state.storage.close();
      throw error;
    }
  }
}

function listed(tasks: readonly number[]): string {
  return `${tasks.length === 1 ? 'task' : 'tasks'} ${tasks.toSorted((a, b) => a - b).join(', ')}`;
}
