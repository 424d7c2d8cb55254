import type { Usage } from '../../state/memory/usage.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { KeyTable } from '../../state/versions/key-table.js';
import { grown } from './accumulator.js';

const NONE = -1;
const DEAD_KEYS_MIN = 4096;

/** Gives each key a small number, which is used again once the key is released. */
export class KeySlots {
  /** All slots are below this. */
  slotCount = 0;
  readonly #table = new KeyTable();
  #slotOfId: Int32Array = new Int32Array(0);
  #idOfSlot: Int32Array = new Int32Array(0);
  #free: number[] = [];

  get size(): number {
    return this.slotCount - this.#free.length;
  }

  /** Good until the next `assign`. */
  keyOf(slot: number): Buffer {
    return this.#table.keyOf(this.#idOfSlot[slot]);
  }

  /** The slots in use. */
  slots(): Int32Array {
    const slots = new Int32Array(this.size);
    for (let id = 0, at = 0; at < slots.length; id++) if (this.#slotOfId[id] !== NONE) slots[at++] = this.#slotOfId[id];
    return slots;
  }

  /** The slot of each row, or -1 for one with no key; and the slots that were not in use before. */
  assign(keys: PackedKeys): { slots: Int32Array; fresh: number[] } {
    const table = this.#table;
    if (table.size > 2 * this.size + DEAD_KEYS_MIN) this.#dropDeadKeys();
    const knownCount = table.size;
    const slots = table.idsOf(keys, true);
    if (table.size > this.#slotOfId.length) {
      this.#slotOfId = grown(this.#slotOfId, 2 * table.size);
      this.#idOfSlot = grown(this.#idOfSlot, 2 * table.size);
    }
    const slotOfId = this.#slotOfId.fill(NONE, knownCount, table.size);
    const fresh: number[] = [];
    for (let row = 0; row < slots.length; row++) {
      const id = slots[row];
      if (id < 0) continue;
      if (slotOfId[id] === NONE) {
        slotOfId[id] = this.#free.pop() ?? this.slotCount++;
        this.#idOfSlot[slotOfId[id]] = id;
        fresh.push(slotOfId[id]);
      }
      slots[row] = slotOfId[id];
    }
    return { slots, fresh };
  }

  release(slot: number): void {
    this.#slotOfId[this.#idOfSlot[slot]] = NONE;
    this.#free.push(slot);
  }

  /** Releases all slots. */
  clear(keepsRoom: boolean): void {
    this.#table.retain([], keepsRoom);
    this.#free = [];
    this.slotCount = 0;
  }

  measure(usage: Usage): void {
    usage.addKeys(this.#table);
    usage.arrayBytes += 16 * this.#table.size;
  }

  /** A `KeyTable` forgets nothing by itself. */
  #dropDeadKeys(): void {
    const slots = this.slots();
    this.#table.retain(
      Array.from(slots, (slot) => this.#idOfSlot[slot]),
      false,
    );
    this.#slotOfId.set(slots);
    slots.forEach((slot, id) => (this.#idOfSlot[slot] = id));
  }
}
