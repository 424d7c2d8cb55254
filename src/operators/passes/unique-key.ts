import type { Expr } from '../../expr/expression.js';

/** The column that an expression gives unchanged. */
export function passedIdOf(expr: Expr): number | undefined {
  if (expr.kind === 'call' && expr.name === '$NOT_NULL') return passedIdOf(expr.args[0]);
  return expr.kind === 'column' ? expr.id : undefined;
}
