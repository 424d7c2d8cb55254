import { columnExpr, type Expr } from '../../expr/expression.js';
import { type Description, expiryOf, paddingOf, type Words } from '../passes/explain.js';
import { describeShape, describeTime } from '../window/explain.js';
import { formatAggregate } from './aggregates.js';
import type { AggregateNode } from './node.js';

export function describeAggregate({ keys, calls, window, retracts, limits }: AggregateNode, words: Words): Description {
  const named = (text: string, expr: Expr): string =>
    text === words.expr(expr) ? text : `${text} AS ${words.expr(expr)}`;
  const computed = calls.map(({ call, column }) =>
    named(
      formatAggregate(call, (expr) => words.expr(expr)),
      columnExpr(column),
    ),
  );
  return {
    title: window ? `Window aggregate: ${describeShape(window.mark, words)}` : 'Aggregate (updating)',
    details: [
      window?.sessions && describeTime(window.sessions, words),
      keys.length > 0 &&
        `key: ${keys.map(({ expr, column }) => named(words.expr(expr), columnExpr(column))).join(', ')}`,
      paddingOf([...keys.map(({ expr }) => expr), ...calls.flatMap(({ call }) => (call.distinct ? call.args : []))]),
      computed.length > 0 && `computes: ${computed.join(', ')}`,
      retracts && 'takes retractions',
      expiryOf(limits, 'key', words),
    ],
  };
}
