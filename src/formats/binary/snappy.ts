import { compressors } from 'hyparquet-compressors';
import type { Allocator } from '../../types/allocator.js';
import { threadWorkspace } from '../kernels/workspace.js';

/** The kernels' memory never shrinks, so a rare larger part goes to the library. */
const KERNEL_BYTES_MAX = 1 << 24;
const LENGTH_BYTES_MAX = 5;

/** The length that a block unpacks to, and where its elements start. */
export function snappyHeader(packed: Buffer): { length: number; start: number } {
  let length = 0;
  let start = 0;
  do length += (packed[start] & 0x7f) * 128 ** start;
  while (packed[start++] >= 0x80 && start < LENGTH_BYTES_MAX);
  return { length, start };
}

/** The library takes new memory for each page, which costs a full collection every few dozen pages. */
export function unpackSnappy(packed: Buffer, size: number, allocator: Allocator): Uint8Array {
  const { length, start } = snappyHeader(packed);
  if (length !== size) throw new RangeError('a part unpacks to the wrong size');
  const workspace = Math.max(size, packed.length) <= KERNEL_BYTES_MAX ? threadWorkspace() : undefined;
  if (workspace === undefined) return compressors.SNAPPY?.(packed, size) ?? packed;
  workspace.release();
  const from = workspace.place(packed);
  const to = workspace.claim(size);
  if (!workspace.kernels.unpackSnappy(from + start, from + packed.length, to, to + size))
    throw new RangeError('a part is not valid Snappy');
  const bytes = allocator.bytes(size);
  workspace.whole.copy(bytes, 0, to, to + size);
  return bytes;
}
