import { columnExpr, type Expr, sameExpression } from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import type { AggregateCall } from '../../operators/aggregate/accumulator.js';
import { exprsOf } from '../../operators/aggregate/aggregates.js';
import type { Expression, Select } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { matching } from '../names.js';
import { aggregateOf } from './aggregate.js';
import { aggregatesIn } from './aggregate-call.js';
import { type Binder, type From, unsupported } from './binder.js';
import { filter } from './conditions.js';
import { asCondition } from './scope.js';
import { bindGroupKeys } from './group-window.js';
import { walk } from './walk.js';
import { withSubqueries } from './subquery.js';
import { columnWithId } from '../columns.js';

/**
 * Applies `GROUP BY` and `HAVING`, if the `SELECT` aggregates. The scope that it then gives binds the aggregates and
 * the keys, and refuses every other column.
 */
export function bindGrouping(select: Select, given: From, binder: Binder): From {
  const { items, having, qualify, windows, groupBy } = select;
  const found = aggregatesIn([items, having, qualify, windows], binder);
  if (groupBy === undefined && having === undefined && found.length === 0) return given;

  const written = (groupBy ?? []).map((key) => keyIn(key, select, given));
  const rows = withSubqueries(given, [written, found.map(([node]) => node)], binder);
  const { from, keys } = bindGroupKeys(written, select, rows, binder);
  const { scope } = from;
  const calls: AggregateCall[] = [];
  const indexes = new Map<Expression, number>();
  for (const [node, bind] of found) {
    const call = bind((expression) => scope.bind(expression, binder));
    const index = calls.findIndex((other) => isSameCall(call, other));
    indexes.set(node, index < 0 ? calls.push(call) - 1 : index);
  }
  const aggregate = aggregateOf(from.node, keys, calls, binder);

  const isUngrouped = (id: number): boolean =>
    !!columnWithId(from.node.output, id) && !columnWithId(aggregate.output, id);

  function regrouped(expr: Expr, source: Expression | undefined): Expr {
    const key = aggregate.keys.find((each) => sameExpression(unmarked(each.expr), expr));
    if (key !== undefined) return expr.kind === 'column' ? expr : columnExpr(key.column);
    if (expr.kind === 'call') return { ...expr, args: expr.args.map((arg) => regrouped(arg, source)) };
    if (expr.kind === 'literal' || !isUngrouped(expr.id)) return expr;
    throw scriptError(
      `\`${expr.name}\` may differ within a group; add it to GROUP BY, or aggregate it, as in MAX(${expr.name})`,
      source?.span ?? select.span,
    );
  }

  const grouped = scope.grouped({
    intercept: (node) => {
      const index = indexes.get(node);
      return index === undefined ? undefined : columnExpr(aggregate.calls[index].column);
    },
    finish: regrouped,
  });
  const groups = { node: aggregate, columns: from.columns, scope: grouped };
  if (having === undefined) return groups;
  const named = items.flatMap((item) =>
    item.kind === 'expression' && item.alias && mentions(having, item.alias.text, from)
      ? { name: item.alias.text, expression: item.expression }
      : [],
  );
  const tested = withSubqueries(groups, [having, named], binder, having);
  const aliases = named.map(({ name, expression }) => [name, tested.scope.bind(expression, binder)] as const);
  const condition = asCondition(tested.scope.bindWith(having, aliases, binder), 'HAVING', having);
  return { ...tested, node: filter(tested.node, condition) };
}

/** Whether the expression uses a name that no column has. */
function mentions(expression: Expression, name: string, { scope }: From): boolean {
  let isFound = false;
  walk(expression, (node) => {
    if (node.kind !== 'reference' || matching(node.path[0], scope.columns).length > 0) return false;
    return (isFound ||= matching(node.path[0], [{ name }]).length > 0);
  });
  return isFound;
}

/** What an item of `GROUP BY` stands for: it may be the place or the alias of a selected column. */
function keyIn(key: Expression, { items }: Select, from: From): Expression {
  if (
    key.kind === 'reference' &&
    key.path.length === 1 &&
    key.path[0].text.toUpperCase() === 'ALL' &&
    !from.scope.knows(key.path)
  ) {
    throw unsupported('GROUP BY ALL', 'list the columns, or their places, as in GROUP BY 1, 2', key.span);
  }
  if (key.kind === 'literal' && key.type === 'number' && /^\d+$/.test(key.text)) {
    const item = items.slice(0, Number(key.text)).some(({ kind }) => kind === 'star')
      ? undefined
      : items[Number(key.text) - 1];
    if (item?.kind === 'expression') return item.expression;
    throw scriptError(`the SELECT lists no column ${key.text}; write the column's name`, key.span);
  }
  const named = items.find(
    (item) =>
      item.kind === 'expression' &&
      item.alias &&
      key.kind === 'reference' &&
      key.path.length === 1 &&
      mentions(key, item.alias.text, from),
  );
  return named?.kind === 'expression' ? named.expression : key;
}

function isSameCall(a: AggregateCall, b: AggregateCall): boolean {
  const traitsOf = ({ distinct, keepsNulls, args, order }: AggregateCall): string =>
    [distinct, keepsNulls, args.length, ...order.flatMap((key) => [key.descending, key.nullsFirst])].join();
  const [left, right] = [exprsOf(a), exprsOf(b)];
  return (
    a.function.name === b.function.name &&
    traitsOf(a) === traitsOf(b) &&
    left.length === right.length &&
    left.every((expr, index) => sameExpression(expr, right[index]))
  );
}
