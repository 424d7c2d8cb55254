import { columnExpr } from '../../expr/expression.js';
import type { WindowTime } from '../aggregate/spec.js';
import { keptColumns, layoutOf } from '../layout.js';
import { type Description, keepsOf, type Words } from '../passes/explain.js';
import type { WindowNode } from './node.js';
import type { WindowMark } from './window-mark.js';

const CLOSERS = { event: 'the watermark', processing: 'the clock', end: 'the end of the input' };

export function describeShape({ shape, zoned }: Pick<WindowMark, 'shape' | 'zoned'>, words: Words): string {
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

export function describeTime({ expr, clock }: WindowTime, words: Words): string {
  return `time: ${words.expr(expr)}; closed by ${CLOSERS[clock]}`;
}

export function describeWindow({ mark, time, partitionBy, input, output }: WindowNode, words: Words): Description {
  return {
    title: `Window: ${describeShape(mark, words)}`,
    details: [
      describeTime(time, words),
      partitionBy.length > 0 && `key: ${words.exprs(partitionBy.map(columnExpr))}`,
      mark.shape.kind === 'session' && keepsOf(keptColumns(input.output, layoutOf(output)), words),
    ],
  };
}
