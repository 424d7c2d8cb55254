import type { Batch } from '../types/batch.js';
import type { NamedColumn } from './layout.js';
import type { Operator, OperatorContext, Output } from './operator.js';
import { FailingRows } from './rows/failing-rows.js';

/** An operator that turns each batch into another and keeps nothing. */
export function mapBatches(output: Output, step: (batch: Batch) => Batch): Operator {
  return {
    keepsNoBatch: true,
    push: (_, batch) => output.push(step(batch)),
    advance: (_, progress) => output.advance(progress),
  };
}

/** As {@link mapBatches}, and sets aside the rows of `input` for which the step fails. */
export function mapRows(
  { output, context }: { readonly output: Output; readonly context: OperatorContext },
  input: readonly NamedColumn[],
  step: (batch: Batch) => Batch,
): Operator {
  const failing = new FailingRows(context, input);
  return mapBatches(output, (batch) => failing.attempt(batch, step));
}
