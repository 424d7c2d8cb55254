import type { Block, BlockOutcome } from '../../connectors/connector.js';
import { decodeBlock } from '../../connectors/filesystem/decode-block.js';
import type { Encoder } from '../../formats/format.js';
import { textFormatNamed } from '../../formats/registry.js';
import type { OperatorContext, Output } from '../../operators/operator.js';
import { NO_PROGRESS } from '../../operators/progress.js';
import type { Versions } from '../../operators/temporal-join/dimension.js';
import { noCounts } from '../../operators/temporal-join/join-counts.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { TemporalJoin } from '../../operators/temporal-join/temporal-join.js';
import { MemoryBudget } from '../../state/memory/budget.js';
import { memoryStorage } from '../../state/storage.js';
import { type Batch, rowRange, takeRows, withProvenance } from '../../types/batch.js';
import { bufferLike, copyMemory } from '../../types/bytes.js';
import type { Column } from '../../types/column.js';
import { AsofError, assert, messageOf } from '../../types/errors.js';
import { provenanceOf } from '../../types/provenance.js';
import { ReusedRoom } from '../../types/room.js';
import { hasMuchText } from '../../types/text-size.js';
import { createBlockOperator } from '../create-block-operator.js';
import type { BlockResult, SegmentSpec } from './messages.js';

const DIMENSION_INPUT = 1;
/** Where a block lies is known only once those before it are decoded. The task then puts that in this one's place. */
const IN_BLOCK = provenanceOf({ table: '', origin: '', unit: 'line' });

/** Takes one block at a time through a segment, with the same operators as the task's own. It runs on any thread. */
export class Segment {
  readonly #first: Output;
  readonly #joins: TemporalJoin[] = [];
  readonly #encoder: Encoder | undefined;
  readonly #lendsBatches: boolean;
  /** For rows that leave as bytes, and so need their arrays only until then. */
  readonly #room = new ReusedRoom();
  readonly #isReady: Promise<unknown>;
  #batches: Batch[] = [];
  #encoded: Uint8Array = new Uint8Array(0);
  #counters: (readonly [string, number])[] = [];
  #failedRows: BlockResult['failedRows'][number][] = [];
  #stepRows: number[];
  #encodedRows = 0;
  #now = 0;

  constructor({ steps, encoding, lendsBatches, timeZone }: SegmentSpec, dimensions: ReadonlyMap<string, Versions>) {
    const context: OperatorContext = {
      streaming: false,
      env: { timeZone, now: () => this.#now },
      storage: memoryStorage(),
      memory: new MemoryBudget(),
      now: () => this.#now,
      believableUpTo: () => Infinity,
      count: (name, amount) => this.#counters.push([name, amount]),
      onFailedRow: ({ error, text, place }) =>
        this.#failedRows.push({ message: error.message, text, position: place?.position ?? Number.NaN }),
    };
    const versionsOf = ({ store }: DimensionNode): Versions => {
      const versions = dimensions.get(store);
      assert(versions !== undefined, 'a segment lacks one of its dimensions');
      return versions;
    };
    const isEncoded = encoding !== undefined;
    let output = outputTo(async (batch) => this.#collect(batch), isEncoded);
    this.#stepRows = steps.map(() => 0);
    for (const [index, step] of [...steps.entries()].reverse()) {
      const operator = createBlockOperator(step, { output, context, name: step.kind, versionsOf });
      if (operator instanceof TemporalJoin) this.#joins.unshift(operator);
      output = outputTo((batch) => {
        this.#stepRows[index] += batch.length;
        return operator.push(0, batch);
      }, isEncoded);
    }
    this.#first = output;
    this.#encoder = encoding && textFormatNamed(encoding.format.name)?.encoder(encoding);
    this.#lendsBatches = lendsBatches;
    this.#isReady = Promise.all(
      this.#joins.map((join) => join.advance(DIMENSION_INPUT, { ...NO_PROGRESS, ended: true })),
    );
  }

  /**
   * Encoded rows, and the arrays of batches that are only lent, go into `spare` or a larger buffer of its kind. A failure
   * is part of the result, to be raised in its turn.
   */
  async run(block: Block, spare: ArrayBufferLike): Promise<BlockResult> {
    await this.#isReady;
    this.#start(spare);
    const isEncoded = this.#encoder !== undefined;
    const lent = !isEncoded && this.#lendsBatches ? new ReusedRoom(spare) : undefined;
    let outcome: BlockOutcome = { lineCount: 0, badRecords: [] };
    let rowsRead = 0;
    let failure: BlockResult['failure'];
    try {
      const { batch, ...rest } = decodeBlock(block, isEncoded ? this.#room : lent);
      [outcome, rowsRead] = [rest, batch.length];
      await this.#first.push(withProvenance(batch, IN_BLOCK));
    } catch (error) {
      failure = failureOf(error);
    }
    this.#counters.push(...Object.entries(this.#encoder?.takeCounts?.() ?? {}));
    const liesInBlock = ({ columns }: Batch): boolean => columns.some((column) => mayLieIn(column, block.bytes.buffer));
    return {
      outcome,
      rowsRead,
      encodedRows: this.#encodedRows,
      stepRows: this.#stepRows,
      batches: this.#batches,
      encoded: isEncoded ? this.#encoded : undefined,
      spare: lent?.buffer ?? this.#encoded.buffer,
      joins: this.#joins.map(({ counts }) => counts),
      counters: this.#counters,
      input: this.#batches.some(liesInBlock) ? block.bytes : undefined,
      failedRows: this.#failedRows,
      failure,
    };
  }

  #start(spare: ArrayBufferLike): void {
    this.#now = Date.now();
    this.#room.clear();
    this.#batches = [];
    this.#encoded = new Uint8Array(spare, 0, 0);
    this.#counters = [];
    this.#failedRows = [];
    this.#stepRows = this.#stepRows.map(() => 0);
    this.#encodedRows = 0;
    for (const join of this.#joins) join.counts = noCounts();
  }

  #collect(batch: Batch): void {
    if (this.#encoder === undefined) {
      this.#batches.push(batch);
    } else if (this.#batches.length > 0 || hasMuchText(batch)) {
      // The sink writes it in parts. It is copied, as its arrays are about to be used again.
      this.#batches.push(takeRows(batch, rowRange(0, batch.length)));
    } else {
      this.#encoded = appended(this.#encoded, this.#encoder.encode(batch));
      this.#encodedRows += batch.length;
    }
  }
}

/** `bytes` start their buffer, which is used for as long as it has the room. */
function appended(bytes: Uint8Array, more: Uint8Array): Uint8Array {
  const length = bytes.length + more.length;
  const buffer = length <= bytes.buffer.byteLength ? bytes.buffer : bufferLike(bytes.buffer, Math.ceil(length * 1.5));
  const all = new Uint8Array(buffer, 0, length);
  if (buffer !== bytes.buffer) all.set(bytes);
  copyMemory(more, all.subarray(bytes.length), more.length);
  return all;
}

function failureOf(error: unknown): BlockResult['failure'] {
  if (error instanceof AsofError) return { code: error.code, message: error.message };
  return { message: (error instanceof Error ? error.stack : undefined) ?? messageOf(error) };
}

/** Strings are slices of their block. */
function mayLieIn(column: Column, buffer: ArrayBufferLike): boolean {
  return column.kind === 'nested' || (column.kind === 'bytes' && column.bytes.buffer === buffer);
}

function outputTo(push: (batch: Batch) => Promise<void>, keepsNoBatch: boolean): Output {
  const done = Promise.resolve();
  return { keepsNoBatch, push: (batch) => (batch.length > 0 ? push(batch) : done), advance: () => done };
}
