import { type Batch, rowAt, rowRange, takeRows } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import { placeAt } from '../../types/provenance.js';
import { failuresOf, isRowFault, type RowFailure } from '../../types/row-failures.js';
import type { Row } from '../layout.js';
import type { OperatorContext } from '../operator.js';
import { rowText } from './row-text.js';

/**
 * Takes the rows for which a step has no result out of its batches, and reports them. They are looked for only once the
 * step has failed, so other batches cost nothing.
 */
export class FailingRows {
  readonly #onFailedRow: OperatorContext['onFailedRow'];
  readonly #fields: readonly Field[];

  /** `fields` are the columns of the batches. */
  constructor({ onFailedRow }: Pick<OperatorContext, 'onFailedRow'>, fields: readonly Field[]) {
    this.#onFailedRow = onFailedRow;
    this.#fields = fields;
  }

  /** What `step` gives for the rows that do not fail. It must change nothing when it throws. */
  attempt<T>(batch: Batch, step: (batch: Batch) => T): T {
    for (let rest = batch; ; ) {
      try {
        return step(rest);
      } catch (error) {
        rest = takeRows(rest, this.report(rest, failuresOf(rest, step, error)));
      }
    }
  }

  /** Gives the other rows, unless a failure stops the run. */
  report(batch: Batch, failures: readonly RowFailure[]): Int32Array {
    if (this.#onFailedRow === undefined) throw failures[0].error;
    const types = this.#fields.map(({ type }) => type);
    for (const { row, error } of failures) {
      const text = rowText(this.#fields, rowAt(batch, types, row));
      this.#onFailedRow({ error, text, place: placeAt(batch.provenance, row) });
    }
    const failed = new Set(failures.map(({ row }) => row));
    return rowRange(0, batch.length).filter((row) => !failed.has(row));
  }

  /** A group's row, or undefined if an aggregate has no result for it. `keyOf` gives its first columns. */
  ofGroup(rowOf: () => Row | undefined, keyOf: () => Row, ordinal?: number): Row | undefined {
    try {
      return rowOf();
    } catch (error) {
      if (this.#onFailedRow === undefined || !isRowFault(error)) throw error;
      const key = keyOf();
      this.#onFailedRow({ error, text: rowText(this.#fields.slice(0, key.length), key), ordinal });
      return undefined;
    }
  }
}
