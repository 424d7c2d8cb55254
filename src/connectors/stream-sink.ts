import { fstatSync } from 'node:fs';
import type { Writable } from 'node:stream';
import type { EncodeRequest, Encoder } from '../formats/format.js';
import type { Batch } from '../types/batch.js';
import { SinkClosed, type SinkWriter } from './connector.js';
import { fileFault, writeFully } from './local-disk.js';

export interface StreamSinkOptions {
  readonly stream: Writable;
  readonly encoder: Encoder;
  /** Given if other threads can make the same encoder. */
  readonly request?: EncodeRequest;
  readonly count?: (name: string, amount: number) => void;
  /** Set if the stream was opened for this sink, which then closes it. */
  readonly ownedPath?: string;
}

const READER_GONE = new Set(['EPIPE', 'ECONNRESET', 'EOF', 'ERR_STREAM_DESTROYED', 'ERR_STREAM_WRITE_AFTER_END']);

/** Writes to a stream, one write at a time, so that a slow reader slows the run. Nothing can be taken back. */
export class StreamSink implements SinkWriter {
  readonly encoded: SinkWriter['encoded'];
  readonly #options: StreamSinkOptions;
  #isBegun = false;

  constructor(options: StreamSinkOptions) {
    this.#options = options;
    this.encoded = options.request && { request: options.request, write: (bytes) => this.writeBytes(bytes) };
    // A failed write reports through its callback; the event that follows must not end the process.
    if (!options.stream.listeners('error').includes(ignore)) options.stream.on('error', ignore);
  }

  async write(batch: Batch): Promise<void> {
    if (batch.length === 0) return;
    const { encoder, count } = this.#options;
    // The stream may take its time, and meanwhile another encoder would write over the bytes.
    await this.writeBytes(Buffer.from(encoder.encode(batch)));
    for (const [name, amount] of Object.entries(encoder.takeCounts?.() ?? {})) count?.(name, amount);
  }

  async flush(): Promise<void> {}

  async prepare(): Promise<void> {}

  async finish(): Promise<void> {
    const { stream, ownedPath } = this.#options;
    try {
      await this.writeBytes(new Uint8Array(0));
    } catch (error) {
      if (!(error instanceof SinkClosed)) throw error;
    }
    if (ownedPath !== undefined) await new Promise((resolve) => stream.end(resolve));
  }

  async abort(): Promise<void> {
    if (this.#options.ownedPath !== undefined) this.#options.stream.destroy();
  }

  async writeBytes(bytes: Uint8Array): Promise<void> {
    if (!this.#isBegun) {
      this.#isBegun = true;
      await this.#send(this.#options.encoder.head);
    }
    await this.#send(bytes);
  }

  async #send(bytes: Uint8Array): Promise<void> {
    if (bytes.length === 0) return;
    const { stream, ownedPath = 'standard output' } = this.#options;
    try {
      const descriptor = fileDescriptorOf(stream);
      // Node's own stream for a redirected output overlooks a write that a full disk cuts short.
      if (descriptor !== undefined) return writeFully(descriptor, bytes);
      // A stream in memory may keep what it is given.
      const chunk = 'fd' in stream ? bytes : Buffer.from(bytes);
      await new Promise<void>((resolve, reject) => stream.write(chunk, (error) => (error ? reject(error) : resolve())));
    } catch (error) {
      const isGone = error instanceof Error && 'code' in error && READER_GONE.has(String(error.code));
      throw isGone ? new SinkClosed() : fileFault('write', ownedPath, error);
    }
  }
}

function fileDescriptorOf(stream: Writable): number | undefined {
  const descriptor = 'fd' in stream ? stream.fd : undefined;
  return (descriptor === 1 || descriptor === 2) && fstatSync(descriptor).isFile() ? descriptor : undefined;
}

function ignore(): void {}
