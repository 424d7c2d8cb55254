import { call } from '../../expr/call.js';
import { conjunctsOf, type Expr, literal } from '../../expr/expression.js';
import { type Computed, isPassed, passed, project } from '../../operators/project/node.js';
import type { Versions } from './binder.js';
import { allOf } from './conditions.js';
import { keepsFirst } from './latest.js';

// A view over a versioned table is versioned too: at each time it is that view of the table at that time.

/** No version is removed, since that would bring back the one before it. */
export function filterVersions(versions: Versions, condition: Expr): Versions {
  const { rank } = versions;
  const terms = conjunctsOf(condition);
  const others = terms.filter((term) => rank === undefined || !keepsFirst(term, rank));
  return {
    ...versions,
    visible: allOf([versions.visible, ...others]),
    rank: others.length < terms.length ? undefined : rank,
  };
}

/** Keeps the earlier columns too, for the key and the time; pruning drops those that nothing reads. */
export function projectVersions(versions: Versions, columns: readonly Computed[]): Versions {
  const { rows, visible } = versions;
  const added = columns
    .filter((computed) => !isPassed(computed))
    .map(({ column, expr }) => ({ column, expr: visible && expr.kind === 'call' ? onlyIf(visible, expr) : expr }));
  return { ...versions, rows: project(rows, [...rows.output.map(passed), ...added]) };
}

/** `SELECT a / b ... WHERE b <> 0` must not fail on the versions that its filter hides. */
function onlyIf(visible: Expr, expr: Expr): Expr {
  return call('IF', [visible, expr, literal(null, expr.type)]);
}
