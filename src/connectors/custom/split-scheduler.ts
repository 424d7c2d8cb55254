import type { Json } from '../../types/value.js';
import type { SourceEvent } from '../connector.js';
import type { Chunk } from './types.js';

export interface ChunkEvent {
  readonly kind: 'chunk';
  readonly split: string;
  readonly chunk: Chunk<Json>;
}

export interface Splits {
  list(): Promise<readonly string[]>;
  /** From after the last chunk that was handed out, to the split's present end. */
  read(split: string): AsyncGenerator<Chunk<Json>>;
  now(): number;
}

/** One read of a split that has not come to its end. */
interface OpenRead {
  readonly chunks: AsyncGenerator<Chunk<Json>>;
  /** Taken before the read began. */
  readonly at: number;
  next: Chunk<Json>;
}

type Events = AsyncGenerator<SourceEvent | ChunkEvent, void>;

/** Chooses which split is read next, and says which hold the watermark back. It makes one call at a time. */
export class SplitScheduler {
  readonly #splits: Splits;
  readonly #open = new Map<string, OpenRead>();
  /** For each split that is listed, the time as of which all its rows have been handed out. */
  #completeAt = new Map<string, number>();
  #lookedAt = -Infinity;
  #isHurried = false;

  constructor(splits: Splits) {
    this.#splits = splits;
  }

  /** Has `follow` look for more without waiting out its interval. */
  hurry(): void {
    this.#isHurried = true;
  }

  /** One split after the other, so that the order of the rows is the same in every run. */
  async *readOnce(): Events {
    const names = await this.#splits.list();
    yield { kind: 'partitions', names };
    for (const split of names) {
      for await (const chunk of this.#splits.read(split)) yield { kind: 'chunk', split, chunk };
      yield { kind: 'drained', partition: split, forGood: true };
    }
  }

  /** A chunk of each split in turn, so that a busy one keeps no other waiting. */
  async *follow(intervalMs: number): Events {
    let caughtUpAt = -Infinity;
    try {
      for (;;) {
        if (this.#isHurried || this.#splits.now() - this.#lookedAt >= intervalMs) yield* this.#look();
        for (const [split, read] of this.#open) yield* this.#advance(split, read);
        const at = [...this.#completeAt.values()].reduce((least, each) => Math.min(least, each), this.#lookedAt);
        if (at > caughtUpAt) yield { kind: 'caught-up', at: (caughtUpAt = at) };
        if (this.#open.size === 0) yield { kind: 'quiet' };
      }
    } finally {
      await Promise.all(Array.from(this.#open.values(), ({ chunks }) => chunks.return(undefined)));
    }
  }

  /** Starts a read of each split that has none. All that have rows are named before any of their rows go out. */
  async *#look(): Events {
    this.#isHurried = false;
    const at = (this.#lookedAt = this.#splits.now());
    const known = this.#completeAt;
    const listed = await this.#splits.list();
    this.#completeAt = new Map(
      [...listed, ...this.#open.keys()].map((split) => [split, known.get(split) ?? -Infinity]),
    );
    const names: string[] = [];
    for (const split of listed.filter((each) => !this.#open.has(each))) {
      const chunks = this.#splits.read(split);
      const first = await chunks.next();
      if (first.done) this.#completeAt.set(split, at);
      else this.#open.set(split, { chunks, at, next: first.value });
      // A new split counts for the watermark even while it is empty.
      if (!first.done || !known.has(split)) names.push(split);
    }
    if (names.length > 0) yield { kind: 'partitions', names };
    for (const partition of names) if (!this.#open.has(partition)) yield { kind: 'drained', partition, forGood: false };
  }

  async *#advance(split: string, read: OpenRead): Events {
    yield { kind: 'chunk', split, chunk: read.next };
    const step = await read.chunks.next();
    if (!step.done) {
      read.next = step.value;
      return;
    }
    this.#open.delete(split);
    this.#completeAt.set(split, read.at);
    yield { kind: 'drained', partition: split, forGood: false };
  }
}
