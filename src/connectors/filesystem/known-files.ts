import { basename, extname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { AsofError } from '../../types/errors.js';
import type { Json } from '../../types/value.js';
import type { ReadRequest } from '../connector.js';
import { assignmentFor } from './assignment.js';
import { uncompressedName } from './compression.js';
import { shownPath } from '../local-disk.js';
import { ChangedInput } from './faults.js';
import { blocksOf, bookmarkOf, FILE_PREFIX, type FileBookmark, lastStampOf } from './file-bookmark.js';
import { isAbsolute, isWithin, join, relative, resolve } from './file-system/paths.js';
import { type FileNote, hasSameId, type KnownFile, Lookalikes } from './known-file.js';
import type { ListedFile } from './listing.js';
import { fileSystemAt } from './location.js';
import { openCursor } from './open-cursor.js';
import { partitionTexts } from './partitions.js';
import { faultOfFile } from './source-file.js';
import { stampOf, statusInStamp } from './stamp.js';
import type { FileTable } from './table.js';

/** A listing, set against the files that are known. */
export interface Survey {
  /** Each listed file by its id, in the order of the listing. Those of the table's earlier paths come first. */
  readonly files: ReadonlyMap<string, ListedFile>;
  /** The ids of those that have not been seen before. */
  readonly added: readonly string[];
  /** The ids of those that were written anew, with the content of a file that is gone and another name. */
  readonly copied: ReadonlySet<string>;
  /** Those that no longer start with what was read, by id. */
  readonly changed: ReadonlyMap<string, ChangedInput>;
  readonly gone: readonly KnownFile[];
  /** Those of `gone` that are listed in another place, which gives their rows other values. */
  readonly moved: ReadonlySet<string>;
}

/** Tells which listed file is which known one: by its path, and after a rename by its content. */
export class KnownFiles {
  readonly #table: FileTable;
  readonly #request: ReadRequest;

  constructor(table: FileTable, request: ReadRequest) {
    this.#table = table;
    this.#request = request;
  }

  /** With `trustsGrowth`, a file that has only become longer is not read to be checked. */
  async survey(listing: readonly ListedFile[], trustsGrowth: boolean): Promise<Survey> {
    const known = this.#all(listing.at(0)?.root ?? this.#table.location.path);
    const byPath = new Map(listing.map((listed) => [listed.path, listed]));
    const ids = new Map<ListedFile, string>();
    const changed = new Map<string, ChangedInput>();
    const lost = new Set<KnownFile>();
    for (const file of known) {
      const listed = byPath.get(file.path ?? '');
      const change = listed && (await this.#changeOf(file, listed, trustsGrowth));
      if (change) changed.set(file.id, change);
      if (listed && !change) ids.set(listed, file.id);
      else lost.add(file);
    }

    const moved = new Set<string>();
    const copied = new Set<string>();
    let hasRootMoved = false;
    const unknown = listing.filter((each) => !ids.has(each));
    const lookalikes = new Lookalikes(unknown.length > 0 ? lost : []);
    for (const listed of unknown) {
      const file = await this.#formerSelfOf(listed, lookalikes, lost);
      if (file === undefined) continue;
      if (!this.#givesSameValues(file, listed)) {
        moved.add(file.id);
        continue;
      }
      if (!hasSameId(file, listed) && stemOf(file.path ?? '') !== stemOf(listed.path)) copied.add(file.id);
      hasRootMoved ||= listed.name === file.id;
      ids.set(listed, file.id);
      lost.delete(file);
      changed.delete(file.id);
    }

    const byName = new Map(hasRootMoved ? listing.map((listed) => [listed.name, listed]) : []);
    for (const file of lost) {
      const listed = byPath.get(file.path ?? '') ?? byName.get(file.id);
      if (listed === undefined) continue;
      if (ids.has(listed) || moved.has(file.id) || this.#onlyTakesName(listed, file)) {
        changed.delete(file.id);
        this.amend(file.id, { path: null });
      } else {
        if (!changed.has(file.id)) changed.set(file.id, new ChangedInput('has been replaced or rewritten'));
        ids.set(listed, file.id);
        lost.delete(file);
      }
    }

    const leftBehind: ListedFile[] = [];
    for (const file of lost) {
      if (moved.has(file.id) || byPath.has(file.path ?? '')) continue;
      const listed = await this.#atEarlierPath(file, listing);
      if (listed === undefined) continue;
      leftBehind.push(listed);
      ids.set(listed, file.id);
      lost.delete(file);
    }

    const taken = new Set(known.map(({ id }) => id));
    const added: string[] = [];
    const files = new Map<string, ListedFile>();
    for (const listed of [...leftBehind, ...listing]) {
      const id = ids.get(listed) ?? freeId(listed.name, taken);
      if (!ids.has(listed)) added.push(id);
      files.set(id, listed);
      this.amend(id, { path: this.#stored(listed.path), bornAt: listed.status?.createdAtMs, isArchived: undefined });
    }
    return { files, added, copied, changed, gone: [...lost], moved };
  }

  /** Whether the file still starts with all that lies before the bookmark. */
  async holds(listed: ListedFile, bookmark: FileBookmark): Promise<boolean> {
    return !((await this.#check(listed, bookmark)) instanceof ChangedInput);
  }

  amend(id: string, change: Partial<FileNote>): void {
    const { notes } = this.#request;
    const before = notes.get(FILE_PREFIX + id) as FileNote | undefined;
    const parts = Object.entries(change) as [keyof FileNote, unknown][];
    if (parts.some(([part, value]) => before?.[part] !== value)) notes.set(FILE_PREFIX + id, { ...before, ...change });
  }

  forget(id: string): void {
    this.#request.notes.delete(FILE_PREFIX + id);
    this.#request.bookmarks.delete(FILE_PREFIX + id);
  }

  /** Format 1 has no notes: there a file lies below `root`, under its id. */
  #all(root: string): KnownFile[] {
    const { bookmarks, notes } = this.#request;
    const names = [...new Set([...bookmarks.names(), ...notes.names()])].filter((name) => name.startsWith(FILE_PREFIX));
    return names.flatMap((name) => {
      const id = name.slice(FILE_PREFIX.length);
      const bookmark = bookmarkOf(id, bookmarks);
      const note = (notes.get(name) as FileNote | undefined) ?? { path: this.#stored(join(root, id)) };
      this.amend(id, note);
      if (bookmark === undefined && !note.isOwed) {
        notes.delete(name);
        return [];
      }
      return {
        id,
        path: note.path === null ? undefined : resolve(this.#table.location.baseDir, note.path),
        note,
        bookmark,
      };
    });
  }

  /** Whether a file that has the name of one which an earlier run found gone, and other content, is a new one. */
  #onlyTakesName(listed: ListedFile, { note }: KnownFile): boolean {
    const { name, removedFiles } = this.#table;
    if (!note.isArchived) return false;
    if (removedFiles !== undefined || !this.#request.pauses) return removedFiles === 'archived';
    throw new AsofError(
      'input',
      `${shownPath(listed.path)} was gone in an earlier run and is back with other rows, which may add to its earlier ones ` +
        `or replace them. Nothing was changed; to add them, rename the file, or give ${name} the option ` +
        "'asof.removed-files' = 'archived'; to replace them, run once with the file as it was, and then correct it",
    );
  }

  #stored(path: string): string {
    const { written, baseDir } = this.#table.location;
    return isAbsolute(written) ? path : relative(baseDir, path);
  }

  async #changeOf(
    { id, bookmark }: KnownFile,
    listed: ListedFile,
    trustsGrowth: boolean,
  ): Promise<ChangedInput | undefined> {
    const stamp = bookmark && lastStampOf(bookmark);
    const { status } = listed;
    if (bookmark === undefined || stamp === undefined || status === undefined || stamp === stampOf(status))
      return undefined;
    const before = statusInStamp(stamp);
    if (trustsGrowth && status.id === before.id && status.size >= before.size) return undefined;
    const position = blocksOf(bookmark) === 0 ? undefined : await this.#check(listed, bookmark);
    if (position instanceof ChangedInput) return position;
    // The new position has the file's present stamp, so that the reader need not check it again.
    this.#request.bookmarks.set(FILE_PREFIX + id, { ...bookmark, position, drained: undefined });
    return undefined;
  }

  /** A file that is not listed only because the table has another path now, as `--input` gives it one each night. */
  async #atEarlierPath(file: KnownFile, listing: readonly ListedFile[]): Promise<ListedFile | undefined> {
    if (!this.#request.pauses || this.#table.removedFiles === 'deleted') return undefined;
    const { id, path, bookmark } = file;
    const name = firstNameOf(id);
    const stamp = bookmark && lastStampOf(bookmark);
    if (path === undefined || join(rootOf(path, name), name) !== path) return undefined;
    const fileSystem = fileSystemAt(path, this.#table.location);
    const status = await fileSystem?.stat(path);
    if (!fileSystem || status?.kind !== 'file' || (stamp !== undefined && statusInStamp(stamp).size !== status.size))
      return undefined;
    // The table's format may have changed with its path.
    if (listing.length > 0 && !listing.some((each) => extname(stemOf(each.path)) === extname(stemOf(path))))
      return undefined;
    // A listed file may have the same name below another root.
    const listed = { name: path, root: rootOf(path, name), fileSystem, path, status };
    return (await this.#changeOf(file, listed, false)) === undefined ? listed : undefined;
  }

  async #formerSelfOf(
    listed: ListedFile,
    lookalikes: Lookalikes,
    lost: ReadonlySet<KnownFile>,
  ): Promise<KnownFile | undefined> {
    for (const file of lookalikes.of(listed)) {
      if (!lost.has(file) || !(hasSameId(file, listed) || this.#givesSameValues(file, listed))) continue;
      try {
        if (file.bookmark && (await this.holds(listed, file.bookmark))) return file;
      } catch (error) {
        // A file that cannot be read is not the one that was. Its fault is told when its turn comes.
        if (!(error instanceof AsofError)) throw error;
      }
    }
    return undefined;
  }

  #givesSameValues({ path = '' }: KnownFile, listed: ListedFile): boolean {
    const { metadata } = this.#request;
    if (
      metadata.includes('file.path') ||
      (metadata.includes('file.name') && basename(path) !== basename(listed.path))
    ) {
      return false;
    }
    const formerRoot = isWithin(listed.root, path) ? listed.root : rootOf(path, listed.name);
    return isDeepStrictEqual(
      partitionTexts(path, formerRoot, this.#table),
      partitionTexts(listed.path, listed.root, this.#table),
    );
  }

  /** Gives the same position in the file as it is now. */
  async #check(listed: ListedFile, { rank, position }: FileBookmark): Promise<Json | ChangedInput> {
    try {
      const assignment = assignmentFor(this.#table, this.#request, listed, rank);
      const cursor = await openCursor(this.#table, listed, {
        ...assignment,
        from: position,
        resumable: true,
        wake() {},
        warn() {},
      });
      try {
        await cursor.catchUp();
        return cursor.position();
      } finally {
        cursor.close();
      }
    } catch (error) {
      if (error instanceof ChangedInput) return error;
      throw faultOfFile(listed, error);
    }
  }
}

/** Goes up from `path` by as many folders as `name` has parts. */
function rootOf(path: string, name: string): string {
  return resolve(path, name.replace(/[^/]+/g, '..'));
}

function stemOf(path: string): string {
  return uncompressedName(basename(path));
}

function firstNameOf(id: string): string {
  return id.split('\0')[0];
}

/** Sorts right after the name. */
function freeId(name: string, taken: ReadonlySet<string>): string {
  let id = name;
  for (let use = 2; taken.has(id); use++) id = `${name}\0${String(use).padStart(8, '0')}`;
  return id;
}
