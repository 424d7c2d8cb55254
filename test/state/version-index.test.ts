// The index has paths that only thousands of keys and versions reach. These tests hold each to a map of arrays.
import { describe, expect, test } from 'vitest';
import { encodeKeys } from '../../src/state/rows/column-keys.js';
import { matchAll } from '../../src/state/versions/batch-lookup.js';
import { KeyTable } from '../../src/state/versions/key-table.js';
import { AS_OF } from '../../src/state/versions/match-rule.js';
import { Miss } from '../../src/state/versions/miss-reasons.js';
import { NewVersion, VersionIndex } from '../../src/state/versions/version-index.js';
import { VersionTable } from '../../src/state/versions/version-table.js';
import { columnOf } from '../../src/types/column.js';
import { BIGINT, STRING } from '../../src/types/data-type.js';
import { OWN_ARRAYS } from '../../src/types/allocator.js';
import { seededRandom } from '../support/random.js';

const packed = (type, values) => encodeKeys([type], [columnOf(type, values)], values.length);

describe('keys get the ids that a Map gives them', () => {
  const random = seededRandom(3);
  test.each([
    ['counted up', BIGINT, (n) => n],
    ['counted down, through zero', BIGINT, (n) => 2000 - n],
    ['dense, in any order', BIGINT, () => random.below(6000) - 100],
    ['dense across 2^32', BIGINT, (n) => 2 ** 32 + (n % 2 ? n : -n)],
    ['dense beyond 2^53', BIGINT, (n) => 2n ** 62n + BigInt(n)],
    ['dense but for a few', BIGINT, (n) => (n % 1500 === 1499 ? n * 2 ** 32 : n)],
    ['sparse', BIGINT, () => random.below(5000) * 1_000_003],
    ['long texts', STRING, () => `customer-\u0001${random.below(5000)}`.padEnd(random.below(40), '.')],
  ])('%s', (_, type, keyAt) => {
    const table = new KeyTable();
    const model = new Map();
    for (let from = 0; from < 9000; from += 300) {
      const keys = Array.from({ length: 300 }, (_, row) => (random.chance(0.02) ? null : keyAt(from + row)));
      const known = keys.map((key) => model.get(key) ?? -1);
      expect([...table.idsOf(packed(type, keys), false)]).toEqual(known);
      for (const key of keys) if (key !== null && !model.has(key)) model.set(key, model.size);
      expect([...table.idsOf(packed(type, keys), true)]).toEqual(keys.map((key) => model.get(key) ?? -1));
    }
    const all = packed(type, [...model.keys()]);
    expect([...new KeyTable(table.share()).idsOf(all, false)]).toEqual([...model.values()]);
  });

  test('a key of another length ends a run of dense ones', () => {
    const table = new KeyTable();
    const numbers = packed(
      BIGINT,
      Array.from({ length: 2000 }, (_, n) => n),
    );
    const ids = table.idsOf(numbers, true);
    expect([...table.idsOf(packed(STRING, ['a']), false)]).toEqual([-1]);
    expect([...table.idsOf(packed(STRING, ['a']), true)]).toEqual([2000]);
    expect(table.idsOf(numbers, false)).toEqual(ids);
  });
});

test.each([
  ['few payloads, in order', 5, 0],
  ['few payloads, in any order', 5, 1],
  ['payloads that all differ, a little out of order', Infinity, 0.01],
])('versions that are deferred, put and replaced match as in a sorted list: %s', (_, payloadCount, disorder) => {
  const random = seededRandom(11);
  const KEYS = 400;
  const index = new VersionIndex({ hasEnds: false, keepsTies: false });
  const ids = index.keys.idsOf(
    packed(
      BIGINT,
      Array.from({ length: KEYS }, (_, n) => n),
    ),
    true,
  );
  const model = Array.from(ids, () => new Map<number, string>());
  // Far from zero and a millisecond apart, so that 32 bits cannot tell neighbours apart.
  const timeOf = (step) => 1.7e12 + (step >> 2) * 2 ** 24 + (step & 3);
  let serial = 0;

  function check(from: VersionIndex) {
    const keys = Int32Array.from({ length: 3000 }, () => random.below(KEYS));
    const near = random.below(50);
    const times = Float64Array.from(keys, () => timeOf(random.chance(0.8) ? near + random.below(3) : random.below(60)));
    const { matched: entries } = matchAll(from, keys, times, null, AS_OF, OWN_ARRAYS);
    const found = Array.from(entries, (entry) => {
      if (entry < 0) return undefined;
      const { payload, payloadStart, payloadEnd } = from.read(entry, new NewVersion());
      return payload.toString('latin1', payloadStart, payloadEnd);
    });
    const latest = (key, time) => model[key].get(Math.max(...[...model[key].keys()].filter((each) => each <= time)));
    expect(found).toEqual(Array.from(keys, (key, row) => latest(key, times[row])));
  }

  for (const [count, how] of [
    [20_000, 'defer'],
    [500, 'defer'],
    [3000, 'put'],
    [60_000, 'defer'],
  ] as const) {
    for (let left = count; left > 0; left--, serial++) {
      const key = random.below(KEYS);
      const time = timeOf(random.chance(disorder) ? random.below(60) : Math.floor(serial / 1400));
      const text = `payload ${serial % payloadCount}`;
      const payload = Buffer.from(text);
      index[how](ids[key], Object.assign(new NewVersion(), { time, payload, payloadEnd: payload.length }));
      model[key].set(time, text);
    }
    index.settle();
    expect(index.versionCount).toBe(model.reduce((sum, { size }) => sum + size, 0));
    check(index);
  }
  check(new VersionIndex(index.shape, { shared: index.share() }));
});

test.each([
  ['versions', false, false, 1],
  ['versions with ties, 2^40 apart', false, true, 2 ** 40],
  ['intervals', true, false, 1],
  ['intervals with ties, less than a millisecond apart', true, true, 2 ** -10],
])('%s match as in a list while they are ranked, pruned and evicted', (_, hasEnds, keepsTies, unit) => {
  const random = seededRandom(5);
  const table = new VersionTable({ hasEnds, keepsTies });
  const { index } = table;
  const model = new Map<number, NewVersion[]>();
  const idsOf = (keys, adds) => index.keys.idsOf(packed(BIGINT, keys), adds);
  const someKeys = (length) => Array.from({ length }, () => random.below(700));
  const compare = (a, b) => a.time - b.time || a.fine - b.fine;

  function add(key, id, step, defers) {
    const time = (step + random.below(6)) * unit;
    const payload = Buffer.from(`${random.below(random.chance(0.7) ? 4 : 1e6)}`.padEnd(60));
    const version = Object.assign(new NewVersion(), { time, fine: random.below(2), rank: random.below(3), payload });
    Object.assign(version, { payloadEnd: payload.length, isDelete: !hasEnds && random.chance(0.1) });
    if (hasEnds && random.chance(0.9)) version.end = time + (1 + random.below(5)) * unit;
    index[defers ? 'defer' : 'put'](id, version);
    const sorted = [...(model.get(key) ?? []), version].sort((a, b) => compare(a, b) || a.rank - b.rank);
    model.set(
      key,
      sorted.filter((one, at) => keepsTies || at + 1 === sorted.length || compare(one, sorted[at + 1]) < 0),
    );
  }

  function check(step, horizon) {
    const keys = someKeys(1500);
    const times = Float64Array.from(keys, () => (step - 6 + random.below(28) / 2) * unit);
    const fines = Int32Array.from(keys, () => random.below(2));
    const { matched: entries, payloads } = matchAll(index, idsOf(keys, false), times, fines, AS_OF, OWN_ARRAYS);
    const expected = keys.map((key, row) => {
      if (entries[row] === Miss.expired && times[row] < horizon) return undefined;
      const event = { time: times[row], fine: fines[row] };
      const match = model.get(key)?.findLast((one) => compare(one, event) <= 0 && one.end > event.time);
      return match?.isDelete === false ? match.payload.toString() : undefined;
    });
    const textAt = (start) => index.payloads.bytes.toString('latin1', start, start + 60);
    expect(keys.map((_, row) => (entries[row] < 0 ? undefined : textAt(payloads[row])))).toEqual(expected);
  }

  let horizon = -Infinity;
  for (let step = 0; step < 40; step++) {
    const keys = someKeys(random.chance(0.5) ? 1500 : 30);
    const defers = random.chance(0.5);
    idsOf(keys, true).forEach((id, row) => add(keys[row], id, step, defers));
    table.settle();
    check(step, horizon);
    void table.sweep((horizon = (step - 2) * unit), 300);
    table.settle();
    if (step % 8 === 7) {
      // The model has the keys in the order of their ids.
      for (const key of model.keys()) if (random.chance(0.3)) model.delete(key);
      index.retain([...idsOf([...model.keys()], false)], step % 16 === 7);
    }
    check(step, horizon);
  }
});

test.each([
  ['one for each key', 1, (n) => n],
  ['key by key, the latest first', 3, (n) => Math.floor(n / 3)],
  ['round by round', 3, (n) => n % 400_000],
])('a table of many megabytes keeps every version, and takes more afterwards: %s', (_, versionsEach, keyAt) => {
  const COUNT = 1_200_000;
  const index = new VersionIndex({ hasEnds: false, keepsTies: false });
  const keys = Array.from({ length: COUNT }, (_, n) => keyAt(n));
  const ids = index.keys.idsOf(packed(BIGINT, keys), true);
  const version = Object.assign(new NewVersion(), { payload: Buffer.alloc(8), payloadEnd: 8 });
  const add = (how, n, time) => {
    version.time = time;
    version.payload.writeDoubleLE(time);
    index[how](ids[n], version);
  };
  keys.forEach((_, n) => add('defer', n, -n));
  index.shrink();

  function firstWrong(from: VersionIndex, timeAt) {
    const times = Float64Array.from(keys, (_, n) => timeAt(n));
    const found = matchAll(from, from.keys.idsOf(packed(BIGINT, keys), false), times, null, AS_OF, OWN_ARRAYS);
    return times.findIndex(
      (time, n) => found.matched[n] < 0 || from.payloads.bytes.readDoubleLE(found.payloads[n]) !== time,
    );
  }
  expect(index.keys.size).toBe(COUNT / versionsEach);
  expect(index.keys.keyOf(ids[COUNT - 1])).toEqual(packed(BIGINT, [keys[COUNT - 1]]).bytes);
  expect(firstWrong(index, (n) => -n)).toBe(-1);
  for (let n = 0; n < COUNT; n += 100) add('put', n, n + 1);
  const shared = new VersionIndex(index.shape, { shared: structuredClone(index.share()) });
  expect(firstWrong(shared, (n) => (n % 100 === 0 ? n + 1 : -n))).toBe(-1);
});
