import type { Expr } from '../../expr/expression.js';
import type { SortRules } from './sort.js';

/** What places a row. */
export function orderingReadsOf({ partitionBy, orderBy, ties, release }: SortRules): Expr[] {
  const due = typeof release === 'object' ? [release.time] : [];
  return [...partitionBy, ...[...orderBy, ...ties].map(({ expr }) => expr), ...due];
}
