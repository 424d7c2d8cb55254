import { SpillFile } from './spill-file.js';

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

/**
 * The memory that the operators of a task share, and the files that they spill to past it. Spilling has nothing to do
 * with durability: no checkpoint refers to a spill file, and none outlasts its process.
 */
export class MemoryBudget {
  readonly limits: MemoryLimits;
  readonly #reservations = new Set<Reservation>();
  readonly #files = new Set<SpillFile>();
  #spilledBytes = 0;

  constructor(limits: MemoryLimits = { bytes: Infinity }) {
    this.limits = limits;
  }

  /** All that has been written to its spill files. */
  get spilledBytes(): number {
    return this.#spilledBytes;
  }

  /** An account for one holder of memory. Open it with the operator, so that its share is set aside from the start. */
  reserve(): Reservation {
    const reservation: Reservation = new Reservation(
      () => this.#allowanceOf(reservation),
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

  #allowanceOf(holder: Reservation): number {
    const { bytes } = this.limits;
    if (bytes === Infinity) return bytes;
    const guaranteed = (bytes * GUARANTEED_PART) / Math.max(1, this.#reservations.size);
    let left = bytes;
    for (const other of this.#reservations) if (other !== holder) left -= Math.max(other.bytes, guaranteed);
    return Math.max(left, guaranteed);
  }
}

/** What one holder has of a budget. It is bookkeeping: the holder allocates, reports once a batch, and spills itself. */
export class Reservation {
  /** The most that it may hold now. It may be less than one row takes, and a holder must then still make progress. */
  readonly allowance: () => number;
  readonly #onRelease: () => void;
  #bytes = 0;

  constructor(allowance: () => number, onRelease: () => void) {
    this.allowance = allowance;
    this.#onRelease = onRelease;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Records what it holds now. False if that is more than it may: it should then spill, and call this again. */
  resize(bytes: number): boolean {
    this.#bytes = bytes;
    return bytes <= this.allowance();
  }

  /** Leaves its memory and its share to the others. */
  release(): void {
    this.#bytes = 0;
    this.#onRelease();
  }
}
