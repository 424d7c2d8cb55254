import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codec } from '../../../src/index.js';
import { manageStores } from '../../../src/state/stores/manage-stores.js';
import { between, limits, rankOf, runScript, key as text } from './stores-under-test.js';
import { check, collect, oneOp, openAt, optional, type Subject, steps } from './subject.js';

const NUMBERS = [-Infinity, -1e9, -1, -0.5, 0, 255, Infinity];
const key = fc.tuple(text, fc.constantFrom(...NUMBERS));
const bound = optional(fc.oneof(key, fc.tuple(text)));
const value = fc.integer().map((n) => ({ n }));

const step = oneOp({
  put: [8, { key, value: fc.option(value) }],
  putIfAbsent: [4, { key, value }],
  putAll: [3, { entries: fc.array(fc.tuple(key, fc.option(value))) }],
  delete: [4, { key }],
  get: [3, { key }],
  range: [5, { from: bound, to: bound }],
  prefix: [2, { first: text }],
  commit: [2],
  reopen: [1],
});

const rank = ([first, second]) => rankOf(first) * 100 + NUMBERS.indexOf(second);

export function keyValueContract(subject: Subject) {
  test('a key-value store agrees with a sorted array', () =>
    check(subject, fc.tuple(limits, steps(step, 80)), ([sizes, script], place) => {
      const model = new Map();
      const set = (key, value) => (value === null ? model.delete(rank(key)) : model.set(rank(key), { key, value }));
      const sorted = () => [...model.values()].sort((a, b) => rank(a.key) - rank(b.key));
      const open = (stores) =>
        stores.keyValue('s', { key: codec.tuple(codec.string, codec.number), value: codec.json() });
      return runScript(place, sizes, open, script, {
        writes: {
          async put(store, { key, value }) {
            await store.put(key, value);
            set(key, value);
          },
          async putIfAbsent(store, { key, value }) {
            expect(await store.putIfAbsent(key, value)).toEqual(model.get(rank(key))?.value);
            if (!model.has(rank(key))) set(key, value);
          },
          async putAll(store, { entries }) {
            await store.putAll(entries);
            for (const [key, value] of entries) set(key, value);
          },
          async delete(store, { key }) {
            expect(await store.delete(key)).toEqual(model.get(rank(key))?.value);
            set(key, null);
          },
        },
        reads: {
          get: async (store, { key }) => expect(await store.get(key)).toEqual(model.get(rank(key))?.value),
          async range(store, { from, to }) {
            const [low, high] = [from && [from[0], from[1] ?? -Infinity], to && [to[0], to[1] ?? Infinity]];
            const expected = sorted().filter((entry) => between(entry.key, low, high, rank));
            expect(await collect(store.range(from, to))).toEqual(expected);
            expect(await collect(store.reverseRange(from, to))).toEqual(expected.reverse());
          },
          async prefix(store, { first }) {
            expect(await collect(store.prefixScan([first]))).toEqual(
              sorted().filter((entry) => entry.key[0] === first),
            );
            expect(await collect(store.all())).toEqual(sorted());
            expect(await collect(store.reverseAll())).toEqual(sorted().reverse());
            expect(await store.count()).toBe(model.size);
          },
        },
      });
    }));

  test('calls that are not awaited take effect in the order they were made', async () => {
    const stores = await manageStores(await openAt(await subject.create(), { cacheBytes: 0 }));
    const plain = stores.keyValue('plain', { key: codec.string, value: codec.number });
    const versioned = stores.versioned('versioned', { key: codec.string, value: codec.number });
    const answers = await Promise.all([
      plain.putIfAbsent('k', 1),
      plain.putIfAbsent('k', 2),
      plain.delete('k'),
      plain.put('k', 3),
      plain.get('k'),
      versioned.put('a', 4, 10),
      versioned.put('b', 5, 10),
      versioned.get('a').then((version) => version?.value),
      stores.close(),
    ]);
    expect(answers.filter((answer) => answer !== undefined)).toEqual([1, 1, 3, 4]);
  });
}
