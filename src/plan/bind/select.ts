import type { Expr } from '../../expr/expression.js';
import { project } from '../../operators/project/node.js';
import type { ExpressionItem, Select } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { checkHints } from '../catalog/hints.js';
import { withBroadcasts } from './broadcast-hint.js';
import { withUniqueNames } from '../names.js';
import { type Binder, type Bound, computeAll, type From } from './binder.js';
import { bindOver } from './over.js';
import { filterRows } from './top-n.js';
import { asCondition } from './scope.js';
import { oneRow } from './values.js';
import { filterVersions, projectVersions } from './versions.js';
import { distinctRows } from './aggregate.js';
import { bindGrouping } from './grouping.js';
import { withSubqueries } from './subquery.js';
import { sessionsOfFiltered } from './window-function.js';

const WIDTH_MAX = 5000;

export function bindSelect(select: Select, binder: Binder): Bound {
  checkHints(select.hints, ['broadcast']);
  let from = select.from ? binder.relation(select.from) : oneRow();
  from = { ...from, node: withBroadcasts(from.node, select.hints) };
  if (select.where) {
    binder.conditions.add(select.where);
    from = withSubqueries(from, select.where, binder, select.where);
    const condition = from.scope.bindCondition(select.where, 'WHERE', binder);
    const sessions = select.groupBy && sessionsOfFiltered(from.node, condition);
    from = sessions ? { ...from, node: sessions } : filtered(from, condition, binder);
  }
  from = bindGrouping(select, from, binder);
  from = withSubqueries(from, [select.items, select.qualify, select.windows], binder);

  const items: { name: string; expr: Expr }[] = [];
  const over = bindOver(select, from, binder);
  from = over.from;
  for (const item of select.items) {
    if (item.kind === 'star') {
      items.push(...from.scope.expand(item, binder));
    } else {
      const expr = from.scope.bind(item.expression, binder, over.columnOf);
      items.push({ name: nameOf(item, expr, items.length), expr });
    }
  }
  if (items.length > WIDTH_MAX) {
    throw scriptError(`this SELECT gives over ${WIDTH_MAX} columns; list those that you need`, select.span);
  }
  if (select.qualify) {
    const aliases = items.map(({ name, expr }) => [name, expr] as const);
    const condition = asCondition(
      from.scope.bindWith(select.qualify, aliases, binder, over.columnOf),
      'QUALIFY',
      select.qualify,
    );
    from = filtered(from, condition, binder);
  }

  const columns = computeAll(withUniqueNames(items), from.node.output, binder);
  const node = project(from.node, columns);
  const versions = from.versions && projectVersions(from.versions, columns);
  const bound = { node, columns: node.output, versions };
  return select.distinct ? distinctRows(bound, binder) : bound;
}

function filtered(from: From, condition: Expr, binder: Binder): From {
  return {
    ...from,
    node: filterRows(from.node, condition, binder),
    versions: from.versions && filterVersions(from.versions, condition),
  };
}

function nameOf({ alias, expression }: ExpressionItem, expr: Expr, position: number): string {
  if (alias !== undefined) return alias.text;
  if (expression.kind === 'field') return expression.field.text;
  if (expression.kind !== 'reference') return `EXPR$${position}`;
  return expr.kind === 'column' ? expr.name : expression.path[expression.path.length - 1].text;
}
