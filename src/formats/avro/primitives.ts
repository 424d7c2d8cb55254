import { createRequire } from 'node:module';
import type * as Avsc from 'avsc';
import { type Exact, toExact } from '../../types/value.js';

/** The part of the library's types that is used. */
export interface Primitive<T> {
  /** `offset` is where the value ends, or -1 if the bytes end first. */
  decode(bytes: Buffer, at: number): { value: T; offset: number };
  /** Gives where the value ends, or else the negated number of bytes that are lacking. */
  encode(value: T, bytes: Buffer, at: number): number;
}

export interface Primitives {
  readonly boolean: Primitive<boolean>;
  readonly float: Primitive<number>;
  readonly double: Primitive<number>;
  /** Exact only below {@link SHORT_LONG_LIMIT}: beyond it the library loses the lowest bit, which is the sign. */
  readonly shortLong: Primitive<number>;
  /** Exact, and several times slower. */
  readonly long: Primitive<Exact>;
}

export const SHORT_LONG_LIMIT = 2 ** 52;

let loaded: Primitives | undefined;

/** Avro's encodings of single values, from `avsc`, which is loaded on first use. */
export function primitives(): Primitives {
  return (loaded ??= load());
}

function load(): Primitives {
  const { Type, types } = createRequire(import.meta.url)('avsc') as typeof Avsc;
  const word = Buffer.alloc(8);
  return {
    boolean: Type.forSchema('boolean'),
    float: Type.forSchema('float'),
    double: Type.forSchema('double'),
    shortLong: Type.forSchema('long'),
    // Despite its name, this is the documented way to have 64 bits.
    long: types.LongType.__with({
      fromBuffer: (bytes: Buffer) => toExact(bytes.readBigInt64LE()),
      toBuffer(value: Exact) {
        word.writeBigInt64LE(BigInt(value));
        return word;
      },
      fromJSON: BigInt,
      toJSON: Number,
      isValid: (value: unknown) => typeof value === 'bigint' || Number.isInteger(value),
      compare: (a: Exact, b: Exact) => Number(a > b) - Number(a < b),
    }),
  };
}
