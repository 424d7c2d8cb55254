import type { NamedColumn } from '../../operators/layout.js';
import { type Cells, type Holding, textOf } from '../../operators/passes/erase.js';
import type { Storage } from '../../state/storage.js';
import type { DataType } from '../../types/data-type.js';
import { isIn, type Trace } from './traces.js';
import { keysOf, type KeyedStore, matcherOf, rowOfVersion } from './versions.js';

export interface Subject {
  readonly storage: Storage;
  /** Tells a part of the key in a column of this type. Undefined for a NULL, which a row with no match has too. */
  testOf(part: number, type: DataType): ((cell: string | null) => boolean) | undefined;
  /** The stores of which this storage has every version, before the key's are removed. */
  readonly wholeStores: readonly KeyedStore[];
}

type Verdict = 'stays' | 'goes' | 'unsure';
type Judge = (cells: Cells) => Verdict;

/** Removes the rows that are the key's. It is unsure if a row stays that may be. */
export async function sift(
  holding: Holding,
  traces: readonly Trace[],
  subject: Subject,
): Promise<{ count: number; isUnsure: boolean }> {
  const judges: Judge[] = [];
  for (const trace of traces) {
    const judge = byKey(trace, holding.columns, subject) ?? (await withoutKey(trace, holding, subject));
    if (judge !== undefined) judges.push(judge);
  }
  let isUnsure = false;
  if (judges.length === 0) return { count: 0, isUnsure };
  const count = await holding.sift((cells) => {
    const verdicts = cells === undefined ? ['unsure'] : judges.map((judge) => judge(cells));
    if (verdicts.includes('goes')) return false;
    isUnsure ||= verdicts.includes('unsure');
    return true;
  });
  return { count, isUnsure };
}

function byKey({ keys }: Trace, columns: readonly NamedColumn[], subject: Subject): Judge | undefined {
  const parts = keys.map((ids, part) =>
    columns.flatMap(({ id, type }, at) => {
      const isPart = ids.has(id) ? subject.testOf(part, type) : undefined;
      return isPart ? { at, isPart } : [];
    }),
  );
  if (parts.some((places) => places.length === 0)) return undefined;
  return (cells) => (parts.every((places) => places.some(({ at, isPart }) => isPart(cells(at)))) ? 'goes' : 'stays');
}

/**
 * Rows that lack the key are told by the columns that they have of its versions. Values that only the key had are its
 * own, as an address is. Those that another key has too tell nothing of it, as a tier does not.
 */
async function withoutKey(trace: Trace, holding: Holding, subject: Subject): Promise<Judge | undefined> {
  const { columns, opaque } = holding;
  const holdsMore =
    columns.some(({ id }) => trace.derived.has(id)) ||
    opaque.some((id) => isIn(trace, id) && !columns.some((column) => column.id === id));
  const copies = columns.flatMap(({ id }, at) =>
    trace.copies.has(id) ? { at, stored: trace.copies.get(id) ?? 0 } : [],
  );
  if (copies.length === 0) return holdsMore ? () => 'unsure' : undefined;
  const store = subject.wholeStores.find(({ record }) => record.store === trace.store);
  if (store === undefined) return () => 'unsure';

  const valuesOf = (cells: Cells): string => JSON.stringify(copies.map(({ at }) => cells(at)));
  const owners = new Map<string, 'none' | 'key' | 'other'>();
  await holding.sift((cells) => cells === undefined || owners.set(valuesOf(cells), 'none').size > 0);
  // An event with no match.
  owners.set(
    valuesOf(() => null),
    'other',
  );
  const { storage } = subject;
  const { record } = store;
  const isOfKey = matcherOf(store);
  for await (const key of owners.size > 1 ? keysOf(storage, record) : []) {
    for await (const version of storage.versionView(record.store).versions(key)) {
      const row = rowOfVersion(record, version);
      const values = JSON.stringify(copies.map(({ stored }) => textOf(row[stored], record.columns[stored].type)));
      const owner = owners.get(values);
      if (owner === 'none' || owner === 'key') owners.set(values, isOfKey(key, version) ? 'key' : 'other');
    }
  }
  return (cells) => {
    const owner = owners.get(valuesOf(cells));
    if (owner === 'key') return 'goes';
    // With no owner, they are those of a version that was pruned or replaced, which may have been the key's.
    return owner === 'other' && !holdsMore ? 'stays' : 'unsure';
  };
}
