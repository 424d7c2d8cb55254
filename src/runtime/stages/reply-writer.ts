import { bufferLike } from '../../types/bytes.js';
import type { Part, Reply } from './messages.js';

/** Collects one reply. */
export class ReplyWriter {
  decoded: Reply['decoded'];
  readonly parts: Part[] = [];
  spare: ArrayBufferLike;
  /** What its parts take together. */
  byteCount = 0;
  #used = 0;

  constructor(spare: ArrayBufferLike) {
    this.spare = spare;
  }

  /** Memory for a part, at a multiple of 8. Earlier parts stay where they are when the buffer is outgrown. */
  readonly allocate = (byteCount: number): Uint8Array => {
    if (this.#used + byteCount > this.spare.byteLength) {
      this.spare = bufferLike(this.spare, Math.ceil(1.5 * (this.byteCount + byteCount)));
      this.#used = 0;
    }
    const bytes = new Uint8Array(this.spare, this.#used, byteCount);
    this.#used += Math.ceil(byteCount / 8) * 8;
    this.byteCount += byteCount;
    return bytes;
  };

  finish(report?: Reply['report']): Reply {
    return { decoded: this.decoded, parts: this.parts, spare: this.spare, report };
  }
}
