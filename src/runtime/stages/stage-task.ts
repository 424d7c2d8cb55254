import type { Block, BlockDecoder } from '../../connectors/connector.js';
import type { Encoder } from '../../formats/format.js';
import { textFormatNamed } from '../../formats/registry.js';
import { withoutIdleUpdates } from '../../operators/changes/updates.js';
import type { FailedRow, Operator, OperatorContext } from '../../operators/operator.js';
import { Dimension } from '../../operators/temporal-join/dimension.js';
import type { Versions } from '../../operators/temporal-join/versions.js';
import { MemoryBudget, SPILLED_BYTES } from '../../state/memory/budget.js';
import { decodeBatch, encodeBatch } from '../../state/rows/batch-codec.js';
import { memoryStorage } from '../../state/storage.js';
import { type Batch, batchOf, detachBatch, takeRows, withProvenance } from '../../types/batch.js';
import { copyMemory } from '../../types/bytes.js';
import { numberColumn } from '../../types/column.js';
import { assert } from '../../types/errors.js';
import { provenanceOf, type RowSource } from '../../types/provenance.js';
import { OWN_ARRAYS, Arena } from '../../types/allocator.js';
import { writableParts } from '../../types/text-size.js';
import { Dataflow, type Outlet } from '../dataflow.js';
import { figuresOf } from '../figures.js';
import { toPlainError } from '../plain-error.js';
import type { Call, Part, Reply, Request, StageSpec, TaskReport } from './messages.js';
import { ReplyWriter } from './reply-writer.js';

/** Here a row is known by its ordinal. Only the task that read it knows its file and line. */
const BY_ORDINAL: RowSource = { table: '', origin: '', unit: 'line' };

export interface StageTaskOptions {
  readonly spec: StageSpec;
  /** By their stores, the tables that its joins look up and that it does not keep itself. */
  readonly dimensions: ReadonlyMap<string, Versions>;
  readonly decodeBlock: BlockDecoder;
  readonly onReply: (reply: Reply) => void;
}

/** One thread's instance of a stage: a dataflow whose inputs and output are exchanges. It takes runs in their order. */
export class StageTask {
  readonly #options: StageTaskOptions;
  readonly #memory: MemoryBudget;
  readonly #storage = memoryStorage();
  readonly #dataflow: Dataflow;
  readonly #inlets: readonly Outlet[];
  readonly #encoder: Encoder | undefined;
  /** For rows that no step keeps, and that leave as bytes. */
  readonly #scratch = new Arena();
  readonly #runs: (Request & { kind: 'run' })[] = [];
  #reply = new ReplyWriter(new ArrayBuffer(0));
  #counters: [string, number][] = [];
  #reportedSpill = 0;
  #now = 0;
  /** Whether the rows of the present run are handed over as they are. */
  #givesBatches = false;
  #hasFailed = false;
  #opening: Promise<void> | undefined;
  /** Set while it waits to be asked for more. */
  #resume: (() => void) | undefined;
  #onRest = (): void => {};

  constructor(options: StageTaskOptions) {
    const { stage, streaming, timeZone, encoding, memory } = options.spec;
    this.#options = options;
    this.#memory = new MemoryBudget(memory);
    this.#encoder = encoding && textFormatNamed(encoding.format.name)?.encoder(encoding);
    const context: OperatorContext = {
      streaming,
      env: { timeZone, now: () => Math.floor(this.#now) },
      storage: this.#storage,
      memory: this.#memory,
      now: () => this.#now,
      believableUpTo: () => Infinity,
      count: (name, amount) => this.#counters.push([name, amount]),
    };
    this.#dataflow = new Dataflow({
      sinks: [stage.output],
      context,
      dimensions: options.dimensions,
      sinkOperator: () => this.#outputEnd(),
      onFailedRow: (row, node) =>
        this.#noteFailure(
          row,
          stage.steps.findIndex((step) => step === node),
        ),
    });
    this.#inlets = stage.inputs.map((input) => this.#dataflow.outletOf(input));
  }

  /** Resolves when it has done all its runs, or waits to be asked for more. Await it before the next call. */
  handle(request: Request): Promise<void> {
    const resume = this.#resume;
    if (request.kind === 'run') this.#runs.push(request);
    if (request.kind === 'run' && resume !== undefined) return Promise.resolve();
    return new Promise((resolve, reject) => {
      this.#onRest = resolve;
      if (request.kind === 'run') return void this.#work().catch(reject);
      assert(resume !== undefined, 'a task is asked for more only when it has more');
      this.#resume = undefined;
      this.#reply = new ReplyWriter(request.spare);
      resume();
    });
  }

  async close(): Promise<void> {
    await this.#dataflow.close();
    await this.#storage.close();
    this.#memory.close();
  }

  async #work(): Promise<void> {
    for (let run = this.#runs.shift(); run !== undefined; run = this.#runs.shift()) {
      this.#reply = new ReplyWriter(run.spare);
      this.#now = run.now;
      try {
        // A step that has thrown may have left its state half changed.
        if (!this.#hasFailed) await this.#run(run.calls);
      } catch (error) {
        this.#hasFailed = true;
        this.#reply.parts.push({ kind: 'error', error: toPlainError(error) });
      }
      this.#options.onReply(this.#reply.finish(this.#report()));
    }
    this.#onRest();
  }

  async #run(calls: readonly Call[]): Promise<void> {
    await (this.#opening ??= this.#dataflow.restore());
    for (const call of calls) {
      this.#scratch.clear();
      if (call.kind === 'block') await this.#takeBlock(call.block, call.isLent);
      else if (call.kind === 'rows') await this.#inlets[call.input].push(this.#rowsOf(call));
      else if (call.kind === 'spill') this.#spill();
      else await this.#inlets[call.input].advance(call.progress);
      while (await this.#dataflow.resume());
    }
  }

  #spill(): void {
    for (const operator of this.#dataflow.operators.values()) if (operator instanceof Dimension) operator.spill();
  }

  async #takeBlock(block: Block, isLent: boolean): Promise<void> {
    const reply = this.#reply;
    this.#givesBatches = this.#encoder === undefined && !(reply.spare instanceof SharedArrayBuffer);
    const lent = this.#givesBatches && isLent ? new Arena(reply.spare) : undefined;
    const { batch, ...outcome } = this.#options.decodeBlock(block, this.#givesBatches ? lent : this.#scratch);
    reply.decoded = { outcome, rowCount: batch.length };
    reply.spare = lent?.buffer ?? reply.spare;
    await this.#inlets[0].push(withProvenance(batch, provenanceOf(BY_ORDINAL)));
  }

  #rowsOf({ input, frame, rows, firstOrdinal }: Call & { kind: 'rows' }): Batch {
    const all = decodeBatch(frame);
    if (rows === undefined) return withProvenance(all, provenanceOf(BY_ORDINAL));
    const { keepsNoBatch } = this.#inlets[input];
    const allocator = keepsNoBatch ? this.#scratch : OWN_ARRAYS;
    const own = takeRows(all, rows, allocator);
    const { length, columns, kinds, watermarks } = keepsNoBatch ? own : detachBatch(own);
    const ordinals = allocator.floats(length);
    for (let at = 0; at < length; at++) ordinals[at] = firstOrdinal + rows[at];
    const numbered = [...columns, numberColumn(allocator.bytes(length), ordinals)];
    return batchOf(length, numbered, kinds, watermarks, provenanceOf(BY_ORDINAL, ordinals));
  }

  #outputEnd(): Operator {
    const copies = (): boolean => !this.#givesBatches;
    return {
      get keepsNoBatch() {
        return copies();
      },
      push: (_, batch) => this.#give(batch),
      advance: () => Promise.resolve(),
    };
  }

  async #give(batch: Batch): Promise<void> {
    const { stage, replyBytesMax } = this.#options.spec;
    if (this.#givesBatches) return void this.#reply.parts.push({ kind: 'batch', batch });
    // A source moves its position once for each block, so the rows of a block that was only decoded stay together.
    const isWhole = stage.steps.length === 0 && this.#encoder === undefined;
    for (const part of isWhole ? [batch] : writableParts(this.#encoder ? withoutIdleUpdates(batch) : batch)) {
      if (this.#reply.byteCount >= replyBytesMax) await this.#sendAndWait();
      this.#reply.parts.push(this.#encoded(part));
    }
  }

  #encoded(batch: Batch): Part {
    if (this.#encoder === undefined) {
      const rows = this.#options.spec.stage.isPartitioned ? withProvenance(batch, null) : batch;
      return { kind: 'frame', frame: encodeBatch(rows, this.#reply.allocate) };
    }
    const text = this.#encoder.encode(batch);
    const bytes = this.#reply.allocate(text.length);
    copyMemory(text, bytes, text.length);
    return { kind: 'text', bytes, rowCount: batch.length };
  }

  #sendAndWait(): Promise<void> {
    return new Promise((resolve) => {
      this.#resume = resolve;
      this.#options.onReply(this.#reply.finish());
      this.#onRest();
    });
  }

  #noteFailure({ error: { code, message }, text, place, ordinal }: FailedRow, step: number): void {
    this.#reply.parts.push({
      kind: 'failed',
      step,
      ordinal: place?.position ?? ordinal ?? Number.NaN,
      hasRecord: place !== undefined,
      code,
      message,
      text,
    });
  }

  #report(): TaskReport {
    const { spilledBytes } = this.#memory;
    if (spilledBytes > this.#reportedSpill) this.#counters.push([SPILLED_BYTES, spilledBytes - this.#reportedSpill]);
    this.#reportedSpill = spilledBytes;
    const counters = [...this.#counters, ...Object.entries(this.#encoder?.takeCounts?.() ?? {})];
    this.#counters = [];
    return {
      steps: this.#options.spec.stage.steps.map((step) => figuresOf(this.#dataflow, step)),
      counters,
      demands: this.#inlets.map((inlet) => inlet.demand()),
      memoryBytes: this.#memory.usedBytes,
    };
  }
}
