import { copyMemory } from '../../types/bytes.js';
import { AsofError } from '../../types/errors.js';

/** What a 32-bit offset can address. */
const BUFFER_BYTES_MAX = 2 ** 32 - 8;

/** An array with this much in it takes no more, under any budget: it must still double, and offsets be signed words. */
export const FULL_BYTES = 1.75 * 2 ** 30;

/** Below this, a copy costs less than the calls to the system that growing in place takes. */
const GROWS_IN_PLACE_BYTES_MIN = 1 << 22;

/** The smallest page that a system has. */
const PAGE_BYTES = 4096;

/** Room for at least `bytesNeeded`, and up to `bytesWanted`. */
export function allocate(bytesNeeded: number, bytesWanted = bytesNeeded, shared = false): ArrayBufferLike {
  if (bytesNeeded > BUFFER_BYTES_MAX) {
    throw new AsofError(
      'state',
      'rows that must be in memory together, such as those of one key, have outgrown 4 GB; select fewer of their columns',
    );
  }
  const bytes = Math.ceil(Math.min(bytesWanted, BUFFER_BYTES_MAX) / 8) * 8;
  return shared ? new SharedArrayBuffer(bytes) : new ArrayBuffer(bytes);
}

/** A new buffer that starts with the first `bytesUsed` of `old`. */
export function reallocate(old: ArrayBufferLike, bytesUsed: number, bytesNeeded: number): ArrayBufferLike {
  const buffer = allocate(bytesNeeded, bytesNeeded * 2);
  copyMemory(new Uint8Array(old, 0, bytesUsed), new Uint8Array(buffer), bytesUsed);
  return buffer;
}

/**
 * As `reallocate`, but a large buffer reserves addresses for all that it may ever need, and from then on grows with no
 * copy. It is shared, since V8 has slow code for any other kind that can grow, and for views that are given no length.
 */
export function enlarge(old: ArrayBufferLike, bytesUsed: number, bytesNeeded: number): ArrayBufferLike {
  if (bytesNeeded < GROWS_IN_PLACE_BYTES_MIN || bytesNeeded > BUFFER_BYTES_MAX)
    return reallocate(old, bytesUsed, bytesNeeded);
  const bytes = Math.min(Math.ceil(bytesNeeded / 4) * 8, BUFFER_BYTES_MAX);
  if (growsInPlace(old)) {
    old.grow(bytes);
    return old;
  }
  let buffer: SharedArrayBuffer;
  try {
    buffer = new SharedArrayBuffer(bytes, { maxByteLength: BUFFER_BYTES_MAX });
  } catch {
    // The process may not have that many addresses.
    return reallocate(old, bytesUsed, bytesNeeded);
  }
  copyMemory(new Uint8Array(old, 0, bytesUsed), new Uint8Array(buffer, 0, bytesUsed), bytesUsed);
  return buffer;
}

export function growsInPlace(buffer: ArrayBufferLike): buffer is SharedArrayBuffer & { growable: true } {
  return buffer instanceof SharedArrayBuffer && buffer.growable;
}

/** Zeros that will be read before they are written. A page that is read first has to be mapped twice. */
export function allocateMapped(byteCount: number, shared = false): ArrayBufferLike {
  const bytes = new Uint8Array(allocate(byteCount, byteCount, shared));
  for (let at = 0; at < bytes.length; at += PAGE_BYTES) bytes[at] = 0;
  return bytes.buffer;
}

/** No copy of what is shared already. */
export function sharedCopy(old: ArrayBufferLike, bytesUsed = old.byteLength): ArrayBufferLike {
  if (old instanceof SharedArrayBuffer) return old;
  const buffer = allocate(bytesUsed, bytesUsed, true);
  copyMemory(new Uint8Array(old, 0, bytesUsed), new Uint8Array(buffer), bytesUsed);
  return buffer;
}
