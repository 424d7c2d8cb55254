import { crc32 } from 'node:zlib';

/** CRC-32, which can be carried on from a stored value. */
export function checksum(bytes: Uint8Array, before = 0): number {
  // zlib starts afresh if it is given no memory, which is what an empty array may have.
  return bytes.length === 0 ? before : crc32(bytes, before);
}
