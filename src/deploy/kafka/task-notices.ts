import type { RestoreProgress, RunnerState, TaskShare } from './runner.js';
import type { RunnerOptions } from './task-runner.js';

const REPORT_INTERVAL_MS = 2000;

/** Tells the operator how far a process has come with the share that the group gave it. */
export class TaskNotices {
  readonly #options: RunnerOptions;
  /** Absent between two shares. */
  #share: TaskShare | undefined;
  #isRunning = false;
  #isWarm = false;
  #restoreReportedAt = -Infinity;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** `warm` are the standbys that had caught up when the share came. */
  expect(share: TaskShare, warm: readonly number[], states: readonly RunnerState[]): void {
    [this.#share, this.#isRunning, this.#isWarm] = [share, false, false];
    // The last few records that a standby lacks are not worth a report.
    const isShort = states.every(({ restoring }) => restoring.every(({ task }) => warm.includes(task)));
    this.#restoreReportedAt = isShort ? this.#options.cluster.clock.monotonicMs() : -Infinity;
    this.update(states);
  }

  silence(): void {
    this.#share = undefined;
  }

  update(states: readonly RunnerState[]): void {
    if (this.#share === undefined || states.some(({ failure }) => failure !== undefined)) return;
    const restoring = states.flatMap((state) => state.restoring);
    if (restoring.length > 0) return this.#reportRestore(restoring);

    const { tasks, standbys } = this.#share;
    const { application, taskCount } = this.#options.deployment;
    const own =
      tasks.length > 0
        ? `running ${listed(tasks)} of ${taskCount}`
        : `standing by, as others run all ${taskCount} tasks`;
    if (!this.#isRunning) this.#tell(`${application.id}: ${own}`);
    const isWarm = standbys.length > 0 && states.flatMap(({ warm }) => warm).length === standbys.length;
    if (isWarm && !this.#isWarm) this.#tell(`${application.id}: ready to take over ${listed(standbys)}`);
    [this.#isRunning, this.#isWarm] = [true, isWarm];
  }

  #reportRestore(restoring: readonly RestoreProgress[]): void {
    const now = this.#options.cluster.clock.monotonicMs();
    const sum = (part: 'done' | 'total'): number => restoring.reduce((all, each) => all + each[part], 0);
    if (sum('total') === 0 || now - this.#restoreReportedAt < REPORT_INTERVAL_MS) return;
    this.#restoreReportedAt = now;
    const share = `${Math.floor((100 * sum('done')) / sum('total'))}% of ${sum('total').toLocaleString('en-US')} records`;
    this.#tell(`restoring ${listed(restoring.map(({ task }) => task))} from the changelog: ${share}`);
  }

  #tell(message: string): void {
    this.#options.options.onNotice?.(message);
  }
}

function listed(tasks: readonly number[]): string {
  return `${tasks.length === 1 ? 'task' : 'tasks'} ${tasks.toSorted((a, b) => a - b).join(', ')}`;
}
