import { columnExpr, type Expr } from '../../expr/expression.js';
import type { OrderKey } from '../../operators/aggregate/accumulator.js';
import type { PlanNode } from '../../operators/node.js';
import { distanceToEndMs, type Due } from '../../operators/rows/due.js';
import type { OrderItem } from '../../sql/ast.js';
import { columnWithId, eventTimeOf } from '../columns.js';
import { withPosition, withSplitRank } from '../rewrite/hidden-columns.js';
import { isUpdating, tableOf } from '../tree.js';
import type { Planning } from './planning.js';

/** As in Flink, NULL is the least value unless the item says otherwise. */
export function orderKeyOf({ descending, nulls }: OrderItem, expr: Expr): OrderKey {
  return { expr, descending, nullsFirst: nulls === undefined ? !descending : nulls === 'first' };
}

/** The node with its rows' source order. Rows that are updated have none. */
export function withSourceOrder(
  node: PlanNode,
  descending: boolean,
  { columns }: Planning,
): { input: PlanNode; ties: OrderKey[] } {
  if (isUpdating(node)) return { input: node, ties: [] };
  const split = withSplitRank(node, columns);
  const position = withPosition(split.node, columns);
  const ties = [split, position].map(({ column }) => ({ expr: columnExpr(column), descending, nullsFirst: true }));
  return { input: position.node, ties };
}

/** Set if the expression is a column that tells when its row's window closes. */
export function windowDueOf(time: Expr, input: PlanNode): Due | undefined {
  const window = time.kind === 'column' ? columnWithId(input.output, time.id)?.window : undefined;
  return window && distanceToEndMs(window) !== undefined ? { time, window, table: tableOf(input) } : undefined;
}

/** Set if the watermark says when all rows that sort before a row have come. */
export function orderDueOf([first]: readonly OrderKey[], input: PlanNode, { settings }: Planning): Due | undefined {
  if (first === undefined || first.descending) return undefined;
  const { expr: time } = first;
  return eventTimeOf(time, input.output, settings.timeZone) ? { time, table: tableOf(input) } : undefined;
}

/** The end of an error about an order that endless rows cannot be put in. */
export function orderCure(input: PlanNode): string {
  const time = input.output.find(({ eventTime }) => eventTime !== undefined);
  return time
    ? `order by \`${time.name}\` first, ascending`
    : 'give the table a WATERMARK and order by its column first';
}
