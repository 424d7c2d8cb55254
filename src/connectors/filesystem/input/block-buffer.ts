import { bufferLike, copyMemory } from '../../../types/bytes.js';
import { ENDED, type Input } from './input.js';

export const BLOCK_BYTES = 512 << 10;
export const RECORD_BYTES_MAX = 16 << 20;
/** A record of the greatest size, its line end, and the byte that shows that the line end is whole. */
const CAPACITY_MAX = RECORD_BYTES_MAX + 3;

const EMPTY = Buffer.alloc(0);

/** The bytes that have been read and not yet handed out. Full blocks leave it without being copied. */
export class BlockBuffer {
  readonly #input: Input;
  readonly #firstCapacity: number;
  #buffer: Buffer = EMPTY;
  #start = 0;
  #end = 0;
  #isDrained = false;
  #ended = false;

  /** `likelySize` spares a small file the cost of a whole block's memory. */
  constructor(input: Input, likelySize = Infinity) {
    this.#input = input;
    // One byte more, so that the same fill sees the end.
    this.#firstCapacity = Math.min(BLOCK_BYTES, likelySize + 1);
  }

  get bytes(): Buffer {
    return this.#buffer.subarray(this.#start, this.#end);
  }

  /** Whether the last `fill` stopped because the input had no more for now. */
  get isDrained(): boolean {
    return this.#isDrained;
  }

  get ended(): boolean {
    return this.#ended;
  }

  get isAtLimit(): boolean {
    return this.#end - this.#start >= CAPACITY_MAX;
  }

  /** Reads until it holds a block, or twice what it held: into `spare` if that is large enough, or else a buffer of its kind. */
  async fill(spare?: ArrayBufferLike): Promise<void> {
    if (this.#ended) return;
    const held = this.#end - this.#start;
    const capacity = Math.min(CAPACITY_MAX, held < BLOCK_BYTES / 2 ? BLOCK_BYTES : 2 * held);
    if (this.#start > 0 || this.#buffer.length === held || this.#buffer.length < BLOCK_BYTES) {
      const fits = spare !== undefined && spare.byteLength >= capacity;
      const size = this.#buffer === EMPTY ? this.#firstCapacity : capacity;
      this.#moveTo(fits ? Buffer.from(spare, 0, capacity) : allocateLike(spare ?? this.#buffer.buffer, size));
    }
    this.#isDrained = false;
    while (this.#end < this.#buffer.length && !this.#isDrained) {
      const count = await this.#input.read(this.#buffer.subarray(this.#end));
      if (count > 0) this.#end += count;
      else [this.#isDrained, this.#ended] = [true, count === ENDED];
    }
    if (!this.#isDrained && this.#buffer.length < BLOCK_BYTES) await this.fill(spare);
  }

  skip(length: number): void {
    this.#start += length;
  }

  /** The first bytes, in a buffer that nothing else uses. */
  take(length: number): Buffer {
    const block = this.bytes.subarray(0, length);
    this.#start += length;
    if (length < this.#buffer.length / 2) return copyOf(block);
    this.shrink();
    return block;
  }

  shrink(): void {
    this.#moveTo(allocateLike(this.#buffer.buffer, this.#end - this.#start));
  }

  #moveTo(buffer: Buffer): void {
    copyMemory(this.bytes, buffer, this.#end - this.#start);
    this.#end -= this.#start;
    this.#start = 0;
    this.#buffer = buffer;
  }
}

function copyOf(bytes: Buffer): Buffer {
  const copy = allocateLike(bytes.buffer, bytes.length);
  copyMemory(bytes, copy, bytes.length);
  return copy;
}

/** Memory that is not shared need not be zeroed. */
function allocateLike(model: ArrayBufferLike, byteCount: number): Buffer {
  return model instanceof SharedArrayBuffer
    ? Buffer.from(bufferLike(model, byteCount))
    : Buffer.allocUnsafeSlow(byteCount);
}
