import { type Batch, batchOf } from '../../types/batch.js';
import type { Operator, Output } from '../operator.js';
import { combineProgress, NO_PROGRESS, type Progress } from '../progress.js';

/** `UNION ALL`: rows pass as they come, and the watermark is the least of the inputs that are still active. */
export class Union implements Operator {
  readonly #output: Output;
  readonly #inputs: Progress[];
  readonly #readFirst: readonly boolean[];
  #progress = NO_PROGRESS;

  /** An input that is read first makes no progress until it has ended. */
  constructor(output: Output, inputCount: number, readFirst: readonly boolean[] = []) {
    this.#readFirst = readFirst;
    this.#output = output;
    this.#inputs = Array.from({ length: inputCount }, () => NO_PROGRESS);
  }

  push(input: number, batch: Batch): Promise<void> {
    if (batch.watermarks === null) return this.#output.push(batch);
    if (this.#readFirst[input]) return this.#output.push(batchOf(batch.length, batch.columns, batch.kinds));
    // A row that is late in its own source is not late here while another input is further behind.
    const others = this.#inputs.filter(({ ended, idle }, index) => index !== input && !ended && !idle);
    const ceiling = Math.min(...others.map(({ watermark }) => watermark));
    const watermarks = batch.watermarks.map((watermark) => Math.min(watermark, ceiling));
    return this.#output.push(batchOf(batch.length, batch.columns, batch.kinds, watermarks));
  }

  advance(input: number, progress: Progress): Promise<void> {
    if (progress.ended || !this.#readFirst[input]) this.#inputs[input] = progress;
    this.#progress = combineProgress(this.#inputs, this.#progress);
    return this.#output.advance(this.#progress);
  }
}
