import type { MaybePromise } from '../../types/value.js';
import { PASSED, type Row, type Stepper } from './cursors.js';
import { ScanPace } from '../../runtime/queries/pace.js';

export interface PlacedRow {
  readonly partition: number;
  readonly row: Row;
}

export interface Lane {
  readonly partition: number;
  open(): MaybePromise<Stepper>;
}

/** Some of the next rows. It is empty when a search has paused, so that its reader can give up there. */
export type RowBatches = AsyncGenerator<PlacedRow[], void>;

const BATCH_ROWS = { first: 16, most: 512 };
const BATCH_BYTES = 1 << 20;

interface Head {
  readonly partition: number;
  readonly step: Stepper;
  row: Row | typeof PASSED | undefined;
}

/** Merges partitions by position; equal positions come in the order of their partitions. */
export async function* merged(lanes: readonly Lane[], reverse: boolean, pace = new ScanPace()): RowBatches {
  /** Those whose next row is not known yet. At the start all partitions are asked at once. */
  const due = await Promise.all(
    lanes.map(async (lane): Promise<Head> => {
      const step = await lane.open();
      return { partition: lane.partition, step, row: await step() };
    }),
  );
  /** The one with the next row is last. */
  const heads: Head[] = [];
  let batch: PlacedRow[] = [];
  let [bytes, rowsMax] = [0, BATCH_ROWS.first];
  for (;;) {
    const isPausing = pace.isDue();
    if (isPausing || batch.length === rowsMax || bytes > BATCH_BYTES) {
      yield batch;
      [batch, bytes, rowsMax] = [[], 0, Math.min(2 * rowsMax, BATCH_ROWS.most)];
      if (isPausing) await pace.pause();
    }
    const head = due.at(-1);
    if (head?.row === PASSED) {
      const row = head.step();
      head.row = row instanceof Promise ? await row : row;
    } else if (head !== undefined) {
      due.pop();
      if (head.row !== undefined) insert(heads, head, reverse);
    } else {
      const next = heads.pop();
      if (!next?.row) break;
      batch.push({ partition: next.partition, row: next.row });
      bytes += next.row.value.length;
      next.row = PASSED;
      due.push(next);
    }
  }
  if (batch.length > 0) yield batch;
}

function insert(heads: Head[], head: Head, reverse: boolean): void {
  const { position } = head.row as Row;
  let at = heads.length;
  for (; at > 0; at--) {
    const other = heads[at - 1];
    const otherPosition = (other.row as Row).position;
    if (otherPosition === position ? other.partition > head.partition : otherPosition > position !== reverse) break;
    heads[at] = other;
  }
  heads[at] = head;
}

/** One partition after the other, so that only one page is in memory. */
export async function* sequential(lanes: readonly Lane[], reverse: boolean): RowBatches {
  const pace = new ScanPace();
  for (const lane of lanes) yield* merged([lane], reverse, pace);
}
