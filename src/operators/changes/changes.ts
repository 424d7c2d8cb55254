import { columnExpr } from '../../expr/expression.js';
import { type Batch, batchOf, RowKind } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { STRING } from '../../types/data-type.js';
import { compileGroupKeys } from '../aggregate/group-keys.js';
import { type Layout, layoutOf, narrowing } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { mapBatches } from '../stateless.js';
import { FinalTable } from './final-table.js';
import { RowsByKey } from './rows-by-key.js';
import type { ChangesSpec } from './spec.js';
import { asUpserts, withoutIdleUpdates } from './updates.js';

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
