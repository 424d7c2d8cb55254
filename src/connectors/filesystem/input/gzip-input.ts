import { createGunzip } from 'node:zlib';
import { systemCodeOf } from '../../local-disk.js';
import { inputError, truncatedInputError } from '../faults.js';
import { ByteQueue, ENDED, type Input, PAUSED } from './input.js';

/** Gzip expands at most a thousandfold, so this bounds memory too. */
const PACKED_CHUNK_BYTES = 64 << 10;
const AHEAD_BYTES = 1 << 20;

/** Unpacks on another thread, a chunk ahead of the reader. */
export class GzipInput implements Input {
  readonly #packed: Input;
  readonly #gunzip = createGunzip({ chunkSize: 256 << 10 });
  readonly #unpacked = new ByteQueue();
  readonly #chunk = Buffer.allocUnsafeSlow(PACKED_CHUNK_BYTES);
  #work: Promise<void> | undefined;
  #finishWork: (() => void) | undefined;
  #isPadded = false;
  #ended = false;
  #failure: Error | undefined;

  constructor(packed: Input) {
    this.#packed = packed;
    this.#gunzip.on('data', (chunk: Buffer) => this.#unpacked.push(chunk));
    this.#gunzip.on('error', (error) => (this.#failure = explain(error)));
    this.#gunzip.on('close', () => this.#finishWork?.());
  }

  async read(target: Buffer): Promise<number> {
    while (this.#unpacked.length === 0) {
      await this.#work;
      if (this.#unpacked.length > 0) break;
      if (this.#failure) throw this.#failure;
      if (this.#ended) return ENDED;
      if (!(await this.#feed())) return PAUSED;
    }
    if (this.#unpacked.length < AHEAD_BYTES && !this.#work && !this.#ended && !this.#failure) await this.#feed();
    return this.#unpacked.moveTo(target);
  }

  close(): void {
    this.#gunzip.destroy();
    this.#packed.close();
  }

  async #feed(): Promise<boolean> {
    const count = await this.#packed.read(this.#chunk);
    if (count === PAUSED) return false;
    this.#ended = count === ENDED;
    const chunk = this.#chunk.subarray(0, Math.max(count, 0));
    if (this.#isPadded) {
      this.#checkPadding(chunk);
      return true;
    }
    const consumedBefore = this.#gunzip.bytesWritten;
    this.#work = new Promise<void>((resolve) => {
      this.#finishWork = resolve;
      if (this.#ended) this.#gunzip.end();
      else this.#gunzip.write(chunk, (error) => error || resolve());
    }).then(() => {
      this.#work = undefined;
      if (!this.#failure) this.#checkPadding(chunk.subarray(this.#gunzip.bytesWritten - consumedBefore));
    });
    return true;
  }

  /** zlib stops without a word at a zero byte between members, and would drop whatever follows. */
  #checkPadding(rest: Buffer): void {
    this.#isPadded ||= rest.length > 0;
    if (rest.some((byte) => byte !== 0)) this.#failure = inputError(`${DAMAGED} (other bytes follow its end)`);
  }
}

const DAMAGED = 'the gzip data is damaged';

function explain(error: Error): Error {
  if (systemCodeOf(error) === 'Z_BUF_ERROR') return truncatedInputError('gzip');
  return inputError(`${DAMAGED} (${error.message}); copy the file again`);
}
