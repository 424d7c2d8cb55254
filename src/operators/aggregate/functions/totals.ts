import { FLOAT_SLOT_BYTES, MAP_ENTRY_BYTES, type Usage } from '../../../state/memory/usage.js';
import type { Exact, Value } from '../../../types/value.js';
import { toExact } from '../../../types/value.js';
import { grown, type Sign, type SlotStates } from '../accumulator.js';

/** Sums of whole numbers, in a float for as long as that is exact. */
export class ExactTotals implements SlotStates {
  #sums: Float64Array = new Float64Array(0);
  readonly #overflows = new Map<number, bigint>();

  add(slot: number, value: Exact): void {
    const sum = typeof value === 'number' ? this.#sums[slot] + value : Infinity;
    if (Math.abs(sum) <= Number.MAX_SAFE_INTEGER) {
      this.#sums[slot] = sum;
    } else {
      this.#overflows.set(slot, (this.#overflows.get(slot) ?? 0n) + BigInt(this.#sums[slot]) + BigInt(value));
      this.#sums[slot] = 0;
    }
  }

  grow(capacity: number): void {
    this.#sums = grown(this.#sums, capacity);
  }

  save(slot: number): Exact {
    const overflow = this.#overflows.get(slot);
    return overflow === undefined ? this.#sums[slot] : toExact(overflow + BigInt(this.#sums[slot]));
  }

  merge(slot: number, saved: Value): void {
    this.add(slot, saved as Exact);
  }

  clear(slot: number): void {
    this.#sums[slot] = 0;
    this.#overflows.delete(slot);
  }

  measure(usage: Usage, slotCount: number): void {
    usage.arrayBytes += slotCount * FLOAT_SLOT_BYTES;
    usage.heapBytes += this.#overflows.size * (MAP_ENTRY_BYTES + 32);
  }
}

/** Every finite float is a whole number of 2^-1074. */
export const FLOAT_UNIT_BITS = 1074;

/** What two floats cannot hold: a rest in units, and how many infinities and NaNs there are. */
type Overflow = [rest: bigint, positive: number, negative: number, nans: number];

/**
 * Sums of floats with no rounding, so that neither their order nor a retraction leaves a trace. Two floats hold 106
 * bits, which is nearly always all; the rest goes to a bigint.
 */
export class FloatTotals implements SlotStates {
  #highs: Float64Array = new Float64Array(0);
  #lows: Float64Array = new Float64Array(0);
  readonly #overflows = new Map<number, Overflow>();

  add(slot: number, value: number, sign: Sign): void {
    const term = sign * value;
    const high = this.#highs[slot] + term;
    const carry = roundingError(this.#highs[slot], term, high);
    const low = this.#lows[slot] + carry;
    const lost = roundingError(this.#lows[slot], carry, low);
    if (Number.isFinite(lost)) {
      this.#highs[slot] = high;
      this.#lows[slot] = low;
      if (lost !== 0) this.#overflowOf(slot)[0] += unitsOf(lost);
    } else if (Number.isFinite(value)) {
      this.#overflowOf(slot)[0] += unitsOf(term);
    } else {
      this.#overflowOf(slot)[value > 0 ? 1 : value < 0 ? 2 : 3] += sign;
    }
  }

  /** The sum, if it is an infinity or NaN because a term is. */
  unbounded(slot: number): number | undefined {
    const [, positive, negative, nans] = this.#overflows.get(slot) ?? [0n, 0, 0, 0];
    if (nans > 0 || (positive > 0 && negative > 0)) return Number.NaN;
    return positive > 0 ? Infinity : negative > 0 ? -Infinity : undefined;
  }

  /** The sum of the finite terms, in units. */
  units(slot: number): bigint {
    return unitsOf(this.#highs[slot]) + unitsOf(this.#lows[slot]) + (this.#overflows.get(slot)?.[0] ?? 0n);
  }

  /** The float nearest to the sum. */
  rounded(slot: number): number {
    if (!this.#overflows.has(slot)) return this.#highs[slot] + this.#lows[slot];
    return this.unbounded(slot) ?? nearestFloat(this.units(slot), 1n, -FLOAT_UNIT_BITS);
  }

  grow(capacity: number): void {
    this.#highs = grown(this.#highs, capacity);
    this.#lows = grown(this.#lows, capacity);
  }

  save(slot: number): Value {
    return [this.#highs[slot], this.#lows[slot], ...(this.#overflows.get(slot) ?? [])];
  }

  merge(slot: number, saved: Value): void {
    const [high, low, rest, ...counts] = saved as [number, number, bigint?, ...number[]];
    this.add(slot, high, 1);
    this.add(slot, low, 1);
    if (rest === undefined) return;
    const [ownRest, positive, negative, nans] = this.#overflowOf(slot);
    this.#overflows.set(slot, [ownRest + rest, positive + counts[0], negative + counts[1], nans + counts[2]]);
  }

  clear(slot: number): void {
    this.#highs[slot] = this.#lows[slot] = 0;
    this.#overflows.delete(slot);
  }

  measure(usage: Usage, slotCount: number): void {
    usage.arrayBytes += slotCount * 2 * FLOAT_SLOT_BYTES;
    usage.heapBytes += this.#overflows.size * (MAP_ENTRY_BYTES + 80 + FLOAT_UNIT_BITS / 8);
  }

  #overflowOf(slot: number): Overflow {
    let overflow = this.#overflows.get(slot);
    if (overflow === undefined) this.#overflows.set(slot, (overflow = [0n, 0, 0, 0]));
    return overflow;
  }
}

/** Knuth's two-sum: what `sum` lacks of `a + b`. */
function roundingError(a: number, b: number, sum: number): number {
  const fromB = sum - a;
  return a - (sum - fromB) + (b - fromB);
}

const bits = new DataView(new ArrayBuffer(8));

function unitsOf(value: number): bigint {
  bits.setFloat64(0, Math.abs(value));
  const exponent = bits.getUint16(0) >> 4;
  const fraction = BigInt.asUintN(52, bits.getBigUint64(0));
  const units = exponent === 0 ? fraction : (fraction | (1n << 52n)) << BigInt(exponent - 1);
  return value < 0 ? -units : units;
}

/** The float nearest to `dividend / divisor * 2^exponent`, for a positive divisor. */
export function nearestFloat(dividend: bigint, divisor: bigint, exponent: number): number {
  if (dividend <= 0n) return dividend === 0n ? 0 : -nearestFloat(-dividend, divisor, exponent);
  const shift = 72 + 4 * (divisor.toString(16).length - dividend.toString(16).length);
  const [top, bottom] = shift < 0 ? [dividend, divisor << BigInt(-shift)] : [dividend << BigInt(shift), divisor];
  // The lowest bit stands for all that was cut off, so that what is just over a half does not round as a half.
  const quotient = Number((top / bottom) | (top % bottom === 0n ? 0n : 1n));
  const half = (exponent - shift) >> 1;
  return quotient * 2 ** half * 2 ** (exponent - shift - half);
}
