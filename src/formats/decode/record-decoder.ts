import { isUtf8 } from 'node:buffer';
import { type Batch, batchOf } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import type { BytesColumn } from '../../types/column.js';
import { copyWords } from '../../types/gather.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import type { Value } from '../../types/value.js';
import { countLineEnds, isLineEnd, LF } from '../ascii.js';
import type { BadMessage, BadRecord, DecodedBlock, DecodedMessages } from '../format.js';
import { COLUMN_BYTES } from '../kernels/kinds.js';
import type { Workspace } from '../kernels/workspace.js';
import { type RowTexts, survey } from '../spelling/survey.js';
import { sharedInput as input } from './input.js';
import { type FastRun, Fault, type RecordOutcome, type RecordReader, textsOf } from './record-reader.js';
import { dateOrdersOf } from './styles.js';

/** A first guess, on the large side: columns that are too short grow. */
const RECORD_BYTES_GUESS = 256;
/** On a guess alone, the columns get room for no more values than this: a long block may be a single record. */
const GUESSED_VALUES_MAX = 2 ** 21;

/** Takes blocks or messages through a format's reader: its fast paths first, and its general path where they decline. */
export class RecordDecoder {
  readonly #reader: RecordReader;
  readonly #workspace: Workspace | undefined;
  #fastRun: FastRun | undefined;
  #rowCount = 0;
  #recordBytes = RECORD_BYTES_GUESS;
  /** The texts of what is being decoded, until they have been surveyed. */
  #unsurveyed: Iterable<RowTexts> | undefined;

  /** With no workspace, every record takes the general path. */
  constructor(reader: RecordReader, workspace: Workspace | undefined) {
    this.#workspace = workspace;
    this.#reader = reader;
    for (const cellReader of reader.cellReaders) {
      cellReader.onDoubt = () => {
        survey(reader.cellReaders, this.#unsurveyed ?? []);
        this.#unsurveyed = undefined;
      };
    }
  }

  decodeBlock(block: Buffer, allocator: Allocator = OWN_ARRAYS): DecodedBlock {
    const reader = this.#reader;
    const badRecords: BadRecord[] = [];
    const isValid = isUtf8(block);
    this.#start(block, textsOf(reader, block, 0, block.length));
    let capacity = 0;
    let lineCount = 0;
    let linesCountedTo = 0;
    for (let at = 0; at < block.length; ) {
      if (this.#rowCount === capacity) {
        capacity += this.#moreRows(at, block.length);
        this.#grow(capacity);
      }
      const next = isValid ? this.#readFast(at, capacity) : this.#readFastIfValid(block, at);
      if (next > at) {
        at = next;
        continue;
      }
      const outcome = reader.readGeneral(block, at, block.length);
      input.spansLines = true;
      const { content } = outcome;
      if (content instanceof Fault) {
        lineCount += this.#countLineEnds(block, linesCountedTo, at);
        linesCountedTo = at;
        badRecords.push(badRecordOf(block, at, lineCount, outcome, content));
      } else if (content !== undefined) {
        this.#addRow(content);
      }
      at = outcome.next;
    }
    const isLinePerRow = !input.spansLines && isLineEnd(block.at(-1) ?? 0);
    lineCount += isLinePerRow ? this.#rowCount : this.#countLineEnds(block, linesCountedTo, block.length);
    if (this.#rowCount > 0) this.#recordBytes = block.length / this.#rowCount;
    return {
      batch: this.#finish(block, allocator),
      lineCount,
      badRecords,
      absentFields: reader.takeAbsent?.(this.#workspace),
      dateOrders: dateOrdersOf(
        reader.columns.map(({ field }) => field),
        reader.cellReaders,
        reader.partReaders,
      ),
    };
  }

  /** How many more rows to make room for, when those so far have taken the block up to `at`. */
  #moreRows(at: number, blockLength: number): number {
    const rowCount = this.#rowCount;
    const expected = (blockLength - at) / (rowCount === 0 ? this.#recordBytes : at / rowCount);
    const most = Math.max(rowCount, GUESSED_VALUES_MAX / this.#reader.columns.length);
    return Math.ceil(Math.min(most, Math.max(expected * 1.05, rowCount / 4))) + 8;
  }

  /** Reads records until one is declined or the rows reach `rowLimit`, and returns where it stopped. */
  #readFast(at: number, rowLimit: number): number {
    const workspace = this.#workspace;
    if (workspace === undefined || this.#fastRun === undefined) return at;
    const next = this.#fastRun(workspace.inputAt + at, this.#rowCount, rowLimit) - workspace.inputAt;
    this.#rowCount = workspace.kernels.rowsFilled();
    return next;
  }

  /** Reads one record of a block that is not all UTF-8. */
  #readFastIfValid(block: Buffer, at: number): number {
    const next = this.#readFast(at, this.#rowCount + 1);
    if (isUtf8(block.subarray(at, next))) return next;
    this.#rowCount--;
    return at;
  }

  #countLineEnds(block: Buffer, start: number, end: number): number {
    const workspace = this.#workspace;
    if (workspace === undefined) return countLineEnds(block, start, end);
    return workspace.kernels.countLineEnds(workspace.inputAt + start, workspace.inputAt + end);
  }

  decodeMessages(messages: BytesColumn, count: number): DecodedMessages {
    const reader = this.#reader;
    const badMessages: BadMessage[] = [];
    const { block, starts } = asLines(messages, count);
    const isValid = isUtf8(block);
    this.#start(block, messageTexts(reader, block, starts));
    this.#grow(count);
    for (let index = 0; index < count; index++) {
      const start = starts[index];
      const end = starts[index + 1] - 1;
      const row = this.#rowCount;
      if (messages.nulls[index] === 1) {
        this.#addRow(reader.columns.map(() => null));
      } else if (
        end === start ||
        !(isValid || isUtf8(block.subarray(start, end))) ||
        !endsMessage(block, this.#readFast(start, row + 1), end)
      ) {
        this.#rowCount = row;
        const message = block.subarray(start, end);
        const outcome = reader.readGeneral(message, 0, message.length);
        const content = outcome.content ?? new Fault(0, 'the message is empty; send a record, or no value at all');
        if (content instanceof Fault) badMessages.push({ index, ...badRecordOf(message, 0, 0, outcome, content) });
        else this.#addRow(content);
      }
    }
    return { batch: this.#finish(block, OWN_ARRAYS), badMessages };
  }

  #start(block: Buffer, texts: Iterable<RowTexts>): void {
    const workspace = this.#workspace;
    const { columns } = this.#reader;
    this.#rowCount = 0;
    this.#unsurveyed = texts;
    input.start(workspace?.load(block) ?? block, block.length);
    if (workspace === undefined) return;
    const { kernels, inputAt } = workspace;
    kernels.startReading(
      inputAt,
      inputAt + block.length,
      workspace.claim(columns.length * COLUMN_BYTES),
      columns.length,
    );
    columns.forEach((column, index) => column.describeTo(kernels, index));
    this.#fastRun = this.#reader.startFast(workspace);
  }

  #grow(capacity: number): void {
    const workspace = this.#workspace;
    this.#reader.columns.forEach((column, index) => {
      column.grow(capacity, this.#rowCount, workspace ?? OWN_ARRAYS);
      if (workspace !== undefined) column.placeFor(workspace.kernels, index);
    });
  }

  #addRow(values: readonly Value[]): void {
    this.#reader.columns.forEach((column, index) => column.setValue(input, this.#rowCount, values[index]));
    this.#rowCount++;
  }

  #finish(block: Buffer, allocator: Allocator): Batch {
    const strings = input.stringsOf(block);
    this.#unsurveyed = undefined;
    return batchOf(
      this.#rowCount,
      this.#reader.columns.map((column) => column.finish(this.#rowCount, strings, allocator)),
    );
  }
}

/** `line` is that of the byte at `from`. */
export function badRecordOf(
  bytes: Buffer,
  from: number,
  line: number,
  record: RecordOutcome<unknown>,
  fault: Fault,
): BadRecord {
  let column = 1;
  for (let at = fault.at - 1; at >= 0 && !isLineEnd(bytes[at]); at--) if ((bytes[at] & 0xc0) !== 0x80) column++;
  return {
    line: line + countLineEnds(bytes, from, fault.at),
    column,
    reason: fault.reason,
    text: bytes.toString('utf8', record.start, record.end),
  };
}

/** Whether a record that stops at `next` is the whole of the message that ends at `end`. */
function endsMessage(block: Buffer, next: number, end: number): boolean {
  return next === end + 1 || (next === end && isLineEnd(block[end - 1]));
}

/** The messages one after another, each followed by a line end. `starts` has one more entry, for the end. */
function asLines(messages: BytesColumn, count: number): { block: Buffer; starts: Uint32Array } {
  const starts = new Uint32Array(count + 1);
  for (let index = 0; index < count; index++) {
    const length = messages.nulls[index] === 1 ? 0 : messages.ends[index] - messages.starts[index];
    starts[index + 1] = starts[index] + length + 1;
  }
  const block = Buffer.allocUnsafeSlow(starts[count]);
  const source = viewOf(messages.bytes);
  const target = viewOf(block);
  for (let index = 0; index < count; index++) {
    const from = messages.starts[index] | 0;
    const to = starts[index] | 0;
    const length = (starts[index + 1] - 1 - to) | 0;
    block[copyWords(source, from, from + length, target, to)] = LF;
  }
  return { block, starts };
}

function* messageTexts(reader: RecordReader, block: Buffer, starts: Uint32Array): Iterable<RowTexts> {
  for (let index = 1; index < starts.length; index++)
    yield* textsOf(reader, block, starts[index - 1], starts[index] - 1);
}
