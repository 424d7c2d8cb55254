import { encodeKeys } from '../../state/rows/column-keys.js';
import type { Column } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';

const SEED = 0x9747b28c;
const MULTIPLIER = 0x5bd1e995;

export function murmur2(bytes: Uint8Array, start: number, end: number): number {
  let hash = SEED ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = Math.imul(
      bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24),
      MULTIPLIER,
    );
    hash = Math.imul(hash, MULTIPLIER) ^ Math.imul(word ^ (word >>> 24), MULTIPLIER);
  }
  if (at < end) {
    for (let shift = 0; at < end; at++, shift += 8) hash ^= bytes[at] << shift;
    hash = Math.imul(hash, MULTIPLIER);
  }
  hash = Math.imul(hash ^ (hash >>> 13), MULTIPLIER);
  return hash ^ (hash >>> 15);
}

/** Where Java's producer puts a key. */
export function partitionOfKey(bytes: Uint8Array, start: number, end: number, partitionCount: number): number {
  return (murmur2(bytes, start, end) & 0x7fffffff) % partitionCount;
}

/** The task of each key. State lies where this put its keys, so it is part of the stored format. */
export function tasksOfKeys(
  types: readonly DataType[],
  columns: readonly Column[],
  length: number,
  taskCount: number,
): Int32Array {
  const tasks = new Int32Array(length);
  if (types.length === 0) return tasks;
  const { bytes, offsets } = encodeKeys(types, columns, length, true);
  for (let row = 0; row < length; row++) tasks[row] = partitionOfKey(bytes, offsets[row], offsets[row + 1], taskCount);
  return tasks;
}

/** The rows of each partition, in order, given the partition of each row. A row of partition -1 is in none. */
export function rowsByPartition(partitions: Int32Array, partitionCount: number): Int32Array[] {
  const sizes = new Int32Array(partitionCount);
  for (let row = 0; row < partitions.length; row++) if (partitions[row] >= 0) sizes[partitions[row]]++;
  const all = new Int32Array(partitions.length);
  const cursors = new Int32Array(partitionCount);
  for (let partition = 1; partition < partitionCount; partition++) {
    cursors[partition] = cursors[partition - 1] + sizes[partition - 1];
  }
  for (let row = 0; row < partitions.length; row++) if (partitions[row] >= 0) all[cursors[partitions[row]]++] = row;
  return Array.from(sizes, (size, partition) => all.subarray(cursors[partition] - size, cursors[partition]));
}
