import type { GroupLimits } from '../aggregate/group-table.js';
import type { NamedColumn } from '../layout.js';

/**
 * What a final table that has changed gives in a later run on the same state: all its rows; the new ones, and retractions
 * of those that are gone; or just the new ones, where it is an error if any is gone.
 */
export type LaterRows = 'whole' | 'changed' | 'added';

/**
 * Inside a plan, an insert or an update adds a row, and a retraction or a delete takes back a row that it gives in
 * full. These steps lead into that form and out of it.
 */
export interface ChangesSpec {
  /**
   * - `normalize`: from a source's upserts and deletes by key.
   * - `upsert`: to upserts and deletes by key.
   * - `final`: to the table that is left at the end, as inserts.
   * - `label`: to inserts, whose first column says the kind.
   */
  readonly form: 'normalize' | 'upsert' | 'final' | 'label';
  readonly keys: readonly NamedColumn[];
  /**
   * Whether it can do without state. For `upsert`, no key ever has two rows. For `final`, the input gives only its
   * final rows unless a later run may resume the state.
   */
  readonly isPlain: boolean;
  /** For `final`, which by default gives the whole table again. `table` is where its rows come from. */
  readonly later?: { readonly rows: LaterRows; readonly table: string };
  readonly limits: GroupLimits;
  /** Any of the input's columns, after the label if there is one. */
  readonly output: readonly NamedColumn[];
}
