import { basename } from 'node:path';
import { AsofError, assert } from '../../types/errors.js';
import { closest } from '../../types/suggest.js';
import { attempt, fileFault, shownPath } from '../local-disk.js';
import { awaited, type Coroutine, run } from './file-system/coroutine.js';
import type { FileEntry, FileRef, FileStatus, FileSystem } from './file-system/file-system.js';
import { dirname, isUrl, isWithin, join, relative, segmentsOf } from './file-system/paths.js';
import { ANY_DEPTH, type Glob, globOf } from './glob.js';
import { type Location, localStatusOf, realPathOf } from './location.js';
import { refuseTableFolders } from './table-folders.js';

export interface ListedFile extends FileRef {
  /** The path below `root`. It orders the files and names their positions, wherever the folder is moved. */
  readonly name: string;
  readonly root: string;
  /** Undefined for a pipe. */
  readonly status: FileStatus | undefined;
}

export interface Listing {
  readonly kind: 'file' | 'folder' | 'glob' | 'missing';
  /** In name order. */
  readonly files: readonly ListedFile[];
}

/** `~$` marks Excel's lock on an open workbook. A partition folder is not hidden by the name of its column. */
export function isHidden(name: string): boolean {
  return /^(\.|~\$|_[^=]*$)/.test(name);
}

/** What Hadoop and EMR leave in an object store in place of a folder. */
const FOLDER_MARKER = '_$folder$';

export async function listFiles(location: Location): Promise<Listing> {
  return run(listing(location));
}

/** For planning, which cannot wait for a remote store, and so finds no files in one. */
export function listLocalFiles(location: Location): readonly ListedFile[] {
  if (isUrl(location.path)) return [];
  const found = run(listing(location));
  assert(!(found instanceof Promise), 'the local disk answers at once');
  return found.files;
}

function* listing(location: Location): Coroutine<Listing> {
  const { fileSystem, path } = location;
  const status = yield* awaited(attempt('read', path, () => fileSystem.stat(path)));
  if (status && status.kind !== 'folder')
    return { kind: 'file', files: [{ name: basename(path), root: dirname(path), fileSystem, path, status }] };
  const glob = status ? { root: path, steps: [] } : globOf(location);
  if (glob === undefined) return { kind: 'missing', files: [] };
  const { root } = glob;
  const files: ListedFile[] = [];
  for (const { name, status: listed } of yield* entriesOf(fileSystem, glob)) {
    const file = join(root, name);
    const found = listed ?? (yield* awaited(attempt('read', file, () => fileSystem.stat(file))));
    if (found) files.push({ name, root, fileSystem, path: file, status: found });
  }
  yield* refuseTableFolders(
    fileSystem,
    root,
    files.map((file) => file.path),
  );
  return { kind: status ? 'folder' : 'glob', files: files.sort((a, b) => (a.name < b.name ? -1 : 1)) };
}

function* entriesOf(fileSystem: FileSystem, { root, steps }: Glob): Coroutine<FileEntry[]> {
  try {
    return yield* awaited(
      fileSystem.list(root, {
        includes: (name) => matches(name.split('/'), steps, 'file'),
        enters: (name) => matches(name.split('/'), steps, 'folder'),
      }),
    );
  } catch (error) {
    // The error may name a folder further down.
    throw fileFault('read', error instanceof Error && 'path' in error ? String(error.path) : root, error);
  }
}

/** Whether a file made at the real path `path` would be listed, or some file in a folder there might. */
export function wouldList(location: Location, path: string, kind: 'file' | 'folder'): boolean {
  const glob = localStatusOf(location.path) ? undefined : globOf(location);
  const root = realPathOf(glob?.root ?? location.path);
  if (kind === 'folder' && isWithin(path, root)) return true;
  return isWithin(root, path) && matches(segmentsOf(relative(root, path)), glob?.steps ?? [], kind);
}

/** A folder matches if a file below it might. Once the steps are used up, all that is not hidden matches. */
function matches(names: readonly string[], steps: Glob['steps'], kind: 'file' | 'folder'): boolean {
  if (names.length === 0) return kind === 'folder' || steps.every((step) => step === ANY_DEPTH);
  if (names[0].endsWith(FOLDER_MARKER)) return false;
  const [step = ANY_DEPTH, ...rest] = steps;
  if (step !== ANY_DEPTH) return step.test(names[0]) && matches(names.slice(1), rest, kind);
  return (
    (rest.length > 0 && matches(names, rest, kind)) || (!isHidden(names[0]) && matches(names.slice(1), steps, kind))
  );
}

export async function nothingToRead(table: string, location: Location, kind: Listing['kind']): Promise<AsofError> {
  const shown = shownPath(location.path);
  if (kind === 'glob') return new AsofError('input', `no file matches ${shown}, the path of table ${table}`);
  const likely = closest(basename(location.path), await siblingsOf(location));
  const cure = likely === undefined ? `check the path of table ${table}` : `did you mean \`${likely}\`?`;
  return new AsofError('input', `cannot read ${shown}: there is no such file or folder; ${cure}`);
}

/** The names of the files and folders beside it: a listing offers them all to its filter. */
async function siblingsOf({ fileSystem, path }: FileRef): Promise<string[]> {
  const names = new Set<string>();
  const decline = (name: string): boolean => {
    names.add(name.split('/')[0]);
    return false;
  };
  try {
    await fileSystem.list(dirname(path), { includes: decline, enters: decline });
  } catch {
    // The message can do without a suggestion.
  }
  return [...names];
}
