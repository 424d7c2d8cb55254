import { formatExpression } from '../../expr/print.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { Plan } from '../../plan/plan.js';
import { sourcesOf } from '../../plan/tree.js';
import { upstreamOf } from '../../runtime/create-operator.js';
import { badQuery, QueryError } from '../../runtime/queries/errors.js';
import type { NamedNode } from '../../runtime/state-names.js';
import { shortened } from '../../runtime/words.js';
import { didYouMean } from '../../types/suggest.js';
import { msOf, nanosOf } from '../../types/value.js';
import type { Question } from './answer.js';

const NAME_SHOWN_MAX = 200;

/** In the order in which the script has them, which is that of the counters too. */
export function temporalJoinsOf({ sinks }: Pick<Plan, 'sinks'>): TemporalJoinNode[] {
  const seen = new Set<NamedNode>();
  const joins: TemporalJoinNode[] = [];
  const visit = (node: NamedNode): void => {
    if (seen.has(node)) return;
    seen.add(node);
    for (const input of upstreamOf(node)) visit(input);
    if (node.kind === 'temporal-join') joins.push(node);
  };
  for (const sink of sinks) visit(sink);
  return joins;
}

/** The join that a question is about. Joins that would all give the same answer count as one. */
export function chooseJoin(plan: Plan, { dimension, alias }: Pick<Question, 'dimension' | 'alias'>): TemporalJoinNode {
  const all = temporalJoinsOf(plan);
  const joins = named(all, dimension, [
    (join) => [join.dimension.table, join.dimension.store],
    (join) => [join.alias],
    (join) => sourcesOf(join.dimension.input).map(({ table }) => table),
  ]);
  if (joins.length === 0) {
    const shown = shortened(dimension, NAME_SHOWN_MAX);
    const tables = all.map((join) => join.dimension.table);
    const cure = didYouMean(shown, tables) || '; only what the script inserts or prints counts';
    throw new QueryError('unknown-store', `no temporal join looks up \`${shown}\`${cure}`);
  }
  const labelOf = (join: TemporalJoinNode): string => {
    const use = joins.filter((each) => each.alias === join.alias).indexOf(join) + 1;
    return use === 1 ? join.alias : `${join.alias}#${use}`;
  };
  const labels = joins.map(labelOf).join(', ');
  if (alias !== undefined) {
    const chosen = named(joins, alias, [(join) => [labelOf(join)]]).at(0);
    if (chosen !== undefined) return chosen;
    throw badQuery(`no join of ${dimension} has the alias \`${shortened(alias, NAME_SHOWN_MAX)}\`; there is ${labels}`);
  }
  if (new Set(joins.map(clausesOf)).size === 1) return joins[0];
  throw badQuery(`${dimension} is joined in several ways, as ${labels}; choose one, as with --alias ${joins[0].alias}`);
}

/** By the first kind of name that any has. The case of a name matters only where it tells two apart. */
function named<T>(items: readonly T[], name: string, kinds: readonly ((item: T) => string[])[]): T[] {
  for (const spell of [(text: string) => text, (text: string) => text.toLowerCase()]) {
    for (const namesOf of kinds) {
      const found = items.filter((item) => namesOf(item).map(spell).includes(spell(name)));
      if (found.length > 0) return found;
    }
  }
  return [];
}

function clausesOf({ dimension, rules, condition }: TemporalJoinNode): string {
  const { comparison, fallsBack, within, orEarliest } = rules;
  return [
    dimension.store,
    comparison,
    fallsBack,
    msOf(within),
    nanosOf(within),
    orEarliest,
    condition && formatExpression(condition),
  ].join();
}
