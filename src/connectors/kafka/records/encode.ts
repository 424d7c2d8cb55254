import { crc32c } from '@node-rs/crc32';
import { bufferOf, viewOf } from '../../../types/bytes.js';
import type { BytesColumn } from '../../../types/column.js';
import { copyWords } from '../../../types/gather.js';
import { takeBuffer } from './buffers.js';
import { COMPRESSIONS, type Compression, codecOf } from './compression.js';
import { VarintReader } from './decode.js';
import { Attribute, Header, LENGTH_PREFIX_BYTES, MAGIC, type RecordHeader } from './layout.js';

/** Records to be written, by column. */
export interface Messages {
  readonly keys: BytesColumn | null;
  readonly values: BytesColumn;
  /** Where there is none, or NaN, a record gets the time of writing. */
  readonly timestamps?: Float64Array;
  /** From {@link encodeHeaders}. */
  readonly headers?: readonly Buffer[];
}

/** Who sends a batch, and which of that producer's records in the partition it starts with. */
export interface Sequence {
  readonly producerId: bigint;
  readonly producerEpoch: number;
  readonly first: number;
  readonly transactional: boolean;
}

/** The most that a batch of one record takes besides that record's key, value and headers. */
export const BATCH_OVERHEAD_BYTES = Header.size + 24;

const NO_HEADERS = Buffer.of(0);
const SMALL_BATCH_BYTES = 32 * 1024;
const VARINT_BYTES_MAX = 10;

function zigzag(value: number): number {
  return value < 0 ? -2 * value - 1 : 2 * value;
}

function varintSize(value: number): number {
  let size = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 128) size++;
  return size;
}

function writeVarint(bytes: Buffer, start: number, value: number): number {
  let at = start;
  let rest = zigzag(value);
  for (; rest > 0x7fffffff; rest = Math.floor(rest / 128)) bytes[at++] = (rest % 128) | 0x80;
  for (; rest > 0x7f; rest >>>= 7) bytes[at++] = rest | 0x80;
  bytes[at] = rest;
  return at + 1;
}

export function encodeHeaders(headers: readonly RecordHeader[]): Buffer {
  const varint = (value: number): Buffer => {
    const bytes = Buffer.allocUnsafe(VARINT_BYTES_MAX);
    return bytes.subarray(0, writeVarint(bytes, 0, value));
  };
  const sized = (bytes: Uint8Array | null): Uint8Array[] =>
    bytes === null ? [varint(-1)] : [varint(bytes.length), bytes];
  return Buffer.concat([
    varint(headers.length),
    ...headers.flatMap(([name, value]) => [...sized(Buffer.from(name)), ...sized(value)]),
  ]);
}

export function lengthAt(column: BytesColumn | null, row: number): number {
  return column === null || column.nulls[row] === 1 ? -1 : column.ends[row] - column.starts[row];
}

/** A record batch whose header has yet to be written, as plain data. */
export interface UnsealedBatch {
  readonly bytes: Uint8Array;
  readonly size: number;
  readonly count: number;
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
}

/** A record batch that is being filled. Its header is written when it is sealed. */
export class OpenBatch implements UnsealedBatch {
  bytes: Buffer = Buffer.allocUnsafe(1024);
  size: number = Header.size;
  count = 0;
  baseTimestamp = 0;
  maxTimestamp = -1;

  /** Takes ownership of the batch's bytes. */
  static from(batch: UnsealedBatch): OpenBatch {
    return Object.assign(new OpenBatch(), batch, { bytes: bufferOf(batch.bytes) });
  }

  /** Appends `rows` from index `from` on while the batch stays within `sizeMax`. Returns the first that is left. */
  append({ keys, values, timestamps, headers }: Messages, rows: Int32Array, from: number, sizeMax: number): number {
    const now = Date.now();
    const [keyView, valueView] = [viewOf((keys ?? values).bytes), viewOf(values.bytes)];
    let view = viewOf(this.bytes);
    let index = from;
    for (; index < rows.length; index++) {
      const row = rows[index];
      const timestamp = timestamps === undefined || Number.isNaN(timestamps[row]) ? now : timestamps[row];
      if (this.count === 0) this.baseTimestamp = timestamp;
      const timeDelta = timestamp - this.baseTimestamp;
      const keyLength = lengthAt(keys, row);
      const valueLength = lengthAt(values, row);
      const header = headers === undefined ? NO_HEADERS : headers[row];
      const fields =
        1 + varintSize(timeDelta) + varintSize(this.count) + varintSize(keyLength) + varintSize(valueLength);
      const length = fields + Math.max(keyLength, 0) + Math.max(valueLength, 0) + header.length;
      const end = this.size + varintSize(length) + length;
      if (end > sizeMax && this.count > 0) break;
      if (end > this.bytes.length) view = viewOf(this.#grow(end, sizeMax));
      const { bytes } = this;
      let at = writeVarint(bytes, this.size, length);
      bytes[at++] = 0;
      at = writeVarint(bytes, writeVarint(bytes, writeVarint(bytes, at, timeDelta), this.count), keyLength);
      if (keys !== null && keyLength > 0) at = copyWords(keyView, keys.starts[row], keys.ends[row], view, at);
      at = writeVarint(bytes, at, valueLength);
      if (valueLength > 0) at = copyWords(valueView, values.starts[row], values.ends[row], view, at);
      if (headers === undefined) bytes[at] = 0;
      else bytes.set(header, at);
      if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp;
      this.size = end;
      this.count++;
    }
    return index;
  }

  /** Appends all records of another batch, or returns false if they might not stay within `sizeMax`. */
  merge(other: UnsealedBatch, sizeMax: number): boolean {
    // A record's length, time and offset are spelt anew, and may get longer.
    const endMax = this.size + other.size + 2 * VARINT_BYTES_MAX * other.count;
    if (endMax > sizeMax) return false;
    const bytes = endMax > this.bytes.length ? this.#grow(endMax, sizeMax) : this.bytes;
    const reader = new VarintReader(bufferOf(other.bytes), Header.size);
    const [source, target] = [viewOf(other.bytes), viewOf(bytes)];
    while (reader.at < other.size) {
      const end = reader.next() + reader.at;
      const attributes = other.bytes[reader.at++];
      const timeDelta = reader.next() + other.baseTimestamp - this.baseTimestamp;
      reader.next();
      let at = writeVarint(bytes, this.size, 1 + varintSize(timeDelta) + varintSize(this.count) + end - reader.at);
      bytes[at++] = attributes;
      at = writeVarint(bytes, writeVarint(bytes, at, timeDelta), this.count++);
      this.size = copyWords(source, reader.at, end, target, at);
      reader.at = end;
    }
    this.maxTimestamp = Math.max(this.maxTimestamp, other.maxTimestamp);
    return true;
  }

  #grow(needed: number, sizeMax: number): Buffer {
    const grown = takeBuffer(Math.max(needed, needed > SMALL_BATCH_BYTES ? sizeMax : SMALL_BATCH_BYTES));
    this.bytes.copy(grown, 0, 0, this.size);
    return (this.bytes = grown);
  }
}

export function sealBatch(batch: OpenBatch, compression: Compression, sequence: Sequence): Buffer {
  let bytes = batch.bytes.subarray(0, batch.size);
  if (compression !== 'none') {
    bytes = Buffer.concat([bytes.subarray(0, Header.size), codecOf(compression).compress(bytes.subarray(Header.size))]);
  }
  bytes.writeBigInt64BE(0n, Header.baseOffset);
  bytes.writeInt32BE(bytes.length - LENGTH_PREFIX_BYTES, Header.length);
  bytes.writeInt32BE(-1, Header.leaderEpoch);
  bytes[Header.magic] = MAGIC;
  bytes.writeInt16BE(
    COMPRESSIONS.indexOf(compression) | (sequence.transactional ? Attribute.transactional : 0),
    Header.attributes,
  );
  bytes.writeInt32BE(batch.count - 1, Header.lastOffsetDelta);
  bytes.writeBigInt64BE(BigInt(batch.baseTimestamp), Header.baseTimestamp);
  bytes.writeBigInt64BE(BigInt(batch.maxTimestamp), Header.maxTimestamp);
  bytes.writeBigInt64BE(sequence.producerId, Header.producerId);
  bytes.writeInt16BE(sequence.producerEpoch, Header.producerEpoch);
  bytes.writeInt32BE(sequence.first, Header.baseSequence);
  bytes.writeInt32BE(batch.count, Header.recordCount);
  bytes.writeUInt32BE(crc32c(bytes.subarray(Header.attributes)), Header.crc);
  return bytes;
}

/** The size of a batch of one of the records, as a broker holds it against the limit of a topic. */
export function sentBytesOf(messages: Messages, row: number, compression: Compression): number {
  const batch = new OpenBatch();
  batch.append(messages, Int32Array.of(row), 0, 0);
  return sealBatch(batch, compression, { producerId: 0n, producerEpoch: 0, first: 0, transactional: false }).length;
}
