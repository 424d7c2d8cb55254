import { viewOf } from '../../types/bytes.js';
import { copyWords } from '../../types/gather.js';
import type { ByteString } from '../byte-string.js';
import { readVarint, varintLength, writeVarint } from '../rows/byte-writer.js';
import { allocate, enlarge, sharedCopy } from './off-heap.js';
import { loaded } from './prefetch.js';
import { RepeatedRecords } from './repeated-records.js';

const RANK_BYTES = 8;
/** An arena smaller than this stays in the processor's cache, and is not worth a search for repeats or a prefetch. */
const SMALL_BYTES = 1 << 14;
const DEAD_BYTES_MIN = 1 << 16;

export function payloadStartIn(bytes: Buffer, record: number): number {
  const header = readVarint(bytes, record);
  return record + varintLength(header) + (header & 1) * RANK_BYTES;
}

export function payloadEndIn(bytes: Buffer, record: number): number {
  return payloadStartIn(bytes, record) + (readVarint(bytes, record) >>> 1);
}

/**
 * The payloads of versions, end to end. A record is a varint (twice the payload's length, plus one if a rank
 * follows), the rank of its split if that is not 0, and the payload. Bytes are never overwritten, so batches may keep
 * slices of them. Chunks store records as they are, so this layout is part of the stored format.
 */
export class PayloadArena {
  bytes: Buffer;
  usedBytes: number;
  /** What the records that have been released took, or would have taken if none were shared. */
  deadBytes = 0;
  view: DataView;
  /** Payloads come in batches, so one view serves many. */
  #source: Buffer = Buffer.alloc(0);
  #sourceView = viewOf(this.#source);
  /** What sharing has saved. */
  #savedBytes = 0;
  readonly #sharesRecords: boolean;
  #repeats: RepeatedRecords | undefined;

  /** If it `sharesRecords`, versions with equal payloads mostly get the same one. */
  constructor(buffer: ArrayBufferLike, usedBytes: number, sharesRecords: boolean) {
    this.bytes = Buffer.from(buffer);
    this.view = viewOf(this.bytes);
    this.usedBytes = usedBytes;
    this.#sharesRecords = sharesRecords;
  }

  get isMostlyDead(): boolean {
    return this.deadBytes > DEAD_BYTES_MIN && this.deadBytes > (this.usedBytes + this.#savedBytes) / 2;
  }

  /** An empty arena with room for that many times what is alive in this one. */
  successor(growth: number): PayloadArena {
    const liveBytes = Math.min(this.usedBytes, this.usedBytes + this.#savedBytes - this.deadBytes);
    return new PayloadArena(allocate(0, liveBytes * growth), 0, this.#sharesRecords);
  }

  /** An empty arena in the same memory. It shares no records, as it is short-lived. */
  emptied(): PayloadArena {
    return new PayloadArena(this.bytes.buffer, 0, false);
  }

  /** Returns the record's offset. */
  add(source: Buffer, start: number, end: number, rank: number): number {
    if (source !== this.#source) this.#sourceView = viewOf((this.#source = source));
    const record = this.usedBytes;
    const header = (end - start) * 2 + (rank === 0 ? 0 : 1);
    this.#reach(record + varintLength(header) + (rank === 0 ? 0 : RANK_BYTES) + end - start);
    let at = writeVarint(this.bytes, record, header);
    if (rank !== 0) at = this.bytes.writeDoubleLE(rank, at);
    return this.#keep(record, copyWords(this.#sourceView, start, end, this.view, at));
  }

  /** Copies a stored chunk whole, which is much quicker than its records one by one. Returns its offset. */
  addChunk(chunk: ByteString): number {
    const offset = this.usedBytes;
    this.#reach(offset + chunk.length);
    this.usedBytes += this.bytes.write(chunk, offset, chunk.length, 'latin1');
    return offset;
  }

  /** Copies a record from another arena into this one. */
  adopt(other: PayloadArena, record: number): number {
    const end = other.payloadEnd(record);
    const offset = this.usedBytes;
    this.#reach(offset + end - record);
    return this.#keep(offset, copyWords(other.view, record, end, this.view, offset));
  }

  release(record: number): void {
    this.deadBytes += this.payloadEnd(record) - record;
  }

  payloadStart(record: number): number {
    return payloadStartIn(this.bytes, record);
  }

  /** Loads the bytes at the first `length` cursors: see `prefetch.ts`. */
  prefetch(cursors: Uint32Array, length: number): void {
    if (this.usedBytes < 4 * SMALL_BYTES) return;
    const { bytes } = this;
    const last = bytes.length - 1;
    let bits = 0;
    for (let row = 0; row < length; row++) bits |= bytes[Math.min(cursors[row], last)];
    loaded[0] = bits;
  }

  /** Moves each of the first `length` cursors from a record to its payload. One that points at none stays. */
  skipHeaders(cursors: Uint32Array, length: number): void {
    this.prefetch(cursors, length);
    for (let row = 0; row < length; row++) {
      if (cursors[row] < this.bytes.length) cursors[row] = this.payloadStart(cursors[row]);
    }
  }

  payloadEnd(record: number): number {
    return payloadEndIn(this.bytes, record);
  }

  rankOf(record: number): number {
    return (this.bytes[record] & 1) === 0 ? 0 : this.bytes.readDoubleLE(this.payloadStart(record) - RANK_BYTES);
  }

  share(): ArrayBufferLike {
    this.#use(sharedCopy(this.bytes.buffer, this.usedBytes));
    return this.bytes.buffer;
  }

  /** Takes the record that has just been written after the others, unless an equal one serves. */
  #keep(record: number, end: number): number {
    if (this.#sharesRecords && record >= SMALL_BYTES) {
      const equal = (this.#repeats ??= new RepeatedRecords()).find(this.view, record, end);
      if (equal !== record) {
        this.#savedBytes += end - record;
        return equal;
      }
    }
    this.usedBytes = end;
    return record;
  }

  #reach(end: number): void {
    if (end > this.bytes.length) this.#use(enlarge(this.bytes.buffer, this.usedBytes, end));
  }

  #use(buffer: ArrayBufferLike): void {
    this.bytes = Buffer.from(buffer);
    this.view = viewOf(this.bytes);
  }
}
