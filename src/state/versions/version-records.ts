/** A version as a record of a partition: its time is the record's order, and the rest is its body. */
import { copyWords } from '../../types/gather.js';
import type { RecordBatch } from '../partitions/record-batches.js';
import type { RecordLog } from '../partitions/record-log.js';
import type { KeyBytes } from './key-table.js';
import type { NewVersion } from './version-index.js';

/** What a record stands for. */
export const Role = {
  /** A row as it came. */
  row: 0,
  /** The same, from a log that had lost earlier records. */
  rowAfterLoss: 1,
  /** A version that already had its place in an index. */
  placed: 2,
  /** What the key has lost, with the reach as the end. */
  loss: 3,
  /** A copy of a version in another partition, which events of this one may need. */
  neighbour: 4,
} as const;

export type Role = (typeof Role)[keyof typeof Role];

/** The body is a byte of these and the role, then each field that a flag calls for, and then the payload. */
const Flag = { isDelete: 8, fine: 16, rank: 32, end: 64 } as const;
const ROLE_MASK = 7;

/** `payloads` is a view of the version's `payload`. */
export function appendVersion(
  log: RecordLog,
  hash: number,
  key: KeyBytes,
  version: NewVersion,
  payloads: DataView,
  role: Role,
): void {
  const { fine, rank, end, payloadStart, payloadEnd } = version;
  const hasEnd = end !== Infinity;
  const size = 1 + (fine === 0 ? 0 : 4) + (rank === 0 ? 0 : 8) + (hasEnd ? 12 : 0) + payloadEnd - payloadStart;
  const start = log.append(hash, version.time, key.view, key.from, key.to, size);
  const { view } = log;
  let flags = role | (version.isDelete ? Flag.isDelete : 0);
  let at = start + 1;
  if (fine !== 0) {
    flags |= Flag.fine;
    view.setInt32((at += 4) - 4, fine, true);
  }
  if (rank !== 0) {
    flags |= Flag.rank;
    view.setFloat64((at += 8) - 8, rank, true);
  }
  if (hasEnd) {
    flags |= Flag.end;
    view.setFloat64((at += 8) - 8, end, true);
    view.setInt32((at += 4) - 4, version.endFine, true);
  }
  view.setUint8(start, flags);
  copyWords(payloads, payloadStart, payloadEnd, view, at);
}

/** Fills `version`, whose payload then lies in the batch. */
export function readVersion(
  { bytes, view, orders, starts, ends }: RecordBatch,
  row: number,
  version: NewVersion,
): Role {
  const flags = bytes[starts[row]];
  let at = starts[row] + 1;
  version.time = orders[row];
  version.isDelete = (flags & Flag.isDelete) !== 0;
  version.fine = flags & Flag.fine ? view.getInt32((at += 4) - 4, true) : 0;
  version.rank = flags & Flag.rank ? view.getFloat64((at += 8) - 8, true) : 0;
  version.end = flags & Flag.end ? view.getFloat64((at += 8) - 8, true) : Infinity;
  version.endFine = flags & Flag.end ? view.getInt32((at += 4) - 4, true) : 0;
  version.payload = bytes;
  version.payloadStart = at;
  version.payloadEnd = ends[row];
  return (flags & ROLE_MASK) as Role;
}
