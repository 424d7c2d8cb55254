import { columnIdsOf, type Expr } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import type { MatchRules } from '../../operators/temporal-join/rules.js';
import type { Join } from '../../sql/ast.js';
import { formatType, isMoment, isNumeric } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import type { Binder, From } from './binder.js';
import { allOf } from './conditions.js';
import { joinDimension } from './dimension.js';
import { bindJoinTerms, inColumnOrder, joinsSides, joinTypeOf, type Term } from './join-terms.js';
import { pairOf } from './join-types.js';

/** `ASOF JOIN`: the nearest row that passes the other conditions. */
export function bindAsofJoin(join: Join, binder: Binder): From {
  if (join.systemTime) {
    throw scriptError('ASOF JOIN takes its time from ON; remove ASOF or FOR SYSTEM_TIME AS OF', join.systemTime.span);
  }
  const type = joinTypeOf(join, 'ASOF JOIN');
  const left = binder.relation(join.left);
  const right = binder.relation(join.right);
  const { terms, scope } = bindJoinTerms(join, left, right, binder);
  const across = terms.filter(joinsSides);
  const keyTerms = inColumnOrder(across.filter((term) => term.across.operator === '='));
  const timeTerm = across.find((term) => term.across.operator !== '=');
  const others = terms.filter((term) => ![timeTerm, ...(keyTerms as Term[])].includes(term));
  const condition = allOf(others.map((term) => term.condition()));
  if (timeTerm === undefined) {
    throw scriptError(
      'ASOF JOIN needs an inequality between its two sides to give the time; add one such as `AND e.ts >= d.ts`',
      join.on?.span ?? join.right.span,
    );
  }
  const time = pairOf(timeTerm.across, binder);
  const timeType = time.version.type;
  if (!isMoment(timeType) && !isNumeric(timeType) && timeType.kind !== 'time') {
    throw scriptError(
      `the first inequality of ASOF JOIN gives the time, and ${formatType(timeType)} is none; put first one that compares dates, timestamps or numbers`,
      timeTerm.across.span,
    );
  }
  const comparison = timeTerm.across.operator as MatchRules['comparison'];
  const rules: MatchRules = { type, comparison, fallsBack: true, within: Infinity, orEarliest: false };
  const keys = keyTerms.map((term) => pairOf(term.across, binder));
  return joinDimension(
    { join, left, right, scope, rows: candidatesOf(right, timeTerm.across.right, join), keys, time, condition, rules },
    binder,
  );
}

/** Of a `DISTINCT ON` view, all its versions. */
function candidatesOf(right: From, time: Expr, join: Join): PlanNode {
  const { versions } = right;
  if (versions?.origin !== 'latest' || versions.rank !== undefined || versions.problem) return right.node;
  // With the join's time in its key, the view only says which row stands for each time.
  const read = columnIdsOf(time);
  if (versions.keys.some((key) => [...columnIdsOf(key)].some((id) => read.has(id)))) return right.node;
  if (versions.visible === undefined) return versions.rows;
  throw scriptError(
    `ASOF JOIN would bring back older versions where the filter in ${right.scope.describe()} hides one; join it with FOR SYSTEM_TIME AS OF`,
    join.right.span,
  );
}
