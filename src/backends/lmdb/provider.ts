import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { StateSource } from '../../runtime/queries/source.js';
import { readDistributions, storedSource } from '../../runtime/queries/stored-source.js';
import { Storage, storageReader } from '../../state/storage.js';
import { AsofError } from '../../types/errors.js';
import type { Eraser, StateLocation, StateProvider } from '../provider.js';
import { storedTasks } from '../task-folders.js';
import { openLmdbBackend } from './lmdb.js';

/** State in the state folder, or without one, in a temporary folder that lasts until the provider is closed. */
export class LmdbProvider implements StateProvider {
  readonly #location: StateLocation;
  #scratch: string | undefined;

  constructor(location: StateLocation) {
    this.#location = location;
  }

  async open(): Promise<Storage> {
    const { dir, cacheBytes } = this.#location;
    const backend = await openLmdbBackend(this.localDir());
    return new Storage(backend, { cacheBytes, isDisposable: dir === undefined, onClose: () => this.close() });
  }

  async openToTry(): Promise<Storage | undefined> {
    const { dir } = this.#location;
    return dir === undefined ? undefined : new Storage(await openLmdbBackend(dir, { readOnly: true }));
  }

  localDir(): string {
    return this.#location.dir ?? (this.#scratch ??= mkdtempSync(join(tmpdir(), 'asof-state-')));
  }

  async read(): Promise<StateSource | undefined> {
    const { dir } = this.#location;
    if (dir === undefined) return undefined;
    if ((await storedTasks(dir)).length > 0) throw onlyAShare(dir);
    const reader = storageReader(await openLmdbBackend(dir, { readOnly: true }));
    if ((await readDistributions(reader)) === undefined) return storedSource([reader], () => reader.close());
    await reader.close();
    throw onlyAShare(dir);
  }

  async erase(): Promise<Eraser> {
    // A run that is under way holds the folder's lock.
    return {
      open: async () => (this.#location.dir === undefined ? undefined : this.open()),
      reached: [],
      unreached: [],
    };
  }

  async close(): Promise<void> {
    if (this.#scratch !== undefined) rmSync(this.#scratch, { recursive: true, force: true });
  }
}

function onlyAShare(dir: string): AsofError {
  const problem = `${dir} holds only this machine's share of a Kafka application, which may be behind`;
  return new AsofError('state', `${problem}; ask a running instance, or keep the state in Cassandra`);
}
