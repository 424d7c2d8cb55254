import { ValueState } from '../value-state.js';
import { ALL_KEYS, type ByteString } from '../../state/byte-string.js';
import type { Storage } from '../../state/storage.js';
import { AsofError } from '../../types/errors.js';
import type { Value } from '../../types/value.js';

/** State that cannot be dealt out anew. */
export class Immovable extends AsofError {
  constructor(reason: string, taskCount: number) {
    const cure = `put 'parallelism.default' back to ${taskCount}, or start afresh with \`asof reset\``;
    super('state', `the number of tasks cannot change, as ${reason}. The state is as it was; ${cure}`);
  }
}

/** The task of an entry among so many; undefined for one that every task has. */
export type EntryPlacer = (key: ByteString, count: number) => number | undefined;

/** Makes one figure of those that the tasks have. */
export type Merge = (values: Value[]) => Value;

export const least: Merge = (values) => Math.min(...(values as number[]));
export const greatest: Merge = (values) => Math.max(...(values as number[]));
export const first: Merge = (values) => values[0];

/** Moves the entries of maps between the tasks' storages, from what they have committed. */
export class Dealer {
  readonly from: number;
  readonly to: number;
  /** One for each task that there was or will be. */
  readonly storages: readonly Storage[];
  /** The maps that have been seen to. */
  readonly dealt = new Set<string>();

  constructor(storages: readonly Storage[], from: number, to: number) {
    this.storages = storages;
    this.from = from;
    this.to = to;
  }

  get earlier(): readonly Storage[] {
    return this.storages.slice(0, this.from);
  }

  get later(): readonly Storage[] {
    return this.storages.slice(0, this.to);
  }

  async deal(map: string, place: EntryPlacer): Promise<void> {
    this.dealt.add(map);
    const shared = new Map<ByteString, ByteString>();
    for (const [task, storage] of this.earlier.entries()) {
      for (const cursor = storage.committed.map(map).raw.cursor(ALL_KEYS); await cursor.next(); ) {
        const { key, value } = cursor;
        const target = place(key, this.to);
        if (target === undefined) {
          if (!shared.has(key)) shared.set(key, value);
          continue;
        }
        // What would not have been found where it is would not be found where it goes.
        if (place(key, this.from) !== task) throw new Immovable(`the keys of ${map} do not tell their task`, this.from);
        if (target === task) continue;
        storage.map(map).raw.delete(key);
        this.storages[target].map(map).raw.put(key, value);
      }
    }
    for (const storage of this.later) for (const [key, value] of shared) storage.map(map).raw.put(key, value);
  }

  /** For state of which each task has a copy of its own: the new ones get that of the first. */
  async copy(map: string): Promise<void> {
    this.dealt.add(map);
    for (const cursor = this.storages[0].committed.map(map).raw.cursor(ALL_KEYS); await cursor.next(); )
      for (const storage of this.later.slice(this.from)) storage.map(map).raw.put(cursor.key, cursor.value);
  }

  /** Gives every task the same figures, each made by its own rule. */
  async merge(map: string, ...merges: readonly Merge[]): Promise<Value[] | undefined> {
    this.dealt.add(map);
    const loaded = await Promise.all(this.earlier.map((storage) => new ValueState(storage, map).load()));
    const saved = loaded.filter((figures) => figures !== undefined);
    if (saved.length === 0) return undefined;
    const merged = saved[0].map((_, at) => (merges[at] ?? first)(saved.map((figures) => figures[at])));
    for (const storage of this.later) new ValueState(storage, map).save(merged);
    return merged;
  }
}
