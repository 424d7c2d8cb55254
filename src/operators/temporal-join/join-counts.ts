import type { ByteString } from '../../state/byte-string.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { MISS_REASONS, Miss, type MissReason } from '../../state/versions/miss-reasons.js';
import { takesBack } from '../../types/batch.js';
import { textAt } from '../rows/byte-strings.js';

/** What became of a join's events. Plain data, so that worker threads can report theirs. */
export interface JoinCounts {
  /** The matched, and then the unmatched in the order of `MISS_REASONS`. */
  readonly outcomes: Float64Array;
  /** For each outcome but a match and a NULL key, the first few keys that had it. */
  readonly sampleKeys: ByteString[][];
  lateEvents: number;
  releasedByWait: number;
  corrected: number;
}

const SAMPLES_MAX = 3;
/** Where one key makes all the misses, looking for another must not cost a string for each. */
const SAMPLE_TRIES_PER_BATCH = 32;

export function noCounts(): JoinCounts {
  const outcomes = new Float64Array(1 + MISS_REASONS.length);
  return { outcomes, sampleKeys: Array.from(outcomes, () => []), lateEvents: 0, releasedByWait: 0, corrected: 0 };
}

/** The place in `outcomes` of an entry, or of a miss, whose codes count down from -1 in the order of `MISS_REASONS`. */
export function outcomeOf(entry: number): number {
  return entry < 0 ? -entry : 0;
}

export function countOutcomes(
  counts: JoinCounts,
  matched: Int32Array,
  keys: PackedKeys,
  kinds: Uint8Array | null,
): void {
  const { outcomes, sampleKeys } = counts;
  let misses = 0;
  let tries = SAMPLE_TRIES_PER_BATCH;
  for (let row = 0; row < matched.length; row++) {
    if (matched[row] >= 0) continue;
    const outcome = outcomeOf(matched[row]);
    outcomes[outcome]++;
    misses++;
    const samples = sampleKeys[outcome];
    if (samples.length === SAMPLES_MAX || matched[row] === Miss.nullKey || (samples.length > 0 && tries-- <= 0))
      continue;
    addSample(samples, textAt(keys, row));
  }
  outcomes[0] += matched.length - misses;
  // An event that is taken back is no event of its own, and no longer has the outcome that it had.
  kinds?.forEach((kind, row) => {
    if (takesBack(kind)) uncount(counts, outcomeOf(matched[row]), 2);
  });
}

/** The event may have been counted by an earlier run. */
export function uncount({ outcomes }: JoinCounts, outcome: number, amount = 1): void {
  outcomes[outcome] = Math.max(0, outcomes[outcome] - amount);
}

function addSample(samples: ByteString[], key: ByteString): void {
  if (samples.length < SAMPLES_MAX && !samples.includes(key)) samples.push(key);
}

export function addCounts(total: JoinCounts, more: JoinCounts): void {
  more.outcomes.forEach((count, outcome) => {
    total.outcomes[outcome] += count;
    for (const key of more.sampleKeys[outcome]) addSample(total.sampleKeys[outcome], key);
  });
  total.lateEvents += more.lateEvents;
  total.releasedByWait += more.releasedByWait;
  total.corrected += more.corrected;
}

/** Something for each reason that occurred. */
export function byReason<T>({ outcomes }: JoinCounts, valueOf: (outcome: number) => T): Partial<Record<MissReason, T>> {
  return Object.fromEntries(
    MISS_REASONS.flatMap((reason, index) => (outcomes[index + 1] > 0 ? [[reason, valueOf(index + 1)]] : [])),
  );
}
