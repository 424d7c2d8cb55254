import {
  closeSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  writeFileSync,
} from 'node:fs';
import { dirname, relative } from 'node:path';
import type { Bookmarks, RejectedRecord } from '../connectors/connector.js';
import { AsofError, messageOf } from '../types/errors.js';
import type { JobOptions, Reject } from './job-options.js';
import { excerptOf } from './words.js';

const BUFFERED_CHARS_MAX = 1 << 16;

/** Where the rows go that are set aside. On a durable run the file holds each once, as output files do. */
export class Rejects {
  /** Whether the user asked for such rows, rather than for the run to stop. */
  readonly isWanted: boolean;
  readonly #path: string | undefined;
  /** Its bookmark's name: the same however the path is spelt, and wherever the file and the state are moved together. */
  readonly #name: string;
  readonly #onReject: JobOptions['onReject'];
  readonly #bookmarks: Bookmarks;
  readonly #mayRepeat: boolean;
  readonly #skipped: ReadonlySet<string | undefined>;
  /** What the file held before this reading of the input, by `identityOf`, once that is needed. */
  #earlier: ReadonlySet<string> | undefined;
  #file: number | undefined;
  #buffered = '';
  #isSynced = true;

  /** With `mayRepeat`, input may be read again, and a record that the file has is not added to it. */
  constructor({ rejects, onReject, skipRecords, state = '.' }: JobOptions, bookmarks: Bookmarks, mayRepeat = false) {
    this.#mayRepeat = mayRepeat;
    this.#skipped = new Set(skipRecords);
    this.isWanted = rejects !== undefined || onReject !== undefined;
    this.#path = rejects;
    this.#name = relative(state, rejects ?? '');
    this.#onReject = onReject;
    this.#bookmarks = bookmarks;
    if (rejects !== undefined) this.#writing(() => this.#open(rejects));
  }

  /** Sets a record that cannot be read aside, or stops the run. */
  unreadable(table: string, record: RejectedRecord): void {
    const { origin, line, column, reason, text, skippable, isObject } = record;
    if (this.isWanted || skippable || this.skips(`${origin}:${line}`))
      return this.add({ table, origin, line, column: isObject ? undefined : column, reason, text });
    const place = isObject ? `${origin}, row ${line}` : `${origin}:${line}:${column}`;
    const cure = `To set such rows aside and go on, ${isObject ? 'pass the option onReject, or to the command --rejects FILE' : 'add --rejects FILE'}.`;
    throw new AsofError('input', `${place}: ${reason}\n  ${excerptOf(text)}\n${cure}`);
  }

  /** Whether the user chose to pass over the record with this address. */
  skips(address: string | undefined): boolean {
    return this.#skipped.has(address);
  }

  /** With `isKnownByPlace`, its text is a row that was computed from the record, which a redo may compute otherwise. */
  add(reject: Reject, isKnownByPlace = false): void {
    this.#onReject?.(reject);
    if (this.#file === undefined) return;
    if (this.#mayRepeat && (this.#earlier ??= this.#readEarlier(this.#file)).has(identityOf(reject, isKnownByPlace)))
      return;
    this.#buffered += `${JSON.stringify(reject)}\n`;
    if (this.#buffered.length > BUFFERED_CHARS_MAX) this.flush();
  }

  /** Input that this run has read will be read again. */
  noteRedo(): void {
    this.flush();
    this.#earlier = undefined;
  }

  flush(): void {
    const file = this.#file;
    const text = this.#buffered;
    if (file === undefined || text === '') return;
    this.#buffered = '';
    this.#isSynced = false;
    this.#writing(() => writeFileSync(file, text));
  }

  /** Called before a checkpoint commits. */
  prepare(): void {
    this.flush();
    const file = this.#file;
    if (file === undefined || this.#isSynced || !fstatSync(file).isFile()) return;
    this.#writing(() => fsyncSync(file));
    this.#bookmarks.set(this.#name, fstatSync(file).size);
    this.#isSynced = true;
  }

  close(): void {
    try {
      this.flush();
    } finally {
      if (this.#file !== undefined) closeSync(this.#file);
      this.#file = undefined;
    }
  }

  #readEarlier(file: number): Set<string> {
    const lines = fstatSync(file).isFile() ? readFileSync(this.#path ?? '', 'utf8').split('\n') : [];
    return new Set(lines.flatMap(identitiesIn));
  }

  #open(path: string): void {
    mkdirSync(dirname(path), { recursive: true });
    this.#file = openSync(path, 'a');
    const stats = fstatSync(this.#file);
    const committedBytes = (this.#bookmarks.get(this.#name) as number | undefined) ?? 0;
    if (stats.isFile() && stats.size > committedBytes) ftruncateSync(this.#file, committedBytes);
  }

  #writing(write: () => void): void {
    try {
      write();
    } catch (cause) {
      const problem = `cannot write the rejected rows to ${this.#path}: ${messageOf(cause)}; give --rejects another file`;
      throw new AsofError('output', problem, { cause });
    }
  }
}

/** It leaves the reason out, which may quote the values of a version that has changed since. */
function identityOf({ table, origin, line, text }: Reject, isKnownByPlace: boolean): string {
  return JSON.stringify([table, origin, line, isKnownByPlace ? null : text]);
}

/** The user may have edited the file, so a line can be anything. */
function identitiesIn(line: string): string[] {
  try {
    const reject = JSON.parse(line) as Reject;
    return [identityOf(reject, false), identityOf(reject, true)];
  } catch {
    return [];
  }
}
