import type { StageContext } from './context.js';
import type { TaskHandle } from './task-handle.js';

/** Rows that have left for a stage. */
export interface Turn {
  readonly number: number;
  readonly tasks: readonly TaskHandle[];
  /** Whether its results go on to other steps, and so may begin turns of later stages. */
  readonly handsOn: boolean;
  /** Takes the results, waiting for them if need be, and hands them on. */
  finish(): Promise<void>;
}

export interface TurnFailure {
  readonly error: unknown;
  /** Orders the failures of different stages as one thread would have met them. */
  readonly rank: number;
}

/** The turns of one stage, which are finished in the order in which they began. */
export class TurnQueue {
  readonly #context: StageContext;
  #turns: Turn[] = [];
  #failure: TurnFailure | undefined;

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

  add(turn: Omit<Turn, 'number'>): void {
    this.#turns.push({ ...turn, number: this.#context.beginTurn() });
  }

  /** The first with which a turn has failed. It is given once. */
  takeFailure(): TurnFailure | undefined {
    const failure = this.#failure;
    this.#failure = undefined;
    return failure;
  }

  /** Finishes the turns that are ready, and as many more as it takes to leave at most `count`. */
  async finishAllBut(count: number): Promise<void> {
    this.#context.pool.poll();
    while (this.#turns.length > count || this.#turns.at(0)?.tasks.every(({ reply }) => reply !== undefined)) {
      const [turn] = this.#turns;
      try {
        await turn.finish();
      } catch (error) {
        // The rows that it has handed on came before the one that failed.
        this.#failure ??= { error, rank: turn.handsOn ? this.#context.beginTurn() : turn.number };
        // On one thread, the later rows would not have come this far.
        this.#turns = [];
        throw error;
      }
      this.#turns.shift();
    }
  }
}
