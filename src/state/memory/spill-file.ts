import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Batch } from '../../types/batch.js';
import { AsofError, assert, messageOf } from '../../types/errors.js';
import type { Provenance } from '../../types/provenance.js';
import { decodeBatch, encodeBatch } from '../rows/batch-codec.js';

/** Where a batch lies in its file. */
export interface SpilledBatch {
  readonly offset: number;
  readonly byteCount: number;
  readonly length: number;
  readonly sources: Provenance['sources'] | undefined;
}

interface SpillListener {
  onWrite(byteCount: number): void;
  onClose(): void;
}

/** Node reads and writes less than 2 GB in one call. */
const CALL_BYTES_MAX = 2 ** 30;

/**
 * Bytes and batches that are appended, and read back in any order: one file can hold many runs or partitions. Only its
 * owner may read it, and it loses its name before anything is written, so the system frees it however the process ends.
 */
export class SpillFile {
  readonly #dir: string;
  readonly #purpose: string;
  readonly #listener: SpillListener;
  #descriptor: number | undefined;
  #size = 0;
  #encoded = new Uint8Array(0);

  constructor(dir: string | undefined, purpose: string, listener: SpillListener) {
    this.#dir = dir ?? tmpdir();
    this.#purpose = purpose;
    this.#listener = listener;
    const path = join(this.#dir, `asof-spill-${randomUUID()}`);
    this.#attempt(() => {
      mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
      this.#descriptor = openSync(path, 'wx+', 0o600);
      unlinkSync(path);
    });
  }

  get size(): number {
    return this.#size;
  }

  /** Keeps nothing of the batch but the sources of its provenance. */
  write(batch: Batch): SpilledBatch {
    const bytes = encodeBatch(batch, (byteCount) => {
      if (byteCount > this.#encoded.length) this.#encoded = new Uint8Array(byteCount + (byteCount >>> 2));
      return this.#encoded;
    });
    const sources = batch.provenance?.sources;
    return { offset: this.append(bytes), byteCount: bytes.length, length: batch.length, sources };
  }

  /** The batch lies in `spare` if that is large enough, and else in memory of its own. */
  read({ offset, byteCount, sources }: SpilledBatch, spare?: ArrayBufferLike): Batch {
    const fits = spare !== undefined && spare.byteLength >= byteCount;
    const bytes = new Uint8Array(fits ? spare : Buffer.allocUnsafeSlow(byteCount).buffer, 0, byteCount);
    this.readInto(bytes, offset);
    return decodeBatch(bytes, { sources });
  }

  /** Returns the offset of the bytes. */
  append(bytes: Uint8Array): number {
    const offset = this.#size;
    this.#transfer(writeSync, bytes, offset);
    this.#size += bytes.length;
    this.#listener.onWrite(bytes.length);
    return offset;
  }

  /** Fills `target`. */
  readInto(target: Uint8Array, offset: number): void {
    this.#transfer(readSync, target, offset);
  }

  /** Frees its space on the disk. */
  close(): void {
    if (this.#descriptor === undefined) return;
    closeSync(this.#descriptor);
    this.#descriptor = undefined;
    this.#listener.onClose();
  }

  #transfer(
    call: (descriptor: number, bytes: Uint8Array, at: number, count: number, position: number) => number,
    bytes: Uint8Array,
    offset: number,
  ): void {
    const descriptor = this.#descriptor;
    assert(descriptor !== undefined, 'a spill file is used only while it is open');
    for (let at = 0; at < bytes.length; ) {
      const count = Math.min(bytes.length - at, CALL_BYTES_MAX);
      const done = this.#attempt(() => call(descriptor, bytes, at, count, offset + at));
      assert(done > 0, 'a spill file holds what was written to it');
      at += done;
    }
  }

  #attempt<Result>(action: () => Result): Result {
    try {
      return action();
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      const isFull = code === 'ENOSPC' || code === 'EDQUOT' || code === 'EFBIG';
      const problem = isFull
        ? 'which has no space left; free some'
        : `which cannot be used (${messageOf(error)}); mend that`;
      throw new AsofError(
        'state',
        `${this.#purpose} has outgrown 'asof.memory' and spills to ${this.#dir}, ${problem}, name another folder with SET 'asof.temp-dir', or raise 'asof.memory'`,
        { cause: error },
      );
    }
  }
}
