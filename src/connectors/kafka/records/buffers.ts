/** The size of the buffers that are used again. Fresh ones cost a page fault for each 4 KB, and garbage collections. */
export const POOLED_BYTES = 512 * 1024;
const POOLED_MAX = 96;
const pool: Buffer<ArrayBuffer>[] = [];

export function takeBuffer(size: number): Buffer<ArrayBuffer> {
  return (size === POOLED_BYTES ? pool.pop() : undefined) ?? Buffer.allocUnsafeSlow(size);
}

/** Nothing may read the buffer afterwards. Shared memory stays with the thread that lent it. */
export function returnBuffer(buffer: Buffer): void {
  const isOwn = buffer.buffer instanceof ArrayBuffer;
  if (isOwn && buffer.length === POOLED_BYTES && pool.length < POOLED_MAX) pool.push(buffer as Buffer<ArrayBuffer>);
}
