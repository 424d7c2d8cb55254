import { Demand } from '../../operators/operator.js';
import type { Progress } from '../../operators/progress.js';
import type { CutStage } from '../../plan/stages.js';
import { type Reservation, shareOf } from '../../state/memory/budget.js';
import { encodeBatch } from '../../state/rows/batch-codec.js';
import { type Batch, withProvenance } from '../../types/batch.js';
import { gatherProvenance, type Provenance, placeAt } from '../../types/provenance.js';
import { OWN_ARRAYS, Arena } from '../../types/allocator.js';
import { demandThrough, type Outlet } from '../dataflow.js';
import { BufferPool } from './buffer-pool.js';
import type { StageContext } from './context.js';
import type { KeySplitter } from './key-splitter.js';
import type { Call, FailedPart } from './messages.js';
import { OrderedMerge } from './ordered-merge.js';
import { StageTasks } from './stage-tasks.js';
import type { TaskHandle } from './task-handle.js';
import { RUNS_PER_WORKER } from './thread-pool.js';
import { TurnQueue } from './turn-queue.js';

/** Of a step whose rows do not each come of one row of its input, as it would give them itself. */
const BATCH_ROWS = 4096;

/** A batch that has gone to the tasks, by which its rows are named when they come back or fail. */
interface SentBatch {
  readonly firstOrdinal: number;
  readonly length: number;
  readonly provenance: Provenance | null;
}

export interface PartitionedStageOptions {
  readonly cut: CutStage;
  readonly taskCount: number;
  readonly splitters: readonly KeySplitter[];
  /** For each input, whether its rows give no output and change no demand until it ends. */
  readonly isAbsorbed: readonly boolean[];
  /** Whether each row that it gives comes of one row of its first input. */
  readonly goesRowByRow: boolean;
}

/**
 * A step that each thread runs for a share of the keys. Rows are numbered on their way in and merged by those numbers
 * on their way out, so it gives the batches that one instance would. It gives them before the next source is read too,
 * as that choice depends on its demand. Only rows that it merely absorbs are not waited for.
 */
export class PartitionedStage {
  readonly turns: TurnQueue;
  readonly #context: StageContext;
  readonly #options: PartitionedStageOptions;
  readonly #stageTasks: StageTasks;
  readonly #tasks: readonly TaskHandle[];
  readonly #outlet: Outlet;
  readonly #memory: Reservation;
  readonly #frames = new BufferPool();
  readonly #allocator = new Arena();
  /** For each task, what it has yet to be sent. A batch and the progress after it go as one message. */
  #calls: Call[][];
  #frame: Uint8Array | undefined;
  #isAwaited = false;
  #sent: SentBatch[] = [];
  #nextOrdinal = 0;

  constructor(context: StageContext, options: PartitionedStageOptions) {
    const { pool, dataflow, operators } = context;
    const { cut, taskCount } = options;
    pool.growTo(taskCount - 1);
    this.turns = new TurnQueue(context);
    this.#context = context;
    this.#options = options;
    this.#outlet = dataflow.outletOf(cut.steps[cut.steps.length - 1]);
    this.#memory = operators.memory.reserve();
    const memory = shareOf({ ...operators.memory.limits, bytes: this.#memory.allowance() }, taskCount);
    this.#stageTasks = new StageTasks(context, cut, { memory });
    // This thread's own comes last, so that the workers have theirs before it begins.
    this.#tasks = [...pool.workers.slice(0, taskCount - 1), undefined].map((worker) => this.#stageTasks.on(worker));
    this.#calls = this.#tasks.map(() => []);
  }

  async push(input: number, batch: Batch): Promise<void> {
    if (this.#frame !== undefined) await this.settle();
    const { length, provenance } = batch;
    const firstOrdinal = this.#nextOrdinal;
    const frame = (this.#frame = encodeBatch(withProvenance(batch, null), this.#frames.allocate));
    this.#options.splitters[input]
      .split(batch, this.#tasks.length)
      .forEach((rows, task) => this.#calls[task].push({ kind: 'rows', input, frame, rows, firstOrdinal }));
    this.#sent.push({ firstOrdinal, length, provenance });
    this.#nextOrdinal += length;
    this.#isAwaited ||= !this.#options.isAbsorbed[input];
  }

  async advance(input: number, progress: Progress): Promise<void> {
    if (progress.ended && this.#options.goesRowByRow && this.#options.isAbsorbed[input]) await this.#spillAllOrNone();
    for (const calls of this.#calls) calls.push({ kind: 'progress', input, progress });
    this.#isAwaited ||= progress.ended || !this.#options.isAbsorbed[input];
  }

  /** Undefined until the tasks have said. */
  demand(input: number): Demand | undefined {
    const demands = this.#tasks.flatMap(({ report }) => report?.demands[input] ?? []);
    if (demands.length === 0) return undefined;
    const least = Math.min(...demands) as Demand;
    return demandThrough(least <= Demand.paused ? least : (Math.max(...demands) as Demand), this.#outlet.demand());
  }

  /** Ends a step of the task. */
  async settle(): Promise<void> {
    const isAwaited = await this.#send();
    await this.turns.finishAllBut(isAwaited ? 0 : RUNS_PER_WORKER);
  }

  async drain(): Promise<void> {
    await this.#send();
    await this.turns.finishAllBut(0);
  }

  /** A join to a table in partitions puts its rows off. They can be merged only if every task puts off the same ones. */
  async #spillAllOrNone(): Promise<void> {
    await this.drain();
    if (this.#hasSpilled) for (const calls of this.#calls) calls.push({ kind: 'spill' });
  }

  get #hasSpilled(): boolean {
    return this.#tasks.some(({ report }) => report?.steps.some(({ isInPartitions }) => isInPartitions));
  }

  /** True if the task must have the results before it goes on. */
  async #send(): Promise<boolean> {
    if (this.#calls[0].length === 0) return false;
    const [calls, frame, endOrdinal, isAwaited] = [this.#calls, this.#frame, this.#nextOrdinal, this.#isAwaited];
    this.#isAwaited = false;
    this.#calls = this.#tasks.map(() => []);
    this.#frame = undefined;
    for (const [index, task] of this.#tasks.entries()) await task.run(calls[index], this.#context.operators.now());
    const finish = async (): Promise<void> => {
      await this.#handOnRows();
      if (frame !== undefined) this.#frames.give(frame.buffer);
      await this.#takeReports(endOrdinal);
    };
    this.turns.add({ tasks: this.#tasks, handsOn: isAwaited, finish });
    return isAwaited;
  }

  async #handOnRows(): Promise<void> {
    const merge = new OrderedMerge(this.#tasks.map((task) => task.results()));
    for (let first = await merge.peek(); first !== undefined; first = await merge.peek()) {
      const { batch, endOrdinal } = await this.#nextBatch(merge, first);
      for (const task of this.#tasks) task.recycle();
      this.#reportFailures(merge.takeFailures(endOrdinal));
      await this.#outlet.handOn(batch);
    }
    for (const task of this.#tasks) task.recycle();
    this.#reportFailures(merge.takeFailures(Infinity));
  }

  /** One instance would have met the failures before `endOrdinal` by the time that it gave the batch. */
  async #nextBatch(merge: OrderedMerge, first: number): Promise<{ batch: Batch; endOrdinal: number }> {
    this.#allocator.clear();
    const allocator = this.#outlet.keepsNoBatch ? this.#allocator : OWN_ARRAYS;
    const sent = this.#options.goesRowByRow ? this.#sentWith(first) : undefined;
    if (sent === undefined) {
      const { batch, ordinals } = await merge.take(-Infinity, Infinity, BATCH_ROWS, allocator);
      return { batch, endOrdinal: batch.length < BATCH_ROWS ? Infinity : ordinals[BATCH_ROWS - 1] };
    }
    const { firstOrdinal, length, provenance } = sent;
    const { batch, ordinals } = await merge.take(firstOrdinal, firstOrdinal + length, length, allocator);
    const rows = allocator.ints(batch.length);
    for (let at = 0; at < rows.length; at++) rows[at] = ordinals[at] - firstOrdinal;
    return {
      batch: withProvenance(batch, provenance && gatherProvenance(provenance, rows)),
      endOrdinal: firstOrdinal + length,
    };
  }

  #reportFailures(failures: readonly FailedPart[]): void {
    for (const failure of failures) {
      const sent = failure.hasRecord ? this.#sentWith(failure.ordinal) : undefined;
      this.#stageTasks.reportFailure(failure, sent && placeAt(sent.provenance, failure.ordinal - sent.firstOrdinal));
    }
  }

  #sentWith(ordinal: number): SentBatch | undefined {
    return this.#sent.findLast(({ firstOrdinal }) => firstOrdinal <= ordinal);
  }

  /** The tasks have now had the rows before `endOrdinal`. */
  async #takeReports(endOrdinal: number): Promise<void> {
    const reports = this.#tasks.flatMap(({ report }) => report ?? []);
    const holdsRows = reports.some(({ steps }) => steps.some(({ waitingRows }) => waitingRows > 0));
    if (!holdsRows) this.#sent = this.#sent.filter(({ firstOrdinal }) => firstOrdinal >= endOrdinal);
    for (const source of (holdsRows && this.#sent.at(-1)?.provenance?.sources) || []) {
      // A join that has spilled holds all its events, whose blocks would not fit in memory.
      if (this.#hasSpilled) source?.keepNumbers?.();
      else source?.keep?.();
    }
    this.#memory.resize(reports.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0));
    for (const step of this.#options.cut.steps) {
      const outlet = this.#context.dataflow.outletOf(step);
      const progress = this.#stageTasks.progressOf(step, outlet.progress);
      // The steps within the stage are idle in this task, and their outlets only show how far they have come.
      if (outlet === this.#outlet) await outlet.advance(progress);
      else outlet.progress = progress;
    }
  }
}
