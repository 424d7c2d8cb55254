import { expect, test } from 'vitest';
import { NO_ROW } from '../../src/state/rows/row-codec.js';
import { matchAll } from '../../src/state/versions/batch-lookup.js';
import { entryOrMiss, historyIn } from '../../src/state/versions/histories.js';
import { findNearest, type MatchRule, match } from '../../src/state/versions/match-rule.js';
import { MISS_REASONS, reasonOf } from '../../src/state/versions/miss-reasons.js';
import { IndexSource } from '../../src/state/versions/slice-sources.js';
import { NewVersion } from '../../src/state/versions/version-index.js';
import { VersionTable } from '../../src/state/versions/version-table.js';
import { VersionView } from '../../src/state/versions/version-view.js';
import { OWN_ARRAYS } from '../../src/types/allocator.js';
import { seededRandom } from '../support/random.js';

const KEYS = ['a', 'b', 'c', 'd', 'unknown'];

/** Histories of many slices, with ties, runs of deletes, nested intervals and pruned keys, and events for them. */
function scene(seed: number) {
  const random = seededRandom(seed);
  const hasEnds = random.chance(0.4);
  const table = new VersionTable({ hasEnds, keepsTies: random.chance(0.3) });
  const deleteChance = random.pick([0, 0.2, 0.95]);
  for (let left = random.pick([6, 200]); left > 0; left--) {
    const time = 5 + random.below(60);
    const end = random.chance(0.03) ? Infinity : time + random.below(random.chance(0.05) ? 50 : 2);
    const version = {
      time,
      fine: random.below(2),
      end,
      endFine: random.below(2),
      isDelete: random.chance(deleteChance),
    };
    table.put(table.idOf(KEYS[random.below(4)], true), Object.assign(new NewVersion(), version, { rank: left }));
  }
  table.settle();
  if (random.chance(0.4)) table.prune(0, random.below(60));
  const names = Array.from({ length: 100 }, () => random.pick(KEYS));
  const rule: MatchRule = {
    comparison: random.pick(['>=', '>=', '>', '<=', '<'] as const),
    within: random.pick([Infinity, Infinity, 0, 3]),
    orEarliest: random.chance(0.5),
  };
  const keys = Int32Array.from(names, (name) => table.idOf(name, false));
  const times = Float64Array.from(names, () => (random.chance(0.03) ? Infinity : random.below(140) / 2));
  const fines = Int32Array.from(names, () => random.below(2));
  return { random, table, rule, names, keys, times, fines };
}

test('the search of a batch gives what the rule gives for each event, also from what it remembers', () => {
  const reasons = new Set<string>();
  for (let seed = 0; seed < 400; seed++) {
    const { table, rule, keys, times, fines } = scene(seed);
    const { index } = table;
    const each = (find: typeof match) =>
      keys.map((key, row) => entryOrMiss(find(historyIn(index, key), times[row], fines[row], rule)));
    const matched = each(match);
    const payloads = Uint32Array.from(matched, (entry) =>
      entry < 0 ? NO_ROW : index.payloads.payloadStart(index.entries.record(entry)),
    );
    for (const round of ['first', 'second']) {
      const found = matchAll(index, keys, times, fines, rule, OWN_ARRAYS);
      expect(found, `seed ${seed}, ${round} search`).toEqual({ nearest: each(findNearest), matched, payloads });
    }
    for (const entry of matched) if (entry < 0) reasons.add(reasonOf(entry));
  }
  // The other two are the join's to find.
  expect(MISS_REASONS.filter((reason) => !reasons.has(reason))).toEqual(['null-key', 'condition']);
});

test('a query, which reads a history in slices, gets what the rule gives for the whole', async () => {
  for (let seed = 0; seed < 200; seed++) {
    const { random, table, names, keys, times, fines, ...rest } = scene(seed);
    const { entries, payloads, shape } = table.index;
    const horizon = shape.hasEnds || random.chance(0.5) ? -Infinity : random.below(30);
    const rule: MatchRule = { ...rest.rule, comparison: '>=', horizon };
    const view = new VersionView(new IndexSource(table));
    const found = await Promise.all(names.map((name, row) => view.match(name, times[row], fines[row], rule)));
    const expected = Array.from(keys, (key, row) => {
      const entry = entryOrMiss(match(historyIn(table.index, key), times[row], fines[row], rule));
      return entry < 0 ? reasonOf(entry) : payloads.rankOf(entries.record(entry));
    });
    const ranks = found.map((each) => (typeof each === 'string' ? each : each.rank));
    expect(ranks, `seed ${seed}`).toEqual(expected);
  }
});
