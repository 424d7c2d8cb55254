import { basename } from 'node:path';
import { AsofError } from '../../types/errors.js';
import { groupBy } from '../../types/group-by.js';
import type { Bookmarks } from '../connector.js';
import type { EarlierBookmarks, SourceChange, SourcePast } from '../past.js';
import { shownPath } from '../local-disk.js';
import { blocksOf, bookmarkOf } from './file-bookmark.js';
import { dirname, join } from './file-system/paths.js';
import type { KnownFile } from './known-file.js';
import type { KnownFiles, Survey } from './known-files.js';
import type { ListedFile } from './listing.js';
import type { FileTable } from './table.js';

/** What the files that were rewritten, swapped or removed since the last run mean for the rows that were read. */
export class FilePast implements SourcePast {
  readonly changes: SourceChange[] = [];
  /** The files that are gone, and whose rows still count. */
  archived: readonly KnownFile[] = [];
  readonly #known: KnownFiles;
  readonly #survey: Survey;
  readonly #bookmarks: Bookmarks;

  /** `unread` has the ids of the files with something new. */
  static async of(
    table: FileTable,
    known: KnownFiles,
    survey: Survey,
    bookmarks: Bookmarks,
    unread: readonly string[],
  ): Promise<FilePast> {
    const past = new FilePast(known, survey, bookmarks);
    await past.#noteChanges(table);
    past.#noteReordering(unread);
    return past;
  }

  private constructor(known: KnownFiles, survey: Survey, bookmarks: Bookmarks) {
    this.#known = known;
    this.#survey = survey;
    this.#bookmarks = bookmarks;
  }

  missingSince(earlier: EarlierBookmarks): string[] {
    return this.archived.filter(({ id }) => this.#wasReadSince(id, earlier)).map(nameOf);
  }

  goBack(earlier: EarlierBookmarks): void {
    for (const id of this.#survey.files.keys())
      if (this.#wasReadSince(id, earlier)) this.#known.amend(id, { isOwed: true });
  }

  async #noteChanges(table: FileTable): Promise<void> {
    const [known, survey] = [this.#known, this.#survey];
    for (const [id, listed] of survey.files) if (survey.changed.has(id)) this.changes.push(this.#changeOf(id, listed));
    const gone = survey.gone.filter(({ bookmark, note }) => blocksOf(bookmark) > 0 || note.isOwed);
    const removed = await removedAmong(gone, table, survey);
    for (const [{ id, bookmark }, description] of removed) {
      if (blocksOf(bookmark) === 0) known.forget(id);
      else this.changes.push({ kind: 'rewritten', description, spares: (earlier) => isUnread(id, earlier) });
    }
    this.archived = gone.filter((file) => !removed.has(file));
    const owed = this.archived.find(({ note }) => note.isOwed);
    if (owed !== undefined) {
      throw new AsofError(
        'input',
        `${nameOf(owed)} is gone, and a run that did not finish has taken its rows back to read them again. Nothing was ` +
          `changed; put the file back, or give ${table.name} the option 'asof.removed-files' = 'deleted' to go on without its rows`,
      );
    }
  }

  #wasReadSince(id: string, earlier: EarlierBookmarks): boolean {
    return blocksOf(bookmarkOf(id, earlier)) < blocksOf(bookmarkOf(id, this.#bookmarks));
  }

  #changeOf(id: string, listed: ListedFile): SourceChange {
    const path = shownPath(listed.path);
    if (this.#survey.changed.get(id)?.isContinued) {
      const description = `the last line of ${path} was half written when it was read`;
      return { kind: 'continued', description, spares: (earlier) => this.#wasReadSince(id, earlier) };
    }
    let [blocks, positionCount] = [blocksOf(bookmarkOf(id, this.#bookmarks)), 0];
    const spares = async (earlier: EarlierBookmarks): Promise<boolean> => {
      const bookmark = bookmarkOf(id, earlier);
      if (bookmark === undefined || blocksOf(bookmark) === 0) return true;
      if (blocksOf(bookmark) === blocks) return false;
      blocks = blocksOf(bookmark);
      // The file grew over several runs. Each check reads it, so only the 1st, 2nd, 4th... earlier position gets one.
      return Number.isInteger(Math.log2(++positionCount)) && this.#known.holds(listed, bookmark);
    };
    return { kind: 'rewritten', description: `${path} was rewritten`, spares };
  }

  #noteReordering(unread: readonly string[]): void {
    const first = unread.toSorted().at(0);
    const listed = this.#survey.files.get(first ?? '');
    if (first === undefined || listed === undefined) return;
    const later = [...this.#survey.files.keys(), ...this.archived.map(({ id }) => id)].filter((id) => id > first);
    const spares = (earlier: EarlierBookmarks): boolean => later.every((id) => isUnread(id, earlier));
    if (spares(this.#bookmarks)) return;
    this.changes.push({
      kind: 'reordered',
      description: `${shownPath(listed.path)} has rows that come before others`,
      spares,
    });
  }
}

function isUnread(id: string, bookmarks: EarlierBookmarks): boolean {
  return blocksOf(bookmarkOf(id, bookmarks)) === 0;
}

function nameOf({ id, path }: KnownFile): string {
  return shownPath(path ?? id);
}

/** The files whose rows have gone with them, each with the reason. */
async function removedAmong(
  gone: readonly KnownFile[],
  table: FileTable,
  survey: Survey,
): Promise<Map<KnownFile, string>> {
  const removed = new Map<KnownFile, string>();
  for (const file of gone) {
    if (survey.moved.has(file.id)) removed.set(file, `${nameOf(file)} was moved`);
    else if (table.removedFiles === 'deleted') removed.set(file, `${nameOf(file)} was removed`);
  }
  if (table.removedFiles !== undefined) return removed;

  const added = new Set(survey.added);
  const listed = groupBy(survey.files, ([, { path }]) => dirname(path));
  const unexplained = gone.filter((file) => !removed.has(file) && file.path !== undefined);
  for (const [folder, files] of groupBy(unexplained, ({ path = '' }) => dirname(path))) {
    const present = listed.get(folder) ?? [];
    // A rewrite gives some parts the very content that they had.
    const isEmptied = present.length > 0 && present.every(([id]) => added.has(id) || survey.copied.has(id));
    if (!(isEmptied || present.some(([id]) => added.has(id))) || !(await isWrittenWhole(present[0][1]))) continue;
    const wentNow = files.filter(({ note }) => !note.isArchived);
    if (!isEmptied && wentNow.length === 0) continue;
    if (!isEmptied || wentNow.length < files.length) {
      throw new AsofError(
        'input',
        `${shownPath(folder)} has new files, and ${nameOf(wentNow.at(0) ?? files[0])} is gone from it, so they may add to its rows or ` +
          `replace them. Nothing was changed; give ${table.name} the option 'asof.removed-files' = 'archived' if the ` +
          "rows of files that are gone still count, or 'deleted' if they do not",
      );
    }
    for (const file of files) removed.set(file, `the files of ${shownPath(folder)} were swapped for others`);
  }
  return removed;
}

/** Whether the file is in a partition folder or a marked one, which Spark, Hive and their like rewrite with new names. */
async function isWrittenWhole({ fileSystem, path }: ListedFile): Promise<boolean> {
  const folder = dirname(path);
  return basename(folder).includes('=') || (await fileSystem.stat(join(folder, '_SUCCESS'))) !== undefined;
}
