import type { Settings } from '../../plan/settings.js';
import { isBounded } from '../../plan/tree.js';
import { Miss } from '../../state/versions/miss-reasons.js';
import { believableTimeIn } from '../../runtime/environment.js';
import { spellDuration } from '../../runtime/words.js';
import type { Case } from './advice.js';

/**
 * Whether an event is `expired` by retention depends on the events that came before it, which a question does not say.
 * So this tries it after the furthest event that can have come. It prunes the case's history, and so comes after all else.
 */
export async function retentionWarnings(
  { trial, matched }: Case,
  settings: Settings,
  watermark: number | undefined,
): Promise<string[]> {
  const { input, time, eventTime, dimension } = trial.join;
  const { retentionMs, keepsTies, isReadFirst } = dimension.rules;
  if (matched === Miss.expired || time === undefined || keepsTies || isReadFirst || retentionMs === Infinity) return [];
  const reached = eventTime === undefined ? undefined : watermark;
  const furthestEvent = reached ?? (isBounded(input) ? Infinity : believableTimeIn(time.type, settings));
  if ((await trial.run({}, trial.terms, furthestEvent - retentionMs)).matched !== Miss.expired) return [];
  const straggles = `it comes after events that are over ${spellDuration(retentionMs)} newer ('asof.history.retention')`;
  return [`a stream run can count this event as expired, if ${straggles}`];
}
