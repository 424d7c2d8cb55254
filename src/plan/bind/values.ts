import { castTo } from '../../expr/coercion.js';
import { evaluateConstant } from '../../expr/compile.js';
import type { Expr } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import type { ValuesNode } from '../../operators/values/node.js';
import type { Values } from '../../sql/ast.js';
import { type Batch, batchFromRows } from '../../types/batch.js';
import { AsofError, scriptError } from '../../types/errors.js';
import { scalarsOf } from '../catalog/functions.js';
import { counted } from '../names.js';
import type { Binder, Bound, From } from './binder.js';
import { Scope } from './scope.js';
import { widen } from './union.js';

/** What a `SELECT` with no `FROM` reads. */
export function oneRow(): From {
  const node: PlanNode = { kind: 'values', rows: [[]], output: [] };
  return { node, columns: [], scope: Scope.EMPTY };
}

/** The cells, each of its own type. */
export function bindCells({ rows }: Values, binder: Binder): Expr[][] {
  const width = rows[0].values.length;
  return rows.map(({ values, span }) => {
    if (values.length === width) return values.map((value) => Scope.EMPTY.bind(value, binder));
    throw scriptError(
      `this row has ${counted(values.length, 'value')} and the first has ${width}; make them equal`,
      span,
    );
  });
}

export function bindValues(values: Values, binder: Binder): Bound {
  const cells = bindCells(values, binder);
  const output = cells[0].map((first, index) => {
    const name = `EXPR$${index}`;
    const type = cells.reduce(
      (sofar, row, at) => widen(sofar, row[index].type, name, values.rows[at].values[index].span),
      first.type,
    );
    return binder.columns.make(name, type);
  });
  const rows = cells.map((row) => row.map((cell, index) => castTo(cell, output[index].type)));
  return { node: { kind: 'values', rows, output }, columns: output };
}

/** Computes the rows before anything runs, so that a cell with no value is a mistake in the script. */
export function evaluateRows({ rows, output }: ValuesNode, { settings: { timeZone }, functions }: Binder): Batch {
  const environment = { timeZone, now: Date.now, functions: scalarsOf(functions, timeZone) };
  try {
    const values = rows.map((row) => row.map((cell) => evaluateConstant(cell, environment)));
    return batchFromRows(
      output.map(({ type }) => type),
      values,
    );
  } catch (error) {
    throw error instanceof AsofError ? scriptError(error.message) : error;
  }
}
