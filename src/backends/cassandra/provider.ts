import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { StateSource } from '../../runtime/queries/source.js';
import type { Storage } from '../../state/storage.js';
import { scriptError } from '../../types/errors.js';
import type {
  Eraser,
  Probe,
  Removable,
  SharedTasks,
  StateFolders,
  StateLocation,
  StateProvider,
  TaskLog,
} from '../provider.js';
import { checkSchema } from './ensure-schema.js';
import { generationsOf, openGeneration, removeGeneration } from './generations.js';
import { RedoLog } from './redo-log.js';
import { CassandraSession } from './session.js';
import type { CassandraSettings } from './settings.js';
import { CassandraTasks } from './shared-tasks.js';
import { endedRunOf, openCassandraStorage, type SingleTaskOptions } from './single-task.js';
import { CassandraSource } from './source.js';

/** How long a run that is told to stop waits for Cassandra. */
const PARTING_MS = 10_000;

/** State in a keyspace, under the pipeline's name. The state folder of a run in one process holds its redo log. */
export class CassandraProvider implements StateProvider {
  readonly #location: StateLocation;
  readonly #settings: CassandraSettings;
  readonly #folders: StateFolders;
  #session: CassandraSession | undefined;
  /** Held during a reset, so that no run starts on the folder. */
  #redoLog: RedoLog | undefined;

  constructor(location: StateLocation, settings: CassandraSettings, folders: StateFolders) {
    this.#location = location;
    this.#settings = settings;
    this.#folders = folders;
  }

  async open(): Promise<Storage> {
    const options = this.#singleTask();
    return openCassandraStorage(this.#sessionFor('work'), options);
  }

  async openToTry(): Promise<never> {
    throw scriptError('check cannot try a script against the state of one process in Cassandra; leave --state out');
  }

  localDir(): string | undefined {
    return this.#location.dir;
  }

  async openTasks(log: TaskLog): Promise<SharedTasks> {
    return this.#openTasks(this.#sessionFor('work'), log, { purgesDeletes: false });
  }

  async read(): Promise<StateSource> {
    return new CassandraSource(this.#settings, this.#application());
  }

  async reset(): Promise<Removable> {
    const { dir } = this.#location;
    const application = this.#application();
    const session = this.#sessionFor('command');
    if (dir !== undefined && existsSync(dir)) this.#redoLog = await RedoLog.open(this.#folders, dir, application);
    const isStored = (await generationsOf(session, application)).length > 0;
    return {
      items: [
        ...(isStored ? [`its state in the Cassandra keyspace ${this.#settings.keyspace}`] : []),
        ...(dir !== undefined && this.#redoLog?.number ? [`the redo log in ${resolve(dir)}`] : []),
      ],
      remove: async () => {
        for (const generation of await generationsOf(session, application)) await removeGeneration(session, generation);
        if (dir === undefined || this.#redoLog === undefined) return;
        await this.#redoLog.discard();
        this.#redoLog = undefined;
        await this.#folders.compact(dir);
      },
    };
  }

  async erase(): Promise<Eraser> {
    const options = this.#singleTask();
    const { application, dir } = options;
    const session = this.#sessionFor('command');
    const hasEarlierState = (await generationsOf(session, application)).length > 1;
    return {
      async open() {
        const run = dir === undefined ? await endedRunOf(session, application) : undefined;
        if ((dir ?? run) === undefined) return undefined;
        return openCassandraStorage(session, { ...options, run, purgesDeletes: true });
      },
      openTasks: (log) => this.#openTasks(session, log, { purgesDeletes: true }),
      reached: [`the Cassandra keyspace ${this.#settings.keyspace}`],
      unreached: [
        "Cassandra's files until it compacts them, and its snapshots",
        ...(hasEarlierState
          ? ['state in Cassandra from an earlier changelog or state folder, which `asof reset` removes']
          : []),
      ],
    };
  }

  probe(): Probe {
    const { keyspace, contactPoints } = this.#settings;
    const session = this.#sessionFor('command');
    return {
      name: 'cassandra',
      description: `keyspace ${keyspace} at ${contactPoints.join(', ')}`,
      async test() {
        await checkSchema(session);
      },
    };
  }

  async close(): Promise<void> {
    await this.#redoLog?.close();
    await this.#session?.close();
  }

  async #openTasks(
    session: CassandraSession,
    { id, taskCount }: TaskLog,
    options: { purgesDeletes: boolean },
  ): Promise<SharedTasks> {
    const request = { application: this.#application(), log: id, taskCount, warn: this.#location.warn };
    return new CassandraTasks(session, await openGeneration(session, request), options);
  }

  #singleTask(): SingleTaskOptions {
    const { dir, cacheBytes, warn } = this.#location;
    return { application: this.#application(), folders: this.#folders, dir, cacheBytes, warn };
  }

  #application(): string {
    if (this.#location.name) return this.#location.name;
    throw scriptError("state in Cassandra is found by the application's name; add SET 'pipeline.name' = 'NAME';");
  }

  /** A run waits for a server that is down, and a command fails at once. */
  #sessionFor(role: 'work' | 'command'): CassandraSession {
    if (this.#session !== undefined) return this.#session;
    const { warn, stopping } = this.#location;
    const session = new CassandraSession(this.#settings, { role, warn });
    const stop = (): void => session.giveUpAfter(PARTING_MS);
    if (stopping?.aborted) stop();
    else stopping?.addEventListener('abort', stop);
    return (this.#session = session);
  }
}
