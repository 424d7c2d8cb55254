import { setTimeout } from 'node:timers/promises';
import { countLineEnds, wholeLinesEnd } from '../../formats/ascii.js';
import type { DoubtfulRecord, FileHead, TextFormat } from '../../formats/format.js';
import type { Json } from '../../types/value.js';
import type { Assignment, Cursor, CursorRequest, Piece } from './cursor.js';
import { ChangedInput, inputError } from './faults.js';
import { checksum } from '../../formats/binary/checksum.js';
import { stampOf } from './stamp.js';
import { textFormat } from './formats.js';
import { BLOCK_BYTES, BlockBuffer, RECORD_BYTES_MAX } from './input/block-buffer.js';
import { ENCODING_CURE, findInvalidUtf8, refuseInvalidUtf8, UTF_8 } from './input/encodings.js';
import { FileInput } from './input/file-input.js';
import type { RawInput } from './input/input.js';
import { type Coding, TextInput } from './input/text-input.js';
import type { Place } from './place.js';

type TextPosition = {
  /** Into the text, once it is unpacked and in UTF-8. */
  readonly offset: number;
  /** Of the text before `offset`. */
  readonly checksum: number;
  readonly stamp?: string;
  readonly coding: Coding;
  readonly skippedLines: number;
  /** How the text before `offset` ends, if its last line had no line feed. */
  readonly ending?: 'open' | 'return';
  /** A layout holds only for the table that it was read for. */
  readonly head?: { readonly layout: Json; readonly table: number };
};

export interface TextCursorOptions extends CursorRequest {
  readonly input: RawInput;
  readonly path: string;
  readonly encoding: string | undefined;
  /** The format to read in if the text turns out not to be JSON. */
  readonly unlessJson?: Assignment['request']['format'];
}

const LINE_FEED = 10;
const RETURN = 13;
const TAIL_BYTES = 256;
/** How long a pipe may keep a format waiting for a larger sample. */
const PATIENCE_MS = 200;
const LIMIT_TEXT = `${RECORD_BYTES_MAX >> 20} MB`;

export class TextCursor implements Cursor {
  readonly #options: TextCursorOptions;
  readonly #text: TextInput;
  readonly #buffer: BlockBuffer;
  #request: Assignment['request'];
  #columns: Assignment['columns'];
  #head: TextPosition['head'];
  #offset = 0;
  #checksum = 0;
  #skippedLines = 0;
  #ending: TextPosition['ending'];
  /** An earlier position, up to which the text is still to be passed over and checked. */
  #catchingUp: TextPosition | undefined;
  #isRefused = false;
  /** How many bytes were too few for a head. */
  #headlessLength = 0;
  #tail = Buffer.alloc(0);

  constructor(options: TextCursorOptions) {
    const { input } = options;
    const from = options.from as TextPosition | undefined;
    this.#options = options;
    this.#request = options.request;
    this.#columns = options.columns;
    this.#head = from?.head?.table === this.#tableChecksum() && from.offset > 0 ? from.head : undefined;
    let resumed: Coding | undefined;
    if (
      this.#head &&
      input instanceof FileInput &&
      from?.coding.textStart !== undefined &&
      (options.encoding ?? UTF_8) === UTF_8 &&
      from.stamp === this.#stamp()
    ) {
      input.seek(from.coding.textStart + from.offset);
      resumed = from.coding;
      this.#standAt(from);
    } else if (from !== undefined && from.offset > 0) {
      this.#catchingUp = from;
    }
    this.#text = new TextInput(input, options.path, options.encoding, resumed);
    this.#buffer = new BlockBuffer(this.#text, input instanceof FileInput ? input.status.size : undefined);
  }

  get bytesRead(): number {
    return this.#options.input.bytesRead;
  }

  async next(spare?: ArrayBufferLike): Promise<Piece | 'paused' | 'ended'> {
    if (this.#isRefused) return 'ended';
    const buffer = this.#buffer;
    if (buffer.bytes.length < BLOCK_BYTES / 2) await buffer.fill(spare);
    for (let isFresh = false; ; isFresh = true) {
      if (!this.#head) await this.#readHead();
      const piece = this.#head && this.#catchUp() && this.#finishLine() ? this.#cut() : undefined;
      if (piece) return piece;
      if (isFresh && buffer.isDrained) return this.#stop();
      await buffer.fill();
    }
  }

  async catchUp(): Promise<void> {
    const buffer = this.#buffer;
    for (;;) {
      await buffer.fill();
      if (!this.#head) await this.#readHead();
      if (this.#head && this.#catchUp() && this.#finishLine()) return;
      if (!buffer.isDrained) continue;
      if (this.#catchingUp) this.#stop();
      return;
    }
  }

  position(): TextPosition {
    return {
      offset: this.#offset,
      checksum: this.#checksum,
      stamp: this.#stamp(),
      coding: this.#text.coding,
      skippedLines: this.#skippedLines,
      ending: this.#ending,
      head: this.#head,
    };
  }

  ready(): Promise<void> {
    return this.#options.input.ready();
  }

  async park(): Promise<boolean> {
    const { input, from } = this.#options;
    // Unpacking holds much memory, and few compressed files ever grow.
    if (this.#text.isPacked && from === undefined) return false;
    this.#buffer.shrink();
    return input instanceof FileInput && input.park();
  }

  async unpark({ columns }: Assignment): Promise<boolean> {
    const { input } = this.#options;
    this.#columns = columns;
    return input instanceof FileInput && input.unpark();
  }

  close(): void {
    this.#text.close();
  }

  get #format(): TextFormat {
    return textFormat(this.#request.format.name);
  }

  #stamp(): string | undefined {
    const { input } = this.#options;
    return input instanceof FileInput ? stampOf(input.status) : undefined;
  }

  #tableChecksum(): number {
    return checksum(Buffer.from(JSON.stringify(this.#request)));
  }

  #standAt(position: TextPosition): void {
    this.#offset = position.offset;
    this.#checksum = position.checksum;
    this.#skippedLines = position.skippedLines;
    this.#ending = position.ending;
  }

  #stop(): 'paused' | 'ended' {
    if (this.#catchingUp) throw this.#mismatchError(this.#catchingUp, 'has been truncated or replaced');
    if (!this.#buffer.ended) return 'paused';
    const problem = this.#head && this.#tail.length > 0 && this.#format.endProblem?.(this.#tail, this.#head.layout);
    if (problem) throw inputError(problem);
    return 'ended';
  }

  async #readHead(): Promise<void> {
    const { bytes, ended, isDrained, isAtLimit } = this.#buffer;
    if (bytes.length === 0 || (bytes.length === this.#headlessLength && !ended)) return;
    const { unlessJson, input } = this.#options;
    if (unlessJson && /^\s*[^\s{[]/.test(bytes.toString('latin1', 0, 4096))) {
      this.#request = { ...this.#request, format: unlessJson };
    }
    let head = this.#headOf(bytes, ended);
    if (head === undefined && isAtLimit) {
      throw inputError(
        `the first record is longer than the limit of ${LIMIT_TEXT}; look for a quote that is never closed`,
      );
    }
    if (head === undefined && isDrained) {
      const hasMore =
        !(input instanceof FileInput) &&
        (await Promise.race([input.ready().then(() => true), setTimeout(PATIENCE_MS, false, { ref: false })]));
      if (hasMore) return this.#buffer.fill().then(() => this.#readHead());
      head = this.#headOfLinesSoFar(bytes);
    }
    this.#headlessLength = bytes.length;
    if (head === undefined) return;
    for (const warning of head.warnings ?? []) this.#options.warn(warning);
    this.#head = { layout: head.layout, table: this.#tableChecksum() };
    this.#skippedLines = head.lineCount;
    this.#skip(head.byteCount);
  }

  /** Names in another encoding match no column, and the message must then name the cause. */
  #headOf(bytes: Buffer, isWholeFile: boolean): FileHead | undefined {
    let head: FileHead | undefined;
    try {
      head = this.#format.readHead(bytes, isWholeFile, this.#request);
    } catch (error) {
      refuseInvalidUtf8(bytes.subarray(0, isWholeFile ? bytes.length : wholeLinesEnd(bytes, 0, bytes.length)), 1);
      throw error;
    }
    refuseInvalidUtf8(bytes.subarray(0, head?.byteCount ?? 0), 1);
    return head;
  }

  /** A format may wish for a larger sample than a slow input has to give, and rows must not wait for that. */
  #headOfLinesSoFar(bytes: Buffer): FileHead | undefined {
    const lines = bytes.subarray(0, Math.max(bytes.lastIndexOf(LINE_FEED), bytes.lastIndexOf(RETURN)) + 1);
    try {
      const head = this.#headOf(lines, true);
      return head && head.byteCount < lines.length ? head : undefined;
    } catch (error) {
      if (lines.indexOf(LINE_FEED) === lines.lastIndexOf(LINE_FEED)) return undefined; // it may be a title
      throw error;
    }
  }

  #catchUp(): boolean {
    const target = this.#catchingUp;
    if (target === undefined) return true;
    this.#skip(Math.max(0, Math.min(this.#buffer.bytes.length, target.offset - this.#offset)));
    if (this.#offset < target.offset) return false;
    if (this.#checksum !== target.checksum) throw this.#mismatchError(target, 'has been replaced or rewritten');
    this.#standAt(target);
    this.#catchingUp = undefined;
    return true;
  }

  /** The same bytes in another encoding are another text, though the file has not changed. */
  #mismatchError({ coding: { encoding = UTF_8 } }: TextPosition, how: string): Error {
    const present = this.#text.coding.encoding ?? UTF_8;
    if (present === encoding) return new ChangedInput(how);
    return inputError(
      `an earlier run read the file as ${encoding}, and this one reads it as ${present}; set 'encoding' = '${encoding}' ` +
        'to go on with the same file, or start afresh with a new state folder',
    );
  }

  /** A file's last line counts as whole without its line end, so the line end is all that may follow it. */
  #finishLine(): boolean {
    while (this.#ending !== undefined) {
      const byte = this.#buffer.bytes.at(0);
      if (byte === undefined) return false;
      const ending = this.#ending;
      if (ending === 'open' && byte !== LINE_FEED && byte !== RETURN) {
        throw new ChangedInput('ended in a line without a line end, and that line has been continued', true);
      }
      if (ending === 'open') this.#skippedLines++;
      if (ending === 'open' || byte === LINE_FEED) this.#skip(1);
      this.#ending = ending === 'open' && byte === RETURN ? 'return' : undefined;
    }
    return true;
  }

  #cut(): Piece | undefined {
    const { bytes, ended, isAtLimit } = this.#buffer;
    if (bytes.length === 0) return undefined;
    const length = ended && !this.#options.setsLastLineApart ? bytes.length : this.#wholeLength(bytes);
    const records = ended ? bytes : bytes.subarray(0, length);
    const doubt = isAtLimit
      ? undefined
      : this.#format.doubtfulEnd?.(records, this.#request, this.#head?.layout ?? null);
    if (doubt) return this.#cutAround(doubt, records);
    if (length > 0) return this.#validPiece(bytes, length);
    if (ended) return { ...this.#validPiece(bytes, bytes.length), mayBeUnfinished: true };
    return isAtLimit ? this.#refuse(bytes) : undefined;
  }

  /** Holds the record back until it shows whether the file ends there. */
  #cutAround({ start, next, record }: DoubtfulRecord, records: Buffer): Piece | undefined {
    if (start > 0) return this.#validPiece(records, start);
    const { bytes, ended, isDrained } = this.#buffer;
    const isLast = ended || (isDrained && records.length === bytes.length && this.#options.input instanceof FileInput);
    return isLast ? this.#piece(next, { record, lineCount: countLineEnds(bytes, 0, next), isFatal: false }) : undefined;
  }

  /** As much of the first `length` bytes as is UTF-8, or else the record that is not. */
  #validPiece(bytes: Buffer, length: number): Piece {
    const invalidAt = findInvalidUtf8(bytes.subarray(0, length));
    if (invalidAt < 0) return this.#piece(length);
    const lengthBefore = this.#wholeLength(bytes.subarray(0, invalidAt + 1));
    return lengthBefore > 0 ? this.#piece(lengthBefore) : this.#invalidRecord(bytes.subarray(0, length), invalidAt);
  }

  #wholeLength(bytes: Buffer): number {
    return this.#format.wholeRecordsLength(bytes, this.#head?.layout ?? null);
  }

  #refuse(bytes: Buffer): Piece {
    this.#isRefused = true;
    const reason = `the record is longer than the limit of ${LIMIT_TEXT}; look for a quote that is never closed, or for missing line ends`;
    const record = { line: 0, column: 1, reason, text: bytes.toString('utf8', 0, 200) };
    return this.#piece(0, { record, lineCount: 0, isFatal: true });
  }

  /** The first record of `records` is not UTF-8. */
  #invalidRecord(records: Buffer, invalidAt: number): Piece {
    let length = 0;
    for (let at = invalidAt; length === 0 && at < records.length; at++) {
      if (records[at] === LINE_FEED || records[at - 1] === RETURN)
        length = this.#wholeLength(records.subarray(0, at + 1));
    }
    length ||= records.length;
    const lineEnd = /\r\n|\r|\n/;
    const text = records.toString('utf8', 0, length);
    const before = records.toString('utf8', 0, invalidAt).split(lineEnd);
    const record = {
      line: before.length - 1,
      column: Array.from(before[before.length - 1]).length + 1,
      reason: `the text here is not valid UTF-8; ${ENCODING_CURE}`,
      text: text.replace(/\r?\n$|\r$/, ''),
    };
    return this.#piece(length, { record, lineCount: text.split(lineEnd).length - 1, isFatal: false });
  }

  #piece(length: number, fault?: Place['fault']): Piece {
    const place: Place = { readId: this.#options.readId, offset: this.#offset, columns: this.#columns, fault };
    this.#pass(length);
    const bytes = this.#buffer.take(length);
    const block = {
      bytes,
      request: this.#request,
      layout: this.#head?.layout ?? null,
      place: place as unknown as Json,
    };
    return { block, skippedLines: this.#skippedLines };
  }

  #skip(length: number): void {
    this.#pass(length);
    this.#buffer.skip(length);
  }

  #pass(length: number): void {
    if (length === 0) return;
    const { bytes, ended } = this.#buffer;
    if (this.#options.resumable) this.#checksum = checksum(bytes.subarray(0, length), this.#checksum);
    this.#offset += length;
    this.#tail = Buffer.concat([this.#tail, bytes.subarray(Math.max(0, length - TAIL_BYTES), length)]).subarray(
      -TAIL_BYTES,
    );
    if (length < bytes.length) return;
    if (bytes[length - 1] === RETURN) this.#ending = 'return';
    else if (ended && bytes[length - 1] !== LINE_FEED) this.#ending = 'open';
  }
}
