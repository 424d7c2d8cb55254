import { CacheLimit, Usage } from '../../state/memory/usage.js';
import type { OperatorContext } from '../operator.js';
import { Expiries } from '../rows/expiries.js';
import { StepMaps } from '../rows/step-maps.js';
import { type FrameRows, frameRowsIn, HeldFrameRows } from './frame-rows.js';
import { HeldPartitions, type Partitions, partitionsIn } from './partition.js';

export const OVER_PURPOSE = 'an OVER window';

/** What `OVER` keeps between stretches: in the storage if that has a back end, and else in memory up to the budget. */
export class OverState {
  readonly maps: StepMaps;
  readonly partitions: Partitions;
  readonly frameRows: FrameRows;
  readonly timers: Expiries;
  readonly #held: readonly (HeldPartitions | HeldFrameRows)[] = [];
  readonly #limit: CacheLimit | undefined;

  constructor(context: OperatorContext, name: string) {
    this.maps = new StepMaps(context, name, OVER_PURPOSE);
    this.partitions = partitionsIn(this.maps.open('partitions'));
    this.frameRows = frameRowsIn(this.maps.open('frames'));
    this.timers = new Expiries(this.maps.open('timers'));
    if (context.storage.hasBackend) return;
    this.#held = [
      (this.partitions = new HeldPartitions(this.partitions)),
      (this.frameRows = new HeldFrameRows(this.frameRows)),
    ];
    this.#limit = new CacheLimit(context.memory);
  }

  /** Call it after each batch, with whatever else the step holds. True if it has spilled, as the rest then should. */
  trim(usage = new Usage()): boolean {
    for (const { heapBytes } of this.#held) usage.heapBytes += heapBytes;
    if (!this.#limit?.isPassedBy(usage)) return false;
    for (const held of this.#held) held.spill();
    return true;
  }

  close(): void {
    this.maps.close();
    this.#limit?.release();
  }
}
