/**
 * Buffers that carry rows between threads, and are used again. None is ever transferred: once any buffer has been
 * detached, V8 checks for that at every access to a typed array, which costs far more than a copy.
 */
export class BufferPool {
  readonly #shared: ArrayBufferLike[] = [];
  readonly #own: ArrayBufferLike[] = [];

  /** It may be too small, or empty. Its user then makes a larger one of its kind, and gives that back. */
  take(isShared: boolean): ArrayBufferLike {
    return isShared ? (this.#shared.pop() ?? new SharedArrayBuffer(0)) : (this.#own.pop() ?? new ArrayBuffer(0));
  }

  give(buffer: ArrayBufferLike): void {
    (buffer instanceof SharedArrayBuffer ? this.#shared : this.#own).push(buffer);
  }

  /** Shared memory, to be given back by its `buffer`. */
  readonly allocate = (byteCount: number): Uint8Array => {
    const spare = this.take(true);
    const buffer = spare.byteLength >= byteCount ? spare : new SharedArrayBuffer(Math.ceil(1.25 * byteCount));
    return new Uint8Array(buffer, 0, byteCount);
  };
}
