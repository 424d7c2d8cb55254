import type { Batch } from '../../types/batch.js';
import { Demand, type Operator, type OperatorContext } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import { EarlyRows } from '../rows/early-rows.js';
import { compileTimes } from '../temporal-join/times.js';
import { WaitingEvents, waitingMapOf } from '../temporal-join/waiting-events.js';
import { type JoinSpec, otherSide, type Side } from './join-rules.js';

const NO_ROWS = new Int32Array(0);

/**
 * Shows a join all of its bounded side before anything of the other. That one is paused; rows of it that come all the
 * same, as when its source also feeds something else, wait here. Where the end is a pause, the bounded side may grow, so
 * they go on to a join that keeps them, and only their progress waits.
 */
export class BuildFirst implements Operator {
  readonly #join: Operator;
  readonly #context: OperatorContext;
  readonly #build: Side;
  readonly #early: WaitingEvents;
  /** Absent where the rows that wait are stored. */
  readonly #spilling: EarlyRows | undefined;
  #isBuilt = false;
  #probeProgress = NO_PROGRESS;

  constructor(join: Operator, context: OperatorContext, { name, columns }: JoinSpec, build: Side) {
    const { env, storage } = context;
    const stored = storage.hasBackend ? storage.map(waitingMapOf(name)) : undefined;
    this.#join = join;
    this.#context = context;
    this.#build = build;
    this.#early = new WaitingEvents(columns[otherSide(build)], compileTimes(undefined, [], env, 0), stored);
    this.#spilling = stored ? undefined : new EarlyRows(context.memory);
  }

  get waitingRows(): number {
    return this.#join.waitingRows ?? 0;
  }

  async restore(): Promise<void> {
    await this.#early.restore(this.#context.now(), 'the other side of a join');
    await this.#join.restore?.();
  }

  async push(input: number, batch: Batch): Promise<void> {
    if (input === this.#build || this.#isBuilt || this.#context.pause) await this.#join.push(input, batch);
    else if (!this.#spilling?.take(batch))
      this.#early.add(this.#early.groupOf(batch), this.#context.now(), this.#probeProgress);
  }

  async advance(input: number, progress: Progress): Promise<void> {
    const probe = otherSide(this.#build);
    if (input === probe) {
      this.#probeProgress = progress;
    } else if (progress.ended) {
      this.#isBuilt = true;
      await this.#join.advance(input, progress);
      for (const group of this.#early.groups()) {
        this.#early.keep(group, NO_ROWS);
        await this.#join.push(probe, group.batch);
      }
      // All the rows come before any progress, which is therefore never spilled.
      await this.#spilling?.replay({
        push: (batch) => this.#join.push(probe, batch),
        advance: () => Promise.resolve(),
      });
    }
    if (this.#isBuilt) await this.#join.advance(probe, this.#probeProgress);
  }

  demand(input: number): Demand {
    if (input === this.#build) return Demand.needed;
    return this.#isBuilt ? Demand.wanted : Demand.paused;
  }

  snapshot(): void {
    this.#early.snapshot();
    this.#join.snapshot?.();
  }

  async close(): Promise<void> {
    await this.#join.close?.();
  }
}
