import type { Expr } from '../../expr/expression.js';
import { sortedAs } from '../../state/rows/column-keys.js';
import { sameType } from '../../types/data-type.js';
import { formatOrderKey } from '../aggregate/aggregates.js';
import type { UnaryNode } from '../node.js';
import { NANOSECOND_NOTE, type Words } from '../passes/explain.js';
import { among, type ColumnIds, idsOf, type Pruning, reading } from '../passes/pruning.js';
import type { SortRules } from '../sort/sort.js';
import type { Ordering } from './entries.js';

/** What places a row. */
export function orderingReadsOf({ partitionBy, orderBy, ties, release }: SortRules): Expr[] {
  const due = typeof release === 'object' ? [release.time] : [];
  return [...partitionBy, ...[...orderBy, ...ties].map(({ expr }) => expr), ...due];
}

export function describeOrdering({ partitionBy, orderBy }: Ordering, words: Words): (string | false)[] {
  const keys = orderBy.map((key) =>
    formatOrderKey(key, (expr) => words.expr(expr) + (sameType(sortedAs(expr.type), expr.type) ? '' : NANOSECOND_NOTE)),
  );
  return [partitionBy.length > 0 && `key: ${words.exprs(partitionBy)}`, keys.length > 0 && `order: ${keys.join(', ')}`];
}

export function describeRelease({ release, best }: SortRules, words: Words): (string | false)[] {
  const when =
    typeof release === 'object' ? `as the watermark passes ${words.expr(release.time)}` : release && 'as they come';
  return [`in stream mode, gives rows: ${when ?? 'at the end'}`, best !== undefined && `holds the first: ${best}`];
}

export function pruneOrdered<N extends UnaryNode & SortRules>(
  node: N,
  reads: readonly Expr[],
  needed: ColumnIds,
  pruning: Pruning,
): N {
  const showsLate = node.release !== undefined && pruning.kept.ofLateRows;
  const read = showsLate ? idsOf(node.input.output) : reading(needed, [...orderingReadsOf(node), ...reads]);
  return { ...node, input: pruning.prune(node.input, read), output: among(node.output, needed) };
}
