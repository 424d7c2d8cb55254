import type { Value } from '../../types/value.js';
import { bufferOf } from '../../types/bytes.js';
import { ByteWriter, readVarint, varintLength } from './byte-writer.js';

/** The first byte of a stored value. These numbers are part of the stored format. */
export const Tag = {
  null: 0,
  int32: 1,
  float64: 2,
  fineTime: 3,
  bigint: 4,
  false: 5,
  true: 6,
  string: 7,
  bytes: 8,
  list: 9,
  /** This and all above it stand for the whole numbers from 0. */
  small: 16,
} as const;

const SMALL_MAX = 255 - Tag.small;

/** A value as bytes that need no type to be read again. */
export function encodeValue(value: Value): Buffer {
  const writer = new ByteWriter();
  writeValue(writer, value);
  return writer.finish();
}

export function decodeValue(bytes: Uint8Array, at = 0): Value {
  return new ValueReader(bufferOf(bytes), at).read();
}

export function writeValue(writer: ByteWriter, value: Value): void {
  if (value === null) writer.byte(Tag.null);
  else if (typeof value === 'number') writeNumber(writer, value);
  else if (typeof value === 'boolean') writer.byte(value ? Tag.true : Tag.false);
  else if (typeof value === 'bigint') writeSized(writer, Tag.bigint, Buffer.from(value.toString()));
  else if (typeof value === 'string') writeSized(writer, Tag.string, Buffer.from(value));
  else if (value instanceof Uint8Array) writeSized(writer, Tag.bytes, value);
  else if ('nanos' in value) {
    const at = writer.reserve(13);
    writer.bytes[at] = Tag.fineTime;
    writer.bytes.writeDoubleLE(value.ms, at + 1);
    writer.bytes.writeInt32LE(value.nanos, at + 9);
  } else {
    writer.byte(Tag.list);
    writer.varint(value.length);
    for (const element of value) writeValue(writer, element);
  }
}

/** The bytes that a number takes with its tag: 1, 5 or 9. */
export function numberLength(value: number): number {
  if ((value | 0) !== value || (value === 0 && 1 / value < 0)) return 9;
  return value >= 0 && value <= SMALL_MAX ? 1 : 5;
}

function writeNumber(writer: ByteWriter, value: number): void {
  const length = numberLength(value);
  const at = writer.reserve(length);
  writer.bytes[at] = length === 1 ? Tag.small + value : length === 5 ? Tag.int32 : Tag.float64;
  if (length === 5) writer.bytes.writeInt32LE(value, at + 1);
  else if (length === 9) writer.bytes.writeDoubleLE(value, at + 1);
}

function writeSized(writer: ByteWriter, tag: number, bytes: Uint8Array): void {
  writer.byte(tag);
  writer.varint(bytes.length);
  writer.append(bytes);
}

export class ValueReader {
  readonly #bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at: number) {
    this.#bytes = bytes;
    this.at = at;
  }

  read(): Value {
    const bytes = this.#bytes;
    const tag = bytes[this.at++];
    switch (tag) {
      case Tag.null:
        return null;
      case Tag.int32:
        return bytes.readInt32LE(this.#skip(4));
      case Tag.float64:
        return bytes.readDoubleLE(this.#skip(8));
      case Tag.fineTime:
        return { ms: bytes.readDoubleLE(this.#skip(8)), nanos: bytes.readInt32LE(this.#skip(4)) };
      case Tag.bigint:
        return BigInt(this.#text());
      case Tag.false:
      case Tag.true:
        return tag === Tag.true;
      case Tag.string:
        return this.#text();
      case Tag.bytes:
        return new Uint8Array(bytes.subarray(this.#skip(this.#size()), this.at));
      case Tag.list:
        return this.#list();
      default:
        return tag - Tag.small;
    }
  }

  #list(): Value[] {
    const values: Value[] = [];
    for (let left = this.#size(); left > 0; left--) values.push(this.read());
    return values;
  }

  #text(): string {
    return this.#bytes.toString('utf8', this.#skip(this.#size()), this.at);
  }

  #size(): number {
    const size = readVarint(this.#bytes, this.at);
    this.at += varintLength(size);
    return size;
  }

  /** Returns where the skipped bytes start. */
  #skip(count: number): number {
    this.at += count;
    return this.at - count;
  }
}
