import { NANOS_PER_MS } from '../../types/calendar.js';
import { isMoment } from '../../types/data-type.js';
import type { Exact } from '../../types/value.js';
import { formatAggregate } from '../aggregate/aggregates.js';
import type { Ordering } from '../order/entries.js';
import { describeOrdering, describeRelease } from '../order/planning.js';
import { type Description, expiryOf, keptOf, type Words } from '../passes/explain.js';
import type { OverNode } from './node.js';
import { type Frame, type OverFunction, readsOf } from './over-rules.js';

function functionOf(call: OverFunction, words: Words): string {
  if (call.kind === 'aggregate') return formatAggregate(call.call, (expr) => words.expr(expr));
  if (call.kind !== 'shift') return call.kind === 'tile' ? `NTILE(${call.count})` : `${call.name}()`;
  const { value, offset, fallback } = call;
  return `${offset > 0 ? 'LEAD' : 'LAG'}(${words.expr(value)}, ${Math.abs(offset)}, ${words.expr(fallback)})`;
}

function frameOf({ unit, start, end, inNanos }: Frame, { orderBy }: Ordering, words: Words): string {
  const isTime = unit === 'values' && isMoment(orderBy[0].expr.type);
  const bound = (offset: Exact): string => {
    if (offset === 0) return 'CURRENT ROW';
    const size = offset < 0 ? -offset : offset;
    const distance =
      size === Infinity ? 'UNBOUNDED' : isTime ? words.duration(Number(size) / (inNanos ? NANOS_PER_MS : 1)) : size;
    return `${distance} ${offset < 0 ? 'PRECEDING' : 'FOLLOWING'}`;
  };
  return `frame: ${unit === 'rows' ? 'ROWS' : 'RANGE'} BETWEEN ${bound(start)} AND ${bound(end)}`;
}

export function describeOver(node: OverNode, words: Words): Description {
  return {
    title: `Over: ${node.calls.map((call) => functionOf(call, words)).join(', ')}`,
    details: [
      ...describeOrdering(node, words),
      node.frame && frameOf(node.frame, node, words),
      ...describeRelease(node, words),
      `keeps: ${keptOf(node.input, node, readsOf(node), words)}`,
      expiryOf(node, 'key', words),
    ],
  };
}
