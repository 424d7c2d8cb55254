import type { Environment } from '../../expr/expression.js';
import type { SpillMaps } from '../../state/memory/spill-maps.js';
import { FLOAT_SLOT_BYTES, type Usage } from '../../state/memory/usage.js';
import type { Batch } from '../../types/batch.js';
import type { Value } from '../../types/value.js';
import type { Layout } from '../layout.js';
import { grown } from './accumulator.js';
import { Aggregates, signOf } from './aggregates.js';
import type { Opened } from './group-table.js';
import type { Aggregation } from './spec.js';
import type { GrowingStates } from './state-parts.js';

/** The aggregates of each group, and how many rows it has. */
export class Groups implements GrowingStates {
  /** Where rows are never retracted, it only tells none from some. */
  sizes: Float64Array = new Float64Array(0);
  readonly aggregates: Aggregates;
  readonly distinctSets: GrowingStates['distinctSets'];
  readonly additions: GrowingStates['additions'];
  readonly #retracts: boolean;
  /** What has been added to each watched group, in a slot of its own. */
  readonly #added: Aggregates;
  readonly #addedSlots = new Map<number, number>();
  readonly #freeAddedSlots: number[] = [];
  #addedCapacity = 0;

  constructor({ calls, retracts }: Aggregation, input: Layout, env: Environment) {
    const list = calls.map(({ call }) => call);
    this.aggregates = new Aggregates(list, input, env, retracts);
    this.#added = new Aggregates(list, input, env, retracts);
    this.distinctSets = this.aggregates.distinctSets;
    this.#retracts = retracts;
    this.additions = retracts ? undefined : { watch: (slot) => this.#watch(slot), take: (slot) => this.#take(slot) };
  }

  /** Adds what another `Aggregates` of the same calls has saved. */
  mergeStates(slot: number, states: Value): void {
    this.aggregates.merge(slot, states);
    const added = this.#addedSlots.get(slot);
    if (added !== undefined) this.#added.merge(added, states);
  }

  /** A retraction from a group that is down to `sizeMin` rows is left out: its row has expired, or was never seen. */
  apply(batch: Batch, { slots, touched }: Opened, sizeMin = 0): void {
    const { sizes } = this;
    if (!this.#retracts) for (const slot of touched) sizes[slot] = 1;
    for (let row = 0; this.#retracts && row < slots.length; row++) {
      if (slots[row] < 0) continue;
      const size = sizes[slots[row]] + signOf(batch.kinds?.[row] ?? 0);
      if (size < sizeMin) slots[row] = -1;
      else sizes[slots[row]] = size;
    }
    this.aggregates.apply(batch, slots);
    if (this.#addedSlots.size === 0 || !touched.some((slot) => this.#addedSlots.has(slot))) return;
    this.#added.apply(
      batch,
      slots.map((slot) => this.#addedSlots.get(slot) ?? -1),
    );
  }

  grow(capacity: number): void {
    this.sizes = grown(this.sizes, capacity);
    this.aggregates.grow(capacity);
  }

  save(slot: number): Value {
    return [this.sizes[slot], this.aggregates.save(slot)];
  }

  park(slot: number, maps: SpillMaps): Value {
    return [this.sizes[slot], this.aggregates.park(slot, maps)];
  }

  measure(usage: Usage, slotCount: number): void {
    usage.arrayBytes += slotCount * FLOAT_SLOT_BYTES;
    this.aggregates.measure(usage, slotCount);
  }

  merge(slot: number, saved: Value): void {
    const [size, states] = saved as [number, Value];
    this.sizes[slot] += size;
    this.aggregates.merge(slot, states);
  }

  clear(slot: number): void {
    this.sizes[slot] = 0;
    this.aggregates.clear(slot);
    const added = this.#addedSlots.get(slot);
    if (added === undefined) return;
    this.#addedSlots.delete(slot);
    this.#added.clear(added);
    this.#freeAddedSlots.push(added);
  }

  #watch(slot: number): void {
    const added = this.#addedSlots.get(slot) ?? this.#freeAddedSlots.pop() ?? this.#addedSlots.size;
    if (added >= this.#addedCapacity) {
      this.#added.grow((this.#addedCapacity = 2 * added + 16));
    }
    this.#addedSlots.set(slot, added);
    this.#added.clear(added);
  }

  #take(slot: number): Value {
    const saved = [0, this.#added.save(this.#addedSlots.get(slot) ?? 0)];
    this.#watch(slot);
    return saved;
  }
}
