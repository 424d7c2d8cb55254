import type { StorageReader } from '../../state/storage.js';
import { messageOf } from '../../types/errors.js';
import type { Serving } from '../../runtime/job.js';
import { notReady, QueryError } from '../../runtime/queries/errors.js';
import type { MapRead, PeerClient, PeerRead, PeerRequest } from '../../runtime/queries/peer.js';
import { type StateSource, storedNameOf, type StoreShape } from '../../runtime/queries/source.js';
import type { Instance } from './instance.js';
import { readMap, tableReaderOf } from './own-tasks.js';
import { taskReader, wholeTableReader } from './remote-readers.js';

/** The state of a whole application, from one of its instances: its own tasks directly, and the rest from their owners. */
export class InstanceSource implements StateSource {
  readonly #application: string;
  readonly #peers: PeerClient;
  readonly #taskReaders = new Map<number, StorageReader>();
  #instance: Instance | undefined;
  #closedFor: string | undefined;

  constructor(application: string, { peers }: Serving) {
    this.#application = application;
    this.#peers = peers;
  }

  attach(instance: Instance): void {
    this.#instance = instance;
  }

  noteEnd(failure?: unknown): void {
    this.#closedFor ??=
      failure === undefined ? 'this instance has stopped' : `this instance has failed: ${messageOf(failure)}`;
  }

  async stores(): Promise<StoreShape[]> {
    const { running } = this.#joined().pool;
    if (running.length === 0) return (await this.#askAny({ kind: 'stores' })) as StoreShape[];
    const shapes = (
      await Promise.all(running.map(({ task }) => this.#ask(task, { kind: 'stores' })))
    ).flat() as StoreShape[];
    return [...new Map(shapes.map((shape) => [shape.name, shape])).values()];
  }

  partitionCount(): number {
    return this.#joined().owners.length;
  }

  reader(store: StoreShape, partition: number): StorageReader {
    if (store.spread?.kind === 'whole') {
      const own = this.#joined().pool.local.running.at(0);
      const name = storedNameOf(store);
      return (own && tableReaderOf(own.task, name)) ?? wholeTableReader(name, (read) => this.#askAny(read));
    }
    if (this.#joined().pool.runnerOf(partition) === undefined) this.#ownerOf(partition);
    const reader = this.#taskReaders.get(partition) ?? taskReader((read) => this.#read(partition, read));
    this.#taskReaders.set(partition, reader);
    return reader;
  }

  async checkOwnShare(): Promise<void> {
    await this.#joined().pool.checkStores();
  }

  async answerPeer({ application, task, read }: PeerRequest): Promise<unknown> {
    if (application !== this.#application) throw notReady(`this is an instance of ${this.#application}`);
    const runner = this.#joined().pool.runnerOf(task);
    if (runner === undefined) throw this.#notHere(task);
    return runner.answer(task, read);
  }

  async close(): Promise<void> {
    this.noteEnd();
    this.#peers.close();
  }

  async #read(task: number, read: MapRead): Promise<unknown> {
    const local = this.#joined().pool.local.taskNumbered(task);
    return local === undefined ? this.#ask(task, read) : readMap(local.task, read);
  }

  /** Null stands for undefined. */
  async #ask(task: number, read: PeerRead): Promise<unknown> {
    const runner = this.#joined().pool.runnerOf(task);
    if (runner !== undefined) return (await runner.answer(task, read)) ?? null;
    return this.#peers.ask(this.#ownerOf(task), { application: this.#application, task, read });
  }

  /** For what every task knows. Each instance is asked at most once. */
  async #askAny(read: PeerRead): Promise<unknown> {
    const { owners, pool } = this.#joined();
    const own = pool.running.at(0);
    if (own !== undefined) return this.#ask(own.task, read);
    let failure: unknown;
    for (const owner of new Set(owners)) {
      try {
        return await this.#ask(owners.indexOf(owner), read);
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  #ownerOf(task: number): string {
    const { owners, ownTasks } = this.#joined();
    if (ownTasks.includes(task)) throw this.#notHere(task);
    const owner = owners[task];
    if (owner === null)
      throw notReady(`task ${task} is run by an instance that does not listen; start each with --listen`);
    return owner;
  }

  #notHere(task: number): QueryError {
    return notReady(
      this.#joined().ownTasks.includes(task) ? `task ${task} is restoring its state` : `task ${task} has moved`,
    );
  }

  #joined(): Instance {
    if (this.#closedFor !== undefined) throw new QueryError('closed', this.#closedFor);
    if (!this.#instance?.owners.length) throw notReady(`this instance is joining ${this.#application}`);
    return this.#instance;
  }
}
