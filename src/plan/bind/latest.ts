import { call } from '../../expr/call.js';
import { columnExpr, columnIdsOf, type Expr, literal } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { passed, project } from '../../operators/project/node.js';
import type { OrderItem } from '../../sql/ast.js';
import { BIGINT, formatType, isMoment } from '../../types/data-type.js';
import { scriptError, type Span } from '../../types/errors.js';
import { isProcessingTime, untimed } from '../columns.js';
import { isBounded, isUpdating } from '../tree.js';
import type { Bound, Versions } from './binder.js';
import { overOf, type OverWindow } from './over-plan.js';
import type { Planning } from './planning.js';
import { filterRows } from './top-n.js';
import { finalRows } from './updating.js';

// "The latest row of each key" makes a versioned table of a stream of changes.

/** The versions under a `ROW_NUMBER`. Each is the first of its key at its own time, so there the column is 1. */
export function rankedVersions(
  { node }: Bound,
  window: OverWindow,
  written: readonly OrderItem[],
  planning: Planning,
): Versions {
  const order = window.orderBy.map(({ expr }) => expr);
  const byArrival = order.length > 0 && isProcessingTime(order[0], node.output);
  const problem = orderProblem(written, order, node);
  const [{ column }] = window.calls;
  const rows = problem === undefined && order.length > 1 && !byArrival ? withoutTies(node, window, planning) : node;
  return {
    rows: project(rows, [...node.output.map(passed), { column, expr: literal(1, BIGINT) }]),
    origin: 'latest',
    keys: window.partitionBy,
    time: byArrival ? undefined : order[0],
    rank: column.id,
    problem: problem && (() => scriptError(problem.text, problem.span ?? window.span)),
  };
}

/** Of each key's rows with one time, the one that the further order keys put first. */
function withoutTies(node: PlanNode, { partitionBy, orderBy, span }: OverWindow, planning: Planning): PlanNode {
  const column = planning.columns.make('ROW_NUMBER', BIGINT);
  const first = firstRows(
    node,
    {
      partitionBy: [...partitionBy, orderBy[0].expr],
      orderBy,
      calls: [{ kind: 'number', name: 'ROW_NUMBER', column }],
      span,
    },
    planning,
  );
  const final = finalRows(first, planning, 'a versioned table', span);
  return project(final, node.output.map(untimed).map(passed));
}

/** The rows for which the window's one call, a `ROW_NUMBER`, is 1. */
export function firstRows(node: PlanNode, window: OverWindow, planning: Planning): PlanNode {
  const isFirst = call('=', [columnExpr(window.calls[0].column), literal(1, BIGINT)]);
  return filterRows(overOf(node, window, planning), isFirst, planning);
}

/** Whether a term of a filter keeps just the rows whose `ROW_NUMBER` is 1. */
export function keepsFirst(term: Expr, rank: number): boolean {
  if (term.kind !== 'call' || term.args.length !== 2 || !columnIdsOf(term).has(rank)) return false;
  const spelled = term.args.map((arg) => (arg.kind === 'column' ? 'n' : arg.kind === 'literal' && arg.value));
  const [left, right] = spelled.map((part) => (typeof part === 'number' || part === 'n' ? part : '?'));
  return ['n = 1', '1 = n', 'n <= 1', '1 >= n', 'n < 2', '2 > n'].includes(`${left} ${term.name} ${right}`);
}

function orderProblem(
  orderBy: readonly OrderItem[],
  order: readonly Expr[],
  rows: PlanNode,
): { text: string; span?: Span } | undefined {
  if (orderBy.length === 0) return { text: 'versions need a time; add ORDER BY with the time of the change and DESC' };
  const [{ descending, span }] = orderBy;
  if (!isMoment(order[0].type)) {
    const text = `versions are ordered by a DATE or a timestamp, not ${formatType(order[0].type)}; convert it, as with TO_TIMESTAMP_LTZ(ms, 3), or ASOF JOIN the table under this view, as that takes numbers`;
    return { text, span };
  }
  if (!descending) return { text: 'this keeps the oldest row of each key, which makes no versions; add DESC', span };
  const canWaitForTies = isBounded(rows) && !isUpdating(rows) && !isProcessingTime(order[0], rows.output);
  if (orderBy.length === 1 || canWaitForTies) return undefined;
  const text =
    'a further column breaks ties only on input that ends, is not updated and has times of its own; remove this, and of equal times the last in the source wins';
  return { text, span: orderBy[1].span };
}
