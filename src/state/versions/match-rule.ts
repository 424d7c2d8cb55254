/**
 * The match rule: which version of a key an event gets, or why it gets none. The join, queries, versioned stores and
 * `why` all decide here. `batch-lookup.ts` is a fast path for the plainest case, and a property test holds it to this.
 */
import { NANOS_PER_MS } from '../../types/calendar.js';
import { msOf, nanosOf, type Time } from '../../types/value.js';
import type { Entries } from './entries.js';
import type { Loss } from './losses.js';
import type { MissReason } from './miss-reasons.js';

export interface MatchRule {
  /** How the event's time compares with the version's. `FOR SYSTEM_TIME AS OF` is `>=`. */
  readonly comparison: '>=' | '>' | '<=' | '<';
  /** How far from the event's time the version may start. Infinity without `WITHIN`. */
  readonly within: Time;
  /** Whether an event before its key's first version gets that version. */
  readonly orEarliest: boolean;
  /** Before this time only a key's latest version counts, so that no answer depends on how far pruning has got. */
  readonly horizon?: number;
}

export const AS_OF: MatchRule = { comparison: '>=', within: Infinity, orEarliest: false };

/** A key's versions and deletes, by start and then in source order: the entries from `first` up to `end`. */
export interface History {
  readonly entries: Entries;
  readonly first: number;
  readonly end: number;
  /** Whether they have ends of their own, as on a validity table. */
  readonly hasEnds: boolean;
  readonly loss: Loss | undefined;
  /** Whether the key has more on that side. An excerpt must have the last version that starts by the event's time. */
  readonly hasEarlier: boolean;
  readonly hasLater: boolean;
}

export type Match =
  | { readonly kind: 'version'; readonly entry: number }
  | { readonly kind: 'miss'; readonly reason: MissReason }
  /** Ask again with more of that side. What the excerpt has there, beyond its first neighbours, need not be kept. */
  | { readonly kind: 'beyond'; readonly side: 'earlier' | 'later' };

const version = (entry: number): Match => ({ kind: 'version', entry });
const miss = (reason: MissReason): Match => ({ kind: 'miss', reason });
const beyond = (side: 'earlier' | 'later'): Match => ({ kind: 'beyond', side });

export function looksForward({ comparison }: MatchRule): boolean {
  return comparison === '<' || comparison === '<=';
}

/** The version for an event at this time. If it then fails a condition, `fallBack` gives the next to try. */
export function match(history: History, time: number, fine: number, rule: MatchRule): Match {
  const found = findNearest(history, time, fine, rule);
  if (found.kind !== 'version') return found;
  return isStale(history.entries, found.entry, time, fine, rule.within) ? miss('stale') : found;
}

/** As `match`, however far away the version starts. */
export function findNearest(history: History, time: number, fine: number, rule: MatchRule): Match {
  if (history.first === history.end) return miss('unknown-key');
  const { comparison, orEarliest, horizon = -Infinity } = rule;
  if (looksForward(rule)) return findNext(history, time, comparison === '<' ? fine + 1 : fine);
  const found = findValidAt(history, time, comparison === '>' ? fine - 1 : fine);
  if (found.kind === 'version' && time < horizon && (found.entry + 1 < history.end || history.hasLater))
    return miss('expired');
  return orEarliest && found.kind === 'miss' && found.reason === 'before-first'
    ? findEarliest(history, horizon)
    : found;
}

/** Whether the entry starts further from the time, either way, than `within` allows. */
export function isStale(entries: Entries, entry: number, time: number, fine: number, within: Time): boolean {
  if (within === Infinity) return false;
  const ageMs = time - entries.time(entry);
  const ageNanos = fine - entries.fine(entry);
  const sign = Math.sign(ageMs) || Math.sign(ageNanos);
  // Whole milliseconds are subtracted first, so that a nanosecond beside them is not rounded away.
  return (ageMs * sign - msOf(within)) * NANOS_PER_MS + ageNanos * sign > nanosOf(within);
}

/** The next nearest version, once `entry` has failed a condition. It needs the whole history. */
export function fallBack(history: History, entry: number, rule: MatchRule): Match {
  const { entries, first, end, loss } = history;
  if (looksForward(rule)) {
    if (entry > first && entries.sameStart(entry - 1, entry)) return version(entry - 1);
    const next = firstInForce(history, entries.lowerBound(entry, end, entries.time(entry), entries.fine(entry) + 1));
    return next.kind === 'version' ? next : miss('condition');
  }
  if (loss !== undefined && (entry === first || entries.startsBefore(entry - 1, loss.time, loss.fine)))
    return miss('expired');
  return entry === first || entries.isDelete(entry - 1) ? miss('condition') : version(entry - 1);
}

/** Of the versions that start at or before the time and have not ended by then, the last. */
function findValidAt(history: History, time: number, fine: number): Match {
  const { entries, first, end, hasEnds, loss } = history;
  const floor = entries.lowerBound(first, end, time, fine + 1) - 1;
  let found = floor < first ? -1 : floor;
  if (hasEnds) {
    // An open end covers every time, and so Infinity, which asks for the current version.
    while (found >= 0 && entries.end(found) !== Infinity && !entries.endsAfter(found, time, fine))
      found = entries.outer(found);
  }
  if (found < 0 && history.hasEarlier) return beyond('earlier');
  if (loss !== undefined && (found < 0 || entries.startsBefore(found, loss.time, loss.fine))) {
    // A pruned version could have been the match, unless all that were pruned had ended.
    if (!hasEnds || time < loss.reach || isBefore(time, fine, loss)) return miss('expired');
  }
  if (found < 0) return miss(floor < first ? 'before-first' : 'gap');
  return entries.isDelete(found) ? miss('deleted') : version(found);
}

/** The first version that is not a delete. */
function findEarliest({ entries, first, end, hasLater }: History, horizon: number): Match {
  if (horizon > -Infinity && first + 1 === end && hasLater) return beyond('later');
  if (first + 1 < end && entries.time(first + 1) < horizon) return miss('expired');
  for (let entry = first; entry < end; entry++) if (!entries.isDelete(entry)) return version(entry);
  return hasLater ? beyond('later') : miss('deleted');
}

/** The first version that starts at or after the time. */
function findNext(history: History, time: number, fine: number): Match {
  const { entries, first, end, loss } = history;
  if (loss !== undefined && isBefore(time, fine, loss)) return miss('expired');
  return firstInForce(history, entries.lowerBound(first, end, time, fine));
}

/** From this entry on, the first that is the last of its start and not a delete. */
function firstInForce({ entries, end, hasLater }: History, from: number): Match {
  for (let entry = from; entry < end; entry++) {
    const isLastOfItsStart = entry + 1 < end ? !entries.sameStart(entry, entry + 1) : !hasLater;
    if (isLastOfItsStart && !entries.isDelete(entry)) return version(entry);
  }
  return hasLater ? beyond('later') : miss('gap');
}

function isBefore(time: number, fine: number, loss: Loss): boolean {
  return time < loss.time || (time === loss.time && fine < loss.fine);
}
