import type { PeerRequest } from '../../runtime/queries/peer.js';
import type { StateSource, StoreShape } from '../../runtime/queries/source.js';
import type { StorageReader } from '../../state/storage.js';
import { assert } from '../../types/errors.js';
import type { InstanceSource } from './instance-source.js';

/** An instance answers from its shared back end, but for the tables that each task reads from files into memory. */
export class SharedSource implements StateSource {
  readonly #opening: Promise<StateSource | undefined>;
  readonly #instance: InstanceSource;
  readonly #fileTables: ReadonlySet<string>;
  #opened: StateSource | undefined;
  #fileShapes: StoreShape[] | undefined;

  constructor(opening: Promise<StateSource | undefined>, instance: InstanceSource, fileTables: readonly string[]) {
    this.#opening = opening;
    // Its failure is reported by the first query, if the run has not failed for the same cause by then.
    opening.catch(() => {});
    this.#instance = instance;
    this.#fileTables = new Set(fileTables);
  }

  async stores(): Promise<readonly StoreShape[]> {
    this.#opened = await this.#opening;
    this.#fileShapes ??=
      this.#fileTables.size === 0 ? [] : (await this.#instance.stores()).filter((store) => this.#isOfFile(store));
    return [...(await this.#shared().stores()), ...this.#fileShapes];
  }

  partitionCount(store: StoreShape): number {
    return this.#shared().partitionCount(store);
  }

  async reader(store: StoreShape, partition: number): Promise<StorageReader> {
    return (this.#isOfFile(store) ? this.#instance : this.#shared()).reader(store, partition);
  }

  checkCount(store: StoreShape): void {
    if (!this.#isOfFile(store)) this.#shared().checkCount?.(store);
  }

  answerPeer(request: PeerRequest): Promise<unknown> {
    return this.#instance.answerPeer(request);
  }

  async close(): Promise<void> {
    await Promise.all([
      this.#instance.close(),
      this.#opening.then(
        (shared) => shared?.close(),
        () => {},
      ),
    ]);
  }

  /** Whoever has the shape of a store has called `stores`, which waits for the source to open. */
  #shared(): StateSource {
    assert(this.#opened !== undefined, 'a store was read before it was listed');
    return this.#opened;
  }

  #isOfFile({ kind, name }: StoreShape): boolean {
    return kind === 'table' && this.#fileTables.has(name);
  }
}
