import { createHash } from 'node:crypto';
import { basename, extname } from 'node:path';
import { AsofError } from '../../../types/errors.js';
import { compressionToWrite, type FileCompression } from '../compression.js';
import { attempt, shownPath } from '../../local-disk.js';
import { type FileStatus, isWritable, type WritableFileSystem } from '../file-system/file-system.js';
import { dirname, join, relative, segmentsOf } from '../file-system/paths.js';
import { fileFormatNamed } from '../formats.js';
import { realPathOf } from '../location.js';
import type { FileTable } from '../table.js';

/** The file that a sink writes, or the folder that its part files go to. */
export interface Destination {
  /** With symbolic links followed. */
  readonly path: string;
  readonly isFolder: boolean;
  readonly compression: FileCompression | undefined;
  /** A file's path below `path`: empty if that is the file. */
  readonly nameOf: (partition: string, index: number) => string;
}

/** A destination, with the places of what asof keeps beside it. */
export interface Target extends Destination {
  readonly fileSystem: WritableFileSystem;
  /** What was at `path` before the run. */
  readonly found: FileStatus | undefined;
  /** Where files are written until they are shown. */
  readonly stagingDir: string;
  readonly recordPath: string;
  readonly lockPath: string;
}

const PART_FILE = /^part-asof-(\d{6,})\.[a-z\d.]+$/;
/** Leaves room for the endings of the record and the lock in a name of 255 bytes. */
const NAME_BYTES_MAX = 200;

/** `found` is what is at the table's path. */
export function destinationOf({ location, format }: FileTable, found: FileStatus | undefined): Destination {
  const isFile = extname(location.path) !== '' && !/[\\/]$/.test(location.written) && found?.kind !== 'folder';
  const [extension] = fileFormatNamed(format.name)?.extensions ?? [];
  return {
    path: realPathOf(location.path),
    isFolder: !isFile,
    compression: isFile ? compressionToWrite(location.path) : undefined,
    nameOf: (partition, index) => (isFile ? '' : `${partition}part-asof-${String(index).padStart(6, '0')}${extension}`),
  };
}

export async function targetOf(table: FileTable): Promise<Target> {
  const { fileSystem } = table.location;
  const path = realPathOf(table.location.path);
  if (!isWritable(fileSystem))
    throw new AsofError('output', `cannot write ${path}: asof only reads from there; write to another path`);
  return attempt('write', path, async () => {
    const found = await fileSystem.stat(path);
    const destination = destinationOf(table, found);
    const stem = await hiddenStemOf(fileSystem, destination);
    const stagingDir = destination.isFolder ? path : dirname(path);
    return {
      ...destination,
      fileSystem,
      found,
      stagingDir,
      recordPath: `${stem}.asof-output`,
      lockPath: `${stem}.asof-lock`,
    };
  });
}

/** Writes nothing. A run makes the folders that are missing, so what counts is the nearest that exists. */
export async function checkWritable(table: FileTable): Promise<void> {
  const { fileSystem, path, stagingDir } = await targetOf(table);
  await attempt('write', path, async () => {
    let folder = stagingDir;
    while (folder !== dirname(folder) && !(await fileSystem.stat(folder))) folder = dirname(folder);
    if (((await fileSystem.stat(folder))?.kind ?? 'folder') !== 'folder') {
      const problem = `cannot write ${shownPath(path)}: ${shownPath(folder)} is a file, and has to be a folder`;
      throw new AsofError('output', `${problem}; move it, or write to another path`);
    }
    await fileSystem.checkWritable(folder, 'folder');
  });
}

/** Whether asof might give a part file this name. */
export function isPartFile(path: string): boolean {
  return PART_FILE.test(basename(path));
}

/**
 * What the paths of the record and the lock start with. Polars refuses a folder with any other file in it, so they lie
 * beside the output, and beside the table's folder if the output is in one of its partitions. They lie further in only
 * where that place is read-only or another volume.
 */
async function hiddenStemOf(fileSystem: WritableFileSystem, { path, isFolder }: Destination): Promise<string> {
  const nearest = isFolder ? path : dirname(path);
  let table = nearest;
  while (basename(table).includes('=')) table = dirname(table);
  const outside = table === nearest && !isFolder ? nearest : dirname(table);
  const inner = stemIn(nearest, path);
  const isTaken = (await fileSystem.stat(`${inner}.asof-output`)) !== undefined;
  return isTaken || !(await canHoldRecordOf(fileSystem, outside, nearest)) ? inner : stemIn(outside, path);
}

function stemIn(folder: string, path: string): string {
  if (folder === path) return join(folder, '/');
  const name = segmentsOf(relative(folder, path)).join('.');
  return join(folder, `.${Buffer.byteLength(name) > NAME_BYTES_MAX ? hashOf(name) : name}`);
}

async function canHoldRecordOf(fileSystem: WritableFileSystem, outside: string, inside: string): Promise<boolean> {
  const status = await fileSystem.stat(outside);
  if (status === undefined) return true;
  try {
    await fileSystem.checkWritable(outside, 'folder');
  } catch {
    return false;
  }
  return ((await fileSystem.stat(inside)) ?? status).volume === status.volume;
}

export function hashOf(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 24);
}
