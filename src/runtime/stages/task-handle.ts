import { fromPlainError } from '../plain-error.js';
import type { BufferPool } from './buffer-pool.js';
import type { StageContext } from './context.js';
import type { Call, Part, Reply, Request, TaskReport } from './messages.js';

export interface TaskHandleOptions {
  readonly context: StageContext;
  readonly spares: BufferPool;
  /** Whether its replies are written into shared memory. */
  readonly isShared: boolean;
  readonly send: (request: Request) => Promise<void> | void;
  readonly onReport: (report: TaskReport) => void;
}

export type Result = Exclude<Part, { kind: 'error' }>;

/** The main thread's side of one task of a stage. The results of its runs are taken in the order of the runs. */
export class TaskHandle {
  /** Of the last run whose results have all been taken. */
  report: TaskReport | undefined;
  readonly #options: TaskHandleOptions;
  readonly #replies: Reply[] = [];
  #usedBuffers: ArrayBufferLike[] = [];

  constructor(options: TaskHandleOptions) {
    this.#options = options;
  }

  /** The oldest that has not been taken, once it has come. */
  get reply(): Reply | undefined {
    return this.#replies.at(0);
  }

  receive(reply: Reply): void {
    this.#replies.push(reply);
  }

  /** On this thread it does the work before it resolves. */
  async run(calls: readonly Call[], now: number): Promise<void> {
    const { spares, isShared, send } = this.#options;
    await send({ kind: 'run', now, calls, spare: spares.take(isShared) });
  }

  /** The results of the oldest run. Each is valid until the first `recycle` after the next one has been asked for. */
  async *results(): AsyncGenerator<Result, void> {
    const { context, spares, isShared, send, onReport } = this.#options;
    for (;;) {
      await context.waitUntil(() => this.reply !== undefined);
      const { parts, spare, report } = this.#replies.shift() as Reply;
      // The task goes on while these are used.
      if (report === undefined) await send({ kind: 'more', spare: spares.take(isShared) });
      for (const part of parts) {
        if (part.kind === 'error') throw fromPlainError(part.error);
        yield part;
      }
      this.#usedBuffers.push(spare);
      if (report !== undefined) return onReport((this.report = report));
    }
  }

  /** Frees the memory of the replies that have been gone through. */
  recycle(): void {
    for (const buffer of this.#usedBuffers) this.#options.spares.give(buffer);
    this.#usedBuffers = [];
  }
}
