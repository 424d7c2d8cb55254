import { copyMemory } from '../../types/bytes.js';
import { bytesColumn, type Column, columnKindOf, nestedColumn, numberColumn, valueAt } from '../../types/column.js';
import { canBeFine, type Field, isFloating } from '../../types/data-type.js';
import { exactRangeOf, scaleOf } from '../../types/exact.js';
import type { Allocator } from '../../types/allocator.js';
import { type TimeZone, UTC } from '../../types/time-zone.js';
import type { FineTime, Value } from '../../types/value.js';
import { POINT } from '../ascii.js';
import type { Kernels } from '../kernels/exports.js';
import { kernelKindOf } from '../kernels/kind-of.js';
import { OTHER } from '../kernels/kinds.js';
import type { Style } from '../spelling/cell-reader.js';
import { DECLINED, type Input } from './input.js';

/** In place of a decimal mark: no byte equals it. */
export const NO_MARK = -1;

/**
 * A column that is being filled, and what its readers need to know of its type. One class serves all types, so that they
 * see one object shape. A row may be written again: a path that declines a record leaves it half written.
 */
export class ColumnBuilder {
  readonly field: Field;
  readonly #kind: Column['kind'];
  nulls: Uint8Array = new Uint8Array(0);
  values: Float64Array = new Float64Array(0);
  #starts: Uint32Array = new Uint32Array(0);
  #ends: Uint32Array = new Uint32Array(0);
  #nanos: Int32Array = new Int32Array(0);
  /** The values beyond 2^53: of a BIGINT, which the kernels write too, and of a DECIMAL. */
  #longs: BigInt64Array = new BigInt64Array(0);
  #wide: (bigint | undefined)[] | null = null;
  #nested: Value[] = [];

  /** The digits of a DECIMAL's or a second's fraction. */
  readonly scale: number = 0;
  /** The greatest unscaled value that fits both the type and a float64. */
  readonly greatest: number = Number.MAX_SAFE_INTEGER;
  readonly readsDecimals: boolean = false;
  readonly isFloat: boolean = false;
  readonly isInstant: boolean = false;
  readonly zone: TimeZone = UTC;
  decimalMark = POINT;
  /** Of dates whose year comes last. */
  dateOrder: Style | undefined = undefined;
  allowsLeadingZeros = false;

  // The last date that was read: its text, as three words, and its day.
  yearWord = 0;
  monthWord = 0;
  dayWord = -1;
  epochDay = 0;

  constructor(field: Field, zone: TimeZone) {
    const { type } = field;
    this.field = field;
    this.#kind = columnKindOf(type);
    this.scale = type.kind !== 'decimal' && 'precision' in type ? type.precision : scaleOf(type);
    this.greatest = Math.min(Number(exactRangeOf(type)[1]), Number.MAX_SAFE_INTEGER);
    this.readsDecimals = type.kind === 'decimal' || isFloating(type);
    this.isFloat = type.kind === 'float';
    this.isInstant = type.kind === 'timestamp-ltz';
    this.zone = zone;
  }

  /** Moves to arrays of `capacity` rows, with the first `rowCount` of those that it has. */
  grow(capacity: number, rowCount: number, allocator: Allocator): void {
    const { type } = this.field;
    this.nulls = copied(this.nulls, rowCount, allocator.bytes(capacity));
    if (this.#kind === 'bytes') {
      this.#starts = copied(this.#starts, rowCount, allocator.offsets(capacity));
      this.#ends = copied(this.#ends, rowCount, allocator.offsets(capacity));
    } else if (this.#kind === 'number') {
      this.values = copied(this.values, rowCount, allocator.floats(capacity));
      if (canBeFine(type)) this.#nanos = copied(this.#nanos, rowCount, allocator.ints(capacity));
      if (type.kind === 'bigint') this.#longs = copied(this.#longs, rowCount, allocator.longs(capacity));
    }
  }

  /** Tells the kernels how to read it. They know only UTC. */
  describeTo(kernels: Kernels, index: number): void {
    const { type, notNull = false } = this.field;
    const isInUtc = this.zone === UTC;
    const kind = this.isInstant && !isInUtc ? OTHER : kernelKindOf(type);
    const { scale, greatest, decimalMark, allowsLeadingZeros } = this;
    kernels.describeColumn(index, kind, scale, greatest, decimalMark, allowsLeadingZeros, !notNull, isInUtc);
  }

  /** Tells the kernels where its arrays are, which must be in their memory. */
  placeFor(kernels: Kernels, index: number): void {
    const isText = this.#kind === 'bytes';
    const extras = isText ? this.#ends : this.field.type.kind === 'bigint' ? this.#longs : this.#nanos;
    const values = isText ? this.#starts : this.values;
    kernels.placeColumn(index, this.nulls.byteOffset, values.byteOffset, extras.byteOffset);
  }

  /** Returns `next`, or declines if the column cannot be NULL. */
  acceptNull(row: number, next: number): number {
    this.nulls[row] = 1;
    return this.field.notNull === true ? DECLINED : next;
  }

  setNumber(row: number, value: number): void {
    this.nulls[row] = 0;
    this.values[row] = value;
  }

  setWide(row: number, value: bigint): void {
    this.setNumber(row, Number.NaN);
    if (this.field.type.kind === 'bigint') this.#longs[row] = value;
    else (this.#wide ??= new Array<bigint | undefined>(this.values.length))[row] = value;
  }

  setNanos(row: number, nanos: number): void {
    if (row < this.#nanos.length) this.#nanos[row] = nanos;
  }

  setSlice(row: number, start: number, end: number): void {
    this.nulls[row] = 0;
    this.#starts[row] = start;
    this.#ends[row] = end;
  }

  /** Takes the bytes that were just written to the spill, up to `spillEnd`. */
  setSpilled(input: Input, row: number, spillEnd: number): void {
    this.setSlice(row, input.length + input.spillLength, input.length + spillEnd);
    input.spillLength = spillEnd;
  }

  setValue(input: Input, row: number, value: Value): void {
    if (this.#kind === 'nested') {
      this.nulls[row] = value === null ? 1 : 0;
      this.#nested[row] = value;
    } else if (value === null) {
      this.nulls[row] = 1;
    } else if (typeof value === 'string' || value instanceof Uint8Array) {
      const bytes = typeof value === 'string' ? Buffer.from(value) : value;
      input.reserveSpill(bytes.length).set(bytes, input.spillLength);
      this.setSpilled(input, row, input.spillLength + bytes.length);
    } else if (typeof value === 'bigint') {
      this.setWide(row, value);
    } else {
      const isFine = typeof value === 'object';
      this.setNumber(row, isFine ? (value as FineTime).ms : Number(value));
      this.setNanos(row, isFine ? (value as FineTime).nanos : 0);
    }
  }

  /** The value of the first row, which holds a number, boolean or time. */
  firstNumber(): Value {
    return valueAt(numberColumn(this.nulls, this.values, this.#wideOf(1), this.#nanosOf(1)), this.field.type, 0);
  }

  /** Hands the first rows over, in arrays of `allocator`. */
  finish(rowCount: number, strings: Buffer, allocator: Allocator): Column {
    const nulls = copied(this.nulls, rowCount, allocator.bytes(rowCount));
    if (this.#kind === 'bytes') {
      const starts = copied(this.#starts, rowCount, allocator.offsets(rowCount));
      return bytesColumn(nulls, strings, starts, copied(this.#ends, rowCount, allocator.offsets(rowCount)));
    }
    if (this.#kind === 'nested') return nestedColumn(nulls, this.#nested.splice(0));
    const nanos = this.#nanosOf(rowCount);
    const column = numberColumn(
      nulls,
      copied(this.values, rowCount, allocator.floats(rowCount)),
      this.#wideOf(rowCount),
      nanos && copied(nanos, rowCount, allocator.ints(rowCount)),
    );
    this.#wide = null;
    return column;
  }

  #wideOf(rowCount: number): (bigint | undefined)[] | null {
    return this.field.type.kind === 'bigint' ? boxed(this.#longs, this.nulls, this.values, rowCount) : this.#wide;
  }

  #nanosOf(rowCount: number): Int32Array | null {
    const nanos = this.#nanos;
    for (let row = Math.min(rowCount, nanos.length) - 1; row >= 0; row--) if (nanos[row] !== 0) return nanos;
    return null;
  }
}

/** The `longs` of the rows whose value is NaN. */
function boxed(
  longs: BigInt64Array,
  nulls: Uint8Array,
  values: Float64Array,
  rowCount: number,
): (bigint | undefined)[] | null {
  let wide: (bigint | undefined)[] | null = null;
  for (let row = 0; row < rowCount; row++) {
    if (Number.isNaN(values[row]) && nulls[row] === 0)
      (wide ??= new Array<bigint | undefined>(rowCount))[row] = longs[row];
  }
  return wide;
}

function copied<Target extends Uint8Array | Int32Array | Uint32Array | Float64Array | BigInt64Array>(
  source: Target,
  length: number,
  target: Target,
): Target {
  copyMemory(source, target, length * target.BYTES_PER_ELEMENT);
  return target;
}
