import type { ZSTDDecoder } from 'zstddec/stream';
import { bufferOf } from '../../../types/bytes.js';
import { inputError, truncatedInputError } from '../faults.js';
import { ByteQueue, ENDED, type Input, Lookahead, PAUSED } from './input.js';

// The framing is that of RFC 8878, section 3.1.
const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a50;
const MAGIC_BYTES = 4;
const BLOCK_HEADER_BYTES = 3;
const CHECKSUM_BYTES = 4;
const RUN_LENGTH_BLOCK = 1;
const SKIPPED_CHUNK_BYTES = 64 << 10;

/** A skippable frame may come first, as in the files of `pzstd`. */
export function startsAsZstd(bytes: Buffer): boolean {
  return bytes.length >= MAGIC_BYTES && (bytes.readUInt32LE(0) === FRAME_MAGIC || startsAsSkippable(bytes));
}

function startsAsSkippable(bytes: Buffer): boolean {
  return (bytes.readUInt32LE(0) & ~0xf) === SKIPPABLE_MAGIC;
}

/** Decompresses one block at a time, which makes at most 128 KB however well the text was compressed. */
export class ZstdInput implements Input {
  readonly #compressed: Lookahead;
  readonly #decoder: ZSTDDecoder;
  readonly #decompressed = new ByteQueue();
  #frame: FrameDecoder | undefined;
  #checksumBytes = 0;
  #bytesToSkip = 0;

  private constructor(compressed: Input, decoder: ZSTDDecoder) {
    this.#compressed = new Lookahead(compressed);
    this.#decoder = decoder;
  }

  static async open(compressed: Input): Promise<ZstdInput> {
    const decoder = new (await import('zstddec/stream')).ZSTDDecoder();
    await decoder.init();
    return new ZstdInput(compressed, decoder);
  }

  async read(target: Buffer): Promise<number> {
    while (this.#decompressed.length === 0) {
      if (this.#frame === undefined && this.#bytesToSkip === 0) {
        const { bytes, ended } = await this.#compressed.peek(1);
        if (bytes.length === 0) return ended ? ENDED : PAUSED;
      }
      const hasAdvanced = await (this.#frame ? this.#readBlock(this.#frame) : this.#readBetweenFrames());
      if (!hasAdvanced) return PAUSED;
    }
    return this.#decompressed.moveTo(target);
  }

  close(): void {
    this.#frame?.end();
    this.#compressed.close();
  }

  async #readBetweenFrames(): Promise<boolean> {
    if (this.#bytesToSkip > 0) {
      const skipped = await this.#take(Math.min(this.#bytesToSkip, SKIPPED_CHUNK_BYTES));
      this.#bytesToSkip -= skipped?.length ?? 0;
      return skipped !== undefined;
    }
    const magic = await this.#peek(MAGIC_BYTES);
    if (magic && !startsAsZstd(magic)) throw inputError('the zstd data is damaged (other bytes follow its end)');
    // No frame of either kind is shorter than this.
    const start = magic && (await this.#peek(MAGIC_BYTES + 4));
    if (start === undefined) return false;
    if (startsAsSkippable(start)) {
      this.#bytesToSkip = MAGIC_BYTES + 4 + start.readUInt32LE(MAGIC_BYTES);
      return true;
    }
    const descriptor = start[MAGIC_BYTES];
    const header = await this.#take(frameHeaderLength(descriptor));
    if (header === undefined) return false;
    this.#checksumBytes = descriptor & 0b100 ? CHECKSUM_BYTES : 0;
    this.#frame = new FrameDecoder(this.#decoder);
    this.#frame.decode(header);
    return true;
  }

  async #readBlock(frame: FrameDecoder): Promise<boolean> {
    const header = (await this.#peek(BLOCK_HEADER_BYTES))?.readUIntLE(0, BLOCK_HEADER_BYTES);
    if (header === undefined) return false;
    const isLast = (header & 1) === 1;
    const contentLength = ((header >> 1) & 0b11) === RUN_LENGTH_BLOCK ? 1 : header >> 3;
    const block = await this.#take(BLOCK_HEADER_BYTES + contentLength + (isLast ? this.#checksumBytes : 0));
    if (block === undefined) return false;
    const text = frame.decode(block);
    if (isLast) {
      this.#frame = undefined;
      if (!frame.end()) throw damagedError();
    }
    this.#decompressed.push(bufferOf(text));
    return true;
  }

  /** Undefined if the input pauses before it has that many. */
  async #peek(length: number): Promise<Buffer | undefined> {
    const { bytes, ended } = await this.#compressed.peek(length);
    if (ended) throw truncatedInputError('zstd');
    return bytes.length < length ? undefined : bytes.subarray(0, length);
  }

  async #take(length: number): Promise<Buffer | undefined> {
    const bytes = await this.#peek(length);
    if (bytes) await this.#compressed.read(bytes);
    return bytes;
  }
}

function frameHeaderLength(descriptor: number): number {
  const isSingleSegment = (descriptor >> 5) & 1;
  const dictionaryIdBytes = [0, 1, 2, 4][descriptor & 0b11];
  const contentSizeBytes = [isSingleSegment, 2, 4, 8][descriptor >> 6];
  return MAGIC_BYTES + 1 + (1 - isSingleSegment) + dictionaryIdBytes + contentSizeBytes;
}

/**
 * The library pulls its input, and gives one result for a piece that is at most one block.
 * It does not throw at damage, but stops pulling.
 */
class FrameDecoder {
  readonly #pieces: Uint8Array[] = [];
  readonly #results: Iterator<Uint8Array, unknown>;

  constructor(decoder: ZSTDDecoder) {
    this.#results = decoder.decodeStreaming(drain(this.#pieces));
  }

  decode(piece: Uint8Array): Uint8Array {
    this.#pieces.push(piece);
    const result = this.#results.next();
    if (result.done || this.#pieces.length > 0) throw damagedError();
    return result.value;
  }

  /** Frees the library's memory, and tells whether the frame was whole and matched its checksum. */
  end(): boolean {
    try {
      return this.#results.next().done === true;
    } catch {
      return false;
    }
  }
}

function* drain<T>(queue: T[]): Iterable<T> {
  for (let item = queue.shift(); item !== undefined; item = queue.shift()) yield item;
}

function damagedError(): Error {
  return inputError(
    'the zstd data is damaged, or needs a dictionary or a window of over 128 MB; ' +
      'copy the file again, or pipe `zstd -dc` into asof',
  );
}
