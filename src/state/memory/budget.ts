import { getHeapStatistics } from 'node:v8';
import { SpillFile } from './spill-file.js';

/** The name of the run's counter of bytes written to spill files. */
export const SPILLED_BYTES = 'spilledBytes';

/** Plain data, so that a task on any thread can make its budget from it. */
export interface MemoryLimits {
  /** What the operators may hold together before they spill. */
  readonly bytes: number;
  /** Where spill files are made. By default the system's temporary folder. */
  readonly tempDir?: string | undefined;
}

/** The limits of each of `count` tasks that run side by side. */
export function shareOf(limits: MemoryLimits, count: number): MemoryLimits {
  return { ...limits, bytes: limits.bytes / count };
}

/** The part of a budget that is set aside in equal shares, so that the operator which fills first starves no other. */
const GUARANTEED_PART = 1 / 4;

/** The rest of the JavaScript heap is for garbage, and for what estimates miss. */
const HEAP_PART = 1 / 4;
/** At 64 bytes or more for an entry, this keeps a `Map` below its limit of 2^24 entries. */
const HEAP_BYTES_MAX = 2 ** 30;

/**
 * The memory that the operators of a task share, and the files that they spill to past it. Spilling has nothing to do
 * with durability: no checkpoint refers to a spill file, and none outlasts its process.
 */
export class MemoryBudget {
  readonly limits: MemoryLimits;
  readonly #reservations = new Set<Reservation>();
  readonly #files = new Set<SpillFile>();
  readonly #parts: MemoryBudget[] = [];
  readonly #heapBytesMax = Math.min(HEAP_BYTES_MAX, HEAP_PART * getHeapStatistics().heap_size_limit);
  #spilledBytes = 0;

  constructor(limits: MemoryLimits = { bytes: Infinity }) {
    this.limits = limits;
  }

  /** All that has been written to its spill files. */
  get spilledBytes(): number {
    return this.#parts.reduce((sum, part) => sum + part.spilledBytes, this.#spilledBytes);
  }

  /** A budget of bytes that the caller has reserved here. Its files outlast `close`, so the caller closes it. */
  lastingPart(bytes: number): MemoryBudget {
    const part = new MemoryBudget({ ...this.limits, bytes });
    this.#parts.push(part);
    return part;
  }

  /** What its holders have now. */
  get usedBytes(): number {
    return [...this.#reservations].reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** An account for one holder of memory. Open it with the operator, so that its share is set aside from the start. */
  reserve(): Reservation {
    const reservation: Reservation = new Reservation(
      () => this.#allowanceOf(reservation, 'bytes', this.limits.bytes),
      () => this.#allowanceOf(reservation, 'heapBytes', this.#heapBytesMax),
      () => this.#reservations.delete(reservation),
    );
    this.#reservations.add(reservation);
    return reservation;
  }

  /** `purpose` names the step in messages, as in "a sort". */
  spillFile(purpose: string): SpillFile {
    const file: SpillFile = new SpillFile(this.limits.tempDir, purpose, {
      onWrite: (byteCount) => (this.#spilledBytes += byteCount),
      onClose: () => this.#files.delete(file),
    });
    this.#files.add(file);
    return file;
  }

  /** Closes the spill files that are still open. */
  close(): void {
    for (const file of this.#files) file.close();
  }

  #allowanceOf(holder: Reservation, account: 'bytes' | 'heapBytes', bytes: number): number {
    if (bytes === Infinity) return bytes;
    const guaranteed = (bytes * GUARANTEED_PART) / Math.max(1, this.#reservations.size);
    let left = bytes;
    for (const other of this.#reservations) if (other !== holder) left -= Math.max(other[account], guaranteed);
    return Math.max(left, guaranteed);
  }
}

/** What one holder has of a budget. It is bookkeeping: the holder allocates, reports once a batch, and spills itself. */
export class Reservation {
  /** The most that it may hold now. It may be less than one row takes, and a holder must then still make progress. */
  readonly allowance: () => number;
  readonly #heapAllowance: () => number;
  readonly #onRelease: () => void;
  #bytes = 0;
  #heapBytes = 0;

  constructor(allowance: () => number, heapAllowance: () => number, onRelease: () => void) {
    this.allowance = allowance;
    this.#heapAllowance = heapAllowance;
    this.#onRelease = onRelease;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get heapBytes(): number {
    return this.#heapBytes;
  }

  /**
   * Records what it holds now. False if that is more than it may: it should then spill, and call this again.
   * `heapBytes` is the part that lies in JavaScript objects, for which the heap sets a limit under any budget.
   */
  resize(bytes: number, heapBytes = 0): boolean {
    this.#bytes = bytes;
    this.#heapBytes = heapBytes;
    return bytes <= this.allowance() && heapBytes <= this.#heapAllowance();
  }

  /** Leaves its memory and its share to the others. */
  release(): void {
    this.#bytes = this.#heapBytes = 0;
    this.#onRelease();
  }
}
