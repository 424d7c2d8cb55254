import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RootDatabase } from 'lmdb';
import { firstRead, openPrivate, sharedIdError } from './lmdb-database.js';
import { folderError } from '../../state/backends/state-folder.js';
import { checkRoom, OWNER_FILE } from './files.js';

const ATTEMPTS = 5;
const BACKOFF_MS_MAX = 40;

/** The folders that this process owns. */
const owned = new Set<string>();

/**
 * Makes the caller the folder's one writer, and returns the way to give that up.
 *
 * Node has no file locks, but LMDB ties each slot of its reader table to one, which the system releases however the
 * process ends. So the owner is whoever holds the only read transaction on a database kept empty for the purpose.
 */
export async function lockFolder(dir: string): Promise<() => Promise<void>> {
  const path = realpathSync(dir);
  await checkRoom(path);
  const database = openOwner(path);
  try {
    for (let attempt = 1; ; attempt++) {
      database.readerCheck();
      // Beside a holder with this process's id, the binding would try for seconds.
      const claim = holdersOf(database).includes(process.pid)
        ? undefined
        : firstRead(dir, () => database.useReadTransaction());
      // A transaction takes its slot with its first read.
      if (claim !== undefined) database.get(0, { transaction: claim });
      const holders = holdersOf(database);
      if (claim !== undefined && holders.length === 1) {
        owned.add(path);
        return () => {
          owned.delete(path);
          claim.done();
          return database.close();
        };
      }
      claim?.done();
      database.resetReadTxn();
      if (attempt === ATTEMPTS) throw inUseError(dir, holders, owned.has(path));
      // Two that start together see each other, and both step back.
      await sleep(Math.random() * BACKOFF_MS_MAX);
    }
  } catch (error) {
    await database.close();
    throw error;
  }
}

/** Refuses a reader whose process id is the owner's. The binding's failure to open the data would end the process. */
export async function checkOwnerId(dir: string): Promise<void> {
  const path = realpathSync(dir);
  if (owned.has(path)) return;
  const database = openOwner(path);
  try {
    // It passes if the owner is another thread of this process.
    if (holdersOf(database).includes(process.pid)) firstRead<unknown>(dir, () => database.get(0));
  } finally {
    await database.close();
  }
}

function openOwner(path: string): RootDatabase {
  return openPrivate({ path: join(path, OWNER_FILE) });
}

function holdersOf(database: RootDatabase): number[] {
  return Array.from(database.readerList().matchAll(/^ *(\d+) +[0-9a-f]+ +\d+$/gm), ([, id]) => Number(id));
}

function inUseError(dir: string, holders: readonly number[], isOwn: boolean): Error {
  const other = holders.find((id) => id !== process.pid);
  if (other === undefined && !isOwn) return sharedIdError(dir);
  const owner = isOwn ? 'this process; close it first' : `another process (${other}); stop that one`;
  return folderError(dir, `it is already in use by ${owner}, or choose another folder`);
}
