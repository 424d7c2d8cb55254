import { isUtf8 } from 'node:buffer';
import type { Exact } from '../../types/value.js';
import { type Primitive, primitives, SHORT_LONG_LIMIT } from './primitives.js';

const LONG_BYTES_MAX = 10;

/**
 * Reads values one at a time, and throws a RangeError for bytes that are not Avro. The library's readers of whole
 * records are not used: they trust any count of items, mend bad UTF-8 in silence, and reorder a map's keys.
 */
export class AvroInput {
  readonly #types = primitives();
  readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  long(): Exact {
    let length = 1;
    while (this.bytes[this.at + length - 1] >= 0x80)
      if (++length > LONG_BYTES_MAX) throw new RangeError('a number is too long');
    // Short is up to 53 bits with the sign: seven bytes of 7 bits, and 4 more.
    const isShort = length < 8 || (length === 8 && this.bytes[this.at + 7] < 16);
    return this.#read<Exact>(isShort ? this.#types.shortLong : this.#types.long);
  }

  boolean(): boolean {
    return this.#read(this.#types.boolean);
  }

  float(): number {
    return this.#read(this.#types.float);
  }

  double(): number {
    return this.#read(this.#types.double);
  }

  /** A length, a count or an index. */
  count(): number {
    return Number(this.long());
  }

  /** Passes over `length` bytes, and gives where they start. */
  advance(length: number): number {
    const start = this.at;
    if (length < 0 || start + length > this.bytes.length) throw new RangeError('a value runs past its end');
    this.at += length;
    return start;
  }

  take(length: number): Buffer {
    return this.bytes.subarray(this.advance(length), this.at);
  }

  string(): string {
    const start = this.advance(this.count());
    const text = this.bytes.toString('utf8', start, this.at);
    if (text.includes('\ufffd') && !isUtf8(this.bytes.subarray(start, this.at)))
      throw new RangeError('a string is not UTF-8');
    return text;
  }

  /** Calls `item` for each element of an array, or entry of a map. */
  items(item: () => void): void {
    let total = 0;
    for (let count = this.count(); count !== 0; count = this.count()) {
      if (count < 0) this.count();
      total += Math.abs(count);
      if (total > this.bytes.length + EMPTY_ITEMS_MAX) throw new RangeError('a list is longer than its bytes allow');
      for (let left = Math.abs(count); left > 0; left--) item();
    }
  }

  #read<T>(type: Primitive<T>): T {
    const { value, offset } = type.decode(this.bytes, this.at);
    this.advance(offset - this.at);
    return value;
  }
}

/** NULLs take no bytes, so the bytes alone do not bound a count. */
export const EMPTY_ITEMS_MAX = 1 << 16;

export class AvroOutput {
  readonly #types = primitives();
  #bytes = Buffer.allocUnsafeSlow(1 << 12);
  length = 0;

  /** What was written, valid until the next write. It starts afresh. */
  take(): Buffer {
    const written = this.#bytes.subarray(0, this.length);
    this.length = 0;
    return written;
  }

  long(value: Exact): void {
    if (typeof value === 'number' && Math.abs(value) < SHORT_LONG_LIMIT) this.#write(this.#types.shortLong, value);
    else this.#write(this.#types.long, value);
  }

  boolean(value: boolean): void {
    this.#write(this.#types.boolean, value);
  }

  float(value: number): void {
    this.#write(this.#types.float, value);
  }

  double(value: number): void {
    this.#write(this.#types.double, value);
  }

  fixed(bytes: Uint8Array): void {
    this.#reserve(bytes.length).set(bytes, this.length);
    this.length += bytes.length;
  }

  bytes(bytes: Uint8Array): void {
    this.long(bytes.length);
    this.fixed(bytes);
  }

  string(text: string): void {
    // The library would write half a surrogate pair as bytes that are not UTF-8.
    const length = Buffer.byteLength(text);
    this.long(length);
    this.#reserve(length).write(text, this.length);
    this.length += length;
  }

  #write<T>(type: Primitive<T>, value: T): void {
    const end = type.encode(value, this.#bytes, this.length);
    this.length =
      end >= 0 ? end : type.encode(value, this.#reserve(this.#bytes.length - this.length - end), this.length);
  }

  #reserve(length: number): Buffer {
    if (this.length + length > this.#bytes.length) {
      const larger = Buffer.allocUnsafeSlow(2 * (this.length + length));
      this.#bytes.copy(larger, 0, 0, this.length);
      this.#bytes = larger;
    }
    return this.#bytes;
  }
}
