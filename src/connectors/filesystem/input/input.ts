import { copyMemory } from '../../../types/bytes.js';

export const PAUSED = 0;
export const ENDED = -1;

/** Bytes on their way from a file or a pipe to a format. */
export interface Input {
  /** Fills the start of `target`, which is not empty. Gives the count, {@link PAUSED} or {@link ENDED}. */
  read(target: Buffer): Promise<number>;
  close(): void;
}

/** The first input of a chain. */
export interface RawInput extends Input {
  readonly bytesRead: number;
  /** Resolves when a read that paused is worth another try. */
  ready(): Promise<void>;
}

export class ByteQueue {
  readonly #chunks: Buffer[] = [];
  #length = 0;

  get length(): number {
    return this.#length;
  }

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#length += chunk.length;
  }

  peek(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  moveTo(target: Buffer): number {
    let filled = 0;
    while (filled < target.length && this.#chunks.length > 0) {
      const count = Math.min(this.#chunks[0].length, target.length - filled);
      copyMemory(this.#chunks[0], target.subarray(filled), count);
      filled += count;
      if (count === this.#chunks[0].length) this.#chunks.shift();
      else this.#chunks[0] = this.#chunks[0].subarray(count);
    }
    this.#length -= filled;
    return filled;
  }
}

/** An input whose next bytes can be looked at before they are read. */
export class Lookahead implements Input {
  readonly #input: Input;
  readonly #held = new ByteQueue();

  constructor(input: Input) {
    this.#input = input;
  }

  async read(target: Buffer): Promise<number> {
    return this.#held.length > 0 ? this.#held.moveTo(target) : this.#input.read(target);
  }

  /** At least `least` bytes, unless the input pauses or ends before. */
  async peek(least: number): Promise<{ bytes: Buffer; ended: boolean }> {
    while (this.#held.length < least) {
      const chunk = Buffer.allocUnsafe(least - this.#held.length);
      const count = await this.#input.read(chunk);
      if (count <= PAUSED) return { bytes: this.#held.peek(), ended: count === ENDED };
      this.#held.push(chunk.subarray(0, count));
    }
    return { bytes: this.#held.peek(), ended: false };
  }

  close(): void {
    this.#input.close();
  }
}
