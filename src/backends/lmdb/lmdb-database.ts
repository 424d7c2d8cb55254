// The binding, set up to take and give byte strings.
import { open, type RootDatabase, type RootDatabaseOptionsWithPath } from 'lmdb';
import { type ByteString, toByteString } from '../../state/byte-string.js';
import { FILE_MODE, folderError } from '../../state/backends/state-folder.js';

export type Database = RootDatabase<ByteString, ByteString>;

/** The option that gives a database's files their mode. */
export const PRIVATE = { permissionsMode: FILE_MODE };

/** The binding takes `start` and `end` for the part of a buffer that counts, which spares a view per value. */
type Scratch = Buffer & { start: number; end: number };

function scratchOf(size: number): Scratch {
  return Object.assign(Buffer.allocUnsafeSlow(size), { start: 0, end: 0 });
}

let keyBuffer: Buffer | undefined;

/** Where the binding leaves the entry that a cursor is at. A thread has one, known once it has read a key. */
export function lastKeyBuffer(): Buffer | undefined {
  return keyBuffer;
}

function readKey(source: Buffer, start: number, end: number): ByteString {
  keyBuffer = source;
  return source.toString('latin1', start, end);
}

export function writeKey(key: ByteString, target: Uint8Array, start: number): number {
  if (start + key.length > target.length) throw new RangeError('the binding answers this with a new buffer');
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

export function openDatabase(path: string, readOnly: boolean): Database {
  const shared = scratchOf(1 << 16);
  const options = {
    path,
    readOnly,
    ...PRIVATE,
    // A commit must be on disk when it returns: output is published on the strength of it.
    overlappingSync: false,
    // Address space only, except on Windows. It grows by itself.
    mapSize: process.platform === 'win32' ? undefined : 2 ** 32,
    keyEncoder: { writeKey, readKey },
    encoder: {
      encode(value: ByteString): Buffer {
        const scratch = value.length <= shared.length ? shared : scratchOf(value.length);
        scratch.end = scratch.write(value, 'latin1');
        return scratch;
      },
      decode: toByteString,
    },
  };
  // `decoderCopies` lets `decode` read the binding's own buffer.
  return Object.assign(open<ByteString, ByteString>(options as RootDatabaseOptionsWithPath), { decoderCopies: true });
}
