import { InvalidArgumentError } from 'commander';
import { counted } from '../runtime/words.js';
import { MISS_REASONS } from '../state/versions/miss-reasons.js';
import type { JoinStats, Stats } from '../runtime/stats.js';
import { didYouMean } from '../types/suggest.js';
import { unmatchedCount } from './summary.js';
import { LATE_ROWS } from '../operators/rows/late-rows.js';

const CONDITIONS = ['unmatched', 'late', 'rejected', ...MISS_REASONS] as const;

export type FailCondition = (typeof CONDITIONS)[number];

export function parseFailConditions(text: string, earlier: readonly FailCondition[] = []): FailCondition[] {
  const conditions = text.split(',').map((word) => {
    const condition = CONDITIONS.find((candidate) => candidate === word.trim());
    if (condition === undefined)
      throw new InvalidArgumentError(`There is no \`${word}\`${didYouMean(word, CONDITIONS)}`);
    return condition;
  });
  return [...new Set([...earlier, ...conditions])];
}

/** A sentence for each condition that the run met. */
export function failedConditions(stats: Stats, conditions: readonly FailCondition[]): string[] {
  return conditions.flatMap((condition) => {
    const count = rowsThatMeet(stats, condition);
    return count === 0 ? [] : [`--fail-on ${condition}: ${counted(count, 'row')}`];
  });
}

function rowsThatMeet(stats: Stats, condition: FailCondition): number {
  const overJoins = (count: (join: JoinStats) => number): number =>
    stats.joins.reduce((sum, join) => sum + count(join), 0);
  if (condition === 'rejected') return stats.rejected;
  if (condition === 'unmatched') return overJoins(unmatchedCount);
  if (condition === 'late')
    return overJoins((join) => join.lateEvents + join.lateVersions) + (stats.counters[LATE_ROWS] ?? 0);
  return overJoins((join) => join.unmatched[condition] ?? 0);
}
