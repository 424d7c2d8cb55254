import { countLineEnds, isLineEnd } from '../../formats/ascii.js';
import { bufferOf } from '../../types/bytes.js';
import type { RowSource } from '../../types/provenance.js';
import type { Block, BlockOutcome } from '../connector.js';
import { decodeBlock } from './decode-block.js';
import { textFormat } from './formats.js';
import type { Place } from './place.js';

/** The record of a row: the line ends in the block before it, and its bytes. */
interface Found {
  readonly line: number;
  readonly bytes?: Buffer;
}

export interface BlockFacts {
  readonly table: string;
  readonly origin: string;
  readonly firstLine: number;
  readonly outcome: BlockOutcome;
  readonly rowCount: number;
}

/** Names the rows of a block by their lines. Unless each line is a row, it works those out when it is first asked. */
export class BlockSource implements RowSource {
  readonly table: string;
  readonly origin: string;
  readonly unit = 'line';
  readonly #facts: BlockFacts;
  readonly #isLinePerRow: boolean;
  #block: Block | undefined;
  #isKept = false;
  #found: readonly Found[] | undefined;
  #numbers: Float64Array | undefined;

  constructor(block: Block, facts: BlockFacts) {
    this.table = facts.table;
    this.origin = facts.origin;
    this.#facts = facts;
    this.#block = block;
    this.#isLinePerRow = isLinePerRow(block, facts.outcome, facts.rowCount);
  }

  numberAt(row: number): number {
    if (this.#numbers !== undefined) return this.#numbers[row];
    return this.#facts.firstLine + (this.#isLinePerRow ? row : (this.#find(row)?.line ?? Number.NaN));
  }

  textAt(row: number): string | undefined {
    return this.#find(row)
      ?.bytes?.toString()
      .replace(/[\r\n]+$/, '');
  }

  keep(): void {
    if (this.#isKept || this.#isLinePerRow || this.#block === undefined) return;
    this.#block = { ...this.#block, bytes: Uint8Array.from(this.#block.bytes) };
    this.#found = undefined;
    this.#isKept = true;
  }

  keepNumbers(): void {
    if (this.#isLinePerRow || this.#block === undefined) return;
    this.#numbers = Float64Array.from({ length: this.#facts.rowCount }, (_, row) => this.numberAt(row));
    this.#block = this.#found = undefined;
  }

  /** The block's memory is about to be used again. */
  release(): void {
    if (!this.#isKept) this.#block = this.#found = undefined;
  }

  #find(row: number): Found | undefined {
    const { outcome, rowCount } = this.#facts;
    const block = this.#block;
    if (block === undefined) return undefined;
    this.#found ??= (block.place as unknown as Place).packed
      ? packedRecords(outcome)
      : textRecords(block, bufferOf(block.bytes), 0, []);
    return this.#found.length === rowCount ? this.#found[row] : undefined;
  }
}

function isLinePerRow(block: Block, { lineCount, badRecords, rowLines }: BlockOutcome, rowCount: number): boolean {
  const { packed } = block.place as unknown as Place;
  // A change can be two rows, or none.
  if (!packed && textFormat(block.request.format.name).changeMetadata !== undefined) return false;
  return lineCount === rowCount && badRecords.length === 0 && rowLines === undefined;
}

function packedRecords({ lineCount, badRecords, rowLines }: BlockOutcome): Found[] {
  const bad = new Set(badRecords.map(({ line }) => line));
  const lines = rowLines ?? Array.from({ length: lineCount }, (_, line) => line).filter((line) => !bad.has(line));
  return lines.map((line) => ({ line }));
}

/** Halves `bytes`, which start on `line`, until each part is one record or has a row on each line. */
function textRecords(block: Block, bytes: Buffer, line: number, found: Found[]): Found[] {
  const { batch, ...outcome } = decodeBlock({ ...block, bytes });
  if (batch.length === 0) return found;
  if (isLinePerRow(block, outcome, batch.length)) {
    const lines = bytes.toString('latin1').split(/(?<=\n|\r(?!\n))/);
    for (let row = 0, at = 0; row < batch.length; at += lines[row++].length)
      found.push({ line: line + row, bytes: bytes.subarray(at, at + lines[row].length) });
    return found;
  }
  const cut = cutOf(block, bytes);
  if (cut > 0) {
    textRecords(block, bytes.subarray(0, cut), line, found);
    return textRecords(block, bytes.subarray(cut), line + countLineEnds(bytes, 0, cut), found);
  }
  const start = bytes.findIndex((byte) => !isLineEnd(byte));
  const record = { line: line + countLineEnds(bytes, 0, start), bytes: bytes.subarray(start) };
  for (let row = 0; row < batch.length; row++) found.push(record);
  return found;
}

/** The end of a record near the middle, or 0 if there is only one. */
function cutOf({ request, layout }: Block, bytes: Buffer): number {
  for (let beyond = bytes.length >> 1; beyond > 0; beyond >>= 1) {
    const cut = textFormat(request.format.name).wholeRecordsLength(bytes.subarray(0, -beyond), layout);
    if (cut > 0) return cut;
  }
  return 0;
}
