import type { Usage } from '../../state/memory/usage.js';
import type { Value } from '../../types/value.js';
import type { SlotStates } from '../aggregate/accumulator.js';

/** One value for each slot, which is replaced and never changed. */
export class ValuesBySlot<T extends Value> implements SlotStates {
  readonly values: (T | null)[] = [];

  grow(capacity: number): void {
    while (this.values.length < capacity) this.values.push(null);
  }

  save(slot: number): Value {
    return this.values[slot];
  }

  merge(slot: number, saved: Value): void {
    this.values[slot] = saved as T | null;
  }

  clear(slot: number): void {
    this.values[slot] = null;
  }

  measure(usage: Usage, slotCount: number): void {
    usage.addValues(this.values, slotCount);
  }
}
