import type { StorageReader } from '../../state/storage.js';
import { assert } from '../../types/errors.js';
import type { PeerRequest } from '../../inspect/queries/peer.js';
import type { StateSource, StoreShape } from '../../inspect/queries/source.js';

type Source = Required<Omit<StateSource, 'checkOwnShare'>>;

/** Stands for a source whose code is still being loaded. Whoever has the shape of a store has waited for that. */
export class DeferredSource implements Source {
  readonly #loading: Promise<Source>;
  #source: Source | undefined;

  constructor(loading: Promise<Source>) {
    this.#loading = loading.then((source) => (this.#source = source));
  }

  async stores(): Promise<readonly StoreShape[]> {
    return (await this.#loading).stores();
  }

  partitionCount(store: StoreShape): number {
    return this.#loaded().partitionCount(store);
  }

  async reader(store: StoreShape, partition: number): Promise<StorageReader> {
    return this.#loaded().reader(store, partition);
  }

  checkCount(store: StoreShape): void {
    this.#loaded().checkCount(store);
  }

  async answerPeer(request: PeerRequest): Promise<unknown> {
    return (await this.#loading).answerPeer(request);
  }

  async close(): Promise<void> {
    await (await this.#loading).close();
  }

  #loaded(): Source {
    assert(this.#source !== undefined, 'a store was read before it was listed');
    return this.#source;
  }
}
