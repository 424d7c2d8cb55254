import { compileExpression } from '../../expr/compile.js';
import type { Expr } from '../../expr/expression.js';
import { type Batch, takeRows, withColumns } from '../../types/batch.js';
import { columnOf, valueAt } from '../../types/column.js';
import type { Value } from '../../types/value.js';
import { type Layout, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { FailingRows } from '../rows/failing-rows.js';

export interface UnnestSpec {
  readonly collection: Expr;
  readonly elements: readonly NamedColumn[];
  readonly spreads: boolean;
  readonly ordinality?: NamedColumn;
  readonly keepsEmpty: boolean;
}

const OUTPUT_ROWS_MAX = 8192;

/** One row for each element of an array, or entry of a map. */
export function unnest(
  output: Output,
  spec: UnnestSpec,
  columns: readonly NamedColumn[],
  kept: Layout,
  context: OperatorContext,
): Operator {
  const input = layoutOf(columns);
  const collectionOf = compileExpression(spec.collection, input, context.env);
  const failing = new FailingRows(context, columns);
  const made = spec.ordinality === undefined ? spec.elements : [...spec.elements, spec.ordinality];
  const positions = positionsIn([...input, ...layoutOf(made)], kept);

  function emit(batch: Batch, rows: number[], elements: Value[], ordinals: Value[]): Promise<void> {
    const repeated = takeRows(batch, Int32Array.from(rows));
    const columns = made.map(({ type }, field) => {
      if (field === spec.elements.length) return columnOf(type, ordinals);
      const fieldOf = (element: Value): Value => (element === null ? null : (element as Value[])[field]);
      return columnOf(type, spec.spreads ? elements.map(fieldOf) : elements);
    });
    return output.push(withColumns(repeated, pickColumns([...repeated.columns, ...columns], positions)));
  }

  return {
    async push(_, given) {
      const [batch, collections] = failing.attempt(given, (rows) => [rows, collectionOf(rows)] as const);
      let [rows, elements, ordinals]: [number[], Value[], Value[]] = [[], [], []];
      for (let row = 0; row < batch.length; row++) {
        const collection = (valueAt(collections, spec.collection.type, row) ?? []) as readonly Value[];
        const isPadded = collection.length === 0 && spec.keepsEmpty;
        for (let index = 0; index < (isPadded ? 1 : collection.length); index++) {
          rows.push(row);
          elements.push(isPadded ? null : collection[index]);
          ordinals.push(isPadded ? null : index + 1);
          if (rows.length < OUTPUT_ROWS_MAX) continue;
          await emit(batch, rows, elements, ordinals);
          [rows, elements, ordinals] = [[], [], []];
        }
      }
      if (rows.length > 0) await emit(batch, rows, elements, ordinals);
    },
    advance: (_, progress) => output.advance(progress),
  };
}
