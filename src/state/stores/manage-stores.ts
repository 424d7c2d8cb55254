import type { MaybePromise } from '../../types/value.js';
import type { Storage } from '../storage.js';
import { readDefinitions } from './definition.js';
import { type StoreFactory, StoreSet } from './stores.js';
import { Turns } from './turns.js';

export interface Stores extends StoreFactory {
  /** Makes the writes so far durable: those to all stores, or after a crash none. */
  commit(): Promise<void>;
  /** Commits, and gives up the folder. */
  close(): Promise<void>;
}

const DEFAULT_AUTO_COMMIT_BYTES = 48 * 2 ** 20;

/** Stores that own their storage. */
export async function manageStores(storage: Storage, autoCommitBytes = DEFAULT_AUTO_COMMIT_BYTES): Promise<Stores> {
  const commitIfLarge = (): MaybePromise<void> =>
    storage.commitBytes > autoCommitBytes ? storage.commit() : undefined;
  const stores = new StoreSet(storage, await readDefinitions(storage), new Turns(commitIfLarge));
  const commit = async (): Promise<void> => {
    await stores.sweep(commitIfLarge);
    await storage.commit();
  };
  let closing: Promise<void> | undefined;
  return {
    keyValue: (name, options) => stores.keyValue(name, options),
    versioned: (name, options) => stores.versioned(name, options),
    window: (name, options) => stores.window(name, options),
    session: (name, options) => stores.session(name, options),
    commit: async () => stores.turns.alone(commit),
    close: () => (closing ??= Promise.resolve(stores.turns.alone(() => commit().finally(() => storage.close())))),
  };
}
