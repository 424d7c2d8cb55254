import { isAbsolute, relative } from 'node:path';
import { AsofError, messageOf } from '../../types/errors.js';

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

export function changedOutput(path: string, how: string): AsofError {
  return new AsofError(
    'output',
    `the output ${shownPath(path)} has been ${how} since asof wrote it, so rows would be lost or repeated; ` +
      'put the file back, write to another path, or remove the output and start afresh with a new state folder',
  );
}

/** A fault in a file's content, found by code that does not know the file's name. */
export function inputError(problem: string): AsofError {
  return new AsofError('input', problem);
}

export function truncatedInputError(compression: string): AsofError {
  return inputError(
    `the ${compression} data is truncated: it ends in the middle; copy the file again, or wait until it is fully written`,
  );
}

/** A file no longer starts with what was read of it. */
export class ChangedInput extends AsofError {
  /** Whether all that changed is that its last line, which had no line end, goes on. */
  readonly isContinued: boolean;

  constructor(how: string, isContinued = false) {
    super(
      'input',
      `the file ${how} since it was read, and a run with an endless source cannot take its rows back; put the earlier ` +
        'file back and give the new one another name, or start afresh with a new state folder',
    );
    this.isContinued = isContinued;
  }
}
