import type { StageContext } from './context.js';
import type { TaskHandle } from './task-handle.js';

/** Rows that have left for a stage. */
export interface Turn {
  readonly number: number;
  readonly tasks: readonly TaskHandle[];
  /** Takes the results, waiting for them if need be, and hands them on. */
  finish(): Promise<void>;
}

/** The turns of one stage, which are finished in the order in which they began. */
export class TurnQueue {
  readonly #context: StageContext;
  #turns: Turn[] = [];

  constructor(context: StageContext) {
    this.#context = context;
  }

  get isEmpty(): boolean {
    return this.#turns.length === 0;
  }

  /** Infinity if there is none. */
  get oldest(): number {
    return this.#turns.at(0)?.number ?? Infinity;
  }

  add(tasks: Turn['tasks'], finish: Turn['finish']): void {
    this.#turns.push({ number: this.#context.beginTurn(), tasks, finish });
  }

  /** Finishes the turns that are ready, and as many more as it takes to leave at most `count`. */
  async finishAllBut(count: number): Promise<void> {
    this.#context.pool.poll();
    while (this.#turns.length > count || this.#turns.at(0)?.tasks.every(({ reply }) => reply !== undefined)) {
      try {
        await this.#turns[0].finish();
      } catch (error) {
        // On one thread, the later rows would not have come this far.
        this.#turns = [];
        throw error;
      }
      this.#turns.shift();
    }
  }
}
