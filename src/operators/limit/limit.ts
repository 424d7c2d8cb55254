import { type Batch, sliceRows } from '../../types/batch.js';
import { ValueState } from '../value-state.js';
import { Demand, type Operator, type OperatorContext, type Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';

/** `LIMIT` and `OFFSET`. Once it is full it ends its output, and wants no more input. */
export class Limit implements Operator {
  readonly #output: Output;
  readonly #from: number;
  readonly #to: number;
  readonly #valueState: ValueState<[seen: number]>;
  readonly #endsEarly: boolean;
  #seen = 0;
  #progress = NO_PROGRESS;

  constructor(output: Output, { storage, pause }: OperatorContext, name: string, offset: number, count: number) {
    this.#output = output;
    this.#from = offset;
    this.#to = offset + count;
    this.#endsEarly = pause === undefined;
    this.#valueState = new ValueState(storage, name);
  }

  async restore(): Promise<void> {
    [this.#seen] = (await this.#valueState.load()) ?? [0];
  }

  async push(_: number, batch: Batch): Promise<void> {
    const from = Math.max(0, this.#from - this.#seen);
    const to = Math.min(batch.length, this.#to - this.#seen);
    this.#seen += Math.max(0, to);
    if (from < to) await this.#output.push(sliceRows(batch, from, to));
    await this.tick();
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (!this.#progress.ended) await this.#output.advance((this.#progress = progress));
  }

  async tick(): Promise<void> {
    if (this.#endsEarly && this.#seen >= this.#to)
      await this.advance(0, { ...this.#progress, caughtUpAt: Infinity, ended: true });
  }

  demand(): Demand {
    return this.#seen >= this.#to ? Demand.none : Demand.wanted;
  }

  snapshot(): void {
    this.#valueState.save([this.#seen]);
  }
}
