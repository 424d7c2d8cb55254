import type { Progress } from '../../operators/progress.js';
import type { CutStage } from '../../plan/stages.js';
import { encodeBatch } from '../../state/rows/batch-codec.js';
import { type Batch, withProvenance } from '../../types/batch.js';
import { placeAt } from '../../types/provenance.js';
import { hasMuchText } from '../../types/text-size.js';
import type { StageInlet } from '../dataflow.js';
import type { SinkEnd } from '../sink-end.js';
import { BufferPool } from './buffer-pool.js';
import type { StageContext } from './context.js';
import { StageTasks } from './stage-tasks.js';
import { RUNS_PER_WORKER } from './thread-pool.js';
import { TurnQueue } from './turn-queue.js';

/**
 * The exchange before a sink that takes text. It deals batches out to the threads, which take them through the last
 * steps and encode them, and writes the text in the order of the batches. Small batches stay in this task.
 */
export class SinkStage {
  readonly turns: TurnQueue;
  readonly #context: StageContext;
  readonly #sink: SinkEnd;
  readonly #frames = new BufferPool();
  #rowsSeen = 0;

  constructor(context: StageContext, sink: SinkEnd) {
    this.#context = context;
    this.#sink = sink;
    this.turns = new TurnQueue(context);
  }

  /**
   * An edge at which rows can enter. There may be several on the way to the sink, as it is not known at the start whether
   * a join's table can be shared: `canRun` says whether other threads can now run all the steps from here on.
   */
  inlet(cut: CutStage, canRun: () => boolean): StageInlet {
    let tasks: StageTasks | undefined;
    return {
      takesRows: async (batch) => {
        const { encoding } = this.#sink;
        if (encoding === undefined || !canRun()) return false;
        if (!this.#isWorthDealing(batch)) return this.drain().then(() => false);
        await this.#deal((tasks ??= new StageTasks(this.#context, cut, { encoding })), batch);
        return true;
      },
      takesProgress: async ({ ended }: Progress) => {
        if (ended) await this.drain();
        return false;
      },
    };
  }

  settle(): Promise<void> {
    return this.turns.finishAllBut(Infinity);
  }

  drain(): Promise<void> {
    return this.turns.finishAllBut(0);
  }

  #isWorthDealing(batch: Batch): boolean {
    const { pool, tuning } = this.#context;
    if (batch.length < tuning.dealtRowsMin || hasMuchText(batch)) return false;
    this.#rowsSeen += batch.length;
    pool.poll();
    if (pool.free() !== undefined) return true;
    if (this.#rowsSeen > tuning.rowsBeforeWorkers) pool.grow();
    return !this.turns.isEmpty;
  }

  async #deal(tasks: StageTasks, batch: Batch): Promise<void> {
    const { pool, operators } = this.#context;
    const { provenance } = batch;
    const task = tasks.on(pool.free());
    const frame = encodeBatch(withProvenance(batch, null), this.#frames.allocate);
    await task.run([{ kind: 'rows', input: 0, frame, firstOrdinal: 0 }], operators.now());
    const finish = async (): Promise<void> => {
      for await (const result of task.results()) {
        task.recycle();
        if (result.kind === 'failed') tasks.reportFailure(result, placeAt(provenance, result.ordinal));
        else if (result.kind === 'text') await this.#sink.pushEncoded(result.bytes, result.rowCount);
      }
      task.recycle();
      this.#frames.give(frame.buffer);
    };
    this.turns.add({ tasks: [task], handsOn: false, finish });
    await this.turns.finishAllBut((pool.workers.length + 1) * RUNS_PER_WORKER);
  }
}
