import {
  accessSync,
  appendFileSync,
  closeSync,
  constants,
  type Dirent,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmdirSync,
  rmSync,
  type Stats,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { followLinks, systemCodeOf } from '../../../local-disk.js';
import type { FileEntry, FileStatus, ListFilter, WritableFileSystem } from '../file-system.js';
import { LocalStagedFile, LocalWriter, makeFolders, removeAbandoned, statsOf, syncPath } from './writer.js';

/** The most that one call of `read` takes on every system. */
const READ_BYTES_MAX = 1 << 30;

/** Every call is synchronous, as handing it to another thread costs more than the call itself. */
export const localFileSystem = {
  stat(path) {
    const stats = statsOf(path);
    return stats && statusOf(stats);
  },

  list,

  open(path) {
    const descriptor = openSync(path, 'r');
    return {
      status: statusOf(fstatSync(descriptor)),
      read(target, offset): number {
        let done = 0;
        for (let count = -1; count !== 0 && done < target.length; done += count)
          count = readSync(descriptor, target, done, Math.min(target.length - done, READ_BYTES_MAX), offset + done);
        return done;
      },
      close: () => closeSync(descriptor),
    };
  },

  stage: (path, options) => LocalStagedFile.begin(path, options),

  create(path, text) {
    try {
      writeFileSync(path, text, { flag: 'wx' });
      return true;
    } catch (error) {
      if (systemCodeOf(error) === 'EEXIST') return false;
      // A full disk leaves an empty file.
      if (statsOf(path)?.size === 0) rmSync(path, { force: true });
      throw error;
    }
  },

  replace(path, text) {
    const next = `${path}-next`;
    writeFileSync(next, text);
    syncPath(next);
    renameSync(next, path);
  },

  touch: (path) => utimesSync(path, new Date(), new Date()),
  remove: (path) => rmSync(path, { force: true }),
  removeAbandoned,
  checkWritable: (path, kind) => accessSync(path, constants.W_OK | (kind === 'folder' ? constants.X_OK : 0)),

  inPlace: {
    reopen: (path, id, offset) => new LocalWriter(path, id, offset),
    append(path, text, isDurable) {
      const needsName = isDurable && !statsOf(path)?.size;
      appendFileSync(path, text);
      if (isDurable) syncPath(path);
      if (needsName) syncPath(dirname(path));
    },
  },

  folders: {
    make: makeFolders,
    removeEmpty(path, kept) {
      try {
        for (let folder = path; folder !== kept; folder = dirname(folder)) if (existsSync(folder)) rmdirSync(folder);
      } catch {
        // It holds something, and stays.
      }
    },
    sync: syncPath,
  },
} satisfies WritableFileSystem;

function statusOf(stats: Stats): FileStatus {
  return {
    kind: stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other',
    id: String(stats.ino),
    size: stats.size,
    modifiedAtMs: stats.mtimeMs,
    changedAtMs: stats.ctimeMs,
    createdAtMs: stats.birthtimeMs,
    volume: stats.dev,
  };
}

function list(root: string, filter: ListFilter): FileEntry[] {
  const found: FileEntry[] = [];
  // `above` holds the real paths of the folders on the way here, which a link may lead back to.
  const walk = (prefix: string, real: string, above: readonly string[]): void => {
    for (const entry of above.includes(real) ? [] : entriesOf(resolve(root, prefix))) {
      const name = prefix + entry.name;
      const isFollowed = entry.isSymbolicLink() && (filter.includes(name) || filter.enters(name));
      const kind = isFollowed ? statsOf(join(root, name)) : entry;
      if (kind?.isFile() && filter.includes(name)) found.push({ name });
      if (kind?.isDirectory() && filter.enters(name))
        walk(`${name}/`, isFollowed ? followLinks(join(root, name)) : join(real, entry.name), [...above, real]);
    }
  };
  walk('', followLinks(root), []);
  return found;
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT' || systemCodeOf(error) === 'ENOTDIR') return [];
    throw error;
  }
}
