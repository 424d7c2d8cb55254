import { setImmediate } from 'node:timers/promises';
import type { SpillFile } from '../../state/memory/spill-file.js';
import type { Partitions } from '../../state/partitions/partitions.js';
import { PositionMerge } from '../../state/partitions/position-merge.js';
import { RecordLog } from '../../state/partitions/record-log.js';
import type { Batch } from '../../types/batch.js';
import type { OperatorContext, Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import { Spool } from './spool.js';

const ROWS_PER_TURN = 100_000;

/** Takes the steps of a long piece of work, each of so many rows, and lets timers, signals and queries run between. */
export async function inTurns(steps: Iterable<number> | AsyncIterable<number>): Promise<void> {
  let rows = 0;
  for await (const count of steps) {
    if ((rows += count) < ROWS_PER_TURN) continue;
    rows = 0;
    await setImmediate();
  }
}

/** The probing rows that are joined in one pass over the partitions. */
export class Round {
  readonly spool: Spool;
  /** For each partition, what is to be looked up in it, in the order of the rows. */
  readonly probes: readonly RecordLog[];
  readonly #file: SpillFile;
  readonly #blockBytes: number;

  constructor(file: SpillFile, partitions: Partitions) {
    this.#file = file;
    this.#blockBytes = partitions.blockBytes;
    this.spool = new Spool(file);
    this.probes = partitions.logs.map(() => this.newLog());
  }

  newLog(): RecordLog {
    return new RecordLog(this.#file, this.#blockBytes);
  }

  close(): void {
    this.#file.close();
  }
}

/**
 * The probing side of a join whose other side lies in partitions on disk: a Grace hash join that keeps the order of its
 * rows. They are spooled, and their keys go to the partitions with their positions. Each partition is then loaded and
 * answers its share, and the answers are merged by position beside the spool. All reads and writes are of whole blocks.
 *
 * In batch mode there is one such round, at the end. In stream mode there is also one whenever the input has been read
 * to the end of its log, or if it is endless, has brought as many rows as the partitions hold.
 */
export abstract class PartitionedJoin {
  protected readonly output: Output;
  protected readonly context: OperatorContext;
  protected readonly partitions: Partitions;
  #round: Round | undefined;
  #progress = NO_PROGRESS;

  constructor(output: Output, context: OperatorContext, partitions: Partitions) {
    this.output = output;
    this.context = context;
    this.partitions = partitions;
  }

  get waitingRows(): number {
    return this.#round?.spool.rowCount ?? 0;
  }

  /** Progress goes on in its place among the rows. */
  async advance(progress: Progress): Promise<void> {
    if (this.#progress.ended) return;
    const hasCaughtUp = progress.caughtUpAt > this.#progress.caughtUpAt;
    this.#progress = progress;
    const isEndless = this.context.believableUpTo() < Infinity;
    const isDue = this.hasManyRounds && (hasCaughtUp || (isEndless && this.waitingRows > this.partitions.recordCount));
    if (progress.ended) await this.#run(this.round(), true);
    else if (this.#round !== undefined && !isDue) return this.#round.spool.note(progress);
    else await this.flush();
    await this.output.advance(progress);
  }

  /** Joins the rows that wait. */
  async flush(): Promise<void> {
    if (this.#round !== undefined) await this.#run(this.#round, false);
  }

  protected get hasManyRounds(): boolean {
    return this.context.streaming;
  }

  protected round(): Round {
    return (this.#round ??= new Round(this.context.memory.spillFile('a join'), this.partitions));
  }

  /** Answers the probes, partition by partition, and adds logs of answers whose order is a position in the spool. */
  protected abstract answer(round: Round, answers: RecordLog[], isLast: boolean): Iterable<number>;

  /** Hands on the joined rows of a spooled batch, whose answers `merge` gives. */
  protected abstract emit(batch: Batch, position: number, merge: PositionMerge): Promise<void>;

  /** Hands on what follows the last probing row. */
  protected async finish(): Promise<void> {}

  async #run(round: Round, isLast: boolean): Promise<void> {
    const answers: RecordLog[] = [];
    for (const log of round.probes) log.flush();
    await inTurns(this.answer(round, answers, isLast));
    await inTurns(this.#replay(round, new PositionMerge(answers)));
    if (isLast) await this.finish();
    round.close();
    this.#round = undefined;
  }

  async *#replay(round: Round, merge: PositionMerge): AsyncGenerator<number, void> {
    for (const entry of round.spool.replay(this.output.keepsNoBatch === true)) {
      if ('progress' in entry) {
        await this.output.advance(entry.progress);
        continue;
      }
      merge.open(entry.position, entry.batch.length);
      await this.emit(entry.batch, entry.position, merge);
      yield entry.batch.length;
    }
  }
}
