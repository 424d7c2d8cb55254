import type { MemoryBudget, Reservation } from './budget.js';
import type { SpillFile } from './spill-file.js';

/** Bytes that a store holds: in memory, or else at `offset` of its file. */
export interface StoredBlock {
  bytes: Uint8Array | undefined;
  readonly offset: number;
  readonly byteCount: number;
}

/** Keeps blocks of bytes in memory while the budget allows, and the rest in a spill file. */
export class BlockStore {
  readonly #memory: MemoryBudget;
  readonly #purpose: string;
  readonly #reservation: Reservation;
  #file: SpillFile | undefined;
  #heldBytes = 0;
  #workingBytes = 0;

  /** `purpose` names the step in messages, as in "a sort". */
  constructor(memory: MemoryBudget, purpose: string) {
    this.#memory = memory;
    this.#purpose = purpose;
    this.#reservation = memory.reserve();
  }

  /** The most that the store and its owner may hold together. */
  get allowance(): number {
    return this.#reservation.allowance();
  }

  /** Counts what its owner holds besides the blocks. */
  setWorkingBytes(bytes: number): void {
    this.#workingBytes = bytes;
    this.#report();
  }

  /** Copies the bytes. */
  put(bytes: Uint8Array): StoredBlock {
    const byteCount = bytes.length;
    if (this.#workingBytes + this.#heldBytes + byteCount > this.allowance) {
      this.#file ??= this.#memory.spillFile(this.#purpose);
      return { bytes: undefined, offset: this.#file.append(bytes), byteCount };
    }
    this.#heldBytes += byteCount;
    this.#report();
    return { bytes: new Uint8Array(bytes), offset: -1, byteCount };
  }

  /** The bytes start at a multiple of 8. Those from the file lie in `spare`, if that is large enough. */
  get({ bytes, offset, byteCount }: StoredBlock, spare?: ArrayBuffer): Uint8Array {
    if (bytes !== undefined) return bytes;
    const target =
      spare && spare.byteLength >= byteCount ? new Uint8Array(spare, 0, byteCount) : new Uint8Array(byteCount);
    this.#file?.readInto(target, offset);
    return target;
  }

  /** The block will not be read again. */
  free(block: StoredBlock): void {
    this.#heldBytes -= block.bytes?.length ?? 0;
    block.bytes = undefined;
    this.#report();
  }

  close(): void {
    this.#file?.close();
    this.#reservation.release();
  }

  #report(): void {
    this.#reservation.resize(this.#workingBytes + this.#heldBytes);
  }
}
