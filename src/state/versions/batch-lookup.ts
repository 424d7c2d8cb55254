import type { Allocator } from '../../types/allocator.js';
import { NO_ROW } from '../rows/row-codec.js';
import { entryOrMiss, historyIn } from './histories.js';
import { findNearest, isStale, looksForward, type MatchRule } from './match-rule.js';
import { Miss } from './miss-reasons.js';
import { TILE_ROWS } from './prefetch.js';
import type { Found } from './recent-matches.js';
import type { VersionIndex } from './version-index.js';

const openRows = new Int32Array(TILE_ROWS);
const openKeys = new Int32Array(TILE_ROWS);
const firsts = new Int32Array(TILE_ROWS);
const counts = new Int32Array(TILE_ROWS);
const records = new Uint32Array(TILE_ROWS);

/** For each row of a batch, an entry or a negative `Miss`. */
export interface BatchMatches {
  /** What `findNearest` gives. */
  readonly nearest: Int32Array;
  /** What `match` gives. It is the same array as `nearest` where the rule has no `within`. */
  readonly matched: Int32Array;
  /** Where the payload of each matched version starts. */
  readonly payloads: Uint32Array;
}

/** The match rule for a batch of events, given the ids of their keys in a settled index. */
export function matchAll(
  index: VersionIndex,
  keys: Int32Array,
  times: Float64Array,
  fines: Int32Array | null,
  rule: MatchRule,
  allocator: Allocator,
): BatchMatches {
  const { entries: nearest, payloads } = looksForward(rule)
    ? findEach(index, keys, times, fines, rule)
    : findAllBefore(index, keys, times, fines, rule, allocator);
  if (rule.within === Infinity) return { nearest, matched: nearest, payloads };
  const matched = nearest.slice();
  for (let row = 0; row < matched.length; row++) {
    if (matched[row] < 0 || !isStale(index.entries, matched[row], times[row], fines?.[row] ?? 0, rule.within)) continue;
    matched[row] = Miss.stale;
    payloads[row] = NO_ROW;
  }
  return { nearest, matched, payloads };
}

function findEach(
  index: VersionIndex,
  keys: Int32Array,
  times: Float64Array,
  fines: Int32Array | null,
  rule: MatchRule,
): Found {
  const entries = new Int32Array(keys.length);
  for (let row = 0; row < keys.length; row++)
    entries[row] = entryOrMiss(findNearest(historyIn(index, keys[row]), times[row], fines?.[row] ?? 0, rule));
  return { entries, payloads: payloadsOf(index, entries) };
}

/** The fast path. It answers the events that lie inside a live version, and leaves all others to the rule. */
function findAllBefore(
  index: VersionIndex,
  keys: Int32Array,
  times: Float64Array,
  fines: Int32Array | null,
  rule: MatchRule,
  allocator: Allocator,
): Found {
  const found = { entries: allocator.ints(keys.length), payloads: allocator.offsets(keys.length) };
  index.recent.fit(index.keys.size, times.length === 0 ? 0 : times[0]);
  for (let from = 0; from < keys.length; ) {
    // The rows that need a search are collected until they are worth a tile.
    let openCount = 0;
    while (from < keys.length && openCount <= TILE_ROWS / 2) {
      const to = Math.min(keys.length, from + TILE_ROWS - openCount);
      openCount = index.recent.recall(keys, times, from, to, found, openRows, openCount);
      from = to;
    }
    for (let at = 0; at < openCount; at++) openKeys[at] = keys[openRows[at]];
    index.runs.findAll(openKeys, 0, openCount, firsts, counts);
    index.entries.prefetch(firsts, counts, openCount);
    search(index, times, fines, rule, openCount, found.entries);
    index.payloads.skipHeaders(records, openCount);
    note(index, openCount, found);
  }
  return found;
}

function search(
  index: VersionIndex,
  times: Float64Array,
  fines: Int32Array | null,
  rule: MatchRule,
  openCount: number,
  found: Int32Array,
): void {
  const { entries } = index;
  const { hasEnds } = index.shape;
  for (let at = 0; at < openCount; at++) {
    const row = openRows[at];
    const time = times[row];
    let entry = entries.floor(firsts[at], counts[at], time);
    const isLive = counts[at] > 0 && entries.time(entry) < time && !entries.isDelete(entry);
    // Anything but a live version of an earlier millisecond needs a closer look, and is not remembered.
    if (!isLive || (hasEnds && entries.end(entry) <= time) || index.lostAfter(openKeys[at], entries.time(entry))) {
      entry = entryOrMiss(findNearest(historyIn(index, openKeys[at]), time, fines?.[row] ?? 0, rule));
      counts[at] = 0;
    }
    found[row] = entry;
    records[at] = entry < 0 ? NO_ROW : entries.record(entry);
  }
}

function note({ entries, recent, shape }: VersionIndex, openCount: number, found: Found): void {
  for (let at = 0; at < openCount; at++) {
    const entry = found.entries[openRows[at]];
    found.payloads[openRows[at]] = records[at];
    if (counts[at] === 0) continue;
    const next = entry + 1 < firsts[at] + counts[at] ? entries.time(entry + 1) : Infinity;
    recent.remember(
      openKeys[at],
      entries.time(entry),
      shape.hasEnds ? Math.min(next, entries.end(entry)) : next,
      entry,
      records[at],
    );
  }
}

/** Where the payload of each entry starts; `NO_ROW` for a miss. */
export function payloadsOf(index: VersionIndex, entries: Int32Array): Uint32Array {
  const payloads = new Uint32Array(entries.length);
  for (let row = 0; row < entries.length; row++)
    payloads[row] = entries[row] < 0 ? NO_ROW : index.entries.record(entries[row]);
  index.payloads.skipHeaders(payloads, payloads.length);
  return payloads;
}
