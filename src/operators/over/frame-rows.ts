import { type ByteString, prefixEnd, prefixRange } from '../../state/byte-string.js';
import { encodeOrderedFloat } from '../../state/codecs/ordered-bytes.js';
import { andThen } from '../../state/maybe-promise.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { MaybePromise } from '../../types/value.js';
import { firstKeys, visit } from '../rows/byte-strings.js';

/** Where a row stands in its partition, in the frame's unit. It never falls from one row to the next. */
export type Place = number | bigint;

/** The rows of each partition that have yet to enter or to leave a frame, by their numbers, which have no gaps. */
export interface FrameRows {
  /** From the number `from` on, for as long as `take` answers true. */
  read(key: ByteString, from: number, take: (place: Place, row: ByteString) => boolean): MaybePromise<void>;
  append(key: ByteString, number: number, place: Place, row: ByteString): void;
  /** Removes the partition's first rows, whose numbers are from `from` up to `to`. */
  drop(key: ByteString, from: number, to: number): void;
  forget(key: ByteString): MaybePromise<void>;
}

export function frameRowsIn(map: OrderedMap): FrameRows {
  return {
    read: (key, from, take) =>
      visit(map, { from: key + encodeOrderedFloat(from), below: prefixEnd(key) }, (_, text) => {
        const space = text.indexOf(' ');
        return take(parsePlace(text.slice(0, space)), text.slice(space + 1));
      }),
    append: (key, number, place, row) => map.put(key + encodeOrderedFloat(number), `${place} ${row}`),
    drop(key, from, to) {
      for (let number = from; number < to; number++) map.delete(key + encodeOrderedFloat(number));
    },
    async forget(key) {
      for (const row of await firstKeys(map, prefixRange(key), Infinity)) map.delete(row);
    },
  };
}

function parsePlace(text: string): Place {
  const place = Number(text);
  return Number.isSafeInteger(place) || !/^-?\d+$/.test(text) ? place : BigInt(text);
}

interface HeldRows {
  /** The number of the row at index 0. */
  first: number;
  /** The rows below this number are dropped, though they may still be in the arrays. */
  keptFrom: number;
  readonly places: Place[];
  readonly rows: ByteString[];
}

/** A partition's entry and arrays; and what a row takes besides its bytes, with the entry that it is cut from. */
const LIST_BYTES = 448;
const ROW_BYTES = 160;

/** Keeps the latest rows of each partition in arrays, until they are spilled to `stored`. */
export class HeldFrameRows implements FrameRows {
  heapBytes = 0;
  readonly #stored: FrameRows;
  readonly #held = new Map<ByteString, HeldRows>();
  #hasSpilled = false;

  constructor(stored: FrameRows) {
    this.#stored = stored;
  }

  read(key: ByteString, from: number, take: (place: Place, row: ByteString) => boolean): MaybePromise<void> {
    const own = this.#held.get(key);
    let wantsMore = true;
    const readHeld = (): void => {
      if (own === undefined || !wantsMore) return;
      for (let at = Math.max(0, from - own.first); at < own.rows.length && take(own.places[at], own.rows[at]); at++);
    };
    if (!this.#hasSpilled || (own !== undefined && from >= own.first)) return readHeld();
    return andThen(
      this.#stored.read(key, from, (place, row) => (wantsMore = take(place, row))),
      readHeld,
    );
  }

  append(key: ByteString, number: number, place: Place, row: ByteString): void {
    let own = this.#held.get(key);
    if (own === undefined) {
      this.#held.set(key, (own = { first: number, keptFrom: number, places: [], rows: [] }));
      this.heapBytes += LIST_BYTES;
    }
    own.places.push(place);
    own.rows.push(row);
    this.heapBytes += ROW_BYTES + row.length;
  }

  drop(key: ByteString, from: number, to: number): void {
    const own = this.#held.get(key);
    if (this.#hasSpilled) this.#stored.drop(key, from, Math.min(to, own?.first ?? to));
    if (own === undefined || to <= own.first) return;
    own.keptFrom = to;
    // Only once they are half of all, so that a long frame is not moved for each row.
    if (2 * (to - own.first) >= own.rows.length) this.#cut(key, own, to - own.first);
  }

  forget(key: ByteString): MaybePromise<void> {
    const own = this.#held.get(key);
    if (own !== undefined) this.#cut(key, own, own.rows.length);
    return this.#hasSpilled ? this.#stored.forget(key) : undefined;
  }

  spill(): void {
    for (const [key, { first, keptFrom, places, rows }] of this.#held)
      for (let at = keptFrom - first; at < rows.length; at++)
        this.#stored.append(key, first + at, places[at], rows[at]);
    this.#held.clear();
    this.heapBytes = 0;
    this.#hasSpilled = true;
  }

  #cut(key: ByteString, own: HeldRows, count: number): void {
    own.places.splice(0, count);
    for (const row of own.rows.splice(0, count)) this.heapBytes -= ROW_BYTES + row.length;
    own.first += count;
    if (own.rows.length > 0) return;
    this.#held.delete(key);
    this.heapBytes -= LIST_BYTES;
  }
}
