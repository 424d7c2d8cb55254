import { MISS_REASONS, Miss } from '../../state/versions/miss-reasons.js';
import type { VersionIndex } from '../../state/versions/version-index.js';
import { type Column, columnOf } from '../../types/column.js';
import { canBeFine, type DataType, STRING } from '../../types/data-type.js';
import { gatherColumn } from '../../types/gather.js';
import { toExact, toTime, type Value } from '../../types/value.js';

/** What a query can ask about a match, by the name of the SQL function that asks it. */
export const MATCH_FACTS = ['MATCH_REASON', 'VALID_FROM', 'VALID_TO'] as const;

export type MatchFact = (typeof MATCH_FACTS)[number];

const REASONS = columnOf(STRING, MISS_REASONS);

/** `matched` holds each row's entry or miss, and `keys` its key's id. */
export function factColumn(
  fact: MatchFact,
  type: DataType,
  index: VersionIndex,
  keys: Int32Array,
  matched: Int32Array,
): Column {
  if (fact === 'MATCH_REASON')
    return gatherColumn(
      REASONS,
      matched.map((entry) => (entry < 0 ? Miss.nullKey - entry : -1)),
    );
  const bounds = Array.from(matched, (entry, row) => {
    if (entry < 0) return null;
    return fact === 'VALID_FROM' ? startOf(index, entry, type) : endOf(index, keys[row], entry, type);
  });
  return columnOf(type, bounds);
}

function startOf({ entries }: VersionIndex, entry: number, type: DataType): Value {
  return timeValue(entries.time(entry), entries.fine(entry), type);
}

/** An interval's own end; otherwise the key's next change, if one is known. */
function endOf(index: VersionIndex, key: number, entry: number, type: DataType): Value {
  const { entries } = index;
  if (index.shape.hasEnds)
    return entries.end(entry) === Infinity ? null : timeValue(entries.end(entry), entries.endFine(entry), type);
  const next = nextChangeOf(index, key, entry);
  return next < 0 ? null : startOf(index, next, type);
}

/** The key's first entry that starts later, or -1. */
export function nextChangeOf(index: VersionIndex, key: number, entry: number): number {
  const { entries } = index;
  const end = index.firstOf(key) + index.countOf(key);
  const next = entries.lowerBound(entry, end, entries.time(entry), entries.fine(entry) + 1);
  return next === end ? -1 : next;
}

/** A time of the index as a value of its type. */
export function timeValue(time: number, fine: number, type: DataType): Value {
  if (canBeFine(type)) return toTime(time, fine);
  const isWide = (type.kind === 'bigint' || type.kind === 'decimal') && !Number.isSafeInteger(time);
  return isWide ? toExact(BigInt(time) + BigInt(fine)) : time;
}
