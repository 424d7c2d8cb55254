import { firstMarked } from '../../types/bytes.js';
import type { ByteString } from '../../state/byte-string.js';

/** A slice keeps its whole string alive, so this bounds what one key or value that is held for long can cost. */
const TEXT_BYTES_MAX = 2048;
const PACKED_BYTES_MAX = 256;
const WORD_BYTES = 4;

/**
 * Makes many short strings as slices of one: a call into Node for each would take longer than LMDB takes to find it.
 * While it has the bytes in hand it notes how many are plain, which costs far more once they are in a string.
 */
export class StringPacker {
  /** How many strings it takes after `clear`. */
  static readonly CAPACITY = 1024;
  readonly #bytes = Buffer.allocUnsafeSlow(TEXT_BYTES_MAX + WORD_BYTES);
  readonly #view = new DataView(this.#bytes.buffer);
  #used = 0;
  /** The strings so far, end to end, but for those still in `#bytes`. No string lies in two texts. */
  #texts: ByteString[] = [];
  readonly #lengths = new Int32Array(StringPacker.CAPACITY);
  readonly #plainLengths = new Uint16Array(StringPacker.CAPACITY);
  #count = 0;
  #byteCount = 0;
  #source: Uint8Array = this.#bytes;
  /** From the start of the source to the end of its memory. */
  #sourceView: DataView = this.#view;
  #sourceBytesMax = 0;

  get count(): number {
    return this.#count;
  }

  get byteCount(): number {
    return this.#byteCount;
  }

  clear(): void {
    this.#texts = [];
    this.#used = this.#count = this.#byteCount = 0;
  }

  /** Copies the bytes, so `source` may be overwritten afterwards. It is fastest if `source` is the same each time. */
  add(source: Uint8Array, start: number, end: number): void {
    const length = end - start;
    if (source !== this.#source && length <= PACKED_BYTES_MAX) {
      this.#source = source;
      this.#sourceView = new DataView(source.buffer, source.byteOffset);
      this.#sourceBytesMax = this.#sourceView.byteLength - WORD_BYTES;
    }
    // Whole words are copied, which may reach past `end`.
    const isPacked = length <= PACKED_BYTES_MAX && end <= this.#sourceBytesMax;
    if (!isPacked || this.#used + length > TEXT_BYTES_MAX) this.#flush();
    if (!isPacked && length > 0)
      this.#texts.push(Buffer.from(source.buffer, source.byteOffset + start, length).toString('latin1'));
    this.#plainLengths[this.#count] = isPacked ? this.#copy(start, length) : 0;
    this.#lengths[this.#count++] = length;
    this.#byteCount += length;
  }

  strings(): ByteString[] {
    this.#flush();
    const texts = this.#texts;
    const strings = new Array<ByteString>(this.#count);
    let text = '';
    for (let index = 0, taken = 0, start = 0; index < strings.length; index++) {
      const length = this.#lengths[index];
      if (start + length > text.length) {
        text = texts[taken++];
        start = 0;
      }
      strings[index] = text.slice(start, (start += length));
    }
    return strings;
  }

  /** For each string, how many of its first bytes are known to be plain. */
  plainLengths(): number[] {
    const lengths = new Array<number>(this.#count);
    for (let index = 0; index < lengths.length; index++) lengths[index] = this.#plainLengths[index];
    return lengths;
  }

  /** Answers how many of the first bytes are plain. */
  #copy(start: number, length: number): number {
    const from = this.#sourceView;
    const to = this.#view;
    const used = this.#used;
    let plainLength = length;
    for (let at = 0; at < length; at += WORD_BYTES) {
      const word = from.getInt32(start + at, true);
      to.setInt32(used + at, word, true);
      // The top bit of the first byte that is below 2 or above 127, and of none before it.
      const marks = (word | (word - 0x02020202)) & 0x80808080;
      if (marks !== 0 && at < plainLength) plainLength = Math.min(length, at + firstMarked(marks));
    }
    this.#used = used + length;
    return plainLength;
  }

  #flush(): void {
    if (this.#used > 0) this.#texts.push(this.#bytes.toString('latin1', 0, this.#used));
    this.#used = 0;
  }
}
