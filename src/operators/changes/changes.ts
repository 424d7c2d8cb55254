import { columnExpr } from '../../expr/expression.js';
import { type Batch, batchOf, RowKind } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { STRING } from '../../types/data-type.js';
import { compileGroupKeys } from '../aggregate/group-keys.js';
import type { GroupLimits } from '../aggregate/group-table.js';
import { type Layout, layoutOf, type NamedColumn, narrowing } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { mapBatches } from '../stateless.js';
import { FinalTable } from './final-table.js';
import { RowsByKey } from './rows-by-key.js';
import { asUpserts, withoutIdleUpdates } from './updates.js';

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

/** By row kind, as Flink prints them. */
const LABELS = ['+I', '-U', '+U', '-D'];

export function createChanges(
  output: Output,
  context: OperatorContext,
  name: string,
  spec: ChangesSpec,
  input: Layout,
): Operator {
  const { form, isPlain } = spec;
  const shown = narrowing(input, layoutOf(spec.output.slice(form === 'label' ? 1 : 0)));
  if (form === 'label') return mapBatches(output, (batch) => labelled(withoutIdleUpdates(shown(batch))));
  if (form === 'final') {
    return isPlain && !context.storage.resumable
      ? mapBatches(output, shown)
      : new FinalTable(output, context, name, spec, input);
  }
  if (!isPlain) return new RowsByKey(output, context, name, spec, input);
  const keysOf = compileGroupKeys(spec.keys.map(columnExpr), input, context.env);
  return mapBatches(output, (changed) => {
    const batch = withoutIdleUpdates(changed);
    return shown(batch.kinds === null ? batch : asUpserts(batch, keysOf(batch)));
  });
}

function labelled({ length, columns, kinds }: Batch): Batch {
  const labels = Array.from({ length }, (_, row) => LABELS[kinds?.[row] ?? RowKind.insert]);
  return batchOf(length, [columnOf(STRING, labels), ...columns]);
}
