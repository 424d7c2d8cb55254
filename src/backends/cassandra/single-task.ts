import { randomUUID } from 'node:crypto';
import { AsofError } from '../../types/errors.js';
import type { Backend, ChangeSet } from '../../state/backends/backend.js';
import { folderError } from '../../state/backends/state-folder.js';
import { DEFAULT_CACHE_BYTES, Storage } from '../../state/storage.js';
import type { StateFolders } from '../provider.js';
import { generationsOf, openGeneration, SINGLE_RUN } from './generations.js';
import { loggedBackend, RANGE_CACHE_SHARE } from './logged-backend.js';
import { readMark } from './marks.js';
import { RedoLog } from './redo-log.js';
import type { CassandraSession } from './session.js';
import { TaskRows } from './task-rows.js';

export interface SingleTaskOptions {
  readonly application: string;
  readonly folders: StateFolders;
  /** Holds the redo log. Without one the state starts empty, and can be queried but not resumed. */
  readonly dir: string | undefined;
  /** In place of a folder, what `endedRunOf` gave. */
  readonly run?: string;
  readonly cacheBytes?: number;
  /** See `TaskRows.purgeDeletes`. */
  readonly purgesDeletes?: boolean;
  readonly warn?: (message: string) => void;
}

/** Cassandra refuses a write of more than 16 MiB, and by then the commit has been made. */
const VALUE_BYTES_MAX = 15 * 2 ** 20;

const ENDED = 'ended';

/** The state of a process that runs alone. Closing it closes the session. */
export async function openCassandraStorage(session: CassandraSession, options: SingleTaskOptions): Promise<Storage> {
  const { cacheBytes = DEFAULT_CACHE_BYTES, dir } = options;
  return new Storage(await openCassandraBackend(session, { ...options, cacheBytes }), {
    cacheBytes: (1 - RANGE_CACHE_SHARE) * cacheBytes,
    isDisposable: dir === undefined,
  });
}

export async function openCassandraBackend(session: CassandraSession, options: SingleTaskOptions): Promise<Backend> {
  const { application, dir, cacheBytes = DEFAULT_CACHE_BYTES } = options;
  let log: RedoLog | undefined;
  const release = async (): Promise<void> => {
    await log?.close();
    await session.close();
  };
  try {
    log = dir === undefined ? undefined : await RedoLog.open(options.folders, dir, application);
    const rows = await catchUp(session, log, options);
    const apply = async (changes: ChangeSet): Promise<void> => {
      if (changes.length === 0) return;
      refuseHugeValues(changes);
      if (!(await rows.isOwned())) {
        throw new AsofError(
          'state',
          `another process has opened the state of ${application} in Cassandra, with a copy of ${dir}`,
        );
      }
      // After a failure, the same commit is applied again.
      if (log?.number === rows.mark.offset) await log.append(changes);
      await rows.commit(changes, rows.mark.offset + 1);
    };
    const close = async (): Promise<void> => {
      try {
        if (log === undefined) await noteEnd(rows);
        else if (log.number === rows.mark.offset) await log.trim();
      } finally {
        await release();
      }
    };
    return loggedBackend(rows, { apply, close }, cacheBytes);
  } catch (error) {
    await release();
    throw error;
  }
}

/** Gives Cassandra the last commit, if a crash came between the two. */
async function catchUp(
  session: CassandraSession,
  log: RedoLog | undefined,
  options: SingleTaskOptions,
): Promise<TaskRows> {
  const { application, dir = '', warn } = options;
  const name = log === undefined ? (options.run ?? SINGLE_RUN + randomUUID()) : `folder:${log.id}`;
  const held = await log?.held();
  if (log !== undefined && log.number > 0) {
    // Checked first, so that a folder which does not fit takes nothing from the one that does.
    const own = (await generationsOf(session, application)).find((each) => each.log === name && !each.isRemoving);
    const offset = own === undefined ? 0 : (await readMark({ session, generation: own.id, task: 0 })).offset;
    if (offset !== log.number && !(offset === log.number - 1 && held !== undefined)) {
      const found = `it has made ${log.number} commits, and the keyspace ${session.settings.keyspace} in Cassandra has ${offset} of them`;
      const cure = offset > log.number ? 'it is an old copy, so use the latest' : 'check the address and the keyspace';
      throw folderError(dir, `${found}; ${cure}, or start afresh with \`asof reset\` or a new folder`);
    }
  }
  const generation = await openGeneration(session, { application, log: name, taskCount: 1, warn });
  const rows = await TaskRows.open({ session, generation: generation.id, task: 0 });
  if (log !== undefined && rows.mark.offset > log.number)
    throw folderError(dir, 'it is an old copy, so use the latest');
  if (options.purgesDeletes) rows.purgeDeletes();
  if (log !== undefined && held !== undefined) await rows.commit(held, log.number);
  return rows;
}

/** A run without a folder has no lock that would show whether it is still going. */
async function noteEnd(rows: TaskRows): Promise<void> {
  rows.place.session.giveUpAfter(0);
  await rows.setMark({ ...rows.mark, note: ENDED }).catch(() => undefined);
}

/** The log of the application's last run, if that had no folder. Throws unless it has ended. */
export async function endedRunOf(session: CassandraSession, application: string): Promise<string | undefined> {
  const run = (await generationsOf(session, application)).find(({ log }) => log.startsWith(SINGLE_RUN));
  if (run === undefined || (await readMark({ session, generation: run.id, task: 0 })).note === ENDED) return run?.log;
  throw new AsofError(
    'state',
    `${application} is still running, or was killed; stop it, or remove its state with \`asof reset\``,
  );
}

function refuseHugeValues(changes: ChangeSet): void {
  const huge = changes.find(({ values }) => values.some((value) => value !== null && value.length > VALUE_BYTES_MAX));
  if (huge === undefined) return;
  throw new AsofError(
    'state',
    `\`${huge.map}\` has a value of more than 15 MiB, which Cassandra does not take; store it in parts`,
  );
}
