import { ok } from 'node:assert/strict';
import type { Clock } from '../../../src/types/clock.js';

interface Timer {
  readonly atMs: number;
  action: (() => void) | undefined;
}

/** The wall clock at the start of a run. */
export const EPOCH_MS = Date.UTC(2026, 0, 1);
const READINGS_MAX = 100_000;

/** Virtual time. It jumps to the next timer once all promises have settled, so waiting costs nothing. */
export class Scheduler {
  nowMs = 0;
  /** The next is last. */
  readonly #timers: Timer[] = [];
  #readings = 0;

  /** Timers of the same time run in the order that they were set. Returns what cancels it. */
  at(atMs: number, action: () => void): () => void {
    const timer: Timer = { atMs, action };
    const timers = this.#timers;
    let index = timers.length;
    for (; index > 0 && timers[index - 1].atMs <= atMs; index--) timers[index] = timers[index - 1];
    timers[index] = timer;
    return () => (timer.action = undefined);
  }

  after(delayMs: number, action: () => void): () => void {
    return this.at(this.nowMs + delayMs, action);
  }

  /** Work takes time, which passes whenever it looks at a clock. */
  read(costMs: number): number {
    ok(++this.#readings < READINGS_MAX, 'a loop never lets the event loop have a turn');
    return (this.nowMs += costMs);
  }

  /** Runs the next timer, and all the promise callbacks that follow from it. */
  async step(): Promise<void> {
    let timer = this.#timers.pop();
    while (timer !== undefined && timer.action === undefined) timer = this.#timers.pop();
    ok(timer?.action, 'everything waits, and no timer is set');
    this.nowMs = Math.max(this.nowMs, timer.atMs);
    this.#readings = 0;
    timer.action();
    // A tick that a promise callback asks for comes after all other promise callbacks.
    await new Promise((resolve) => process.nextTick(resolve));
  }
}

export interface ThreadOptions {
  /** How wrong its wall clock is. */
  readonly skewMs: number;
  readonly readingCostMs: number;
}

/** A thread of a simulated process. All that happens to it goes through `run`, so it can be paused or killed. */
export class Thread implements Clock {
  readonly #scheduler: Scheduler;
  readonly #options: ThreadOptions;
  #resumesAtMs = 0;
  /** What came during a pause. */
  readonly #held: (() => void)[] = [];
  #isDead = false;

  constructor(scheduler: Scheduler, options: ThreadOptions) {
    this.#scheduler = scheduler;
    this.#options = options;
  }

  run(action: () => void): void {
    if (this.#isDead) return;
    if (this.#held.length === 0 && this.#scheduler.nowMs >= this.#resumesAtMs) action();
    else if (this.#held.push(action) === 1) this.#resume();
  }

  pause(forMs: number): void {
    this.#resumesAtMs = Math.max(this.#resumesAtMs, this.#scheduler.nowMs + forMs);
  }

  kill(): void {
    this.#isDead = true;
  }

  wallMs(): number {
    return EPOCH_MS + Math.floor(this.#scheduler.nowMs + this.#options.skewMs);
  }

  monotonicMs(): number {
    return this.#scheduler.read(this.#options.readingCostMs);
  }

  after(delayMs: number, callback: () => void): () => void {
    let isCancelled = false;
    const cancel = this.#scheduler.after(Math.ceil(delayMs), () => this.run(() => isCancelled || callback()));
    return () => {
      isCancelled = true;
      cancel();
    };
  }

  nextTurn(): Promise<void> {
    return new Promise((resolve) => this.after(0, resolve));
  }

  #resume(): void {
    this.#scheduler.at(this.#resumesAtMs, () => {
      if (this.#isDead) return;
      if (this.#scheduler.nowMs >= this.#resumesAtMs) this.#held.shift()?.();
      if (this.#held.length > 0) this.#resume();
    });
  }
}
