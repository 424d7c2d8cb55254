import { type ByteString, keyAfter } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { CHUNK_ROWS, visit } from './byte-strings.js';

/** Keys by the time at which they expire. A key that never does, at Infinity, takes no room. */
export class Expiries {
  readonly #map: OrderedMap;
  /** No timer is earlier. */
  #earliest = -Infinity;

  constructor(map: OrderedMap) {
    this.#map = map;
  }

  move(key: ByteString, from: number, to: number): void {
    if (from === to) return;
    if (from < Infinity) this.#map.delete(encodeOrderedFloat(from) + key);
    if (to < Infinity) this.#map.put(encodeOrderedFloat(to) + key, '');
    this.#earliest = Math.min(this.#earliest, to);
  }

  /** Removes the timers up to and at `time`, and gives their keys, the earliest first. */
  async *fire(time: number): AsyncGenerator<ByteString[], void> {
    // A map on disk would pass over the timers that are deleted, each time that it is read from the start.
    let from = encodeOrderedFloat(this.#earliest);
    while (this.#earliest <= time && this.#earliest < Infinity) {
      const fired: ByteString[] = [];
      this.#earliest = Infinity;
      await visit(this.#map, { from, below: undefined }, (timer) => {
        const at = decodeFloat(timer, 0);
        if (at <= time && fired.length < CHUNK_ROWS) return fired.push(timer) > 0;
        this.#earliest = at;
        return false;
      });
      for (const timer of fired) this.#map.delete(timer);
      if (fired.length === 0) return;
      from = keyAfter(fired[fired.length - 1]);
      yield fired.map((timer) => timer.slice(FLOAT_BYTES));
    }
  }
}
