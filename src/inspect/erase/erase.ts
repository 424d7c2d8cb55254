import { resolve } from 'node:path';
import { applicationOf } from '../../plan/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import type { Settings } from '../../plan/settings.js';
import { compactFolder } from '../../backends/lmdb/lmdb.js';
import { checkFolder, explainFault } from '../../state/backends/state-folder.js';
import { generationsOf } from '../../backends/cassandra/generations.js';
import { CassandraSession } from '../../backends/cassandra/session.js';
import { endedRunOf, openCassandraStorage } from '../../backends/cassandra/single-task.js';
import { openLocalStorage, type Storage } from '../../state/storage.js';
import { scriptError } from '../../types/errors.js';
import { claimLocalState } from '../../runtime/claim/local.js';
import { dropSavepoints } from '../../runtime/pause/savepoints.js';
import { cassandraNameOf } from '../../deploy/run-storage.js';
import { type EraseRequest, eraseKey } from './erase-key.js';
import { Tally } from './tally.js';

export interface EraseOptions extends EraseRequest {
  readonly state?: string;
  warn(message: string): void;
}

export interface Erasure {
  readonly tally: Tally;
  /** The folders that were written anew. */
  readonly folders: readonly string[];
  readonly changelog?: string;
  readonly keyspace?: string;
  /** Whether Cassandra also holds state of the application from an earlier changelog or folder. */
  readonly hasOtherGenerations?: boolean;
}

/** Removes a key from all that a stopped pipeline keeps. It can be repeated, as after a failure. */
export async function erase(plan: Plan, options: EraseOptions): Promise<Erasure> {
  const { settings } = plan;
  const application = applicationOf(plan);
  const session =
    settings.backend === 'cassandra' ? new CassandraSession(settings.cassandra, { role: 'command' }) : undefined;
  try {
    const name = application?.id ?? (session && cassandraNameOf(settings, options.state)) ?? '';
    const inCassandra = session && {
      keyspace: settings.cassandra.keyspace,
      hasOtherGenerations: (await generationsOf(session, name)).length > 1,
    };
    if (application === undefined) return { ...(await eraseAlone(plan, session, options)), ...inCassandra };
    const { eraseInApplication } = await import('./erase-application.js');
    return { ...(await eraseInApplication(application, plan, session, options)), ...inCassandra };
  } finally {
    await session?.close();
  }
}

async function eraseAlone(plan: Plan, session: CassandraSession | undefined, options: EraseOptions): Promise<Erasure> {
  const { state: dir } = options;
  if (dir !== undefined) {
    // Opening a folder would create it.
    await checkFolder(dir, false).catch((error: unknown) => Promise.reject(explainFault(dir, error)));
  }
  const storage = await openStopped(plan.settings, session, dir);
  const tally = new Tally();
  try {
    // The undo log holds earlier values, which may have the key.
    await dropSavepoints(storage, 'erasure');
    await eraseKey({ storage, claim: await claimLocalState(plan, storage), isAlone: true }, options, tally);
    await storage.commit();
  } finally {
    await storage.close();
  }
  if (dir !== undefined) await compactFolder(dir);
  return { tally, folders: dir === undefined ? [] : [resolve(dir)] };
}

/** A folder has a lock, which a pipeline that is running holds. */
async function openStopped(
  settings: Settings,
  session: CassandraSession | undefined,
  dir: string | undefined,
): Promise<Storage> {
  if (session !== undefined) {
    const application = cassandraNameOf(settings, dir);
    const run = dir === undefined ? await endedRunOf(session, application) : undefined;
    if ((dir ?? run) !== undefined)
      return openCassandraStorage(session, { application, dir, run, purgesDeletes: true });
  } else if (dir !== undefined) {
    return openLocalStorage(dir);
  }
  throw scriptError(
    'this script keeps state only in a state folder; name the one that it was run with, as --state DIR',
  );
}
