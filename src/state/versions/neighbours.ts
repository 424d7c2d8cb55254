/**
 * Where a key is cut into several partitions, the few versions on one side of a cut that the match rule can reach from
 * the other. With them, an event gets the same match in the partition of its time as in the whole history.
 */
import { AS_OF, findNearest, type History } from './match-rule.js';

const FORWARD = { ...AS_OF, comparison: '<=' } as const;

/** For events from `time` on: the last entry, and each earlier interval that may still be the one that covers them. */
export function neededAfter({ entries, first, end, hasEnds }: History, time: number): number[] {
  const needed = first < end ? [end - 1] : [];
  if (!hasEnds || first === end) return needed;
  for (let entry = entries.outer(end - 1); entry >= 0; entry = entries.outer(entry))
    if (entries.end(entry) >= time) needed.push(entry);
  return needed.reverse();
}

/** For earlier events: the first change, which ends their version; the first live version; and the change that ends it. */
export function neededBefore(history: History): number[] {
  const { entries, first, end } = history;
  const lastOfItsStart = (entry: number): number =>
    entries.lowerBound(entry, end, entries.time(entry), entries.fine(entry) + 1) - 1;
  if (first === end) return [];
  const needed = new Set([lastOfItsStart(first)]);
  const live = findNearest(history, entries.time(first), entries.fine(first), FORWARD);
  if (live.kind === 'version') needed.add(live.entry);
  if (live.kind === 'version' && live.entry + 1 < end) needed.add(lastOfItsStart(live.entry + 1));
  return [...needed];
}
