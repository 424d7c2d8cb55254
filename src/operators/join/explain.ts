import { type Description, expiryOf, keptOf, paddingOf, type Words } from '../passes/explain.js';
import type { TimeBand } from './join-rules.js';
import type { JoinNode } from './node.js';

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
