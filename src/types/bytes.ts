export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** The same memory, with no copy. */
export function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** A new buffer that is shared if `model` is. */
export function bufferLike(model: ArrayBufferLike, byteCount: number): ArrayBufferLike {
  return model instanceof SharedArrayBuffer ? new SharedArrayBuffer(byteCount) : new ArrayBuffer(byteCount);
}

/** Copies at full speed. Where memory is shared `set` and `copy` go word by word, and `fill` does not. */
export function copyMemory(source: ArrayBufferView, target: ArrayBufferView, byteCount: number): void {
  if (byteCount === 0) return;
  Buffer.from(target.buffer, target.byteOffset, byteCount).fill(
    new Uint8Array(source.buffer, source.byteOffset, byteCount),
  );
}

/** The index of the first byte of a little-endian word that is not zero. */
export function firstMarked(marks: number): number {
  return (31 - Math.clz32(marks & (0 - marks))) >> 3;
}

/** Spells every UTF-8 byte of the text as `%XX`. */
export function percentEncode(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}
