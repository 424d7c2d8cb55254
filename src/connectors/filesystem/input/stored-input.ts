import { checkBounds, type StoredFile, storedBytes } from '../../../formats/binary/binary-format.js';
import { checksum } from '../../../formats/binary/checksum.js';
import { bufferOf } from '../../../types/bytes.js';
import type { Allocator } from '../../../types/allocator.js';
import { inputError } from '../faults.js';
import type { FileRef } from '../file-system/file-system.js';
import { stampOf } from '../stamp.js';
import { COMPRESSION_MAGIC_BYTES, compressionShownBy, decompress } from './decompress.js';
import { checkWholeRead, FileInput } from './file-input.js';
import { ENDED, type Input, PAUSED, type RawInput } from './input.js';

const CHUNK_BYTES = 1 << 20;
const HELD_BYTES_MAX = 1 << 30;

/** A file that can be read at any offset. */
export class StoredInput implements StoredFile {
  readonly size: number;
  readonly stamp: string | undefined;
  readonly read: StoredFile['read'];
  readonly close: () => void;

  private constructor(file: StoredFile, stamp: string | undefined, close: () => void) {
    this.size = file.size;
    this.stamp = stamp;
    this.read = file.read.bind(file);
    this.close = close;
  }

  /** Leaves the file's content as it is, compressed or not. */
  static async ofFile({ fileSystem, path }: FileRef): Promise<StoredInput> {
    const file = await fileSystem.open(path);
    const { size } = file.status;
    const read = async (offset: number, length: number, allocator?: Allocator): Promise<Buffer> => {
      checkBounds(offset, length, size);
      const bytes = allocator === undefined ? Buffer.allocUnsafeSlow(length) : bufferOf(allocator.bytes(length));
      checkWholeRead(await file.read(bytes, offset), length);
      return bytes;
    };
    return new StoredInput({ size, read }, stampOf(file.status), () => file.close());
  }

  /** A compressed file is unpacked into memory. */
  static async open(ref: FileRef): Promise<StoredInput> {
    const stored = await StoredInput.ofFile(ref);
    const compression = compressionShownBy(await stored.read(0, Math.min(COMPRESSION_MAGIC_BYTES, stored.size)));
    if (compression === undefined) return stored;
    stored.close();
    const bytes = await readWhole(await decompress(await FileInput.open(ref), compression), async () => {});
    return new StoredInput(storedBytes(bytes), stored.stamp, () => {});
  }

  static async ofPipe(pipe: RawInput): Promise<StoredInput> {
    return new StoredInput(storedBytes(await readWhole(pipe, () => pipe.ready())), undefined, () => {});
  }

  async checksum(from: number, to: number, before: number): Promise<number> {
    let sum = before;
    for (let at = from; at < to; at += CHUNK_BYTES)
      sum = checksum(await this.read(at, Math.min(CHUNK_BYTES, to - at)), sum);
    return sum;
  }
}

/** Lends a file, compressed or not as it is, and closes it afterwards. */
export async function withStoredFile<T>(ref: FileRef, use: (file: StoredInput) => Promise<T>): Promise<T> {
  const file = await StoredInput.ofFile(ref);
  return use(file).finally(file.close);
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
