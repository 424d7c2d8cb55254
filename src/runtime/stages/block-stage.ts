import type { Block, BlockEvent, SettledBlock, SourceEvent, SourceReader } from '../../connectors/connector.js';
import { columnKindOf } from '../../types/column.js';
import { decodeBatch } from '../../state/rows/batch-codec.js';
import { type Batch, withProvenance } from '../../types/batch.js';
import type { CutStage } from '../../plan/stages.js';
import type { Outlet } from '../dataflow.js';
import type { StagedRows } from '../feed.js';
import type { SinkEnd } from '../sink-end.js';
import { BufferPool } from './buffer-pool.js';
import type { StageContext } from './context.js';
import type { Reply } from './messages.js';
import { StageTasks } from './stage-tasks.js';
import type { Result, TaskHandle } from './task-handle.js';
import { RUNS_PER_WORKER, type Worker } from './thread-pool.js';

/** How many more blocks this thread decodes ahead when it would otherwise wait. */
const IDLE_BLOCKS_MAX = 2;

/** The steps that a source's blocks go through on the thread that decodes them, and where their rows go on. */
export interface BlockRoute {
  readonly cut: CutStage;
  /** Those of the source, if there are no steps; and else that of the last step. */
  readonly outlets: readonly Outlet[];
  /** Present if the rows are encoded for it on the same thread. */
  readonly sink: SinkEnd | undefined;
}

interface BlockTurn {
  readonly block: BlockEvent;
  readonly task: TaskHandle;
  readonly isLent: boolean;
  /** Whether the rows that come back may be slices of the block. */
  readonly isViewed: boolean;
}

/** What the reader gave, in its order. */
type Turn = BlockTurn | { readonly event: SourceEvent } | { readonly error: unknown };

/**
 * The exchange after a source that hands out undecoded blocks. It reads ahead, and deals the blocks out to the workers
 * and, while those are all busy, to this thread. Results are taken in the order of the input, so the rows, their line
 * numbers and the first error are those of a run on one thread.
 */
export class BlockStage {
  readonly #context: StageContext;
  readonly #readUndecoded: NonNullable<SourceReader['readUndecoded']>;
  readonly #findRoute: () => BlockRoute;
  readonly #turns: Turn[] = [];
  readonly #buffers = new BufferPool();
  /** Blocks whose rows have been handed on. A later stage may yet name one of their records, up to its turn `until`. */
  readonly #held: { readonly until: number; readonly source: SettledBlock; readonly turn: BlockTurn }[] = [];
  #opened: (BlockRoute & { readonly tasks: StageTasks }) | undefined;
  #last: { readonly source: SettledBlock; readonly turn: BlockTurn } | undefined;
  #bytesRead = 0;
  /** The reader has nothing more for now. It is asked again when all that it gave has been handed on. */
  #isDry = true;

  /** `findRoute` is called at the first read, by when the tables that are read first have ended. */
  constructor(
    context: StageContext,
    readUndecoded: NonNullable<SourceReader['readUndecoded']>,
    findRoute: () => BlockRoute,
  ) {
    this.#context = context;
    this.#readUndecoded = readUndecoded;
    this.#findRoute = findRoute;
  }

  async read(): Promise<SourceEvent | StagedRows> {
    const { pool } = this.#context;
    this.#release();
    if (this.#turns.length === 0) this.#isDry = false;
    const isReady = (): boolean => {
      const first = this.#turns.at(0);
      return first !== undefined && (!('task' in first) || first.task.reply !== undefined);
    };
    const canRead = (): boolean => this.#hasRoom(0) && (!isReady() || pool.free() !== undefined);
    for (;;) {
      await this.#context.waitUntil(() => canRead() || isReady());
      if (!canRead()) return this.#take(this.#turns.shift() as Turn);
      await this.#readAhead(pool.free());
    }
  }

  /** Decodes a block on this thread, which has nothing else to do. False if there is none to decode. */
  async workAhead(): Promise<boolean> {
    if (!this.#hasRoom(IDLE_BLOCKS_MAX)) return false;
    await this.#readAhead(undefined);
    return true;
  }

  get #route(): BlockRoute & { readonly tasks: StageTasks } {
    if (this.#opened !== undefined) return this.#opened;
    const route = this.#findRoute();
    const tasks = new StageTasks(this.#context, route.cut, { encoding: route.sink?.encoding });
    return (this.#opened = { ...route, tasks });
  }

  /** Where blocks go all the way to the sink, this thread has no other work, and so takes a full share of them. */
  #hasRoom(extra: number): boolean {
    if (this.#isDry) return false;
    const own = this.#route.sink === undefined ? 2 : 2 * RUNS_PER_WORKER;
    return this.#turns.length < this.#context.pool.workers.length * RUNS_PER_WORKER + own + extra;
  }

  async #readAhead(worker: Worker | undefined): Promise<void> {
    const { pool, tuning, operators } = this.#context;
    const { cut, tasks, outlets, sink } = this.#route;
    let event: SourceEvent | BlockEvent;
    try {
      event = await this.#readUndecoded(this.#buffers.take(worker !== undefined));
    } catch (error) {
      this.#isDry = true;
      return void this.#turns.push({ error });
    }
    if (event.kind !== 'block') {
      this.#isDry = event.kind === 'quiet' || event.kind === 'end';
      return void this.#turns.push({ event });
    }
    const { block } = event;
    const isLent = isFlat(block) && outlets.every(({ keepsNoBatch }) => keepsNoBatch);
    const task = tasks.on(worker);
    const hasSlices = cut.stage.output.output.some(({ type }) => columnKindOf(type) !== 'number');
    this.#turns.push({ block: event, task, isLent, isViewed: hasSlices && worker === undefined && sink === undefined });
    this.#bytesRead += block.bytes.length;
    if (worker === undefined && this.#bytesRead > tuning.bytesBeforeWorkers) pool.grow();
    await task.run([{ kind: 'block', block, isLent }], operators.now());
  }

  async #take(turn: Turn): Promise<SourceEvent | StagedRows> {
    if ('error' in turn) throw turn.error;
    if ('event' in turn) return turn.event;
    const { cut, sink } = this.#route;
    const { block, task } = turn;
    const { outcome, rowCount } = (task.reply as Reply).decoded ?? { outcome: NOTHING_DECODED, rowCount: 0 };
    const source = block.settle(outcome, rowCount);
    const { partition } = block;
    this.#last = { source, turn };
    if (cut.steps.length > 0 || sink !== undefined)
      return { kind: 'staged', partition, rowCount, deliver: () => this.#deliver(turn, source) };
    let batch: Batch | undefined;
    for await (const result of task.results()) batch = batchIn(result, source, turn.isLent);
    return batch
      ? { kind: 'rows', partition, batch }
      : { kind: 'staged', partition, rowCount, deliver: async () => {} };
  }

  async #deliver({ task, isLent }: BlockTurn, source: SettledBlock): Promise<void> {
    const { tasks, outlets, sink } = this.#route;
    for await (const result of task.results()) {
      task.recycle();
      if (result.kind === 'failed') tasks.reportFailure(result, { source, position: result.ordinal });
      else if (result.kind === 'text') await sink?.pushEncoded(result.bytes, result.rowCount);
      else await outlets[0].handOn(batchIn(result, source, isLent) as Batch);
    }
  }

  #release(): void {
    if (this.#last !== undefined) this.#held.push({ ...this.#last, until: this.#context.nextTurn() });
    this.#last?.turn.task.recycle();
    this.#last = undefined;
    while (this.#held.length > 0 && this.#held[0].until <= this.#context.oldestTurn()) {
      const [{ source, turn }] = this.#held.splice(0, 1);
      source.release();
      if (turn.isLent || !turn.isViewed) this.#buffers.give(turn.block.block.bytes.buffer);
    }
  }
}

const NOTHING_DECODED = { lineCount: 0, badRecords: [] };

/** A nested value could keep a slice of its block, where nobody would look for it. */
function isFlat({ request }: Block): boolean {
  return request.wanted.every((index) => columnKindOf(request.fields[index].type) !== 'nested');
}

function batchIn(result: Result, source: SettledBlock, isLent: boolean): Batch | undefined {
  if (result.kind === 'frame')
    return decodeBatch(isLent ? result.frame : Uint8Array.from(result.frame), { sources: [source] });
  if (result.kind !== 'batch') return undefined;
  const { batch } = result;
  return withProvenance(batch, batch.provenance && { ...batch.provenance, sources: [source] });
}
