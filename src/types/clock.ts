import { setImmediate } from 'node:timers/promises';

/** The time and the timers of a process. Code that is given one uses no other, so a simulator can run it on its own. */
export interface Clock {
  /** Milliseconds since the epoch. It may jump. */
  wallMs(): number;
  /** For durations: it never goes back, and its zero means nothing. */
  monotonicMs(): number;
  /** Returns what cancels the call. With `unref`, the timer does not keep the process alive. */
  after(delayMs: number, callback: () => void, options?: { readonly unref?: boolean }): () => void;
  /** Resolves once sockets, signals and timers have had a turn. */
  nextTurn(): Promise<void>;
}

export const SYSTEM_CLOCK: Clock = {
  wallMs: () => Date.now(),
  monotonicMs: () => performance.now(),
  after(delayMs, callback, { unref = false } = {}) {
    const timer = setTimeout(callback, Math.ceil(delayMs));
    if (unref) timer.unref();
    return () => clearTimeout(timer);
  },
  nextTurn: () => setImmediate(),
};

/** Rejects with the signal's reason if that is aborted first. */
export function sleep(clock: Clock, delayMs: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => {
      cancel();
      reject(signal?.reason);
    };
    const cancel = clock.after(delayMs, () => {
      signal?.removeEventListener('abort', abort);
      resolve();
    });
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** A clock that stands still until it is waited on, and then skips the wait. */
export function skippingClock(): Clock {
  let now = 0;
  return {
    wallMs: () => now,
    monotonicMs: () => now,
    after(delayMs, callback) {
      let isCancelled = false;
      queueMicrotask(() => {
        if (isCancelled) return;
        now += delayMs;
        callback();
      });
      return () => void (isCancelled = true);
    },
    nextTurn: () => Promise.resolve(),
  };
}
