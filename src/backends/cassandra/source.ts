import { type Place, StateRemoved } from './directory.js';
import { CassandraDown } from './faults.js';
import { type Generation, generationsOf } from './generations.js';
import { readMark } from './marks.js';
import { CassandraSession } from './session.js';
import type { CassandraSettings } from './settings.js';
import { openTaskReader } from './task-reader.js';
import type { StorageReader } from '../../state/storage.js';
import { badQuery, notReady, QueryError } from '../../runtime/queries/errors.js';
import type { StateSource, StoreShape } from '../../runtime/queries/source.js';
import { storedSource } from '../../runtime/queries/stored-source.js';

/** How long it is taken for granted that the application has not been reset. */
const KNOWN_FOR_MS = 1000;

interface Found {
  readonly generation: Generation;
  readonly readers: Map<number, StorageReader>;
  readonly until: number;
}

/** An application's state in Cassandra, for any process. It connects with the first query, and never waits for the server. */
export class CassandraSource implements StateSource {
  readonly #session: CassandraSession;
  readonly #application: string;
  #found: Found | undefined;
  #finding: Promise<Found> | undefined;
  #isClosed = false;

  constructor(settings: CassandraSettings, application: string) {
    this.#session = new CassandraSession(settings, { role: 'queries' });
    this.#application = application;
  }

  async stores(): Promise<readonly StoreShape[]> {
    const found = await this.#find();
    const readers = Array.from({ length: found.generation.taskCount }, (_, task) => this.#readerOf(found, task));
    return storedSource(await Promise.all(readers), () => this.close()).stores();
  }

  partitionCount(): number {
    if (this.#found === undefined) throw this.#absent();
    return this.#found.generation.taskCount;
  }

  async reader(_: StoreShape, partition: number): Promise<StorageReader> {
    const count = this.#found?.generation.taskCount;
    const found = await this.#find();
    if (found.generation.taskCount !== (count ?? found.generation.taskCount))
      throw notReady(`${this.#application} has been reset`);
    return this.#readerOf(found, partition);
  }

  checkCount({ name }: StoreShape): void {
    if (this.#session.settings.allowsCount) return;
    throw badQuery(`a count reads all of \`${name}\`, and 'asof.cassandra.allow-count' is off`);
  }

  close(): Promise<void> {
    this.#isClosed = true;
    return this.#session.close();
  }

  async #find(): Promise<Found> {
    if (this.#found !== undefined && performance.now() < this.#found.until && !this.#isClosed) return this.#found;
    return (this.#finding ??= this.#lookUp()
      .catch(this.#rethrow)
      .finally(() => (this.#finding = undefined)));
  }

  async #lookUp(): Promise<Found> {
    const generation = (await generationsOf(this.#session, this.#application)).find(
      (each) => each.isCurrent && !each.isRemoving,
    );
    if (generation === undefined) throw this.#absent();
    const readers =
      this.#found?.generation.id === generation.id ? this.#found.readers : new Map<number, StorageReader>();
    return (this.#found = { generation, readers, until: performance.now() + KNOWN_FOR_MS });
  }

  async #readerOf({ generation, readers }: Found, task: number): Promise<StorageReader> {
    const reader =
      readers.get(task) ??
      (await this.#open({ session: this.#session, generation: generation.id, task }).catch(this.#rethrow));
    readers.set(task, reader);
    return reader;
  }

  async #open(place: Place): Promise<StorageReader> {
    if ((await readMark(place)).isWhole) return openTaskReader(place, this.#rethrow);
    throw notReady(`task ${place.task} of ${this.#application} is restoring its state, or has yet to commit`);
  }

  #absent(): QueryError {
    return notReady(
      `the keyspace ${this.#session.settings.keyspace} has no state of an application ${this.#application} yet`,
    );
  }

  readonly #rethrow = (error: unknown): never => {
    if (this.#isClosed) throw new QueryError('closed', 'the state is closed');
    if (!(error instanceof CassandraDown || error instanceof StateRemoved)) throw error;
    throw new QueryError('not-ready', `${error.message}; ask again shortly`, { cause: error });
  };
}
