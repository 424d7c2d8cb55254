import type { ByteString } from '../byte-string.js';

const BITS_PER_KEY = 12;
const PROBES = 6;
/** All the bits of a key lie in one block, which is a cache line. */
const BLOCK_WORDS = 16;

export function hashOf(key: ByteString): number {
  let hash = key.length;
  for (let at = 0; at < key.length; at++) {
    hash = Math.imul(hash ^ key.charCodeAt(at), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return Math.imul(hash, 0x85ebca6b);
}

/** Knows of most keys that they were never added. It takes the keys' hashes. */
export class BloomFilter {
  readonly #words: Int32Array;

  constructor(keyCountMax: number) {
    this.#words = new Int32Array(BLOCK_WORDS * Math.ceil((keyCountMax * BITS_PER_KEY + 1) / (32 * BLOCK_WORDS)));
  }

  get byteCount(): number {
    return this.#words.byteLength;
  }

  add(hash: number): void {
    const block = this.#blockOf(hash);
    for (let probe = 0, bits = hash; probe < PROBES; probe++) {
      bits = remix(bits);
      this.#words[block + (bits >>> 28)] |= 1 << (bits >>> 23);
    }
  }

  mayHave(hash: number): boolean {
    const block = this.#blockOf(hash);
    for (let probe = 0, bits = hash; probe < PROBES; probe++) {
      bits = remix(bits);
      if ((this.#words[block + (bits >>> 28)] & (1 << (bits >>> 23))) === 0) return false;
    }
    return true;
  }

  #blockOf(hash: number): number {
    return BLOCK_WORDS * Math.floor(((hash >>> 0) / 2 ** 32) * (this.#words.length / BLOCK_WORDS));
  }
}

function remix(bits: number): number {
  return Math.imul(bits ^ (bits >>> 16), 0xc2b2ae35);
}
