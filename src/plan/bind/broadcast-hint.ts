import type { PlanNode } from '../../operators/node.js';
import type { Hint } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import { flowInto, mapInputs } from '../tree.js';

/** Marks the dimensions that a `BROADCAST` hint names, by their aliases or their tables. */
export function withBroadcasts(root: PlanNode, hints: readonly Hint[] = []): PlanNode {
  const broadcasts = hints.filter(({ name }) => name.text.toLowerCase() === 'broadcast');
  if (broadcasts.length === 0) return root;
  const known = flowInto(root).flatMap((node) =>
    node.kind === 'temporal-join' ? [node.alias, node.dimension.table] : [],
  );
  const named = new Set<string>();
  for (const { name, args } of broadcasts) {
    if (args.length === 0)
      throw scriptError('BROADCAST takes the versioned tables to read whole, as in BROADCAST(users)', name.span);
    for (const text of args) {
      named.add(text.toLowerCase());
      if (known.some((each) => each.toLowerCase() === text.toLowerCase())) continue;
      throw scriptError(
        `\`${text}\` is not a versioned table that this SELECT joins${didYouMean(text, known)}`,
        name.span,
      );
    }
  }
  const mark = (node: PlanNode): PlanNode => {
    const marked = mapInputs(node, mark);
    const isNamed =
      marked.kind === 'temporal-join' &&
      [marked.alias, marked.dimension.table].some((each) => named.has(each.toLowerCase()));
    return isNamed ? { ...marked, dimension: { ...marked.dimension, broadcast: true } } : marked;
  };
  return mark(root);
}
