import { columnExpr, type Expr } from '../../expr/expression.js';
import { formatAggregate } from '../../operators/aggregate/aggregates.js';
import type { AggregateNode } from '../../operators/aggregate/node.js';
import type { WindowTime } from '../../operators/aggregate/spec.js';
import type { ChangesNode } from '../../operators/changes/node.js';
import { keptColumns, layoutOf } from '../../operators/layout.js';
import type { WindowNode } from '../../operators/window/node.js';
import type { WindowMark } from '../../operators/window/window-mark.js';
import { type Description, expiryOf, keepsOf, paddingOf, type Words } from './words.js';

const CLOSERS = { event: 'the watermark', processing: 'the clock', end: 'the end of the input' };

function shapeOf({ shape, zoned }: Pick<WindowMark, 'shape' | 'zoned'>, words: Words): string {
  if (shape.kind === 'session') return `SESSION, gap ${words.duration(shape.gapMs)}`;
  return [
    `${shape.kind.toUpperCase()} ${words.duration(shape.sizeMs)}`,
    shape.kind !== 'tumble' && `every ${words.duration(shape.stepMs)}`,
    shape.offsetMs !== 0 && `offset ${shape.offsetMs < 0 ? '-' : ''}${words.duration(Math.abs(shape.offsetMs))}`,
    zoned && 'in local time',
  ]
    .filter(Boolean)
    .join(', ');
}

function timeOf({ expr, clock }: WindowTime, words: Words): string {
  return `time: ${words.expr(expr)}; closed by ${CLOSERS[clock]}`;
}

export function describeWindow({ mark, time, partitionBy, input, output }: WindowNode, words: Words): Description {
  return {
    title: `Window: ${shapeOf(mark, words)}`,
    details: [
      timeOf(time, words),
      partitionBy.length > 0 && `key: ${words.exprs(partitionBy.map(columnExpr))}`,
      mark.shape.kind === 'session' && keepsOf(keptColumns(input.output, layoutOf(output)), words),
    ],
  };
}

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
    title: window ? `Window aggregate: ${shapeOf(window.mark, words)}` : 'Aggregate (updating)',
    details: [
      window?.sessions && timeOf(window.sessions, words),
      keys.length > 0 &&
        `key: ${keys.map(({ expr, column }) => named(words.expr(expr), columnExpr(column))).join(', ')}`,
      paddingOf([...keys.map(({ expr }) => expr), ...calls.flatMap(({ call }) => (call.distinct ? call.args : []))]),
      computed.length > 0 && `computes: ${computed.join(', ')}`,
      retracts && 'takes retractions',
      expiryOf(limits, 'key', words),
    ],
  };
}

export function describeChanges({ form, keys, isPlain, limits, output }: ChangesNode, words: Words): Description {
  if (form === 'final') return { title: 'Final table', details: [keepsOf(output, words)] };
  if (form === 'label') return { title: 'Changes, each with its kind', details: [] };
  return {
    title: `${form === 'upsert' ? 'Upserts' : 'Current rows'} by key: ${words.exprs(keys.map(columnExpr))}`,
    details: isPlain
      ? []
      : [form === 'upsert' && 'keeps the rows of each key', keepsOf(output, words), expiryOf(limits, 'key', words)],
  };
}
