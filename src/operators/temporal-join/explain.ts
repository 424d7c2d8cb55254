import { roughMsOf } from '../../types/duration.js';
import type { Description, Words } from '../passes/explain.js';
import type { DimensionNode, TemporalJoinNode } from './node.js';
import type { DimensionRules } from './rules.js';

const NEAREST = { '>=': 'as of', '>': 'last before', '<=': 'first at or after', '<': 'first after' } as const;

export function describeTemporalJoin(node: TemporalJoinNode, words: Words): Description {
  const { rules, dimension, alias, time, condition } = node;
  const kind = rules.fallsBack ? 'ASOF join' : time ? 'Temporal join' : 'Lookup join';
  const within = rules.within !== Infinity ? `, within ${words.duration(roughMsOf(rules.within))}` : '';
  return {
    title: `${kind} (${rules.type}) with ${dimension.table}${alias === dimension.table ? '' : ` as ${alias}`}`,
    details: [
      `key: ${words.exprs(node.keys)}`,
      time && `${NEAREST[rules.comparison]}: ${words.expr(time)}${within}${rules.orEarliest ? ', or earliest' : ''}`,
      condition && `${rules.fallsBack ? 'nearest that passes' : 'the version must pass'}: ${words.expr(condition)}`,
      rules.correctionMs !== undefined &&
        `in stream mode, late versions correct events for: ${words.duration(rules.correctionMs)}`,
    ],
  };
}

export function describeDimension(
  { table, store, keys, time, end, stored, rules }: DimensionNode,
  words: Words,
): Description {
  return {
    title: `Versions of ${table}${store === table ? '' : `, in the store ${store}`}`,
    details: [
      `key: ${words.exprs(keys)}`,
      time && (end ? `valid: from ${words.expr(time)} until ${words.expr(end)}` : `time: ${words.expr(time)}`),
      `stores: ${words.columns(stored)}`,
      `history: ${historyOf(rules, words)}`,
      !rules.currentOnly && `in stream mode, events wait for: ${waitOf(rules, words)}`,
    ],
  };
}

function historyOf({ currentOnly, retentionMs, versionsMax, keepsTies }: DimensionRules, words: Words): string {
  if (currentOnly) return 'none, only the current version';
  const parts = [retentionMs === Infinity ? 'forever' : words.duration(retentionMs)];
  if (versionsMax < Infinity) parts.push(`at most ${versionsMax} versions of a key`);
  if (keepsTies) parts.push('with all rows of equal time');
  return parts.join(', ');
}

function waitOf({ watermark, waitsForWatermark, isReadFirst, delayMs }: DimensionRules, words: Words): string {
  if (isReadFirst) return 'its end';
  const endOfLog = `${delayMs > 0 ? `${words.duration(delayMs)} and then ` : ''}the end of its log`;
  if (watermark === 'none') return endOfLog;
  const mark = watermark === 'declared' ? 'its watermark' : 'a later version';
  return waitsForWatermark ? mark : `${mark}, or ${endOfLog}`;
}
