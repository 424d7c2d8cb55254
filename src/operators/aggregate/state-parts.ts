import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { encodeWord } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { assert } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import type { SlotStates } from './accumulator.js';
import type { DistinctSets } from './functions/distinct.js';

/** States that can say what has been added to them. What they save is never a number. */
export interface GrowingStates extends SlotStates {
  /** Its parts whose values can spill apart from their groups. */
  readonly distinctSets?: readonly DistinctSets[];
  readonly additions?: {
    /** Notes from now on what is added to the slot, until it is cleared. */
    watch(slot: number): void;
    /** What was added since the last call of either, to be merged. */
    take(slot: number): Value;
  };
}

interface Parts {
  count: number;
  /** How many bytes more may be added before all is written again as one part. */
  roomBytes: number;
}

const WHOLE_BYTES_MAX = 4096;

/**
 * Stores a large state, such as the values of a `COUNT(DISTINCT)`, as a first part and what was added at each write
 * since. Writing it then costs what changed. In place of such a state its group holds the number of its parts.
 */
export class StateParts {
  readonly #map: OrderedMap;
  readonly #states: GrowingStates;
  readonly #parts = new Map<number, Parts>();

  constructor(map: OrderedMap, states: GrowingStates) {
    this.#map = map;
    this.#states = states;
  }

  /** Gives what to store with the group. */
  write(slot: number, key: ByteString): ByteString {
    const { additions } = this.#states;
    let parts = this.#parts.get(slot);
    const isAdding = additions !== undefined && parts !== undefined && parts.roomBytes > 0;
    const bytes = bytesOf(isAdding ? additions.take(slot) : this.#states.save(slot));
    if (!isAdding || parts === undefined) {
      this.remove(slot, key);
      if (additions === undefined || bytes.length <= WHOLE_BYTES_MAX) return bytes;
      additions.watch(slot);
      this.#parts.set(slot, (parts = { count: 0, roomBytes: 2 * bytes.length }));
    }
    this.#map.put(key + encodeWord(parts.count++), bytes);
    parts.roomBytes -= bytes.length;
    return bytesOf(parts.count);
  }

  async read(slot: number, key: ByteString, count: number): Promise<void> {
    const stored = await this.#map.getMany(Array.from({ length: count }, (_, index) => key + encodeWord(index)));
    let roomBytes = 2 * (stored[0]?.length ?? 0);
    for (const part of stored) {
      assert(part !== undefined, 'a part of a group is missing');
      this.#states.merge(slot, decodeValue(toBytes(part)));
      roomBytes -= part.length;
    }
    this.#states.additions?.watch(slot);
    this.#parts.set(slot, { count, roomBytes });
  }

  remove(slot: number, key: ByteString): void {
    const count = this.#parts.get(slot)?.count ?? 0;
    for (let index = 0; index < count; index++) this.#map.delete(key + encodeWord(index));
    this.release(slot);
  }

  /** The group leaves memory, and stays stored. */
  release(slot: number): void {
    this.#parts.delete(slot);
  }
}

function bytesOf(value: Value): ByteString {
  return toByteString(encodeValue(value));
}
