import type { CassandraSettings } from './settings.js';
import type { StorageReader } from '../../state/storage.js';
import type { InstanceSource } from '../../deploy/kafka/instance-source.js';
import type { PeerRequest } from '../../inspect/queries/peer.js';
import type { StateSource, StoreShape } from '../../inspect/queries/source.js';
import { CassandraSource } from './source.js';

/** What an instance answers from: Cassandra, but for the tables that each task reads from files into memory. */
export class InstanceState implements StateSource {
  readonly #cassandra: CassandraSource;
  readonly #instance: InstanceSource;
  readonly #fileTables: ReadonlySet<string>;
  #fileShapes: StoreShape[] | undefined;

  constructor(
    settings: CassandraSettings,
    application: string,
    instance: InstanceSource,
    fileTables: readonly string[],
  ) {
    this.#cassandra = new CassandraSource(settings, application);
    this.#instance = instance;
    this.#fileTables = new Set(fileTables);
  }

  async stores(): Promise<readonly StoreShape[]> {
    this.#fileShapes ??=
      this.#fileTables.size === 0 ? [] : (await this.#instance.stores()).filter((store) => this.#isOfFile(store));
    return [...(await this.#cassandra.stores()), ...this.#fileShapes];
  }

  partitionCount(): number {
    return this.#cassandra.partitionCount();
  }

  async reader(store: StoreShape, partition: number): Promise<StorageReader> {
    return (this.#isOfFile(store) ? this.#instance : this.#cassandra).reader(store, partition);
  }

  checkCount(store: StoreShape): void {
    if (!this.#isOfFile(store)) this.#cassandra.checkCount(store);
  }

  answerPeer(request: PeerRequest): Promise<unknown> {
    return this.#instance.answerPeer(request);
  }

  async close(): Promise<void> {
    await Promise.all([this.#instance.close(), this.#cassandra.close()]);
  }

  #isOfFile({ kind, name }: StoreShape): boolean {
    return kind === 'table' && this.#fileTables.has(name);
  }
}
