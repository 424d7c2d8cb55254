import { fileURLToPath } from 'node:url';
import { Options } from '../../types/options.js';
import { followLinks } from '../local-disk.js';
import type { FileRef, FileStatus, FileSystem } from './file-system/file-system.js';
import { localFileSystem } from './file-system/local/file-system.js';
import { isUrl, originOf, resolve } from './file-system/paths.js';
import { fileSystemFor } from './file-system/registry.js';

/** The path of standard input or output. */
export const STANDARD_STREAM = '-';

export interface Location extends FileRef {
  /** As the user wrote it, less `file://`. Only this part can be a glob. */
  readonly written: string;
  readonly baseDir: string;
  /** Absolute, or {@link STANDARD_STREAM}. */
  readonly path: string;
}

/** Undefined for a URL that no file system serves. `options` are the table's. */
export function locate(pathOrUrl: string, baseDir: string, options = Options.from({})): Location | undefined {
  const written = /^file:/i.test(pathOrUrl) ? pathOfUrl(pathOrUrl) : pathOrUrl;
  const isStandard = [STANDARD_STREAM, '/dev/stdin', '/dev/stdout', '/dev/fd/0', '/dev/fd/1'].includes(written);
  const path = isStandard ? STANDARD_STREAM : resolve(baseDir, written);
  const fileSystem = fileSystemFor(path, options);
  return fileSystem && { written, baseDir: resolve(baseDir, ''), path, fileSystem };
}

/** People write these by hand: `file://data/x.csv` is relative, and `?` and `#` belong to the name. */
function pathOfUrl(url: string): string {
  const plain = url.replace(/^file:(\/\/(localhost(?=\/))?)?/i, '');
  try {
    return plain.startsWith('/') ? fileURLToPath(`file://${plain.replace(/[?#]/g, encodeURIComponent)}`) : plain;
  } catch {
    return plain;
  }
}

/** The file system of a path that the table had in an earlier run. */
export function fileSystemAt(path: string, present: Location): FileSystem | undefined {
  return originOf(path) === originOf(present.path) ? present.fileSystem : fileSystemFor(path, Options.from({}));
}

/** For planning, which cannot wait for a remote store, and so finds nothing in one. */
export function localStatusOf(path: string): FileStatus | undefined {
  return isUrl(path) ? undefined : localFileSystem.stat(path);
}

/** Whether it is a standard stream, a named pipe or a device. */
export function isPipe({ path }: Location): boolean {
  try {
    return path === STANDARD_STREAM || localStatusOf(path)?.kind === 'other';
  } catch {
    return false;
  }
}

/** With symbolic links followed, which only the local disk has. */
export function realPathOf(path: string): string {
  return isUrl(path) ? path : followLinks(path);
}
