// What files, reports and standard output share of the local disk: its faults in words, its links and its writes.
import { readlinkSync, realpathSync, writeSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { AsofError, messageOf } from '../types/errors.js';

const CAUSES = new Map([
  ['ENOENT', 'there is no such file or folder'],
  ['EACCES', 'permission denied; check the owner and mode of the file and its folder'],
  ['EPERM', 'permission denied; check the owner and mode of the file and its folder'],
  ['ENOSPC', 'the disk is full; free some space or choose another path'],
  ['EDQUOT', 'the disk quota is used up; free some space or choose another path'],
  ['EFBIG', 'the file has reached the greatest size allowed; raise the limit or write to a folder'],
  ['EROFS', 'the file system is read-only; choose another path'],
  ['ENOTDIR', 'a part of the path is a file, not a folder'],
  ['EEXIST', 'a part of the path is a file, not a folder'],
  ['EISDIR', 'it is a folder'],
  ['ELOOP', 'its symbolic links form a loop'],
  ['ENAMETOOLONG', 'the name is too long'],
  ['ESTALE', 'it was replaced while it was open; run again'],
  ['EMFILE', 'too many files are open; raise the limit with `ulimit -n`'],
]);

export function systemCodeOf(error: unknown): string | undefined {
  return error instanceof Error && 'errno' in error && 'code' in error ? String(error.code) : undefined;
}

/** A path as messages give it: short if it lies under the working folder. */
export function shownPath(path: string): string {
  if (!isAbsolute(path)) return path;
  const near = relative(process.cwd(), path);
  return near === '' || near.startsWith('..') || isAbsolute(near) ? path : near;
}

/** Words a refusal by a file system for the user. Any other error is returned as it is. */
export function fileFault(action: 'read' | 'write', path: string, error: unknown): unknown {
  const code = systemCodeOf(error);
  if (code === undefined) return error;
  const message = `cannot ${action} ${shownPath(path)}: ${CAUSES.get(code) ?? messageOf(error)}`;
  return new AsofError(action === 'read' ? 'input' : 'output', message, { cause: error });
}

/** Words a failure of `work`, whether it comes at once or by a promise. */
export function attempt<T>(action: 'read' | 'write', path: string, work: () => T): T {
  const fail = (error: unknown): never => {
    throw fileFault(action, path, error);
  };
  try {
    const result = work();
    return result instanceof Promise ? (result.catch(fail) as T) : result;
  } catch (error) {
    return fail(error);
  }
}

/** Follows symbolic links, also where they lead to something that is yet to be made. */
export function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch (error) {
    if (systemCodeOf(error) !== 'ENOENT' || dirname(path) === path) return path;
  }
  const folder = followLinks(dirname(path));
  try {
    return followLinks(resolve(folder, readlinkSync(path)));
  } catch {
    return join(folder, basename(path));
  }
}

/** A single write may take only some of the bytes. With no `position`, it writes where the descriptor stands. */
export function writeFully(descriptor: number, bytes: Uint8Array, position?: number): void {
  for (let done = 0; done < bytes.length; ) {
    done += writeSync(descriptor, bytes, done, bytes.length - done, position === undefined ? null : position + done);
  }
}
