import { randomUUID } from 'node:crypto';
import { withProvenance } from '../../types/batch.js';
import { scriptError } from '../../types/errors.js';
import { provenanceOf } from '../../types/provenance.js';
import type { BlockEvent, ReadRequest, SettledBlock, SourceEvent, SourceReader } from '../connector.js';
import { decodeBlock } from './decode-block.js';
import { shownPath } from '../local-disk.js';
import { bookmarkOf, FILE_PREFIX, newBookmark } from './file-bookmark.js';
import { FilePast } from './file-past.js';
import { dirname } from './file-system/paths.js';
import { KnownFiles, type Survey } from './known-files.js';
import { type ListedFile, listFiles, nothingToRead } from './listing.js';
import { Ranks } from './ranks.js';
import { faultOfFile, SourceFile } from './source-file.js';
import type { FileTable } from './table.js';

/** How often a followed table is looked at while rows wait for it, if its listing is quick enough. */
const HURRIED_INTERVAL_MS = 100;

/** Reads a table's files one after another, and looks for more if it follows them. */
export class FileSource implements SourceReader {
  past: FilePast | undefined;
  readonly #table: FileTable;
  readonly #request: ReadRequest;
  readonly #readId = randomUUID();
  readonly #known: KnownFiles;
  readonly #ranks: Ranks;
  /** By id. */
  readonly #files = new Map<string, SourceFile>();
  readonly #events: (SourceEvent | BlockEvent)[] = [];
  /** The files that have something to read, the next one last. */
  #unread: SourceFile[] = [];
  #settled: SettledBlock | undefined;
  #bytesDone = 0;
  #bytesTotal = 0;
  #listedAt = 0;
  #isCaughtUp = false;
  #pausedSince: number | undefined;
  #isIdle = false;
  #isHurried = false;
  #listingCostMs = 0;

  private constructor(table: FileTable, request: ReadRequest) {
    const { bookmarks } = request;
    this.#table = table;
    this.#request = request;
    this.#known = new KnownFiles(table, request);
    const ids = bookmarks
      .names()
      .flatMap((name) => (name.startsWith(FILE_PREFIX) ? name.slice(FILE_PREFIX.length) : []));
    this.#ranks = new Ranks(ids.map((id) => ({ name: id, rank: 0, depth: 0, ...bookmarkOf(id, bookmarks) })));
    this.#listedAt = request.now();
  }

  static async open(table: FileTable, request: ReadRequest): Promise<FileSource> {
    const source = new FileSource(table, request);
    await source.#look(table.isPipe ? [source.#pipe()] : await source.#firstListing(), true);
    return source;
  }

  async read(): Promise<SourceEvent> {
    for (;;) {
      const event = await this.readUndecoded();
      if (event.kind !== 'block') return event;
      const { batch, ...outcome } = decodeBlock(event.block);
      this.#settled?.release();
      this.#settled = event.settle(outcome, batch.length);
      if (batch.length > 0)
        return { kind: 'rows', partition: event.partition, batch: withProvenance(batch, provenanceOf(this.#settled)) };
    }
  }

  async readUndecoded(spare?: ArrayBufferLike): Promise<SourceEvent | BlockEvent> {
    for (;;) {
      const event = this.#events.shift();
      if (event) return event;
      const file = this.#unread.at(-1);
      if (file) await this.#readFrom(file, spare);
      else if (this.#table.monitorIntervalMs === undefined) return { kind: 'end' };
      else await this.#monitor(this.#table.monitorIntervalMs);
    }
  }

  hurry(): void {
    this.#isHurried = true;
  }

  extent(): { done: number; total?: number } {
    const done = this.#bytesDone + (this.#unread.at(-1)?.bytesRead ?? 0);
    return this.#table.isPipe || this.#table.follows ? { done } : { done, total: Math.max(done, this.#bytesTotal) };
  }

  async close(): Promise<void> {
    for (const file of this.#files.values()) file.close();
  }

  #pipe(): ListedFile {
    const { name, location } = this.#table;
    if (this.#request.bookmarks.durable) {
      throw scriptError(
        `table ${name} reads standard input or a pipe, which a later run cannot resume; ` +
          'write the input to a file and read that, or run without a state folder',
      );
    }
    const { written, fileSystem, path } = location;
    return { name: written, root: dirname(path), fileSystem, path, status: undefined };
  }

  async #firstListing(): Promise<readonly ListedFile[]> {
    const { name, location, follows } = this.#table;
    const { kind, files } = await listFiles(location);
    if (files.length > 0) return files;
    const mayBeEmpty =
      kind === 'folder' || (kind === 'glob' && (follows || this.#request.bookmarks.names().length > 0));
    if (!mayBeEmpty) throw await nothingToRead(name, location, kind);
    if (!follows) this.#request.warn(`${shownPath(location.path)} holds no files, so table ${name} has no rows`);
    return files;
  }

  async #look(listing: readonly ListedFile[], isFirst: boolean): Promise<void> {
    const { bookmarks, pauses } = this.#request;
    const survey = await this.#known.survey(listing, !isFirst);
    const unread: SourceFile[] = [];
    for (const [id, listed] of survey.files) {
      const change = survey.changed.get(id);
      if (change !== undefined && !pauses) throw faultOfFile(listed, change);
      const file = this.#files.get(id) ?? this.#track(id, listed);
      if (file.refresh(listed, bookmarkOf(id, bookmarks))) unread.push(file);
    }
    if (pauses)
      this.past = await FilePast.of(
        this.#table,
        this.#known,
        survey,
        bookmarks,
        unread.map(({ id }) => id),
      );
    this.#noteArchived(this.past?.archived ?? survey.gone);
    if (unread.length > 0) this.#events.push({ kind: 'partitions', names: unread.map(({ name }) => name) });
    for (const file of unread) this.#bytesTotal += file.size;
    this.#unread = unread.reverse();
  }

  #noteArchived(gone: Survey['gone']): void {
    for (const { id, path = id, bookmark, note } of gone) {
      if (note.isArchived) continue;
      this.#known.amend(id, { isArchived: true });
      this.#files.get(id)?.close();
      if (bookmark?.drained) continue;
      this.#request.warn(
        `${shownPath(path)} is gone from table ${this.#table.name}, and may not have been read to its end`,
      );
    }
  }

  #track(id: string, listed: ListedFile): SourceFile {
    let bookmark = bookmarkOf(id, this.#request.bookmarks);
    if (bookmark === undefined) {
      const { rank, depth } = this.#ranks.add(id);
      bookmark = newBookmark(rank, depth);
    }
    const file = new SourceFile(this.#table, this.#request, this.#readId, id, listed, bookmark);
    this.#files.set(id, file);
    return file;
  }

  async #readFrom(file: SourceFile, spare: ArrayBufferLike | undefined): Promise<void> {
    const at = this.#request.now();
    const next = await file.next(spare);
    if (next === 'paused' && this.#table.isPipe) return this.#waitForPipe(file, at);
    this.#pausedSince = undefined;
    if (typeof next === 'string') {
      this.#finishFile();
      this.#known.amend(file.id, { isOwed: undefined });
      this.#events.push({ kind: 'drained', partition: file.name, forGood: !this.#table.follows });
      return;
    }
    if (next.mayBeUnfinished) this.#events.push({ kind: 'unfinished' });
    this.#events.push({ kind: 'block', partition: file.name, ...next });
    this.#isIdle = false;
  }

  #waitForPipe(file: SourceFile, at: number): void {
    this.#pausedSince ??= at;
    if (at - this.#pausedSince >= this.#request.quietAfterMs) {
      if (!this.#isIdle) this.#events.push({ kind: 'drained', partition: file.name, forGood: false });
      this.#isIdle = true;
      this.#events.push({ kind: 'caught-up', at });
    }
    this.#events.push({ kind: 'quiet' });
  }

  async #monitor(intervalMs: number): Promise<void> {
    if (!this.#isCaughtUp) {
      this.#isCaughtUp = true;
      this.#events.push({ kind: 'caught-up', at: this.#listedAt }, { kind: 'quiet' });
      return;
    }
    const now = this.#request.now();
    const hurriedMs = Math.max(HURRIED_INTERVAL_MS, this.#listingCostMs * 10);
    if (now - this.#listedAt < Math.min(intervalMs, this.#isHurried ? hurriedMs : Infinity)) {
      this.#events.push({ kind: 'quiet' });
      return;
    }
    this.#listedAt = now;
    this.#isCaughtUp = this.#isHurried = false;
    await this.#look((await listFiles(this.#table.location)).files, false);
    this.#listingCostMs = this.#request.now() - now;
  }

  #finishFile(): void {
    this.#bytesDone += this.#unread.pop()?.size ?? 0;
  }
}
