// The binding, set up to take and give byte strings.
import { existsSync } from 'node:fs';
import { type Key, open, type RootDatabase, type RootDatabaseOptionsWithPath } from 'lmdb';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import { folderError, makePrivate } from '../../state/backends/state-folder.js';
import { readKey, readValue } from './lmdb-pages.js';

export type Database = RootDatabase<ByteString, ByteString>;

function writeKey(key: ByteString, target: Uint8Array, start: number): number {
  // The binding answers this error with a new buffer.
  if (start + key.length > target.length) throw new RangeError('the key does not fit the buffer');
  for (let i = 0; i < key.length; i++) target[start + i] = key.charCodeAt(i);
  return start + key.length;
}

/**
 * Runs the first read of a database. LMDB tells its readers apart by process id, which containers can share, and the
 * binding then fails on the transaction that it did not get.
 */
export function firstRead<T>(dir: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof TypeError ? sharedIdError(dir, error) : error;
  }
}

export function sharedIdError(dir: string, cause?: unknown): Error {
  const other = `another process with the same id (${process.pid}), as in another container`;
  return folderError(dir, `it is already in use by ${other}; stop that one, or choose another folder`, cause);
}

/** The binding's `open`, with files that are for their owner alone, and commits that are on disk when they return. */
export function openPrivate<V, K extends Key>(
  options: RootDatabaseOptionsWithPath & { path: string },
): RootDatabase<V, K> {
  const created = [options.path, `${options.path}-lock`].filter((file) => !existsSync(file));
  const database = open<V, K>({ ...options, overlappingSync: false });
  created.forEach(makePrivate);
  return database;
}

export function openDatabase(path: string, readOnly: boolean): Database {
  return openPrivate({
    path,
    readOnly,
    // Address space only, except on Windows. It grows by itself.
    mapSize: process.platform === 'win32' ? undefined : 2 ** 32,
    keyEncoder: { writeKey, readKey },
    encoder: { encode: toBytes, decode: readValue },
  });
}
