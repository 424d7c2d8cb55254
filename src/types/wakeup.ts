import type { Clock } from './clock.js';

/** Lets code sleep until there is news, as a condition variable does. */
export class Wakeup {
  readonly #clock: Clock;
  readonly #sleepers = new Set<() => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Resolves at the next `notify`, or after that long. */
  wait(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const resume = (): void => {
        cancel();
        this.#sleepers.delete(resume);
        resolve();
      };
      const cancel = this.#clock.after(timeoutMs, resume);
      this.#sleepers.add(resume);
    });
  }

  notify(): void {
    for (const resume of this.#sleepers) resume();
  }
}
