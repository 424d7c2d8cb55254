import { columnExpr, type Expr } from '../../expr/expression.js';
import { formatAggregate, formatOrderKey } from '../../operators/aggregate/aggregates.js';
import type { TimeBand } from '../../operators/join/join-rules.js';
import type { JoinNode } from '../../operators/join/node.js';
import { keptColumns, layoutOf } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { Ordering } from '../../operators/order/entries.js';
import type { OverNode } from '../../operators/over/node.js';
import type { SortNode } from '../../operators/sort/node.js';
import type { TopNNode } from '../../operators/top-n/node.js';
import { sortedAs } from '../../state/rows/column-keys.js';
import { type Frame, type OverFunction, readsOf } from '../../operators/order/over-rules.js';
import type { SortRules } from '../../operators/order/sort.js';
import { NANOS_PER_MS } from '../../types/calendar.js';
import { isMoment, sameType } from '../../types/data-type.js';
import type { Exact } from '../../types/value.js';
import { type Description, expiryOf, NANOSECOND_NOTE, paddingOf, type Words } from './words.js';

function keptOf(input: PlanNode, node: PlanNode, reads: readonly (Expr | undefined)[], words: Words): string {
  return words.exprs(keptColumns(input.output, layoutOf(node.output), reads).map(columnExpr));
}

function bandOf({ times: [left, right], lowMs, highMs }: TimeBand, words: Words): string {
  const bound = (word: string, ms: number): string[] =>
    Number.isFinite(ms) ? [`${word} ${ms < 0 ? '-' : ''}${words.duration(Math.abs(ms))}`] : [];
  return `${words.expr(right)} less ${words.expr(left)}: ${[...bound('from', lowMs), ...bound('to', highMs)].join(' ')}`;
}

export function describeRegularJoin(node: JoinNode, words: Words): Description {
  const { type, inputs, keys, condition, band, dues, build, padsEarly } = node;
  const kind = dues === undefined ? 'Join' : dues[0].window ? 'Window join' : 'Interval join';
  const kept = inputs.map((input) => keptOf(input, node, [condition], words));
  return {
    title: `${kind} (${type}${padsEarly ? ', updating' : ''})`,
    details: [
      keys[0].length > 0 &&
        `key: ${keys[0].map((key, at) => `${words.expr(key)} = ${words.expr(keys[1][at])}`).join(', ')}`,
      paddingOf(keys.flat()),
      band && bandOf(band, words),
      condition && `pairs must pass: ${words.expr(condition)}`,
      `keeps: ${kept[0]} of the left; ${kept[1]} of the right`,
      dues && 'in stream mode, the watermarks free its rows',
      build !== undefined &&
        (dues === undefined || node.bounded) &&
        `${dues ? 'in batch mode, ' : ''}reads first: the ${build === 0 ? 'left' : 'right'} side`,
      expiryOf(node, 'row', words),
    ],
  };
}

function orderingOf({ partitionBy, orderBy }: Ordering, words: Words): (string | false)[] {
  const keys = orderBy.map((key) =>
    formatOrderKey(key, (expr) => words.expr(expr) + (sameType(sortedAs(expr.type), expr.type) ? '' : NANOSECOND_NOTE)),
  );
  return [partitionBy.length > 0 && `key: ${words.exprs(partitionBy)}`, keys.length > 0 && `order: ${keys.join(', ')}`];
}

function releaseOf({ release, best }: SortRules, words: Words): (string | false)[] {
  const when =
    typeof release === 'object' ? `as the watermark passes ${words.expr(release.time)}` : release && 'as they come';
  return [`in stream mode, gives rows: ${when ?? 'at the end'}`, best !== undefined && `holds the first: ${best}`];
}

export function describeSort(node: SortNode, words: Words): Description {
  return {
    title: 'Sort',
    details: [...orderingOf(node, words), ...releaseOf(node, words), `keeps: ${keptOf(node.input, node, [], words)}`],
  };
}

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
      ...orderingOf(node, words),
      node.frame && frameOf(node.frame, node, words),
      ...releaseOf(node, words),
      `keeps: ${keptOf(node.input, node, readsOf(node), words)}`,
      expiryOf(node, 'key', words),
    ],
  };
}

export function describeTopN(node: TopNNode, words: Words): Description {
  return {
    title: `${node.count === 1 ? 'Deduplicate' : `Top ${node.count}`} (updating)`,
    details: [
      ...orderingOf(node, words),
      node.retracts && 'takes retractions',
      `keeps: ${keptOf(node.input, node, [], words)}`,
      expiryOf(node, 'key', words),
    ],
  };
}
