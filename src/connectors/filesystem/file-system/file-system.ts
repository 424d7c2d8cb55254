/**
 * All that the file connector asks of a store of files. `test/support/file-system-contract.ts` holds each to it.
 *
 * A path is absolute, and a URL unless it is on the local disk: see `paths.ts`. A method may answer or fail at once, or
 * by a promise. A failure is an `AsofError`, or has the `code`, `errno` and `syscall` of Node's system errors.
 */
import type { MaybePromise } from '../../../types/value.js';
import { systemCodeOf } from '../../local-disk.js';

export interface FileSystem {
  /** Undefined if nothing is there. In an object store, a path with files below it is a folder. */
  stat(path: string): MaybePromise<FileStatus | undefined>;
  /** The files at any depth below a folder that `filter` includes, in any order. None if it is no folder. */
  list(folder: string, filter: ListFilter): MaybePromise<FileEntry[]>;
  /** Fails with `ENOENT` if there is no such file. */
  open(path: string): MaybePromise<ReadableFile>;
}

export interface FileRef {
  readonly fileSystem: FileSystem;
  readonly path: string;
}

/** `stat`, `list` and `open` give the same for the same file. */
export interface FileStatus {
  /** `other` is a pipe or a device. */
  readonly kind: 'file' | 'folder' | 'other';
  /** An inode or an ETag, with no colon. It stays while the file is appended to, and changes when another replaces it. */
  readonly id: string;
  readonly size: number;
  readonly modifiedAtMs: number;
  /** Moves at each change, even one that sets `modifiedAtMs` back. */
  readonly changedAtMs: number;
  /** Tells a file from an earlier one that had its id. */
  readonly createdAtMs: number;
  /** Set if the file system is made of several volumes. */
  readonly volume?: number;
}

/** Names are paths below the listed folder, with `/` between their parts. */
export interface ListFilter {
  includes(fileName: string): boolean;
  /** False only if no file below it is included, so that the store need not look there. */
  enters(folderName: string): boolean;
}

export interface FileEntry {
  readonly name: string;
  /** Set if the listing gives it at no cost. Otherwise the caller may fill it in. */
  status?: FileStatus;
}

/** One version of a file. Once another has replaced it, a read gives the old bytes or fails with `ESTALE`. */
export interface ReadableFile {
  readonly status: FileStatus;
  /**
   * Fills `target`, which may be shared memory, and gives the count. That falls short only at the end of the file.
   * Several reads may be under way at once.
   */
  read(target: Uint8Array, offset: number): MaybePromise<number>;
  close(): void;
}

export interface WritableFileSystem extends FileSystem {
  /** Absent if a file cannot change once it is committed. */
  readonly inPlace?: InPlaceWrites;
  /** Absent if folders are only the prefixes of names. */
  readonly folders?: Folders;
  /** Begins a file that no reader sees. `path` is the file that it is meant to replace, or the folder that it is for. */
  stage(path: string, options: StageOptions): StagedFile;
  /** Makes a small file unless one is there, and tells which. Of several that try at once, one succeeds. */
  create(path: string, text: string): MaybePromise<boolean>;
  /** Makes or replaces a small file in one step. After a crash it has the old text or the new. */
  replace(path: string, text: string): MaybePromise<void>;
  /** Sets a file's time of modification to now. */
  touch(path: string): MaybePromise<void>;
  /** Does nothing if the file is not there. */
  remove(path: string): MaybePromise<void>;
  /** Removes what processes that were killed have staged in the folder. */
  removeAbandoned(folder: string): MaybePromise<void>;
  /** Fails if writing a file that is there, or into a folder, is sure to be denied. */
  checkWritable(path: string, kind: 'file' | 'folder'): MaybePromise<void>;
}

export interface StageOptions {
  /** Where hidden files may be put: `path`, or a folder above it. */
  readonly folder: string;
  /** The new file starts with that many bytes of the one at `path`. */
  readonly keptLength?: number;
}

export interface FileWriter {
  /** Writes or copies the bytes before it returns. A store that is slow reports a failure at a later call. */
  write(bytes: Uint8Array): void;
  /** Resolves when the store can take more. */
  drain(): MaybePromise<void>;
  /** Gives up a descriptor or the like. A later call takes another. */
  release(): void;
}

export interface StagedFile extends FileWriter {
  /** Puts the file at `path` in one step, and gives its id. If `isDurable`, it survives a loss of power. */
  commit(path: string, isDurable: boolean): MaybePromise<string>;
  discard(): MaybePromise<void>;
}

export interface InPlaceWrites {
  /** Goes on at `offset`. Writing fails if the file at `path` no longer has that id. */
  reopen(path: string, id: string, offset: number): GrowingFile;
  /** Adds to a small file, or makes it. A crash may leave a part of the text. */
  append(path: string, text: string, isDurable: boolean): MaybePromise<void>;
}

/** Readers see its bytes as they are written. */
export interface GrowingFile extends FileWriter {
  writeStaged(staged: StagedFile): MaybePromise<void>;
  /** The next write goes there. */
  truncate(length: number): MaybePromise<void>;
  /** Makes all so far survive a loss of power. */
  sync(): MaybePromise<void>;
}

/** `stage` and `commit` make the folders that they need. The other methods do not. */
export interface Folders {
  /** Makes it and those above it. Gives the deepest that was there already. */
  make(folder: string): MaybePromise<string>;
  /** Removes it and those above it while they are empty, up to but not including `kept`. */
  removeEmpty(folder: string, kept: string): MaybePromise<void>;
  /** Makes the names in it survive a loss of power. */
  sync(folder: string): MaybePromise<void>;
}

export function isWritable(fileSystem: FileSystem): fileSystem is WritableFileSystem {
  return 'stage' in fileSystem;
}

/** All of a small file, or undefined if it is not there. */
export async function readText(fileSystem: FileSystem, path: string): Promise<string | undefined> {
  let file: ReadableFile | undefined;
  try {
    file = await fileSystem.open(path);
    const bytes = Buffer.allocUnsafe(file.status.size);
    return bytes.toString('utf8', 0, await file.read(bytes, 0));
  } catch (error) {
    if (systemCodeOf(error) === 'ENOENT') return undefined;
    if (systemCodeOf(error) === 'ESTALE' && file) return readText(fileSystem, path);
    throw error;
  } finally {
    file?.close();
  }
}
