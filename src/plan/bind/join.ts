import { call } from '../../expr/call.js';
import { conjunctsOf, columnExpr } from '../../expr/expression.js';
import { passed, project } from '../../operators/project/node.js';
import type { Join } from '../../sql/ast.js';
import { columnsNamed } from '../names.js';
import { type Binder, compute, type From } from './binder.js';
import { joinOf } from './join-plan.js';
import { bindJoinTerms, sharedNames } from './join-terms.js';
import { Scope } from './scope.js';

/** A join with no `FOR SYSTEM_TIME AS OF`: its terms decide whether it is an ordinary, interval or window join. */
export function bindRegularJoin(join: Join, binder: Binder): From {
  const type = join.type === 'cross' ? 'inner' : join.type;
  const left = binder.relation(join.left);
  const right = binder.relation(join.right);
  const { terms, scope } = bindJoinTerms(join, left, right, binder);
  const conditions = terms.flatMap((term) => conjunctsOf(term.condition()));
  const node = joinOf(type, [left.node, right.node], conditions, binder);
  const shared = join.natural ? sharedNames(left, right) : join.using;
  if (shared === undefined || type === 'inner' || type === 'left') return { node, columns: scope.columns, scope };

  // The left side may be missing, so a shared column is that of whichever side is there.
  const leftColumns = shared.map((name) => left.scope.column(name));
  const rightColumns = columnsNamed(shared, right.columns, right.scope.describe());
  const merged = leftColumns.map((column, index) =>
    compute(column.name, call('COALESCE', [columnExpr(column), columnExpr(rightColumns[index])]), [], binder),
  );
  const mergedScope = Scope.EMPTY.leadingWith(merged.map(({ column }) => column))
    .beside(left.scope, leftColumns)
    .beside(right.scope, rightColumns);
  return {
    node: project(node, [...node.output.map(passed), ...merged]),
    columns: mergedScope.columns,
    scope: mergedScope,
  };
}
