import { AsofError } from '../../types/errors.js';
import type { Json } from '../../types/value.js';
import type { Block, BlockEvent, BlockOutcome, ReadRequest } from '../connector.js';
import { assignmentFor } from './assignment.js';
import { BlockSource } from './block-source.js';
import type { Cursor, Piece } from './cursor.js';
import { decodeBlock } from './decode-block.js';
import { checkDateOrders } from './date-orders.js';
import { fileFault, shownPath, systemCodeOf } from '../local-disk.js';
import { blocksOf, FILE_PREFIX, type FileBookmark } from './file-bookmark.js';
import { stampOf } from './stamp.js';
import type { ListedFile } from './listing.js';
import { STANDARD_STREAM } from './location.js';
import { openCursor } from './open-cursor.js';
import type { Place } from './place.js';
import type { FileTable } from './table.js';

/** A last line that cannot be read counts as half written for this long after the file's last change. */
const WRITING_MS = 3_600_000;

function originOf({ path }: ListedFile): string {
  return path === STANDARD_STREAM ? 'standard input' : shownPath(path);
}

/** The error, with the file's name. */
export function faultOfFile(listed: ListedFile, error: unknown): unknown {
  if (!(error instanceof AsofError) || error.code !== 'input') return fileFault('read', listed.path, error);
  return new AsofError('input', `${originOf(listed)}: ${error.message}`, { cause: error });
}

/** A block on its way to being decoded. Blocks are settled in the order in which they were cut. */
export interface PendingBlock {
  readonly block: Block;
  /** Whether it is a last line with no line end. */
  readonly mayBeUnfinished?: boolean;
  readonly settle: BlockEvent['settle'];
}

/** One file of a source, and how far it has been read. */
export class SourceFile {
  readonly id: string;
  readonly #table: FileTable;
  readonly #request: ReadRequest;
  readonly #readId: string;
  #listed: ListedFile;
  #bookmark: FileBookmark;
  #cursor: Cursor | undefined;
  #isParked = false;
  #unsettled = 0;
  /** The fields that no record has had so far. */
  #absentNames: string[] | undefined;
  #lastBookmark: Pick<FileBookmark, 'position' | 'drained'> | undefined;

  constructor(
    table: FileTable,
    request: ReadRequest,
    readId: string,
    id: string,
    listed: ListedFile,
    bookmark: FileBookmark,
  ) {
    this.id = id;
    this.#table = table;
    this.#request = request;
    this.#readId = readId;
    this.#listed = listed;
    this.#bookmark = bookmark;
    if (bookmark.lines > 0) this.#absentNames = [];
  }

  get name(): string {
    return this.#listed.name;
  }

  get origin(): string {
    return originOf(this.#listed);
  }

  get size(): number {
    return this.#listed.status?.size ?? 0;
  }

  get bytesRead(): number {
    return this.#cursor?.bytesRead ?? 0;
  }

  /** Takes note of the file as it is now, and tells whether it may have something new. */
  refresh(listed: ListedFile, bookmark = this.#bookmark): boolean {
    if (listed.path !== this.#listed.path || bookmark.position === undefined) this.close();
    this.#listed = listed;
    this.#bookmark = bookmark;
    const { drained } = this.#bookmark;
    if (drained === undefined || listed.status === undefined || drained.stamp !== stampOf(listed.status)) return true;
    return drained.wasFollowed && !this.#table.follows;
  }

  async next(spare?: ArrayBufferLike): Promise<PendingBlock | 'paused' | 'ended'> {
    try {
      const cursor = await this.#open();
      const piece = await cursor.next(spare);
      if (typeof piece === 'string') {
        if (piece === 'ended' || this.#table.follows) await this.#drain(cursor);
        return piece;
      }
      if (piece.mayBeUnfinished && this.#isHalfWritten(piece)) return this.#leaveLastLine();
      const position = cursor.position();
      const { block, mayBeUnfinished } = piece;
      this.#unsettled++;
      return {
        block,
        mayBeUnfinished,
        settle: (outcome, rowCount) => this.#settle(outcome, rowCount, piece, position),
      };
    } catch (error) {
      if (this.#table.follows && systemCodeOf(error) === 'ENOENT') return this.#passOverRemoved();
      throw faultOfFile(this.#listed, error);
    }
  }

  async ready(): Promise<void> {
    await this.#cursor?.ready();
  }

  close(): void {
    this.#cursor?.close();
    this.#cursor = undefined;
  }

  async #open(): Promise<Cursor> {
    if (this.#cursor && !this.#isParked) return this.#cursor;
    this.#isParked = false;
    const assignment = assignmentFor(this.#table, this.#request, this.#listed, this.#bookmark.rank);
    if (this.#cursor && (await this.#cursor.unpark(assignment))) return this.#cursor;
    this.close();
    this.#cursor = await openCursor(this.#table, this.#listed, {
      ...assignment,
      readId: this.#readId,
      from: this.#bookmark.position,
      resumable: this.#request.bookmarks.durable || this.#table.follows,
      setsLastLineApart: this.#request.pauses,
      wake: () => this.#request.wake(),
      warn: (message) => this.#request.warn(`${this.origin}: ${message}`),
    });
    return this.#cursor;
  }

  #isHalfWritten({ block }: Piece): boolean {
    const isFresh = Date.now() - (this.#listed.status?.modifiedAtMs ?? 0) < WRITING_MS;
    return isFresh && !this.#request.drains && decodeBlock(block).badRecords.length > 0;
  }

  #leaveLastLine(): 'ended' {
    this.close();
    this.#request.warn(`${this.origin} ends in half a line, which waits for a later run`);
    return 'ended';
  }

  #passOverRemoved(): 'paused' {
    this.close();
    this.#request.warn(`${this.origin} was removed before it was read to its end`);
    return 'paused';
  }

  async #drain(cursor: Cursor): Promise<void> {
    const { status } = this.#listed;
    const wasFollowed = this.#table.follows;
    this.#lastBookmark = { position: cursor.position(), drained: status && { stamp: stampOf(status), wasFollowed } };
    this.#noteIfSettled();
    this.#isParked = wasFollowed && (await cursor.park());
    if (!this.#isParked) this.close();
  }

  #settle(outcome: BlockOutcome, rowCount: number, { block, skippedLines }: Piece, position: Json): BlockSource {
    const { lineCount, badRecords, absentFields, warnings = [] } = outcome;
    const { fault } = block.place as unknown as Place;
    const { origin } = this;
    const { lines } = this.#bookmark;
    const firstLine = skippedLines + lines + 1;
    checkDateOrders(outcome.dateOrders, origin, block.request.format.name, this.#request.bookmarks);
    for (const warning of warnings) this.#request.warn(`${origin}: ${warning}`);
    for (const record of badRecords) {
      const line = firstLine + record.line;
      if (fault?.isFatal) throw new AsofError('input', `${origin}:${line}:${record.column}: ${record.reason}`);
      this.#request.reject({ ...record, origin, line, skippable: this.#table.skipsBadRecords });
    }
    if (absentFields && this.#absentNames?.length !== 0) {
      const names = absentFields.map((index) => block.request.fields[index].name);
      this.#absentNames = this.#absentNames?.filter((name) => names.includes(name)) ?? names;
    } else if (!fault && lineCount > badRecords.length) {
      this.#absentNames = [];
    }
    this.#note({ blocks: blocksOf(this.#bookmark) + 1, lines: lines + lineCount, position, drained: undefined });
    this.#unsettled--;
    this.#noteIfSettled();
    return new BlockSource(block, { table: this.#table.name, origin, firstLine, outcome, rowCount });
  }

  #noteIfSettled(): void {
    if (this.#unsettled > 0 || this.#lastBookmark === undefined) return;
    this.#note(this.#lastBookmark);
    this.#lastBookmark = undefined;
    for (const name of this.#absentNames?.splice(0) ?? []) {
      this.#request.warn(
        `${this.origin}: no record has the field \`${name}\`, so it is NULL in every row; names must match exactly`,
      );
    }
  }

  #note(change: Partial<FileBookmark>): void {
    this.#bookmark = { ...this.#bookmark, ...change };
    this.#request.bookmarks.set(FILE_PREFIX + this.id, this.#bookmark);
  }
}
