import type { Storage, StorageReader } from '../../state/storage.js';
import { readDefinitions } from '../../state/stores/definition.js';
import { type DimensionRecord, queryNameOf, readManifest } from '../manifest/manifest.js';
import { type StateSource, storedNameOf, type StoreShape } from './source.js';
import type { StoreDistributions } from './distribution.js';

const DISTRIBUTIONS_MAP = 'pipeline/spreads';
/** The key is the version of the format. */
const DISTRIBUTIONS_KEY = Buffer.from('v1');

/** Lets a process that has only the state find the partition of a key. */
export function writeDistributions(storage: Storage, distributions: StoreDistributions): void {
  storage.map(DISTRIBUTIONS_MAP).put(DISTRIBUTIONS_KEY, Buffer.from(JSON.stringify(distributions)));
}

/** Undefined unless the state is that of one task among several. */
export async function readDistributions(state: StorageReader): Promise<StoreDistributions | undefined> {
  const stored = await state.map(DISTRIBUTIONS_MAP).get(DISTRIBUTIONS_KEY);
  return stored && (JSON.parse(stored.toString()) as StoreDistributions);
}

/** The stores of a task: its tables, and those whose definitions are in its state. */
export async function shapesOf(
  state: StorageReader,
  tables: readonly DimensionRecord[],
  timeZone: string,
): Promise<StoreShape[]> {
  const distributions = await readDistributions(state);
  const named = new Map(distributions?.named);
  const definitions = (await readDefinitions(state)).filter(({ name }) => tables.every(({ store }) => store !== name));
  const stores = [
    ...tables.map((record) => ({ kind: 'table' as const, name: queryNameOf(record), record })),
    ...definitions,
  ];
  return stores.map((store) => {
    const isOfProcessor = store.kind !== 'table' && store.sql === undefined;
    const shape = { ...store, timeZone };
    return { ...shape, spread: isOfProcessor ? distributions?.others : named.get(storedNameOf(shape)) };
  });
}

/** The stores of a partition, from what is committed in it alone. */
async function storedShapes(state: StorageReader): Promise<StoreShape[]> {
  const manifest = await readManifest(state);
  return shapesOf(state, manifest?.dimensions ?? [], manifest?.timeZone ?? 'UTC');
}

/** Queries on state that others write, given a reader for each task. */
export function storedSource(readers: readonly StorageReader[], close: () => Promise<void>): StateSource {
  return {
    async stores() {
      const shapes = (await Promise.all(readers.map(storedShapes))).flat();
      return [...new Map(shapes.map((shape) => [shape.name, shape])).values()];
    },
    partitionCount: () => readers.length,
    reader: (_, partition) => readers[partition],
    close,
  };
}
