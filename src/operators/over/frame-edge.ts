import type { Sign } from '../aggregate/accumulator.js';
import type { AggregateInput, Aggregates } from '../aggregate/aggregates.js';
import type { Place } from './frame-rows.js';

/** Rows of a batch in order, with their places. */
export interface Queue {
  readonly input: AggregateInput;
  readonly rows: readonly number[];
  readonly places: readonly Place[];
}

/** A frame's aggregates lie in slot 0. */
let zeros = new Int32Array(0);

/** One end of a sliding frame. The front adds the rows that it passes to the aggregates, and the back takes them out. */
export class FrameEdge {
  readonly #aggregates: Aggregates;
  readonly #sign: Sign;
  readonly #queues: Iterator<Queue, void>;
  #queue: Queue | undefined;
  #at = 0;

  constructor(aggregates: Aggregates, end: 'front' | 'back', queues: Iterable<Queue, void>) {
    this.#aggregates = aggregates;
    this.#sign = end === 'front' ? 1 : -1;
    this.#queues = queues[Symbol.iterator]();
    this.#nextQueue();
  }

  /** Returns how many rows it passed. A row at the very place is in the frame. */
  moveTo(place: Place): number {
    const sign = this.#sign;
    let passed = 0;
    for (; this.#queue !== undefined; this.#nextQueue()) {
      const { input, rows, places } = this.#queue;
      for (; this.#at < rows.length; this.#at++, passed++) {
        if (sign === 1 ? places[this.#at] > place : places[this.#at] >= place) return passed;
        const row = rows[this.#at];
        if (row >= zeros.length) zeros = new Int32Array(2 * row + 1);
        this.#aggregates.update(input, zeros, row, row + 1, sign);
      }
    }
    return passed;
  }

  #nextQueue(): void {
    this.#queue = this.#queues.next().value ?? undefined;
    this.#at = 0;
  }
}
