import type { MemoryBudget, Reservation } from '../../state/memory/budget.js';
import type { SpillFile } from '../../state/memory/spill-file.js';
import type { Batch } from '../../types/batch.js';
import type { Column } from '../../types/column.js';
import { textBytesOf } from '../../types/gather.js';
import type { Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { Spool } from './spool.js';

/** A row's time and place, and for each column its NULL mark and a number or two offsets. */
const ROW_BYTES = 24;
const CELL_BYTES = 9;
const NESTED_BYTES = 200;

/**
 * Rows that reach a join before the side which it reads first has ended, as when one source feeds both. The join keeps
 * them while the budget allows. From then on they, and their progress, go to a spill file.
 */
export class EarlyRows {
  readonly #memory: MemoryBudget;
  #reservation: Reservation | undefined;
  #spilled: { readonly file: SpillFile; readonly spool: Spool } | undefined;

  constructor(memory: MemoryBudget) {
    this.#memory = memory;
  }

  get rowCount(): number {
    return this.#spilled?.spool.rowCount ?? 0;
  }

  /** False if the join is to keep the batch itself. */
  take(batch: Batch): boolean {
    if (this.#spilled === undefined) {
      const reservation = (this.#reservation ??= this.#memory.reserve());
      const bytes = batch.columns.reduce(
        (sum, column) => sum + bytesOf(column, batch.length),
        ROW_BYTES * batch.length,
      );
      // As much again is left to the other side, which is growing too.
      if (2 * (reservation.bytes + bytes) <= reservation.allowance() && reservation.resize(reservation.bytes + bytes))
        return false;
      const file = this.#memory.spillFile('a join');
      this.#spilled = { file, spool: new Spool(file) };
    }
    this.#spilled.spool.add(batch);
    return true;
  }

  /** False if no rows lie before the progress here. */
  takeProgress(progress: Progress): boolean {
    this.#spilled?.spool.note(progress);
    return this.#spilled !== undefined;
  }

  /** Once the join has dealt with the rows that it kept. */
  async replay(join: Output): Promise<void> {
    const spilled = this.#spilled;
    this.#reservation?.release();
    this.#reservation = this.#spilled = undefined;
    for (const entry of spilled?.spool.replay(false) ?? [])
      await ('batch' in entry ? join.push(entry.batch) : join.advance(entry.progress));
    spilled?.file.close();
  }
}

function bytesOf(column: Column, length: number): number {
  return length * (column.kind === 'nested' ? NESTED_BYTES : CELL_BYTES) + textBytesOf(column, length);
}
