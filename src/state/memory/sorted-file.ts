import type { ByteString } from '../byte-string.js';
import { BloomFilter, hashOf } from './bloom-filter.js';
import type { SpillFile } from './spill-file.js';

/** A null value says that the key is deleted. */
export type FileEntry = readonly [key: ByteString, value: ByteString | null];

/** What a lookup reads. */
const BLOCK_BYTES = 4096;
/** A string's header, and a slot in each of two arrays. */
const INDEX_ENTRY_BYTES = 40;
const [DELETED, PRESENT] = ['\0', '\x01'];

/**
 * Entries in the order of their keys, in a spill file that never changes. A block is a count of texts, where each starts
 * and the last ends, and the texts: keys and marked values in turn. Memory holds a filter and each block's first key.
 */
export class SortedFile {
  count = 0;
  /** What it holds in memory, and the part of that on the heap. */
  bytes = 0;
  heapBytes = 0;
  readonly #file: SpillFile;
  readonly #filter: BloomFilter;
  readonly #firstKeys: ByteString[] = [];
  readonly #offsets = [0];
  #cached: { readonly index: number; readonly block: Block } | undefined;

  /** Takes ownership of `file`. */
  constructor(file: SpillFile, entries: Iterable<FileEntry>, countMax: number) {
    this.#file = file;
    this.#filter = new BloomFilter(countMax);
    let texts: ByteString[] = [];
    let size = 0;
    for (const [key, value] of entries) {
      this.count++;
      this.#filter.add(hashOf(key));
      texts.push(key, value === null ? DELETED : PRESENT + value);
      size += key.length + (value?.length ?? 0) + 9;
      if (size < BLOCK_BYTES) continue;
      this.#append(texts, size);
      [texts, size] = [[], 0];
    }
    if (size > 0) this.#append(texts, size);
    this.bytes = this.heapBytes + this.#filter.byteCount;
  }

  mayHave(hash: number): boolean {
    return this.#filter.mayHave(hash);
  }

  /** Undefined if the file says nothing of the key. */
  get(key: ByteString, hash: number): ByteString | null | undefined {
    if (!this.mayHave(hash)) return undefined;
    const index = this.#blocksBelow(key, true) - 1;
    if (index < 0) return undefined;
    const block = this.#block(index);
    const at = block.countBelow(key);
    return at < block.count && block.compare(at, key) === 0 ? block.valueAt(at) : undefined;
  }

  *from(key: ByteString): Generator<FileEntry, void> {
    for (let index = Math.max(0, this.#blocksBelow(key, true) - 1); index < this.#firstKeys.length; index++) {
      const block = this.#block(index);
      for (let at = block.countBelow(key); at < block.count; at++) yield [block.keyAt(at), block.valueAt(at)];
    }
  }

  /** In descending order. Without a key, all entries. */
  *below(key: ByteString | undefined): Generator<FileEntry, void> {
    for (let index = key === undefined ? this.#firstKeys.length : this.#blocksBelow(key, false); index-- > 0; ) {
      const block = this.#block(index);
      for (let at = key === undefined ? block.count : block.countBelow(key); at-- > 0; )
        yield [block.keyAt(at), block.valueAt(at)];
    }
  }

  close(): void {
    this.#file.close();
  }

  #append(texts: readonly ByteString[], size: number): void {
    const bytes = Buffer.allocUnsafe(size + 8);
    const first = 4 * (texts.length + 2);
    bytes.writeUInt32LE(texts.length, 0);
    for (let index = 0, start = first; index <= texts.length; start += texts[index++]?.length ?? 0)
      bytes.writeUInt32LE(start, 4 * (index + 1));
    bytes.write(texts.join(''), first, 'latin1');
    // A copy, as the key itself may be a slice that keeps a large string alive.
    this.#firstKeys.push(bytes.toString('latin1', first, first + texts[0].length));
    this.heapBytes += INDEX_ENTRY_BYTES + texts[0].length;
    this.#offsets.push(this.#file.append(bytes) + bytes.length);
  }

  /** How many blocks start below the key, or at it if `inclusive`. */
  #blocksBelow(key: ByteString, inclusive: boolean): number {
    const keys = this.#firstKeys;
    return countWhile(keys.length, (index) => (inclusive ? keys[index] <= key : keys[index] < key));
  }

  #block(index: number): Block {
    if (this.#cached?.index === index) return this.#cached.block;
    const bytes = Buffer.allocUnsafe(this.#offsets[index + 1] - this.#offsets[index]);
    this.#file.readInto(bytes, this.#offsets[index]);
    this.#cached = { index, block: new Block(bytes) };
    return this.#cached.block;
  }
}

class Block {
  readonly count: number;
  readonly #bytes: Buffer;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.count = bytes.readUInt32LE(0) / 2;
  }

  keyAt(entry: number): ByteString {
    return this.#bytes.toString('latin1', this.#startOf(2 * entry), this.#startOf(2 * entry + 1));
  }

  valueAt(entry: number): ByteString | null {
    const start = this.#startOf(2 * entry + 1);
    return this.#bytes[start] === 0 ? null : this.#bytes.toString('latin1', start + 1, this.#startOf(2 * entry + 2));
  }

  /** The sign of the entry's key less `key`. */
  compare(entry: number, key: ByteString): number {
    const start = this.#startOf(2 * entry);
    const length = this.#startOf(2 * entry + 1) - start;
    for (let at = 0; at < length && at < key.length; at++) {
      const difference = this.#bytes[start + at] - key.charCodeAt(at);
      if (difference !== 0) return difference;
    }
    return length - key.length;
  }

  countBelow(key: ByteString): number {
    return countWhile(this.count, (entry) => this.compare(entry, key) < 0);
  }

  #startOf(text: number): number {
    return this.#bytes.readUInt32LE(4 * (text + 1));
  }
}

/** A binary search for how many of the first indexes pass the test. */
function countWhile(length: number, passes: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}
