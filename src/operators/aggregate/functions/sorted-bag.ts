import { compareValues } from '../../../types/compare.js';
import type { Value } from '../../../types/value.js';
import type { Row } from '../../layout.js';
import type { AggregateCall } from '../accumulator.js';
import type { Fold } from './by-value.js';

export type RowOrder = (a: Row, b: Row) => number;

/** By the call's order keys, and then by its arguments. */
export function rowOrderOf({ args, order }: AggregateCall): RowOrder {
  const byKeys = order.map(({ expr, descending, nullsFirst }, index): RowOrder => {
    const compare = compareValues(expr.type);
    const at = args.length + index;
    return (a, b) => {
      const isReversed = a[at] === null || b[at] === null ? !nullsFirst : descending;
      return isReversed ? compare(b[at], a[at]) : compare(a[at], b[at]);
    };
  });
  const byArgs = args.map(({ type }, at): RowOrder => {
    const compare = compareValues(type);
    return (a, b) => compare(a[at], b[at]);
  });
  const parts = [...byKeys, ...byArgs];
  return (a, b) => {
    let result = 0;
    for (let index = 0; result === 0 && index < parts.length; index++) result = parts[index](a, b);
    return result;
  };
}

type Entry = [row: Row, count: number];

/** Up to this many new entries are each put in their place; more are sorted in. */
const INSERTS_MAX = 32;

/** Rows in order, with their repeats counted. */
export class SortedBag {
  readonly #order: RowOrder;
  #sorted: Entry[] = [];
  #added: Entry[] = [];

  constructor(order: RowOrder) {
    this.#order = order;
  }

  /** At most how many different rows it holds. */
  get size(): number {
    return this.#sorted.length + this.#added.length;
  }

  add(row: Row, count: number): void {
    this.#added.push([row, count]);
    if (this.#added.length > this.#sorted.length + INSERTS_MAX) this.entries();
  }

  /** Removes the row, or else the first that `isAlike` accepts. */
  remove(row: Row, isAlike: (other: Row) => boolean): void {
    const entries = this.entries();
    let at = this.#placeOf(row);
    if (!this.#holds(at, row)) at = entries.findIndex(([other]) => isAlike(other));
    if (at >= 0 && --entries[at][1] === 0) entries.splice(at, 1);
  }

  entries(): Entry[] {
    if (this.#added.length === 0) return this.#sorted;
    const isMany = this.#added.length > INSERTS_MAX;
    const added = isMany ? this.#sorted.concat(this.#added).sort((a, b) => this.#order(a[0], b[0])) : this.#added;
    if (isMany) this.#sorted = [];
    this.#added = [];
    for (const entry of added) {
      const last = this.#sorted.length - 1;
      const at = isMany ? (last >= 0 && this.#holds(last, entry[0]) ? last : last + 1) : this.#placeOf(entry[0]);
      if (this.#holds(at, entry[0])) this.#sorted[at][1] += entry[1];
      else if (at > last) this.#sorted.push(entry);
      else this.#sorted.splice(at, 0, entry);
    }
    return this.#sorted;
  }

  /** Each row as often as it is held. */
  *rows(): Generator<Row> {
    for (const [row, count] of this.entries()) for (let left = count; left > 0; left--) yield row;
  }

  #holds(at: number, row: Row): boolean {
    return at < this.#sorted.length && this.#order(this.#sorted[at][0], row) === 0;
  }

  #placeOf(row: Row): number {
    let [low, high] = [0, this.#sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.#order(this.#sorted[middle][0], row) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** An aggregate that keeps all its rows. */
export function overBag(call: AggregateCall, result: (bag: SortedBag) => Value): Fold<SortedBag> {
  const order = rowOrderOf(call);
  const byArgs = rowOrderOf({ ...call, order: [] });
  return {
    create: () => new SortedBag(order),
    rowCountOf: (bag) => bag.size,
    update(bag, row, sign) {
      if (sign === 1) bag.add(row, 1);
      // A retraction from a change log has a place of its own in the source, and not that of the row it takes back.
      else bag.remove(row, (other) => byArgs(other, row) === 0);
      return bag;
    },
    save: (bag) => bag.entries().map(([row, count]) => [row, count]),
    merge(bag, saved) {
      for (const [row, count] of saved as Entry[]) bag.add(row, count);
      return bag;
    },
    result,
  };
}
