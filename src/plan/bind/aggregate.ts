import { columnExpr, columnIdsOf, type Expr, sameExpression } from '../../expr/expression.js';
import { asGroupKey } from '../../expr/key-marks.js';
import type { AggregateCall } from '../../operators/aggregate/accumulator.js';
import { exprsOf } from '../../operators/aggregate/aggregates.js';
import { groupLimitsOf } from '../../operators/aggregate/limits.js';
import type { AggregateNode } from '../../operators/aggregate/node.js';
import { type GroupWindow, madeColumnsOf } from '../../operators/aggregate/spec.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { computedOf, passed, project } from '../../operators/project/node.js';
import type { WindowNode } from '../../operators/window/node.js';
import { columnWithId } from '../columns.js';
import { withUniqueNames } from '../names.js';
import { withPosition, withSplitRank } from '../rewrite/hidden-columns.js';
import { correctionMsOf, flowInto, isBounded, isUpdating, tableOf } from '../tree.js';
import type { Bound } from './binder.js';
import type { Planning } from './planning.js';

/** Groups by a window if the keys hold its start and its end. */
export function aggregateOf(
  rows: PlanNode,
  givenKeys: readonly Expr[],
  givenCalls: readonly AggregateCall[],
  planning: Planning,
): AggregateNode {
  const calls = givenCalls.map((call) => (call.distinct ? { ...call, args: call.args.map(asGroupKey) } : call));
  let window = windowAmong(givenKeys, rows);
  const ofWindow = [window?.start.id, window?.end.id, window?.time?.id];
  const keys = givenKeys.filter(
    (key, index) =>
      !(key.kind === 'column' && ofWindow.includes(key.id)) &&
      givenKeys.findIndex((other) => sameExpression(key, other)) === index,
  );
  let input = rows;
  if (window && rows.kind === 'window' && aggregatesSessions(rows, keys, calls)) {
    [input, window] = [rows.input, { ...window, sessions: rows.time }];
  }
  const order = calls.some((call) => call.function.ordered) ? withRowOrder(input, window, planning) : undefined;
  const made = withUniqueNames([
    ...keys.map((key) => (key.kind === 'column' ? key : planning.columns.make('key', key.type))),
    ...calls.map((call) => planning.columns.make(call.function.name.toLowerCase(), call.type)),
  ]).map(({ id, name, type }) => ({ id, name, type }));
  const parts = {
    keys: keys.map((expr, index) => ({ expr: asGroupKey(expr), column: made[index] })),
    calls: calls.map((call, index) => ({
      call: order && call.function.ordered ? { ...call, order: [...call.order, ...order.keys] } : call,
      column: made[keys.length + index],
    })),
    window,
  };
  const bounded = isBounded(input);
  return {
    kind: 'aggregate',
    ...parts,
    input: order?.node ?? input,
    retracts: isUpdating(input),
    bounded,
    limits: groupLimitsOf(planning.settings, !bounded && window === undefined),
    output: madeColumnsOf(parts),
  };
}

/** `SELECT DISTINCT`, and `UNION` without `ALL`. */
export function distinctRows(bound: Bound, planning: Planning): Bound {
  const aggregate = aggregateOf(bound.node, bound.columns.map(columnExpr), [], planning);
  const columns = bound.columns.map(({ id, name, type }) => ({
    ...columnWithId(aggregate.output, id),
    id,
    name,
    type,
  }));
  return { node: project(aggregate, columns.map(passed)), columns };
}

/** If the node selects from an aggregation, queries can read its groups under this name. */
export function publishedAs(
  store: string,
  node: PlanNode,
  columns: readonly PlanColumn[],
  planning: Planning,
): PlanNode {
  if (node.kind !== 'project') return node;
  const computed = computedOf(node);
  const fields = columns.flatMap(({ id, name }) => {
    const expr = computed.find(({ column }) => column.id === id)?.expr;
    return expr ? [{ name, expr }] : [];
  });
  const publication = { store, fields, retentionMs: planning.settings.windowRetentionMs };
  const publish = (below: PlanNode): PlanNode => {
    if (below.kind === 'filter') return { ...below, input: publish(below.input) };
    return below.kind === 'aggregate' && below.publication === undefined ? { ...below, publication } : below;
  };
  return { ...node, input: publish(node.input) };
}

function windowAmong(keys: readonly Expr[], rows: PlanNode): GroupWindow | undefined {
  const columns = keys.flatMap((key) => (key.kind === 'column' && columnWithId(rows.output, key.id)) || []);
  for (const end of columns) {
    const mark = end.window;
    const isPart = (role: string) => (column: PlanColumn) =>
      column.window?.id === mark?.id && column.window?.role === role;
    const start = columns.find(isPart('start'));
    if (mark?.role !== 'end' || start === undefined) continue;
    const rowTime = flowInto(rows).find(
      (node): node is WindowNode => node.kind === 'window' && node.made[1].id === end.id,
    )?.time;
    const isAtHand = rowTime?.expr.kind === 'column' && columnWithId(rows.output, rowTime.expr.id) !== undefined;
    return {
      mark: { shape: mark.shape, zoned: mark.zoned },
      start,
      end,
      time: rows.output.find(isPart('time')),
      rowTime: isAtHand && rowTime.clock !== 'processing' ? rowTime.expr : undefined,
      table: tableOf(rows),
      amendMs: isBounded(rows) ? 0 : (correctionMsOf(rows) ?? 0),
    };
  }
  return undefined;
}

/** Whether each session is one group, whose rows need not be kept until its bounds are known. */
function aggregatesSessions(
  { mark, partitionBy, made }: WindowNode,
  keys: readonly Expr[],
  calls: readonly AggregateCall[],
): boolean {
  const keyIds = new Set(keys.map((key) => (key.kind === 'column' ? key.id : undefined)));
  const partitionIds = new Set(partitionBy.map(({ id }) => id));
  const read = calls.flatMap(exprsOf).reduce((ids, expr) => columnIdsOf(expr, ids), new Set<number>());
  return (
    mark.shape.kind === 'session' &&
    keyIds.size === partitionIds.size &&
    partitionBy.every(({ id }) => keyIds.has(id)) &&
    !made.some(({ id }) => read.has(id))
  );
}

/** By event time, and then as in the source. */
function withRowOrder(
  input: PlanNode,
  window: GroupWindow | undefined,
  { columns }: Planning,
): { node: PlanNode; keys: AggregateCall['order'] } {
  const eventTime = input.output.find((column) => column.eventTime !== undefined);
  const time = window?.rowTime ?? (eventTime && columnExpr(eventTime));
  const ranked = withSplitRank(input, columns);
  const placed = withPosition(ranked.node, columns);
  const exprs = [...(time ? [time] : []), columnExpr(ranked.column), columnExpr(placed.column)];
  return { node: placed.node, keys: exprs.map((expr) => ({ expr, descending: false, nullsFirst: true })) };
}
