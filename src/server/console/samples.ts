/** The server has only totals. Rates and charts are their differences, from the time that the page was opened. */
import type { MissReason } from '../../state/versions/miss-reasons.js';
import type { Status } from '../../runtime/status.js';

export type Outcome = 'matched' | MissReason;

export interface Sample {
  readonly atMs: number;
  readonly elapsedMs: number;
  readonly steps: ReadonlyMap<string, { readonly rowsIn: number; readonly rowsOut: number }>;
  readonly joins: readonly Readonly<Partial<Record<Outcome, number>>>[];
}

const KEPT_MS = 3_600_000;
const RATE_SAMPLES = 4;
export const BARS = 60;
const BAR_SECONDS = [1, 2, 5, 10, 30, 60];

export function withSample(samples: readonly Sample[], { stats, steps }: Status, atMs: number): readonly Sample[] {
  const last = samples.at(-1);
  const isSameRun = last !== undefined && stats.elapsedMs >= last.elapsedMs && atMs > last.atMs;
  const sample = {
    atMs,
    elapsedMs: stats.elapsedMs,
    steps: new Map(steps.map(({ id, rowsIn, rowsOut }) => [id, { rowsIn, rowsOut }])),
    joins: stats.joins.map(({ matched, unmatched }) => ({ matched, ...unmatched })),
  };
  return isSameRun ? [...samples.filter((each) => each.atMs >= atMs - KEPT_MS), sample] : [sample];
}

/** Rows a second, over the last few samples. */
export function rateOf(samples: readonly Sample[], step: string, side: 'rowsIn' | 'rowsOut'): number | undefined {
  const recent = samples.slice(-RATE_SAMPLES);
  if (recent.length < 2) return undefined;
  const [first, last] = [recent[0], recent[recent.length - 1]];
  const rows = (last.steps.get(step)?.[side] ?? 0) - (first.steps.get(step)?.[side] ?? 0);
  return (Math.max(0, rows) * 1000) / (last.atMs - first.atMs);
}

/** The narrowest bar with which the chart holds all the samples. */
export function barSecondsOf(samples: readonly Sample[]): number {
  const spanMs = (samples.at(-1)?.atMs ?? 0) - (samples.at(0)?.atMs ?? 0);
  return BAR_SECONDS.find((seconds) => seconds * 1000 * BARS >= spanMs) ?? KEPT_MS / 1000 / BARS;
}

/** Events a second in each bar, the last of which ends at the last sample. A pause between samples is spread evenly. */
export function barsOf(samples: readonly Sample[], join: number, outcome: Outcome): number[] {
  const barMs = barSecondsOf(samples) * 1000;
  const startMs = (samples.at(-1)?.atMs ?? 0) - BARS * barMs;
  const bars = new Array<number>(BARS).fill(0);
  const countIn = ({ joins }: Sample): number => joins.at(join)?.[outcome] ?? 0;
  for (let index = 1; index < samples.length; index++) {
    const [before, after] = [samples[index - 1], samples[index]];
    // A total falls when a task moves to another instance, or a correction takes an outcome back.
    const rate = (Math.max(0, countIn(after) - countIn(before)) * 1000) / (after.atMs - before.atMs);
    const [from, to] = [(before.atMs - startMs) / barMs, (after.atMs - startMs) / barMs];
    for (let bar = Math.max(0, Math.floor(from)); bar < Math.min(to, BARS); bar++)
      bars[bar] += rate * (Math.min(to, bar + 1) - Math.max(from, bar));
  }
  return bars;
}
