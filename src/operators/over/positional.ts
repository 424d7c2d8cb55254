import { compileExpression } from '../../expr/compile.js';
import type { Environment } from '../../expr/expression.js';
import type { Batch } from '../../types/batch.js';
import { valueAt } from '../../types/column.js';
import type { Value } from '../../types/value.js';
import type { Layout } from '../layout.js';
import type { Numbering, OverFunction } from './over-rules.js';
import type { Stretch } from './partition.js';

/** Gives a value for each row of a batch. A function that looks ahead needs each stretch to be or to have `whole`. */
export type Positional = (batch: Batch, stretches: readonly Stretch[]) => Value[];

/** The functions that go by a row's position, and have no frame. `index` is that of the call. */
export function compilePositional(
  call: Exclude<OverFunction, { kind: 'aggregate' }>,
  index: number,
  layout: Layout,
  env: Environment,
): Positional {
  if (call.kind === 'number') return eachRow(NUMBERINGS[call.name]);
  if (call.kind === 'tile') return eachRow((stretch, at) => tileOf(stretch.first + at, sizeOf(stretch), call.count));
  const { offset, value, fallback } = call;
  const [valuesOf, fallbacksOf] = [value, fallback].map((expr) => compileExpression(expr, layout, env));
  return (batch, stretches) => {
    const [values, fallbacks] = [valuesOf(batch), fallbacksOf(batch)];
    const results = new Array<Value>(batch.length);
    for (const { rows, partition, first, whole } of stretches) {
      if (whole !== undefined && offset > 0) {
        const ahead = whole.rows(first + offset, first + offset + rows.length).flatMap((part) => {
          const column = valuesOf(part);
          return Array.from({ length: part.length }, (_, row) => valueAt(column, value.type, row));
        });
        rows.forEach((row, at) => (results[row] = at < ahead.length ? ahead[at] : valueAt(fallbacks, value.type, row)));
        continue;
      }
      const recent = partition.recent[index] ?? [];
      const known = recent.concat(rows.map((row) => valueAt(values, value.type, row)));
      rows.forEach((row, at) => {
        const from = recent.length + at + offset;
        results[row] = from >= 0 && from < known.length ? known[from] : valueAt(fallbacks, value.type, row);
      });
      while (partition.recent.length <= index) partition.recent.push([]);
      partition.recent[index] = offset < 0 ? known.slice(offset) : [];
    }
    return results;
  };
}

function eachRow(valueOf: (stretch: Stretch, at: number) => number): Positional {
  return (batch, stretches) => {
    const results = new Array<Value>(batch.length);
    for (const stretch of stretches) stretch.rows.forEach((row, at) => (results[row] = valueOf(stretch, at)));
    return results;
  };
}

const NUMBERINGS: Readonly<Record<Numbering, (stretch: Stretch, at: number) => number>> = {
  ROW_NUMBER: ({ first }, at) => first + at + 1,
  RANK: ({ ranks }, at) => ranks[at],
  DENSE_RANK: ({ denseRanks }, at) => denseRanks[at],
  PERCENT_RANK: (stretch, at) => (stretch.ranks[at] - 1) / Math.max(1, sizeOf(stretch) - 1),
  CUME_DIST(stretch, at) {
    const { ranks, first, whole } = stretch;
    let [low, high] = [at, ranks.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (ranks[middle] === ranks[at]) low = middle + 1;
      else high = middle;
    }
    return (whole && low === ranks.length ? whole.peersEndOf(stretch) : first + low) / sizeOf(stretch);
  },
};

function sizeOf({ rows, whole }: Stretch): number {
  return whole?.rowCount ?? rows.length;
}

/** The first tiles take one row more, where the rows do not divide evenly. */
function tileOf(at: number, rowCount: number, tileCount: number): number {
  const size = Math.floor(rowCount / tileCount);
  const larger = rowCount % tileCount;
  return 1 + Math.floor(at < larger * (size + 1) ? at / (size + 1) : (at - larger) / size);
}
