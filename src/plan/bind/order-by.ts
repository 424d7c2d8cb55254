import { columnExpr, type Expr } from '../../expr/expression.js';
import type { OrderKey } from '../../operators/aggregate/accumulator.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { computedOf } from '../../operators/project/node.js';
import type { Expression, ExpressionItem, OrderedQuery, Query, Select } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { columnWithId, isProcessingTime } from '../columns.js';
import { counted, matching } from '../names.js';
import { isBounded, tableOf } from '../tree.js';
import { aggregateNamed } from './aggregate-call.js';
import type { Binder, Bound } from './binder.js';
import { orderCure, orderDueOf, orderKeyOf, windowDueOf, withSourceOrder } from './ordering.js';
import { Scope } from './scope.js';
import { finalRows } from './updating.js';
import { walk } from './walk.js';

/** `ORDER BY`, `LIMIT` and `OFFSET`. */
export function bindOrdered(query: OrderedQuery, binder: Binder): Bound {
  const { offset = 0, limit: count = Infinity } = query;
  const bound = query.orderBy.length > 0 ? bindOrderBy(query, offset + count, binder) : binder.query(query.input);
  if (query.orderBy.length > 0 && offset === 0 && count === Infinity) return bound;
  const input = finalRows(bound.node, binder, 'LIMIT', query.span);
  return { node: { kind: 'limit', input, offset, count, output: input.output }, columns: bound.columns };
}

/** The query's rows in its order. Only the first `count` of them will be read. */
function bindOrderBy(query: OrderedQuery, count: number, binder: Binder): Bound {
  const written = query.orderBy.map(({ expression }) => expression);
  const hidden = written.filter((expression) => needsInput(expression, query.input, binder));
  const bound = binder.query(withItems(query.input, hidden));
  const columns = bound.columns.slice(0, bound.columns.length - hidden.length);
  const keys = query.orderBy.map((item) => {
    const { expression } = item;
    const extra = hidden.includes(expression) ? bound.columns[columns.length + hidden.indexOf(expression)] : undefined;
    return orderKeyOf(item, extra ? originalOf(extra, bound.node) : selected(expression, query.input, columns, binder));
  });
  const rows = finalRows(bound.node, binder, 'ORDER BY', query.orderBy[0].span);
  return { node: sorted(rows, keys, count, query, binder), columns };
}

function sorted(rows: PlanNode, orderBy: OrderKey[], count: number, query: OrderedQuery, binder: Binder): PlanNode {
  const { input, ties } = withSourceOrder(rows, false, binder);
  const node = { kind: 'sort', input, partitionBy: [], orderBy, ties, output: rows.output } as const;
  if (isBounded(rows)) return { ...node, best: count < Infinity ? count : undefined };
  const [{ expr, descending }] = orderBy;
  if (!descending && isProcessingTime(expr, rows.output)) return { ...node, release: 'on-arrival' };
  const release = orderDueOf(orderBy, rows, binder) ?? (descending ? undefined : windowDueOf(expr, rows));
  if (release !== undefined) return { ...node, release };
  throw scriptError(
    `${tableOf(rows)} has no end, so a row that sorts first may always come; ${orderCure(rows)}, or keep the first rows as an updating result with QUALIFY ROW_NUMBER() OVER (ORDER BY ...) <= 10`,
    query.orderBy[0].span,
  );
}

function withItems(query: Query, expressions: readonly Expression[]): Query {
  if (query.kind !== 'select' || expressions.length === 0) return query;
  const items = expressions.map(
    (expression, index): ExpressionItem => ({ kind: 'expression', expression, alias: { text: `$order${index}` } }),
  );
  return { ...query, items: [...query.items, ...items] };
}

/** A column that is selected twice is copied, and only the first says what it is of a window. */
function originalOf(column: PlanColumn, node: PlanNode): Expr {
  const source = node.kind === 'project' ? computedOf(node).find((each) => each.column.id === column.id) : undefined;
  return source?.expr.kind === 'column' && columnWithId(node.output, source.expr.id) ? source.expr : columnExpr(column);
}

/** Whether the expression must be computed inside the `SELECT`, as it cannot be from what that gives. */
function needsInput(expression: Expression, query: Query, binder: Binder): boolean {
  if (query.kind !== 'select' || query.distinct || ordinalOf(expression) !== undefined) return false;
  const names = query.items.flatMap((item) => {
    if (item.kind === 'star') return [];
    const name = item.alias ?? (item.expression.kind === 'reference' ? item.expression.path.at(-1) : undefined);
    return name ? { name: name.text } : [];
  });
  let needs = false;
  walk(expression, (node) => {
    if (node.kind === 'call') needs ||= node.over !== undefined || aggregateNamed(node, binder) !== undefined;
    if (node.kind === 'reference') needs ||= node.path.length > 1 || matching(node.path[0], names).length === 0;
    return needs;
  });
  return needs;
}

function ordinalOf(expression: Expression): number | undefined {
  const isOrdinal = expression.kind === 'literal' && expression.type === 'number' && /^-?\d+$/.test(expression.text);
  return isOrdinal ? Number(expression.text) : undefined;
}

/** The expression over the columns that the query gives. */
function selected(expression: Expression, query: Query, columns: readonly PlanColumn[], binder: Binder): Expr {
  const ordinal = ordinalOf(expression) ?? (query.kind === 'select' ? ordinalIn(query, expression) : undefined);
  if (ordinal === undefined) return Scope.of(columns, 'the result').bind(expression, binder);
  if (ordinal >= 1 && ordinal <= columns.length) return columnExpr(columns[ordinal - 1]);
  throw scriptError(
    `the query gives ${counted(columns.length, 'column')}, so it has no column ${ordinal}; write the column's name`,
    expression.span,
  );
}

/** The place of the item of a `SELECT DISTINCT` that is spelled as the expression is. */
function ordinalIn({ items, distinct }: Select, expression: Expression): number | undefined {
  if (!distinct || items.some(({ kind }) => kind === 'star')) return undefined;
  if (expression.kind === 'reference' && expression.path.length === 1) {
    const aliases = items.flatMap((item) =>
      item.kind === 'expression' && item.alias ? { name: item.alias.text } : [],
    );
    if (matching(expression.path[0], aliases).length > 0) return undefined;
  }
  const spell = (node: Expression): string => JSON.stringify(node, (key, part: unknown) => (key === 'span' ? 0 : part));
  const index = items.findIndex((item) => item.kind === 'expression' && spell(item.expression) === spell(expression));
  return index < 0 ? undefined : index + 1;
}
