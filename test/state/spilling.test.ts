import fc from 'fast-check';
import { expect, test } from 'vitest';
import { type ByteString, inRange, toBytes } from '../../src/state/byte-string.js';
import { escapeBytes } from '../../src/state/codecs/ordered-bytes.js';
import { MemoryBudget } from '../../src/state/memory/budget.js';
import { ExternalSort } from '../../src/state/memory/external-sort.js';
import { SpillMaps } from '../../src/state/memory/spill-maps.js';
import { viewOf } from '../../src/types/bytes.js';
import { seededRandom } from '../support/random.js';

/** Few different bytes, so that texts repeat and share long starts. */
function textsOf(seed: number, lengthMax: number): () => ByteString {
  const random = seededRandom(seed);
  const alphabet = random.pick(['a\xff', '\0\x01\x7f\x80\xff', 'abcdefghijklmnopqrstuvwxyz']);
  const stem = 's'.repeat(random.below(lengthMax));
  return () =>
    (random.chance(0.9) ? stem : '') +
    Array.from({ length: random.below(lengthMax) }, () => alphabet[random.below(alphabet.length)]).join('');
}

function sortedWithin(memory: MemoryBudget, records: readonly ByteString[]): ByteString[] {
  const sort = new ExternalSort(memory, 'a sort');
  for (const record of records) sort.add(viewOf(toBytes(record)), 0, record.length);
  return [...sort.drain()].flatMap(({ bytes, offsets }) =>
    Array.from(offsets.subarray(1), (end, row) => bytes.toString('latin1', offsets[row], end)),
  );
}

test('an external sort gives each record once and in order, under any budget', () => {
  const budgets = fc.constantFrom(1, 3000, 50_000, Infinity);
  fc.assert(
    fc.property(fc.nat(), fc.nat(2000), budgets, (seed, count, bytes) => {
      const next = textsOf(seed, 14);
      const records = Array.from({ length: count }, () => `${escapeBytes(next())}\0`);
      expect(sortedWithin(new MemoryBudget({ bytes }), records)).toEqual([...new Set(records)].sort());
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('an external sort takes records larger than its blocks, and gives its memory back', () => {
  const memory = new MemoryBudget({ bytes: 2 ** 20 });
  const records = Array.from({ length: 30 }, (_, index) => `${'x'.repeat(((index * 7) % 30) * 9000)}.`);
  expect(sortedWithin(memory, records)).toEqual(records.toSorted());
  expect(memory.spilledBytes).toBeGreaterThan(2 ** 20);
  expect(memory.reserve().allowance()).toBe(2 ** 20);
});

test('a map that spills reads as a Map does', async () => {
  for (let seed = 0; seed < 8; seed++) {
    const random = seededRandom(seed);
    const memory = new MemoryBudget({ bytes: seed % 2 === 0 ? 1 : 20_000 });
    const maps = new SpillMaps(memory, 'a step');
    const [map, model, next] = [maps.create(), new Map<ByteString, ByteString>(), textsOf(seed, 9)];
    for (let step = 0; step < 3000; step++) {
      const key = next();
      expect(map.get(key)).toBe(model.get(key));
      if (random.chance(0.3)) {
        map.delete(key);
        model.delete(key);
      } else {
        model.set(key, next().repeat(random.below(20)));
        map.put(key, model.get(key) ?? '');
      }
      if (step % 300 > 0) continue;
      const [range, reverse] = [{ from: key, below: random.chance(0.5) ? next() : undefined }, random.chance(0.5)];
      const expected = [...model].filter(([each]) => inRange(each, range)).sort(([a], [b]) => (a < b ? -1 : 1));
      const found: ByteString[][] = [];
      for (const cursor = map.cursor(range, reverse); await cursor.next(); ) found.push([cursor.key, cursor.value]);
      expect(reverse ? found.reverse() : found).toEqual(expected);
    }
    expect(memory.spilledBytes).toBeGreaterThan(0);
    maps.close();
  }
});

test('objects are held to a part of the heap, even with no limit', () => {
  const reservation = new MemoryBudget().reserve();
  expect(reservation.resize(2 ** 40, 2 ** 20)).toBe(true);
  expect(reservation.resize(2 ** 40, 2 ** 31)).toBe(false);
});
