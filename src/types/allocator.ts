import { bufferLike } from './bytes.js';

/** Where the arrays of a batch come from. They start as zeros. */
export interface Allocator {
  bytes(length: number): Uint8Array;
  ints(length: number): Int32Array;
  offsets(length: number): Uint32Array;
  floats(length: number): Float64Array;
  longs(length: number): BigInt64Array;
}

/** Each array has memory of its own, and lasts as long as it is used. */
export const OWN_ARRAYS: Allocator = {
  bytes: (length) => new Uint8Array(length),
  ints: (length) => new Int32Array(length),
  offsets: (length) => new Uint32Array(length),
  floats: (length) => new Float64Array(length),
  longs: (length) => new BigInt64Array(length),
};

/** Arrays that are cut from one buffer. */
export abstract class Slab implements Allocator {
  abstract buffer: ArrayBufferLike;

  /** Where that many zeros start in `buffer`, which may be another one afterwards. */
  protected abstract claimZeros(byteCount: number): number;

  bytes(length: number): Uint8Array {
    const at = this.claimZeros(length);
    return new Uint8Array(this.buffer, at, length);
  }

  ints(length: number): Int32Array {
    const at = this.claimZeros(length * 4);
    return new Int32Array(this.buffer, at, length);
  }

  offsets(length: number): Uint32Array {
    const at = this.claimZeros(length * 4);
    return new Uint32Array(this.buffer, at, length);
  }

  floats(length: number): Float64Array {
    const at = this.claimZeros(length * 8);
    return new Float64Array(this.buffer, at, length);
  }

  longs(length: number): BigInt64Array {
    const at = this.claimZeros(length * 8);
    return new BigInt64Array(this.buffer, at, length);
  }
}

const ZEROS = new Uint8Array(4096);

/**
 * For batches that are known to be done with by the next `clear`. Memory that is used again stays in the processor's
 * cache, and spares the full collections that V8 makes after every few dozen megabytes of new arrays.
 */
export class Arena extends Slab {
  buffer: ArrayBufferLike;
  #used = 0;

  /** It starts in `buffer`, whatever that holds, and goes on in a larger one of its kind. */
  constructor(buffer: ArrayBufferLike = new ArrayBuffer(0)) {
    super();
    this.buffer = buffer;
  }

  clear(): void {
    this.#used = 0;
  }

  protected claimZeros(byteCount: number): number {
    const size = Math.ceil(byteCount / 8) * 8;
    if (this.#used + size > this.buffer.byteLength) {
      this.buffer = bufferLike(this.buffer, 2 * (this.buffer.byteLength + size));
      this.#used = 0;
    } else if (size > 0) {
      // A pattern fills shared memory at full speed, and a number does not.
      Buffer.from(this.buffer, this.#used, size).fill(ZEROS);
    }
    return (this.#used += size) - size;
  }
}
