import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../plan/settings.js';
import type { CassandraSession } from '../backends/cassandra/session.js';
import { memoryStorage, openLocalStorage, type Storage } from '../state/storage.js';
import { scriptError } from '../types/errors.js';
import type { JobOptions } from '../runtime/job.js';
import type { StateSource } from '../inspect/queries/source.js';
import { runNameOf } from '../runtime/run-name.js';

/** How long a run that is told to stop waits for Cassandra. */
const PARTING_MS = 10_000;

/** Where a run keeps its state, by `asof.state.backend`. What belongs to Cassandra is loaded only if it is used. */
export class RunStorage {
  readonly #settings: Settings;
  readonly #options: JobOptions;
  #session: CassandraSession | undefined;
  #scratch: string | undefined;
  #isStopped = false;

  constructor(settings: Settings, options: JobOptions) {
    this.#settings = settings;
    this.#options = options;
  }

  /** The state folder, or for LMDB without one, a folder that lasts until `release`. */
  get dir(): string | undefined {
    if (this.#options.state !== undefined || this.#settings.backend !== 'lmdb') return this.#options.state;
    return (this.#scratch ??= mkdtempSync(join(tmpdir(), 'asof-state-')));
  }

  /** For a run of one task. */
  async open(): Promise<Storage> {
    const { backend, cacheBytes } = this.#settings;
    const { dir } = this;
    if (backend === 'cassandra') {
      const application = cassandraNameOf(this.#settings, dir);
      const { openCassandraStorage } = await import('../backends/cassandra/single-task.js');
      return openCassandraStorage(await this.session(), {
        application,
        dir,
        cacheBytes,
        warn: this.#options.onWarning,
      });
    }
    if (dir === undefined) return memoryStorage();
    const onClose = (): void => this.#removeScratch();
    return openLocalStorage(dir, { cacheBytes, isDisposable: this.#scratch !== undefined, onClose });
  }

  /** What queries on a run of one task read, if that is not its storage: there they would wait while Cassandra is down. */
  async remoteSource(): Promise<StateSource | undefined> {
    if (this.#settings.backend !== 'cassandra') return undefined;
    const { CassandraSource } = await import('../backends/cassandra/source.js');
    return new CassandraSource(this.#settings.cassandra, cassandraNameOf(this.#settings, this.dir));
  }

  async session(): Promise<CassandraSession> {
    const { CassandraSession } = await import('../backends/cassandra/session.js');
    this.#session ??= new CassandraSession(this.#settings.cassandra, { role: 'work', warn: this.#options.onWarning });
    if (this.#isStopped) this.stop();
    return this.#session;
  }

  stop(): void {
    this.#isStopped = true;
    this.#session?.giveUpAfter(PARTING_MS);
  }

  /** For a run of several tasks, once all are closed. */
  async release(): Promise<void> {
    await this.#session?.close();
    this.#removeScratch();
  }

  #removeScratch(): void {
    if (this.#scratch !== undefined) rmSync(this.#scratch, { recursive: true, force: true });
  }
}

/** What a run of one task is called in Cassandra. */
export function cassandraNameOf(settings: Settings, state: string | undefined): string {
  const name = runNameOf(settings, state);
  if (name) return name;
  throw scriptError("state in Cassandra is found by the application's name; add SET 'pipeline.name' = 'NAME';");
}
