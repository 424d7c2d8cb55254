import { EQUAL, firstDifference, HEADER_WORDS, LENGTH, wordCountOf } from './record-words.js';

const DIGITS = 256;
/** Up to this many records are sorted by insertion. */
const INSERTION_MAX = 24;

/**
 * Sorts records by their most significant digits first. One word of each record lies in an array beside its position,
 * so that the passes read memory in order, and bits that all records of a range share cost no pass.
 */
export class RadixSort {
  readonly #counts = new Int32Array(DIGITS);
  #starts = new Int32Array(0);
  #keys = new Int32Array(0);
  #movedStarts = new Int32Array(0);
  #movedKeys = new Int32Array(0);

  /** Where each of the first `count` records of `words` starts, in their order. Good until the next call. */
  sort(words: Int32Array, count: number): Int32Array {
    if (count > this.#starts.length) {
      const arrays = Array.from({ length: 4 }, () => new Int32Array(count + (count >>> 3)));
      [this.#starts, this.#keys, this.#movedStarts, this.#movedKeys] = arrays;
    }
    const starts = this.#starts;
    for (let index = 0, at = 0; index < count; index++) {
      starts[index] = at;
      this.#keys[index] = words[at + HEADER_WORDS];
      at += HEADER_WORDS + wordCountOf(words[at + LENGTH]);
    }
    // Three numbers for each range that is left: its ends, and the word of its records that is in the keys.
    const ranges = [0, count, 0];
    while (ranges.length > 0) {
      const [word, to, from] = [ranges.pop() ?? 0, ranges.pop() ?? 0, ranges.pop() ?? 0];
      if (to - from <= INSERTION_MAX) {
        this.#insert(words, from, to, word);
        continue;
      }
      const varying = this.#varyingBits(from, to);
      if (varying !== 0) {
        this.#distribute(from, to, Math.max(0, 24 - Math.clz32(varying)), word, ranges);
        continue;
      }
      const next = this.#loadVaryingWord(words, from, to, word + 1);
      if (next !== EQUAL) ranges.push(from, to, next);
    }
    return starts.subarray(0, count);
  }

  #varyingBits(from: number, to: number): number {
    const keys = this.#keys;
    let bits = 0;
    for (let index = from + 1; index < to; index++) bits |= keys[index] ^ keys[from];
    return bits;
  }

  /** Finds the first word from `word` on that the range does not share, and puts it into the keys. */
  #loadVaryingWord(words: Int32Array, from: number, to: number, word: number): number {
    const [starts, keys] = [this.#starts, this.#keys];
    let varying = EQUAL;
    for (let index = from + 1; index < to && varying > word; index++)
      varying = Math.min(varying, firstDifference(words, starts[from], words, starts[index], word));
    if (varying === EQUAL) return varying;
    for (let index = from; index < to; index++) keys[index] = words[starts[index] + HEADER_WORDS + varying];
    return varying;
  }

  /** A counting sort by the digit at `shift`. It adds the range of each digit to `ranges`. */
  #distribute(from: number, to: number, shift: number, word: number, ranges: number[]): void {
    const [starts, keys, movedStarts, movedKeys] = [this.#starts, this.#keys, this.#movedStarts, this.#movedKeys];
    const counts = this.#counts.fill(0);
    for (let index = from; index < to; index++) counts[(keys[index] >>> shift) & (DIGITS - 1)]++;
    for (let digit = 0, at = from; digit < DIGITS; digit++) {
      const count = counts[digit];
      if (count > 1) ranges.push(at, at + count, word);
      counts[digit] = at;
      at += count;
    }
    for (let index = from; index < to; index++) {
      const at = counts[(keys[index] >>> shift) & (DIGITS - 1)]++;
      movedStarts[at] = starts[index];
      movedKeys[at] = keys[index];
    }
    for (let index = from; index < to; index++) {
      starts[index] = movedStarts[index];
      keys[index] = movedKeys[index];
    }
  }

  #insert(words: Int32Array, from: number, to: number, word: number): void {
    const [starts, keys] = [this.#starts, this.#keys];
    for (let index = from + 1; index < to; index++) {
      const start = starts[index];
      const key = keys[index];
      let at = index;
      for (; at > from; at--) {
        const other = keys[at - 1];
        if (other === key ? !precedes(words, start, starts[at - 1], word + 1) : other >>> 0 < key >>> 0) break;
        starts[at] = starts[at - 1];
        keys[at] = other;
      }
      starts[at] = start;
      keys[at] = key;
    }
  }
}

function precedes(words: Int32Array, a: number, b: number, from: number): boolean {
  const word = firstDifference(words, a, words, b, from);
  return word !== EQUAL && words[a + HEADER_WORDS + word] >>> 0 < words[b + HEADER_WORDS + word] >>> 0;
}
