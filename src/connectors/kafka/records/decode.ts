import { crc32c } from '@node-rs/crc32';
import { type BytesColumn, bytesColumn } from '../../../types/column.js';
import { COMPRESSIONS, codecOf, loadCodec } from './compression.js';
import { Attribute, Header, LENGTH_PREFIX_BYTES, MAGIC, type RecordHeader } from './layout.js';

/** Records by column. Keys, values and headers are slices of one buffer. */
export interface Records {
  readonly length: number;
  readonly offsets: Float64Array;
  readonly timestamps: Float64Array;
  /** 1 where the broker set the timestamp. */
  readonly appendTimes: Uint8Array;
  readonly leaderEpochs: Int32Array;
  readonly keys: BytesColumn;
  readonly values: BytesColumn;
}

export interface RawBatch {
  readonly bytes: Buffer;
  /** The offset after it. Compaction keeps this, even if it removes the last record. */
  readonly next: number;
}

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: bigint;
}

/** The whole batches of a fetch, whose last may be cut short. */
function* batchesIn(data: Buffer): Generator<Buffer, void> {
  for (let at = 0; at + LENGTH_PREFIX_BYTES <= data.length; ) {
    const end = at + LENGTH_PREFIX_BYTES + data.readUInt32BE(at + Header.length);
    if (end > data.length) return;
    yield data.subarray(at, end);
    at = end;
  }
}

export async function loadCodecsOf(data: Buffer): Promise<void> {
  const used = new Set<number>();
  for (const batch of batchesIn(data)) used.add(batch[Header.attributes + 1] & Attribute.codecMask);
  for (const codec of used) await loadCodec(COMPRESSIONS[codec] ?? 'none');
}

function int64At(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}

/**
 * Leaves out transaction markers and the batches of aborted transactions. `next` is where the next fetch starts,
 * and `lostUpTo` the end of the last stretch in which compaction has removed records, or 0.
 */
export function committedBatches(
  data: Buffer,
  aborted: readonly AbortedTransaction[],
  from: number,
): { batches: RawBatch[]; next: number; lostUpTo: number } {
  const upcoming = aborted.toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  const aborting = new Set<bigint>();
  const batches: RawBatch[] = [];
  let next = from;
  let lostUpTo = 0;
  for (const bytes of batchesIn(data)) {
    if (bytes[Header.magic] !== MAGIC)
      throw new Error('it is in the format of Kafka before 0.11; copy the topic with a newer producer');
    if (crc32c(bytes.subarray(Header.attributes)) !== bytes.readUInt32BE(Header.crc))
      throw new Error('its checksum is wrong');
    const base = int64At(bytes, Header.baseOffset);
    const end = base + bytes.readInt32BE(Header.lastOffsetDelta) + 1;
    if (base > next) lostUpTo = base;
    if (end > from && bytes.readInt32BE(Header.recordCount) < end - base) lostUpTo = end;
    const attributes = bytes.readInt16BE(Header.attributes);
    let kept = end > from && (attributes & Attribute.control) === 0;
    if (aborted.length > 0 && (attributes & Attribute.transactional) !== 0) {
      while (upcoming.length > 0 && upcoming[upcoming.length - 1].firstOffset < end) {
        aborting.add(upcoming.splice(-1)[0].producerId);
      }
      const producerId = bytes.readBigInt64BE(Header.producerId);
      if ((attributes & Attribute.control) !== 0 && isAbortMarker(bytes)) aborting.delete(producerId);
      else if (aborting.has(producerId)) kept = false;
    }
    if (kept) batches.push({ bytes, next: end });
    next = Math.max(next, end);
  }
  return { batches, next, lostUpTo };
}

const ABORT = 0;

function isAbortMarker(bytes: Buffer): boolean {
  const { length, keys } = decodeRecords([{ bytes, next: 0 }], 1, 0, Infinity).records;
  return length > 0 && keys.bytes.readInt16BE(keys.starts[0] + 2) === ABORT;
}

export class VarintReader {
  readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at: number) {
    this.bytes = bytes;
    this.at = at;
  }

  /** Zigzag, exact up to 2^52. */
  next(): number {
    const { bytes } = this;
    let value = bytes[this.at++];
    if (value < 0x80) return (value >>> 1) ^ -(value & 1);
    const negative = (value & 1) === 1;
    value = (value & 0x7f) >>> 1;
    for (let scale = 64; ; scale *= 128) {
      const byte = bytes[this.at++];
      value += (byte & 0x7f) * scale;
      if (!(byte >= 0x80)) return negative ? -value - 1 : value;
    }
  }
}

/** The records from `from` up to `stopAt` of the first batches: at least one, and then until `bytesMin` is reached. */
export function decodeRecords(
  batches: readonly RawBatch[],
  bytesMin: number,
  from: number,
  stopAt: number,
): { records: Records; batchCount: number } {
  const bodies: Buffer[] = [];
  let size = 0;
  let capacity = 0;
  for (const { bytes } of batches) {
    const compression = COMPRESSIONS[bytes[Header.attributes + 1] & Attribute.codecMask];
    if (compression === undefined) throw new Error('its compression is unknown');
    const count = bytes.readInt32BE(Header.recordCount);
    const body = count === 0 ? Buffer.alloc(0) : codecOf(compression).decompress(bytes.subarray(Header.size));
    if (count < 0 || count > body.length) throw new Error('it holds fewer records than it says');
    bodies.push(body);
    capacity += count;
    size += body.length;
    if (size >= bytesMin) break;
  }
  const bytes = bodies.length === 1 ? bodies[0] : Buffer.concat(bodies, size);
  const column = (): BytesColumn =>
    bytesColumn(new Uint8Array(capacity), bytes, new Uint32Array(capacity), new Uint32Array(capacity));
  const records = {
    length: 0,
    offsets: new Float64Array(capacity),
    timestamps: new Float64Array(capacity),
    appendTimes: new Uint8Array(capacity),
    leaderEpochs: new Int32Array(capacity),
    keys: column(),
    values: column(),
  };
  const reader = new VarintReader(bytes, 0);
  let bodyEnd = 0;
  bodies.forEach((body, index) => {
    records.length = readBody(batches[index].bytes, reader, records, from, stopAt);
    bodyEnd += body.length;
    if (reader.at !== bodyEnd) throw new Error('the lengths of its records do not add up');
  });
  return { records, batchCount: bodies.length };
}

/** Returns the new number of records. */
function readBody(header: Buffer, reader: VarintReader, records: Records, from: number, stopAt: number): number {
  const baseOffset = int64At(header, Header.baseOffset);
  const baseTimestamp = int64At(header, Header.baseTimestamp);
  const { offsets, timestamps, keys, values } = records;
  let row = records.length;
  for (let left = header.readInt32BE(Header.recordCount); left > 0; left--) {
    const end = reader.next() + reader.at;
    reader.at++;
    timestamps[row] = baseTimestamp + reader.next();
    const offset = (offsets[row] = baseOffset + reader.next());
    readSlice(reader, keys, row);
    readSlice(reader, values, row);
    reader.at = end;
    if (offset >= from && offset < stopAt) row++;
  }
  records.leaderEpochs.fill(header.readInt32BE(Header.leaderEpoch), records.length, row);
  if ((header[Header.attributes + 1] & Attribute.logAppendTime) !== 0) {
    timestamps.fill(int64At(header, Header.maxTimestamp), records.length, row);
    records.appendTimes.fill(1, records.length, row);
  }
  return row;
}

function readSlice(reader: VarintReader, column: BytesColumn, row: number): void {
  const length = reader.next();
  column.nulls[row] = length < 0 ? 1 : 0;
  column.starts[row] = reader.at;
  if (length > 0) reader.at += length;
  column.ends[row] = reader.at;
}

/** A record's headers follow its value, and are read only when asked for. */
export function headersAt({ values }: Records, row: number): RecordHeader[] {
  const reader = new VarintReader(values.bytes, values.ends[row]);
  const slice = (): Buffer | null => {
    const length = reader.next();
    return length < 0 ? null : values.bytes.subarray(reader.at, (reader.at += length));
  };
  return Array.from({ length: reader.next() }, () => [slice()?.toString() ?? '', slice()]);
}

export function bytesAt({ nulls, bytes, starts, ends }: BytesColumn, row: number): Buffer | null {
  return nulls[row] === 1 ? null : bytes.subarray(starts[row], ends[row]);
}
