import type { Value } from '../../types/value.js';
import type { KeyTable } from '../versions/key-table.js';
import type { MemoryBudget, Reservation } from './budget.js';

/** One double in an array that grows by doubling. */
export const FLOAT_SLOT_BYTES = 16;
/** An entry of a `Map`, without its key and value. */
export const MAP_ENTRY_BYTES = 64;

/** A key's share of a hash table that has just grown, and its offset. */
const TABLE_KEY_BYTES = 64;
/** What 32-bit positions can address, less room for one more batch. */
const TABLE_KEYS_MAX = 2 ** 26;
const TABLE_BYTES_MAX = 1.5 * 2 ** 30;

/** An estimate of the memory that some state takes, to which each of its parts adds. */
export class Usage {
  /** In typed arrays. */
  arrayBytes = 0;
  /** In JavaScript objects. */
  heapBytes = 0;
  /** Set if a part cannot grow much further, whatever the budget. */
  isFull = false;

  addKeys({ size, keys }: KeyTable): void {
    this.arrayBytes += size * TABLE_KEY_BYTES + keys.offsets[size];
    this.isFull ||= size > TABLE_KEYS_MAX || keys.offsets[size] > TABLE_BYTES_MAX;
  }

  /** Adds the first `count` values, going by a sample. */
  addValues(values: readonly Value[], count: number): void {
    const samples = Math.min(count, SAMPLES_MAX);
    let bytes = 0;
    // Steps of the golden ratio fall in with no pattern of the values.
    for (let index = 0; index < samples; index++)
      bytes += heapBytesOf(
        values[samples === count ? index : Math.floor(((index * GOLDEN_RATIO) % 1) * count)] ?? null,
      );
    this.heapBytes += samples === 0 ? 0 : count * (8 + bytes / samples);
  }
}

const SAMPLES_MAX = 16;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** About what V8 takes for a value, and for the pointer to it. */
export function heapBytesOf(value: Value): number {
  if (value === null || typeof value === 'boolean') return 8;
  if (typeof value === 'string') return 32 + value.length;
  if (typeof value !== 'object') return 24;
  if (value instanceof Uint8Array) return 200 + value.length;
  if ('nanos' in value) return 64;
  let bytes = 56;
  for (const element of value) bytes += heapBytesOf(element);
  return bytes;
}

/** Reading back this much for each batch costs little. */
const RELOAD_BYTES_MAX = 2 ** 21;

/** Says when a cache of state is to be emptied into spill files. Its arrays are taken to keep their room after that. */
export class CacheLimit {
  readonly #reservation: Reservation;
  #arrayBytesMax = 0;
  /** What the first batch after the last spill brought in. Undefined until that batch. */
  #floorBytes: number | undefined = 0;

  constructor(memory: MemoryBudget) {
    this.#reservation = memory.reserve();
  }

  /** Reports what the cache holds after a batch. If this answers true, the caller must empty it. */
  isPassedBy({ arrayBytes, heapBytes, isFull }: Usage): boolean {
    const bytes = arrayBytes + heapBytes;
    const fits = this.#reservation.resize(bytes, heapBytes);
    this.#arrayBytesMax = Math.max(this.#arrayBytesMax, arrayBytes);
    this.#reservation.resize(this.#arrayBytesMax + heapBytes, heapBytes);
    // A large state that every batch needs is spilled only once it has doubled, or time would grow with its square.
    this.#floorBytes ??= bytes;
    if (!isFull && (fits || (this.#floorBytes > RELOAD_BYTES_MAX && bytes < 2 * this.#floorBytes))) return false;
    this.#floorBytes = undefined;
    return true;
  }

  release(): void {
    this.#reservation.release();
  }
}
