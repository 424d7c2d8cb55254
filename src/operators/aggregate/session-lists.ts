import type { SpillMaps } from '../../state/memory/spill-maps.js';
import type { Usage } from '../../state/memory/usage.js';
import type { Value } from '../../types/value.js';
import type { SlotStates } from './accumulator.js';
import type { Aggregates } from './aggregates.js';

export interface Session {
  start: number;
  /** One gap after its last row. A row at this very time still joins it. */
  end: number;
  /** Its slot in the aggregates. */
  readonly slot: number;
  rows: number;
  /** The session that it has become part of. */
  into: Session | undefined;
}

/** A key's list, which has room for 16 sessions from the start, and each session. */
const LIST_BYTES = 192;
const SESSION_BYTES = 112;

/** The open sessions of each key, by their ends. */
export class SessionLists implements SlotStates {
  readonly #aggregates: Aggregates;
  readonly #lists: (Session[] | undefined)[] = [];
  readonly #free: number[] = [];
  #capacity = 0;

  constructor(aggregates: Aggregates) {
    this.#aggregates = aggregates;
  }

  of(key: number): Session[] {
    return (this.#lists[key] ??= []);
  }

  /**
   * The session of a row, into which all that it bridges are merged; those that end before `watermark` have closed.
   * Undefined if the row's own would have closed too.
   */
  place(key: number, start: number, end: number, watermark: number): Session | undefined {
    const list = this.of(key);
    const first = firstEndingFrom(list, Math.max(start, watermark));
    let next = first;
    while (next < list.length && list[next].start <= end) next++;
    if (next === first) {
      if (end < watermark) return undefined;
      list.splice(first, 0, this.#create(start, end, 0));
    }
    for (; next > first + 1; next--) list[first] = this.#unite(list[first], list.splice(first + 1, 1)[0]);
    const session = list[first];
    session.start = Math.min(session.start, start);
    session.end = Math.max(session.end, end);
    session.rows++;
    return session;
  }

  /** Takes out the sessions that end before `watermark`. Release each once it is read. */
  takeClosed(key: number, watermark: number): Session[] {
    const list = this.of(key);
    return list.splice(0, firstEndingFrom(list, watermark));
  }

  release({ slot }: Session): void {
    this.#aggregates.clear(slot);
    this.#free.push(slot);
  }

  grow(capacity: number): void {
    while (this.#lists.length < capacity) this.#lists.push(undefined);
  }

  save(key: number): Value {
    return this.of(key).map(({ start, end, rows, slot }) => [start, end, rows, this.#aggregates.save(slot)]);
  }

  park(key: number, maps: SpillMaps): Value {
    return this.of(key).map(({ start, end, rows, slot }) => [start, end, rows, this.#aggregates.park(slot, maps)]);
  }

  measure(usage: Usage, keyCount: number): void {
    const sessionCount = this.#capacity - this.#free.length;
    usage.heapBytes += keyCount * LIST_BYTES + sessionCount * SESSION_BYTES;
    this.#aggregates.measure(usage, sessionCount);
  }

  merge(key: number, saved: Value): void {
    for (const [start, end, rows, states] of saved as [number, number, number, Value][]) {
      const session = this.#create(start, end, rows);
      this.#aggregates.merge(session.slot, states);
      this.of(key).push(session);
    }
  }

  clear(key: number): void {
    for (const session of this.of(key)) this.release(session);
    this.#lists[key] = undefined;
  }

  #create(start: number, end: number, rows: number): Session {
    if (this.#free.length === 0) {
      const capacity = 2 * this.#capacity + 16;
      for (let slot = capacity - 1; slot >= this.#capacity; slot--) this.#free.push(slot);
      this.#aggregates.grow((this.#capacity = capacity));
    }
    return { start, end, slot: this.#free.pop() ?? 0, rows, into: undefined };
  }

  /** The smaller goes into the larger, so that no row is moved often. */
  #unite(a: Session, b: Session): Session {
    const [kept, gone] = a.rows < b.rows ? [b, a] : [a, b];
    this.#aggregates.merge(kept.slot, this.#aggregates.save(gone.slot));
    this.release(gone);
    gone.into = kept;
    return Object.assign(kept, {
      start: Math.min(a.start, b.start),
      end: Math.max(a.end, b.end),
      rows: a.rows + b.rows,
    });
  }
}

function firstEndingFrom(list: readonly Session[], time: number): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (list[middle].end < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
