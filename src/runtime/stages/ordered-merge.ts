import { decodeBatch } from '../../state/rows/batch-codec.js';
import { type Batch, withColumns } from '../../types/batch.js';
import type { NumberColumn } from '../../types/column.js';
import { interleaveRows } from '../../types/interleave.js';
import type { Allocator } from '../../types/allocator.js';
import type { FailedPart } from './messages.js';
import type { Result } from './task-handle.js';

/** How far the results of one task have been merged. */
interface Lane {
  readonly results: AsyncIterator<Result, void>;
  /** Without its ordinals. Undefined before the first, and after the last. */
  batch: Batch | undefined;
  ordinals: Float64Array;
  at: number;
  /** The place of `batch` among those that the next merged batch draws on. */
  source: number;
}

export interface MergedRows {
  readonly batch: Batch;
  readonly ordinals: Float64Array;
}

/** Merges what the tasks of a partitioned stage give for one run, by the ordinal that is the last column of each row. */
export class OrderedMerge {
  /** Those met and not yet taken. A failure is met no later than the row that follows it in its task. */
  #failures: FailedPart[] = [];
  #lanes: Lane[];
  #sources: Batch[] = [];

  constructor(tasks: readonly AsyncIterator<Result, void>[]) {
    this.#lanes = tasks.map((results) => ({ results, batch: undefined, ordinals: NO_ORDINALS, at: 0, source: 0 }));
  }

  /** The ordinal of the next row, or undefined after the last. */
  async peek(): Promise<number | undefined> {
    await this.#refill();
    return this.#lanes.length === 0 ? undefined : Math.min(...this.#lanes.map(({ ordinals, at }) => ordinals[at]));
  }

  /** The next rows, while their ordinals lie from `from` up to `to`, and at most `countMax`. They are copies. */
  async take(from: number, to: number, countMax: number, allocator: Allocator): Promise<MergedRows> {
    const picks = {
      sources: allocator.ints(countMax),
      rows: allocator.ints(countMax),
      ordinals: allocator.floats(countMax),
    };
    this.#sources = [];
    for (const lane of this.#lanes) lane.source = this.#sources.push(lane.batch as Batch) - 1;
    let count = 0;
    while (this.#lanes.length > 0) {
      count = pick(this.#lanes, picks, count, from, to);
      if (!(await this.#refill())) break;
    }
    const batch = interleaveRows(
      this.#sources,
      picks.sources.subarray(0, count),
      picks.rows.subarray(0, count),
      allocator,
    );
    return { batch, ordinals: picks.ordinals.subarray(0, count) };
  }

  /** The failures before an ordinal, in order. Ask for none past the next row, as some task may have yet to tell them. */
  takeFailures(before: number): FailedPart[] {
    const isLater = ({ ordinal }: FailedPart): boolean => ordinal >= before;
    const taken = this.#failures.filter((failure) => !isLater(failure));
    this.#failures = this.#failures.filter(isLater);
    return taken.sort((a, b) => a.ordinal - b.ordinal);
  }

  /** Gives each lane that has run out its next batch. False if none had. */
  async #refill(): Promise<boolean> {
    const spent = this.#lanes.filter(({ ordinals, at }) => at === ordinals.length);
    for (const lane of spent) await this.#advance(lane);
    if (spent.length > 0) this.#lanes = this.#lanes.filter(({ batch }) => batch !== undefined);
    return spent.length > 0;
  }

  async #advance(lane: Lane): Promise<void> {
    let next = await lane.results.next();
    for (; !next.done && next.value.kind === 'failed'; next = await lane.results.next())
      this.#failures.push(next.value);
    lane.batch = undefined;
    if (next.done || next.value.kind !== 'frame') return;
    const numbered = decodeBatch(next.value.frame);
    lane.batch = withColumns(numbered, numbered.columns.slice(0, -1));
    lane.ordinals = (numbered.columns.at(-1) as NumberColumn).values;
    lane.at = 0;
    lane.source = this.#sources.push(lane.batch) - 1;
  }
}

const NO_ORDINALS = new Float64Array(0);

interface Picks {
  readonly sources: Int32Array;
  readonly rows: Int32Array;
  readonly ordinals: Float64Array;
}

/** Picks rows until a lane runs out, the next row is out of range, or `picks` is full. Returns their new count. */
function pick(lanes: readonly Lane[], picks: Picks, start: number, from: number, to: number): number {
  const { sources, rows, ordinals } = picks;
  for (let count = start; count < rows.length; ) {
    let first = lanes[0];
    let least = first.ordinals[first.at];
    for (let index = 1; index < lanes.length; index++) {
      const lane = lanes[index];
      if (lane.ordinals[lane.at] >= least) continue;
      first = lane;
      least = lane.ordinals[lane.at];
    }
    if (least < from || least >= to) return count;
    sources[count] = first.source;
    rows[count] = first.at;
    ordinals[count++] = least;
    if (++first.at === first.ordinals.length) return count;
  }
  return rows.length;
}
