import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { checkBounds, type StoredFile, storedBytes } from '../../../formats/binary/binary-format.js';
import { checksum } from '../../../formats/binary/checksum.js';
import { bufferOf } from '../../../types/bytes.js';
import type { Room } from '../../../types/room.js';
import { inputError } from '../faults.js';
import { stampOf } from '../stamp.js';
import { COMPRESSION_MAGIC_BYTES, compressionShownBy, decompress } from './decompress.js';
import { FileInput } from './file-input.js';
import { ENDED, type Input, PAUSED, type RawInput } from './input.js';

const CHUNK_BYTES = 1 << 20;
const HELD_BYTES_MAX = 1 << 30;

/** A file that can be read at any offset. */
export class StoredInput implements StoredFile {
  readonly size: number;
  readonly stamp: string | undefined;
  readonly read: (offset: number, length: number, room?: Room) => Buffer;
  readonly close: () => void;

  private constructor(file: Pick<StoredInput, 'size' | 'read'>, stamp: string | undefined, close: () => void) {
    this.size = file.size;
    this.stamp = stamp;
    this.read = file.read.bind(file);
    this.close = close;
  }

  /** Leaves the file's content as it is, compressed or not. */
  static ofFile(path: string): StoredInput {
    const descriptor = openSync(path, 'r');
    const stats = fstatSync(descriptor);
    const read = (offset: number, length: number, room?: Room): Buffer => {
      checkBounds(offset, length, stats.size);
      const bytes = room === undefined ? Buffer.allocUnsafeSlow(length) : bufferOf(room.bytes(length));
      for (let done = 0; done < length; ) {
        const count = readSync(descriptor, bytes, done, Math.min(length - done, HELD_BYTES_MAX), offset + done);
        if (count === 0) throw inputError('the file was truncated while it was being read');
        done += count;
      }
      return bytes;
    };
    return new StoredInput({ size: stats.size, read }, stampOf(stats), () => closeSync(descriptor));
  }

  /** A compressed file is unpacked into memory. */
  static async open(path: string): Promise<StoredInput> {
    const stored = StoredInput.ofFile(path);
    const compression = compressionShownBy(stored.read(0, Math.min(COMPRESSION_MAGIC_BYTES, stored.size)));
    if (compression === undefined) return stored;
    stored.close();
    const bytes = await readWhole(await decompress(new FileInput(path, false), compression), async () => {});
    return new StoredInput(storedBytes(bytes), stored.stamp, () => {});
  }

  static async ofPipe(pipe: RawInput): Promise<StoredInput> {
    return new StoredInput(storedBytes(await readWhole(pipe, () => pipe.ready())), undefined, () => {});
  }

  checksum(from: number, to: number, before: number): number {
    let sum = before;
    for (let at = from; at < to; at += CHUNK_BYTES) sum = checksum(this.read(at, Math.min(CHUNK_BYTES, to - at)), sum);
    return sum;
  }
}

async function readWhole(input: Input, ready: () => Promise<void>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);
  try {
    for (let size = 0; size <= HELD_BYTES_MAX; ) {
      const count = await input.read(chunk);
      if (count === ENDED) return Buffer.concat(chunks);
      if (count === PAUSED) await ready();
      else chunks.push(Buffer.from(chunk.subarray(0, count)));
      size += count;
    }
    throw inputError(
      'this format is held in memory when it comes from a pipe, gzip or zstd, up to 1 GB; read it from a plain file',
    );
  } finally {
    input.close();
  }
}
