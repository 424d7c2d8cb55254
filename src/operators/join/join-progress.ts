import { ValueState } from '../value-state.js';
import type { OperatorContext } from '../operator.js';
import { combineProgress, NO_PROGRESS, type Progress } from '../progress.js';

/** How far both sides of a join have come. Its watermark outlasts the run. */
export class JoinProgress {
  readonly #valueState: ValueState<[watermark: number]>;
  current = NO_PROGRESS;

  constructor({ storage }: OperatorContext, name: string) {
    this.#valueState = new ValueState(storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    const [watermark] = (await this.#valueState.load()) ?? [-Infinity];
    this.current = { ...NO_PROGRESS, watermark };
  }

  advance(sides: readonly Progress[]): void {
    const combined = combineProgress(sides, this.current);
    // The end moves no watermark, so that rows which a later run finds in the side that was behind are not late.
    this.current = combined.ended ? { ...combined, watermark: this.current.watermark } : combined;
  }

  snapshot(): void {
    this.#valueState.save([this.current.watermark]);
  }
}
