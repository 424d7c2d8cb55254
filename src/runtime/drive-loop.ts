import type { Clock } from '../types/clock.js';
import { Wakeup } from '../types/wakeup.js';

/** What the loop needs of a task. */
export interface Driven {
  /** Does one piece of work. False if there is none now. */
  step(): Promise<boolean>;
  /** Lets the clock act. */
  tick(): Promise<void>;
  /** Hands on the output that is buffered. */
  flush(): Promise<void>;
}

/** What differs between the users of the loop. Each method is called between two steps, and may throw to end the run. */
export interface Workload {
  /** They may change from one step to the next. */
  tasks(): readonly Driven[];
  isOver(): boolean;
  /** The place to commit. `isBusy` is false if no task had work, and the loop is about to sleep. */
  afterStep?(isBusy: boolean): Promise<void> | void;
  afterTick?(): Promise<void> | void;
}

/** Shares the thread with other work, in place of a slice of fixed length. */
export interface Pace {
  readonly isDue: boolean;
  pause(): Promise<void>;
  /** Called when no task has work. */
  rest(): void;
}

export interface DriveOptions {
  readonly clock: Clock;
  /** How often the clock acts, and so the longest sleep. */
  readonly tickMs?: number;
  /** How long the tasks work before sockets, signals and timers get a turn. By default a tick. */
  readonly sliceMs?: number;
  /** Whether output is flushed at every tick, and not only when there is no work. */
  readonly flushesOnTick?: boolean;
  readonly pace?: Pace | undefined;
}

const TICK_MS = 20;

/** Steps the tasks of one thread in turn, ticks their clocks, and sleeps while none has work. */
export class DriveLoop {
  readonly #options: DriveOptions;
  readonly #tickMs: number;
  readonly #wakeup: Wakeup;
  /** It outlasts a run, so that the clock acts however often the loop is interrupted. */
  #tickAt: number;
  #wasWoken = false;
  #turn = 0;

  constructor(options: DriveOptions) {
    this.#options = options;
    this.#tickMs = options.tickMs ?? TICK_MS;
    this.#tickAt = options.clock.monotonicMs() + this.#tickMs;
    this.#wakeup = new Wakeup(options.clock);
  }

  async run(workload: Workload): Promise<void> {
    const { clock, pace, flushesOnTick, sliceMs = this.#tickMs } = this.#options;
    let yieldAt = clock.monotonicMs() + sliceMs;
    while (!workload.isOver()) {
      this.#wasWoken = false;
      const isBusy = await this.#step(workload);
      if (!isBusy) {
        pace?.rest();
        for (const task of workload.tasks()) await task.flush();
      }
      await workload.afterStep?.(isBusy);
      if (workload.isOver()) return;

      const now = clock.monotonicMs();
      if (!isBusy || (pace?.isDue ?? now >= yieldAt)) {
        const mayRest = !isBusy && !this.#wasWoken && now < this.#tickAt;
        await (mayRest ? this.#wakeup.wait(this.#tickAt - now) : (pace?.pause() ?? clock.nextTurn()));
        yieldAt = clock.monotonicMs() + sliceMs;
      }
      if (clock.monotonicMs() < this.#tickAt) continue;
      for (const task of workload.tasks()) {
        await task.tick();
        if (flushesOnTick) await task.flush();
      }
      await workload.afterTick?.();
      this.#tickAt = clock.monotonicMs() + this.#tickMs;
    }
  }

  /** Says that a task may have work again, or that the workload may be over. */
  wake(): void {
    this.#wasWoken = true;
    this.#wakeup.notify();
  }

  /** Resolves at the next `wake`, or after a tick. */
  woken(): Promise<void> {
    return this.#wakeup.wait(this.#tickMs);
  }

  /** Steps the next task that has work. False if none has. */
  async #step(workload: Workload): Promise<boolean> {
    const tasks = workload.tasks();
    for (let tries = 0; tries < tasks.length; tries++) {
      if (await tasks[this.#turn++ % tasks.length].step()) return true;
    }
    return false;
  }
}
