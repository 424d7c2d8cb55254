import { ALL_KEYS, type ByteString, keyAfter, prefixRange } from '../../state/byte-string.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { Value } from '../../types/value.js';
import { GroupTable, packed } from '../aggregate/group-table.js';
import { ValuesBySlot } from '../changes/values-by-slot.js';
import type { OperatorContext } from '../operator.js';
import { CHUNK_ROWS, firstKeys } from '../rows/byte-strings.js';

/** The first entries of a group, before and after a change. */
export interface Leaders {
  readonly before: readonly ByteString[];
  readonly after: readonly ByteString[];
}

/** The first `count` entries of each group. */
export interface BestRows {
  offer(groups: ReadonlyMap<ByteString, readonly ByteString[]>): Promise<Leaders[]>;
  forget(groups: readonly ByteString[]): Promise<void>;
  /** In parts, with the entries of each group together and in order. */
  all(): AsyncIterable<readonly ByteString[]>;
  close?(): void;
}

function leadersOf(before: readonly ByteString[], offered: readonly ByteString[], count: number): Leaders {
  const entering = before.length < count ? offered : offered.filter((entry) => entry < before[count - 1]);
  if (entering.length === 0) return { before, after: before };
  if (count === 1 && entering.length === 1) return { before, after: entering };
  return { before, after: before.concat(entering).sort().slice(0, count) };
}

class LeadersBySlot extends ValuesBySlot<readonly ByteString[]> {
  readonly #count: number;

  constructor(count: number) {
    super();
    this.#count = count;
  }

  offer(slot: number, offered: readonly ByteString[]): Leaders {
    const leaders = leadersOf(this.values[slot] ?? [], offered, this.#count);
    this.values[slot] = leaders.after;
    return leaders;
  }

  override merge(slot: number, saved: Value): void {
    this.offer(slot, saved as ByteString[]);
  }
}

/**
 * For a storage with no back end. `all` gives the groups in the order of their first rows. With `isReadAtEnd`, it alone
 * tells the leaders.
 */
export function bestInTable(context: OperatorContext, name: string, count: number, isReadAtEnd: boolean): BestRows {
  const leaders = new LeadersBySlot(count);
  const table = new GroupTable(context, name, leaders, { cachedMax: Infinity, ttlMs: Infinity }, { isReadAtEnd });
  return {
    async offer(groups) {
      const { slots } = await table.open(packed([...groups.keys()]));
      const changes = Array.from(groups.values(), (offered, index) => leaders.offer(slots[index], offered));
      table.trim();
      return changes;
    },
    async forget(groups) {
      for (const slot of (await table.open(packed(groups))).touched) table.remove(slot);
    },
    async *all() {
      let part: ByteString[] = [];
      for await (const slots of table.all()) {
        for (const slot of slots) {
          for (const entry of leaders.values[slot] ?? []) part.push(entry);
          if (part.length < CHUNK_ROWS) continue;
          yield part;
          part = [];
        }
      }
      yield part;
    },
    close: () => table.close(),
  };
}

/** The entries are the keys of the map. */
export function bestInMap(map: OrderedMap, count: number): BestRows {
  async function offer(group: ByteString, offered: readonly ByteString[]): Promise<Leaders> {
    const leaders = leadersOf(await firstKeys(map, prefixRange(group), count), offered, count);
    const last = leaders.after[leaders.after.length - 1];
    for (const entry of offered) if (entry <= last) map.put(entry, '');
    for (const entry of leaders.before) if (entry > last) map.delete(entry);
    return leaders;
  }
  return {
    offer: (groups) => Promise.all(Array.from(groups, ([group, offered]) => offer(group, offered))),
    async forget(groups) {
      for (const group of groups)
        for (const entry of await firstKeys(map, prefixRange(group), Infinity)) map.delete(entry);
    },
    async *all() {
      for (let entries = await firstKeys(map, ALL_KEYS, CHUNK_ROWS); entries.length > 0; ) {
        yield entries;
        entries = await firstKeys(map, { from: keyAfter(entries[entries.length - 1]), below: undefined }, CHUNK_ROWS);
      }
    },
  };
}
