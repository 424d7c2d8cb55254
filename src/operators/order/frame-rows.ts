import { type ByteString, prefixEnd, prefixRange } from '../../state/byte-string.js';
import { encodeOrderedFloat } from '../../state/codecs/ordered-bytes.js';
import { OrderedMap } from '../../state/ordered-map.js';
import { Storage } from '../../state/storage.js';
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

/** They go into a map only where a back end takes them from there. */
export function frameRowsIn(storage: Storage, name: string): FrameRows {
  return storage.hasBackend ? inMap(storage.map(name).raw) : inMemory();
}

function inMap(map: OrderedMap): FrameRows {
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

function inMemory(): FrameRows {
  /** `first` is the number of the row at index 0, which may have been dropped. */
  const held = new Map<ByteString, { first: number; readonly places: Place[]; readonly rows: ByteString[] }>();
  return {
    read(key, from, take) {
      const own = held.get(key);
      if (own === undefined) return;
      for (let at = from - own.first; at < own.rows.length && take(own.places[at], own.rows[at]); at++);
    },
    append(key, number, place, row) {
      let own = held.get(key);
      if (own === undefined) held.set(key, (own = { first: number, places: [], rows: [] }));
      own.places.push(place);
      own.rows.push(row);
    },
    drop(key, _, to) {
      const own = held.get(key);
      // Only once they are half of all, so that a long frame is not moved for each row.
      if (own === undefined || 2 * (to - own.first) < own.rows.length) return;
      own.places.splice(0, to - own.first);
      own.rows.splice(0, to - own.first);
      own.first = to;
      if (own.rows.length === 0) held.delete(key);
    },
    forget: (key) => void held.delete(key),
  };
}
