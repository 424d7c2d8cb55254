import { checkFits } from '../../../expr/fault.js';
import { FLOAT_SLOT_BYTES, type Usage } from '../../../state/memory/usage.js';
import type { NumberColumn } from '../../../types/column.js';
import { type DataType, isFloating } from '../../../types/data-type.js';
import { divideExact, multiplyExact, negateExact, powerOfTen, rescale, scaleOf } from '../../../types/exact.js';
import { type Exact, toExact, type Value } from '../../../types/value.js';
import { type Accumulator, type AggregateCall, type CallRows, grown, type Sign } from '../accumulator.js';
import { ExactTotals, FLOAT_UNIT_BITS, FloatTotals, nearestFloat } from './totals.js';

// The aggregates that follow from a count, a sum and a sum of squares.

export type Statistic =
  | { readonly kind: 'sum' | 'average' }
  | { readonly kind: 'spread'; readonly ofSample: boolean; readonly rooted: boolean };

export class Counts implements Accumulator {
  values: Float64Array = new Float64Array(0);

  update({ skips }: CallRows, slots: Int32Array, from: number, to: number, sign: Sign): void {
    const { values } = this;
    for (let row = from; row < to; row++) if (slots[row] >= 0 && skips[row] === 0) values[slots[row]] += sign;
  }

  grow(capacity: number): void {
    this.values = grown(this.values, capacity);
  }

  save(slot: number): Value {
    return this.values[slot];
  }

  merge(slot: number, saved: Value): void {
    this.values[slot] += saved as number;
  }

  clear(slot: number): void {
    this.values[slot] = 0;
  }

  measure(usage: Usage, slotCount: number): void {
    usage.arrayBytes += slotCount * FLOAT_SLOT_BYTES;
  }

  result(slot: number): Value {
    return this.values[slot];
  }
}

export function moments(call: AggregateCall, statistic: Statistic): Accumulator {
  const counts = new Counts();
  const { parts, update, result } = (isFloating(call.type) ? floatMoments : exactMoments)(call, statistic);
  const all = [counts, ...parts.slice(0, statistic.kind === 'spread' ? 2 : 1)];
  const least = statistic.kind === 'spread' && statistic.ofSample ? 2 : 1;
  return {
    update(rows, slots, from, to, sign) {
      counts.update(rows, slots, from, to, sign);
      update(rows, slots, from, to, sign);
    },
    grow: (capacity) => all.forEach((part) => part.grow(capacity)),
    save: (slot) => all.map((part) => part.save(slot)),
    merge: (slot, saved) => all.forEach((part, index) => part.merge(slot, (saved as Value[])[index])),
    clear: (slot) => all.forEach((part) => part.clear(slot)),
    measure: (usage, slotCount) => all.forEach((part) => part.measure(usage, slotCount)),
    result: (slot) => (counts.values[slot] < least ? null : result(slot, counts.values[slot])),
  };
}

interface Moments {
  /** The sums, and the sums of squares. */
  readonly parts: readonly (ExactTotals | FloatTotals)[];
  readonly update: Accumulator['update'];
  readonly result: (slot: number, count: number) => Value;
}

function exactMoments({ args, type }: AggregateCall, statistic: Statistic): Moments {
  const [sums, squares] = [new ExactTotals(), new ExactTotals()];
  const scale = scaleOf(args[0].type);
  const hasSquares = statistic.kind === 'spread';
  return {
    parts: [sums, squares],
    update({ columns, skips }, slots, from, to, sign) {
      const { values, wide } = columns[0] as NumberColumn;
      for (let row = from; row < to; row++) {
        if (slots[row] < 0 || skips[row] === 1) continue;
        const value = wide !== null && Number.isNaN(values[row]) ? (wide[row] ?? 0) : values[row];
        const term = sign === 1 ? value : negateExact(value);
        sums.add(slots[row], term);
        if (hasSquares) squares.add(slots[row], multiplyExact(term, value));
      }
    },
    result(slot, count) {
      const sum = sums.save(slot);
      if (statistic.kind === 'spread') {
        const powers = [count, sum, squares.save(slot)].map(BigInt);
        return checkFits(exactSpread(powers, statistic, scale, type), type);
      }
      if (statistic.kind === 'sum') return checkFits(sum, type);
      const rounding = type.kind === 'decimal' ? 'nearest' : 'toward-zero';
      return checkFits(divideExact(rescale(sum, scale, scaleOf(type)), count, rounding), type);
    },
  };
}

function exactSpread(
  [count, sum, squares]: readonly bigint[],
  { ofSample, rooted }: Statistic & { kind: 'spread' },
  scale: number,
  type: DataType,
): Exact {
  const freedom = ofSample ? count - 1n : count;
  if (type.kind !== 'decimal') {
    // Flink's formula, in which both divisions truncate.
    const variance = (squares - (sum * sum) / count) / freedom;
    return toExact(rooted ? floorRoot(variance) : variance);
  }
  const dividend = (count * squares - sum * sum) * BigInt(powerOfTen(rooted ? 2 * type.scale : type.scale));
  const divisor = count * freedom * BigInt(powerOfTen(2 * scale));
  return rooted ? toExact((floorRoot((4n * dividend) / divisor) + 1n) / 2n) : divideExact(dividend, divisor);
}

function floorRoot(value: bigint): bigint {
  if (value <= 0n) return 0n;
  let root = 1n << BigInt(2 * value.toString(16).length);
  for (let next = (root + value / root) / 2n; next < root; next = (root + value / root) / 2n) root = next;
  return root;
}

/** Dekker's factor, which splits a float into halves whose products are exact. */
const SPLITTER = 2 ** 27 + 1;

function floatMoments({ type }: AggregateCall, statistic: Statistic): Moments {
  const [sums, squares] = [new FloatTotals(), new FloatTotals()];
  const hasSquares = statistic.kind === 'spread';
  const value = (slot: number, count: number): number => {
    if (statistic.kind !== 'spread') return sums.rounded(slot) / (statistic.kind === 'sum' ? 1 : count);
    if (squares.unbounded(slot) !== undefined) return Number.NaN;
    const deviation = ((BigInt(count) * squares.units(slot)) << BigInt(FLOAT_UNIT_BITS)) - sums.units(slot) ** 2n;
    const divisor = BigInt(count) * BigInt(statistic.ofSample ? count - 1 : count);
    const variance = Math.max(0, nearestFloat(deviation, divisor, -2 * FLOAT_UNIT_BITS));
    return statistic.rooted ? Math.sqrt(variance) : variance;
  };
  return {
    parts: [sums, squares],
    update({ columns, skips }, slots, from, to, sign) {
      const { values } = columns[0] as NumberColumn;
      for (let row = from; row < to; row++) {
        if (slots[row] < 0 || skips[row] === 1) continue;
        const term = values[row];
        sums.add(slots[row], term, sign);
        if (!hasSquares) continue;
        const high = SPLITTER * term - (SPLITTER * term - term);
        const low = term - high;
        squares.add(slots[row], term * term, sign);
        squares.add(slots[row], high * high - term * term + 2 * high * low + low * low, sign);
      }
    },
    result: (slot, count) => (type.kind === 'float' ? Math.fround(value(slot, count)) : value(slot, count)),
  };
}
