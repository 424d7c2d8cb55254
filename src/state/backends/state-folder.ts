import { chmodSync, statSync } from 'node:fs';
import { mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { AsofError, messageOf } from '../../types/errors.js';

/** See docs/stored-format.md. */
const FORMAT_VERSION = 2;
/** Present if the folder holds only a redo log, and the state is in a shared back end. */
export const REDO_HEAD = { map: '$redo', key: 'head' };
export const MARKER_FILE = 'asof-state.json';
/** State holds the rows of its tables, and so is for its owner alone. */
export const FILE_MODE = 0o600;
/** What file systems, file managers and version control leave in an empty folder, and a marker still being written. */
const LITTER =
  /^(lost\+found|\.DS_Store|Thumbs\.db|desktop\.ini|\.gitkeep|\.gitignore|\.keep|asof-state\.json(\..*)?)$/;

/** Checks that `dir` holds state that this release can read. With `create`, a missing or empty folder becomes one. */
export async function checkFolder(dir: string, create: boolean): Promise<{ isCurrent: boolean }> {
  if (create) await mkdir(dir, { recursive: true });
  const names = await readdir(dir);
  if (!names.includes(MARKER_FILE)) {
    const foreign = names.find((name) => !LITTER.test(name));
    if (foreign !== undefined) {
      throw folderError(dir, `it is not an asof state folder (it holds \`${foreign}\`); choose a new or empty folder`);
    }
    if (create) await writeMarker(dir);
  }
  const version = versionIn(await readFile(join(dir, MARKER_FILE), 'utf8'));
  if (version === undefined) throw damaged(dir, MARKER_FILE);
  if (version > FORMAT_VERSION) {
    const versions = `format version ${version}; this release reads up to ${FORMAT_VERSION}`;
    throw folderError(dir, `a newer asof wrote it (${versions}); upgrade asof, or choose another folder`);
  }
  if (create) {
    // An earlier release may have left them readable by others.
    const own = names.filter((name) => name === MARKER_FILE || !LITTER.test(name));
    [dir, ...own.map((name) => join(dir, name))].forEach(makePrivate);
  }
  return { isCurrent: version === FORMAT_VERSION };
}

/** Takes away the rights of all but the owner, where that can be done. */
export function makePrivate(path: string): void {
  try {
    const { mode } = statSync(path);
    if ((mode & 0o077) !== 0) chmodSync(path, mode & 0o7700);
  } catch (error) {
    // A volume may belong to another user, or have no modes. A file may be a draft that has gone.
    if (!/^(EPERM|ENOTSUP|ENOSYS|ENOENT)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
  }
}

/** A path for a temporary file, which does not make the folder foreign if a crash leaves it there. */
export function draftIn(dir: string): string {
  return join(dir, `${MARKER_FILE}.${crypto.randomUUID()}`);
}

export async function writeMarker(dir: string): Promise<void> {
  const draft = draftIn(dir);
  const file = await open(draft, 'w', FILE_MODE);
  try {
    await file.writeFile(`${JSON.stringify({ formatVersion: FORMAT_VERSION })}\n`);
    await file.sync();
    await file.close();
    await rename(draft, join(dir, MARKER_FILE));
  } finally {
    await file.close();
    await rm(draft, { force: true });
  }
}

function versionIn(marker: string): number | undefined {
  try {
    const { formatVersion } = JSON.parse(marker) as { formatVersion?: unknown };
    return typeof formatVersion === 'number' && formatVersion >= 1 ? formatVersion : undefined;
  } catch {
    return undefined;
  }
}

export function damaged(dir: string, file: string): AsofError {
  return folderError(dir, `\`${file}\` is damaged; restore the folder from a backup, or remove it to start afresh`);
}

export function folderError(dir: string, problem: string, cause?: unknown): AsofError {
  return new AsofError('state', `cannot use the state folder ${dir}: ${problem}`, { cause });
}

const CURES: readonly (readonly [RegExp, string])[] = [
  [
    /ENOSPC|EDQUOT|EFBIG|No space left|quota exceeded|File too large/i,
    'the disk is full; free some space and run again (the last commit is intact)',
  ],
  // A write that the disk took only in part is reported as an I/O error.
  [
    /EIO|Input\/output error/i,
    'the disk is full or failing; free some space and run again (the last commit is intact)',
  ],
  [/EACCES|EPERM|EROFS|Permission denied|Read-only/i, 'it may not be written; check its permissions'],
  [/EEXIST|ENOTDIR/, 'a file is in its place; choose a folder'],
  [/ENOENT|No such file/i, 'it holds no state; check the path'],
];

/** An error of the system or of the database, in words that say what to do. */
export function explainFault(dir: string, error: unknown): AsofError {
  if (error instanceof AsofError) return error;
  const message = messageOf(error);
  const cure = CURES.find(([sign]) => sign.test(message.replaceAll(dir, '')));
  return folderError(dir, cure?.[1] ?? message, error);
}
