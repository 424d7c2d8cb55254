import { viewOf } from '../../types/bytes.js';
import { copyBytes, copyWords } from '../../types/gather.js';
import type { SpillFile } from '../memory/spill-file.js';
import { type ByteWriter, readVarint, varintLength, writeVarint } from '../rows/byte-writer.js';

/** A record is its order as a double, its hash, the lengths of its key and its body as varints, and those two. */
const HASH = 8;
const LENGTHS = 12;

const NO_BYTES = Buffer.alloc(0);
export const NO_KEY_BYTES = viewOf(NO_BYTES);

/** Where a block of whole records lies in its file. */
interface Block {
  readonly offset: number;
  readonly byteCount: number;
}

/** Records in the order of their coming, written in blocks to a file that many logs share. */
export class RecordLog {
  count = 0;
  byteCount = 0;
  /** The block that is being filled. Read it after `append`, which may replace it. */
  view = NO_KEY_BYTES;
  readonly #file: SpillFile;
  readonly #blockBytes: number;
  readonly #blocks: Block[] = [];
  #bytes = NO_BYTES;
  #used = 0;

  constructor(file: SpillFile, blockBytes: number) {
    this.#file = file;
    this.#blockBytes = blockBytes;
  }

  /** Adds a record with the key that lies in `key` from `from` to `to`. Returns where in `view` to write its body. */
  append(hash: number, order: number, key: DataView, from: number, to: number, bodyBytes: number): number {
    const size = LENGTHS + varintLength(to - from) + varintLength(bodyBytes) + to - from + bodyBytes;
    const at = this.#claim(size);
    const { view } = this;
    view.setFloat64(at, order, true);
    view.setUint32(at + HASH, hash, true);
    const keyAt = writeVarint(this.#bytes, writeVarint(this.#bytes, at + LENGTHS, to - from), bodyBytes);
    return copyWords(key, from, to, view, keyAt);
  }

  /** Adds the record that a reader stands at. */
  copy({ view, start, end }: RecordReader): void {
    const at = this.#claim(end - start);
    copyWords(view, start, end, this.view, at);
  }

  /** Writes out what it holds, and lets go of its memory. More may be appended later. */
  flush(): void {
    this.#writeBlock();
    this.#bytes = NO_BYTES;
    this.view = NO_KEY_BYTES;
  }

  /** Reads the records that it has now. */
  reader(): RecordReader {
    this.flush();
    return new RecordReader(this.#file, this.#blocks.slice());
  }

  #claim(size: number): number {
    if (this.#used + size > this.#bytes.length) {
      this.#writeBlock();
      const byteCount = Math.max(size, this.#blockBytes);
      if (byteCount !== this.#bytes.length) this.view = viewOf((this.#bytes = Buffer.allocUnsafeSlow(byteCount)));
    }
    this.count++;
    this.byteCount += size;
    return (this.#used += size) - size;
  }

  #writeBlock(): void {
    if (this.#used === 0) return;
    this.#blocks.push({ offset: this.#file.append(this.#bytes.subarray(0, this.#used)), byteCount: this.#used });
    this.#used = 0;
  }
}

/** Stands at one record at a time. Its bytes last until the reader moves to another block. */
export class RecordReader {
  bytes = NO_BYTES;
  view = NO_KEY_BYTES;
  hash = 0;
  order = 0;
  start = 0;
  keyStart = 0;
  bodyStart = 0;
  end = 0;
  /** Of the block that is in `bytes`. */
  blockBytes = 0;
  readonly #file: SpillFile;
  readonly #blocks: readonly Block[];
  #nextBlock = 0;

  constructor(file: SpillFile, blocks: readonly Block[]) {
    this.#file = file;
    this.#blocks = blocks;
  }

  /** False at the end of the log. */
  next(): boolean {
    return this.nextInBlock() || (this.nextBlock() && this.nextInBlock());
  }

  /** Moves to before the first record of the next block. */
  nextBlock(): boolean {
    if (this.#nextBlock === this.#blocks.length) return false;
    const { offset, byteCount } = this.#blocks[this.#nextBlock++];
    // Blocks differ a little in size, as they end with a whole record.
    if (byteCount > this.bytes.length) this.view = viewOf((this.bytes = Buffer.allocUnsafeSlow(byteCount + 256)));
    this.#file.readInto(this.bytes.subarray(0, byteCount), offset);
    this.blockBytes = byteCount;
    this.end = 0;
    return true;
  }

  nextInBlock(): boolean {
    const { bytes, view, end: start } = this;
    if (start === this.blockBytes) return false;
    const keyBytes = readVarint(bytes, start + LENGTHS);
    const bodyLengthAt = start + LENGTHS + varintLength(keyBytes);
    const bodyBytes = readVarint(bytes, bodyLengthAt);
    this.order = view.getFloat64(start, true);
    this.hash = view.getUint32(start + HASH, true);
    this.start = start;
    this.keyStart = bodyLengthAt + varintLength(bodyBytes);
    this.bodyStart = this.keyStart + keyBytes;
    this.end = this.bodyStart + bodyBytes;
    return true;
  }
}

/** Copies the body of the record that a reader stands at. Returns where it starts in the writer's bytes. */
export function appendBody(writer: ByteWriter, { bytes, bodyStart, end }: RecordReader): number {
  const at = writer.reserve(end - bodyStart);
  copyBytes(bytes, bodyStart, end, writer.bytes, at);
  return at;
}

/** The most records that a block of this size can hold. */
export function recordsMaxIn(blockBytes: number): number {
  return Math.floor(blockBytes / (LENGTHS + 2));
}
