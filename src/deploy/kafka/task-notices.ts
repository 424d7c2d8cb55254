import type { RestoreProgress, RunnerState, TaskShare } from './runner.js';
import type { RunnerOptions } from './task-runner.js';

const REPORT_INTERVAL_MS = 2000;

/** Tells the operator how far a process has come with the share that the group gave it. */
export class TaskNotices {
  readonly #options: RunnerOptions;
  /** Those that it has yet to report as running. */
  #tasks: readonly number[] | undefined;
  /** Those that it has yet to report as caught up. */
  #standbys: readonly number[] = [];
  #restoreReportedAt = -Infinity;

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  /** `warm` are the standbys that had caught up when the share came. */
  expect(share: TaskShare, warm: readonly number[], states: readonly RunnerState[]): void {
    [this.#tasks, this.#standbys] = [share.tasks, share.standbys];
    // The last few records that a standby lacks are not worth a report.
    const isShort = states.every(({ restoring }) => restoring.every(({ task }) => warm.includes(task)));
    this.#restoreReportedAt = isShort ? this.#options.cluster.clock.monotonicMs() : -Infinity;
    this.update(states);
  }

  /** Its restores have been cut short. The standbys go on. */
  forgetTasks(): void {
    this.#tasks = undefined;
  }

  forgetShare(): void {
    [this.#tasks, this.#standbys] = [undefined, []];
  }

  update(states: readonly RunnerState[]): void {
    if (states.some(({ failure }) => failure !== undefined)) return;
    const restoring = states.flatMap((state) => state.restoring);
    if (restoring.length > 0) return this.#reportRestore(restoring);

    const [tasks, standbys] = [this.#tasks, this.#standbys];
    const { application, taskCount } = this.#options.deployment;
    this.#tasks = undefined;
    if (tasks?.length) this.#tell(`${application.id}: running ${listed(tasks)} of ${taskCount}`);
    else if (tasks) this.#tell(`${application.id}: standing by, as others run all ${taskCount} tasks`);
    if (standbys.length === 0 || states.flatMap(({ warm }) => warm).length < standbys.length) return;
    this.#standbys = [];
    this.#tell(`${application.id}: ready to take over ${listed(standbys)}`);
  }

  #reportRestore(restoring: readonly RestoreProgress[]): void {
    const now = this.#options.cluster.clock.monotonicMs();
    const sum = (part: 'done' | 'total'): number => restoring.reduce((all, each) => all + each[part], 0);
    if (this.#tasks === undefined || sum('total') === 0 || now - this.#restoreReportedAt < REPORT_INTERVAL_MS) return;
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
