import { checkTextLength } from '../../../expr/fault.js';
import { keyOf } from '../../../expr/value-key.js';
import { type Column, valueAt } from '../../../types/column.js';
import type { Value } from '../../../types/value.js';
import type { Row } from '../../layout.js';
import type { Accumulator, AggregateCall } from '../accumulator.js';
import { byValue, type Fold, rowTypesOf } from './by-value.js';
import { overBag, rowOrderOf } from './sorted-bag.js';

/** The value of the first row or of the last. With no order keys, these are MIN and MAX. */
export function extreme(call: AggregateCall, retracts: boolean, end: 'first' | 'last'): Accumulator {
  if (retracts) {
    const at = end === 'first' ? 0 : -1;
    return byValue(
      call,
      overBag(call, (bag) => bag.entries().at(at)?.[0][0] ?? null),
    );
  }
  const types = rowTypesOf(call);
  const order = rowOrderOf(call);
  const direction = end === 'first' ? -1 : 1;
  const leading = call.order.length > 0 ? 1 : 0;
  const leadingDirection = call.order[0]?.descending ? -direction : direction;
  const best: (Row | null)[] = [];
  const offer = (slot: number, row: Row | null): void => {
    const held = best[slot];
    if (held === null || (row !== null && order(row, held) * direction > 0)) best[slot] = row;
  };
  return {
    update({ columns, skips }, slots, from, to) {
      for (let row = from; row < to; row++) {
        if (slots[row] < 0 || skips[row] === 1) continue;
        const held = best[slots[row]];
        if (held !== null) {
          const guess = compareQuickly(columns[leading], row, held[leading]) * leadingDirection;
          if (guess < 0 || (guess === 0 && leading === 0)) continue;
        }
        offer(
          slots[row],
          types.map((type, index) => valueAt(columns[index], type, row)),
        );
      }
    },
    grow(capacity) {
      while (best.length < capacity) best.push(null);
    },
    save: (slot) => best[slot],
    merge: (slot, saved) => offer(slot, saved as Row | null),
    clear(slot) {
      best[slot] = null;
    },
    measure: (usage, slotCount) => usage.addValues(best, slotCount),
    result: (slot) => best[slot]?.[0] ?? null,
  };
}

/** The sign of a row's value less `other`, where that shows without making the value; otherwise NaN. */
function compareQuickly(column: Column, row: number, other: Value): number {
  if (column.nulls[row] === 1) return Number.NaN;
  if (column.kind === 'number' && typeof other === 'number') {
    const difference = column.values[row] - other;
    return difference === 0 && column.nanos !== null ? Number.NaN : difference;
  }
  if (column.kind !== 'bytes' || typeof other !== 'string') return Number.NaN;
  const start = column.starts[row];
  const length = column.ends[row] - start;
  for (let at = 0; at < length && at < other.length; at++) {
    const unit = other.charCodeAt(at);
    if (unit >= 0x80) return Number.NaN;
    if (column.bytes[start + at] !== unit) return column.bytes[start + at] - unit;
  }
  return length - other.length;
}

/** The values in order; with DISTINCT, each where it first comes. NULL if there are none. */
export function collected(call: AggregateCall, retracts: boolean, finish: (values: Value[]) => Value): Accumulator {
  const result = (rows: Iterable<Row>): Value => {
    const values = Array.from(rows, ([value]) => value);
    if (values.length === 0) return null;
    return finish(call.distinct ? [...new Map(values.map((value) => [keyOf(value), value])).values()] : values);
  };
  if (call.distinct && !retracts) return byValue(call, firstOfEach(call, result));
  return byValue(
    call,
    overBag(call, (bag) => result(bag.rows())),
  );
}

function firstOfEach(call: AggregateCall, result: (rows: Iterable<Row>) => Value): Fold<Map<unknown, Row>> {
  const order = rowOrderOf(call);
  const update = (firsts: Map<unknown, Row>, row: Row): Map<unknown, Row> => {
    const held = firsts.get(keyOf(row[0]));
    return held === undefined || order(row, held) < 0 ? firsts.set(keyOf(row[0]), row) : firsts;
  };
  return {
    create: () => new Map(),
    rowCountOf: (firsts) => firsts.size,
    update,
    save: (firsts) => [...firsts.values()],
    merge: (firsts, saved) => (saved as Row[]).reduce(update, firsts),
    result: (firsts) => result([...firsts.values()].sort(order)),
  };
}

export function joined(texts: readonly string[], separator: string): string {
  checkTextLength(texts.reduce((length, text) => length + text.length + separator.length, 0));
  return texts.join(separator);
}
