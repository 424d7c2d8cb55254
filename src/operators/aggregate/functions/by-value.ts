import { heapBytesOf } from '../../../state/memory/usage.js';
import { valueAt } from '../../../types/column.js';
import type { DataType } from '../../../types/data-type.js';
import type { Value } from '../../../types/value.js';
import type { Accumulator, AggregateCall, CallRows, Sign } from '../accumulator.js';

/** An aggregate that takes one row at a time. A row is the arguments and then the order keys. */
export interface Fold<State> {
  create(): State;
  update(state: State, row: readonly Value[], sign: Sign): State;
  save(state: State): Value;
  merge(state: State, saved: Value): State;
  result(state: State): Value;
  /** How many rows the state keeps, if it keeps any. */
  rowCountOf?(state: State): number;
}

export function rowTypesOf({ args, order }: AggregateCall): DataType[] {
  return [...args, ...order.map(({ expr }) => expr)].map(({ type }) => type);
}

/** A guess for a state without its rows, and for what holds each row. */
const STATE_BYTES = 256;
const ENTRY_BYTES = 96;

interface Held<State> {
  state: State;
  rowCount: number;
}

export function byValue<State>(call: AggregateCall, fold: Fold<State>): Accumulator {
  const types = rowTypesOf(call);
  const states: (Held<State> | undefined)[] = [];
  const at = (slot: number): Held<State> => (states[slot] ??= { state: fold.create(), rowCount: 0 });
  let keptRows = 0;
  let [seenRows, seenBytes] = [0, 0];
  const replace = (held: Held<State>, state: State): void => {
    const rowCount = fold.rowCountOf?.(state) ?? 0;
    keptRows += rowCount - held.rowCount;
    held.state = state;
    held.rowCount = rowCount;
  };
  return {
    grow(capacity) {
      while (states.length < capacity) states.push(undefined);
    },
    update({ columns, skips }: CallRows, slots, from, to, sign) {
      for (let row = from; row < to; row++) {
        if (slots[row] < 0 || skips[row] === 1) continue;
        const held = at(slots[row]);
        const values = types.map((type, index) => valueAt(columns[index], type, row));
        seenRows++;
        seenBytes += heapBytesOf(values);
        replace(held, fold.update(held.state, values, sign));
      }
    },
    save: (slot) => (states[slot] === undefined ? null : [fold.save(states[slot].state)]),
    merge(slot, saved) {
      if (saved !== null) replace(at(slot), fold.merge(at(slot).state, (saved as Value[])[0]));
    },
    clear(slot) {
      keptRows -= states[slot]?.rowCount ?? 0;
      states[slot] = undefined;
    },
    measure(usage, slotCount) {
      const rowBytes = seenRows === 0 ? ENTRY_BYTES : seenBytes / seenRows;
      usage.heapBytes += slotCount * STATE_BYTES + keptRows * (ENTRY_BYTES + rowBytes);
    },
    result: (slot) => fold.result(states[slot] === undefined ? fold.create() : states[slot].state),
  };
}
