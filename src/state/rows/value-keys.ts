/** One key at a time, in the encoding of `column-keys.ts`. */
import { bufferOf } from '../../types/bytes.js';
import { columnOf } from '../../types/column.js';
import { canBeFine, type DataType } from '../../types/data-type.js';
import { type Exact, toExact, toTime, type Value } from '../../types/value.js';
import { decodeFloatAt, FLOAT_BYTES } from '../codecs/ordered-bytes.js';
import { ByteWriter } from './byte-writer.js';
import {
  elementTypeOf,
  encodeKeys,
  FINE_INTERVAL_BIAS,
  isLongDecimal,
  isNullableAt,
  type Nullable,
  SIGN_BIT,
} from './column-keys.js';

/** The key of one row, or its first parts. Without `nullable`, no value may be NULL. */
export function encodeKey(types: readonly DataType[], values: readonly Value[], nullable: Nullable = false): Buffer {
  const columns = values.map((value, index) => columnOf(types[index], [value]));
  return encodeKeys(types, columns, 1, nullable).bytes;
}

/** The values of the key that `key` starts with. */
export function decodeKey(types: readonly DataType[], key: Uint8Array, nullable: Nullable = false): Value[] {
  const reader = new KeyReader(key);
  return types.map((type, index) => reader.read(type, isNullableAt(nullable, index)));
}

export class KeyReader {
  readonly #bytes: Buffer;
  at = 0;

  constructor(key: Uint8Array) {
    this.#bytes = Buffer.isBuffer(key) ? key : bufferOf(key);
  }

  read(type: DataType, nullable: boolean): Value {
    if (nullable && this.#bytes[this.at++] === 0) return null;
    switch (type.kind) {
      case 'string':
        return this.#text();
      case 'bytes':
        return new Uint8Array(this.#unescaped());
      case 'row':
        return type.fields.map((field) => this.read(field.type, true));
      case 'array':
      case 'map': {
        const elements: Value[] = [];
        while (this.#bytes[this.at++] === 1) elements.push(this.read(elementTypeOf(type), true));
        return elements;
      }
      case 'float':
      case 'double':
        return decodeFloatAt(this.#bytes, (this.at += FLOAT_BYTES) - FLOAT_BYTES);
      default:
        return this.#whole(type);
    }
  }

  #whole(type: DataType): Value {
    if (isLongDecimal(type)) return toExact(((this.#word() << 64n) | this.#word()) - (1n << 127n));
    const value = this.#long();
    if (type.kind === 'boolean') return value === 1;
    if (type.kind === 'interval-day-time')
      return typeof value === 'bigint' ? toTime(Number(value - FINE_INTERVAL_BIAS), this.#nanos()) : value;
    return canBeFine(type) ? toTime(Number(value), this.#nanos()) : value;
  }

  #long(): Exact {
    const value = (this.#bytes.readInt32BE(this.at) ^ SIGN_BIT) * 2 ** 32 + this.#bytes.readUInt32BE(this.at + 4);
    if (!Number.isSafeInteger(value)) return toExact(this.#word() - (1n << 63n));
    this.at += 8;
    return value;
  }

  #text(): string {
    let end = this.at;
    while (this.#bytes[end] > 1) end++;
    if (this.#bytes[end] === 1) return this.#unescaped().toString();
    const text = this.#bytes.toString('utf8', this.at, end);
    this.at = end + 1;
    return text;
  }

  #nanos(): number {
    return this.#bytes.readUInt32BE((this.at += 4) - 4);
  }

  #word(): bigint {
    return this.#bytes.readBigUInt64BE((this.at += 8) - 8);
  }

  #unescaped(): Buffer {
    const writer = new ByteWriter();
    for (let byte = this.#bytes[this.at++]; byte > 0; byte = this.#bytes[this.at++]) {
      writer.byte(byte === 1 ? this.#bytes[this.at++] - 1 : byte);
    }
    return writer.finish();
  }
}
