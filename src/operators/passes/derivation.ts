import { columnIdsOf, type Expr } from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import { isNumeric } from '../../types/data-type.js';
import type { NamedColumn } from '../layout.js';
import type { Spelling } from './signature.js';

/** How a column that a step makes comes of its inputs. Stored state is matched by this, and an erase follows it. */
export type Derivation = { readonly column: NamedColumn } & (
  | /** The value of an expression in one row. */
  { readonly kind: 'computed'; readonly expr: Expr }
  /** The value of one of these columns, each of another input. */
  | { readonly kind: 'merged'; readonly sources: readonly NamedColumn[] }
  /** Anything else that is made of `from` in the row or its group. `origin` names it in signatures. */
  | { readonly kind: 'derived'; readonly from: readonly Expr[]; origin(spelling: Spelling): string }
  /** The same, but of `from` in any of the rows that agree with it in `partitionBy`. */
  | {
      readonly kind: 'mixed';
      readonly from: readonly Expr[];
      readonly partitionBy: readonly Expr[];
      origin(spelling: Spelling): string;
    }
);

/** The column that an expression gives unchanged, but for the widening that a join may add. */
export function copiedId(marked: Expr): number | undefined {
  const expr = unmarked(marked);
  if (expr.kind === 'column') return expr.id;
  if (expr.kind !== 'call' || expr.name !== 'CAST') return undefined;
  const [{ type }] = expr.args;
  const keepsValue = type.kind === expr.type.kind || (isNumeric(type) && isNumeric(expr.type));
  return keepsValue ? copiedId(expr.args[0]) : undefined;
}

export function idsReadBy(exprs: readonly Expr[]): number[] {
  return exprs.flatMap((expr) => [...columnIdsOf(expr)]);
}
