import { reallocate, sharedCopy } from './off-heap.js';

/** What a pruned key remembers of the versions that it lost. */
export interface Loss {
  /** The history is whole from this time on. */
  readonly time: number;
  readonly fine: number;
  /** On a validity table, no lost version covers this time or a later one. */
  readonly reach: number;
}

// Four floats for each key.
const FLOATS = 4;
const HAS_LOSS = 0;
const TIME = 1;
const FINE = 2;
const REACH = 3;

/** The loss of each key that has one. It takes no room until some key does. */
export class Losses {
  #floats: Float64Array;
  /** Every key's history is whole after this, which spares most lookups a visit to the key's own loss. */
  #latestTime: number;

  constructor(shared: ArrayBufferLike = new ArrayBuffer(0)) {
    this.#floats = new Float64Array(shared);
    this.#latestTime = shared.byteLength === 0 ? -Infinity : Infinity;
  }

  get byteCount(): number {
    return this.#floats.byteLength;
  }

  has(key: number): boolean {
    return key >= 0 && key * FLOATS < this.#floats.length && this.#floats[key * FLOATS + HAS_LOSS] === 1;
  }

  /** Whether the key may have lost a version that starts in this millisecond or later. */
  isAfter(key: number, time: number): boolean {
    if (time > this.#latestTime || !this.has(key)) return false;
    const wholeFrom = this.#floats[key * FLOATS + TIME];
    return time < wholeFrom || (time === wholeFrom && this.#floats[key * FLOATS + FINE] > 0);
  }

  of(key: number): Loss | undefined {
    if (!this.has(key)) return undefined;
    const at = key * FLOATS;
    return { time: this.#floats[at + TIME], fine: this.#floats[at + FINE], reach: this.#floats[at + REACH] };
  }

  /** Widens what the key is known to have lost. */
  add(key: number, time: number, fine: number, reach: number): void {
    const at = key * FLOATS;
    if (at >= this.#floats.length)
      this.#floats = new Float64Array(reallocate(this.#floats.buffer, this.#floats.byteLength, (at + FLOATS) * 8));
    const floats = this.#floats;
    const isFirst = floats[at + HAS_LOSS] === 0;
    floats[at + HAS_LOSS] = 1;
    this.#latestTime = Math.max(this.#latestTime, time);
    if (isFirst || time > floats[at + TIME] || (time === floats[at + TIME] && fine > floats[at + FINE])) {
      floats[at + TIME] = time;
      floats[at + FINE] = fine;
    }
    floats[at + REACH] = isFirst ? reach : Math.max(reach, floats[at + REACH]);
  }

  share(): ArrayBufferLike {
    return sharedCopy(this.#floats.buffer);
  }
}
