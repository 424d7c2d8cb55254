import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codec } from '../../../src/index.js';
import { key as anyKey, between, KEYS, limits, rankOf, runScript } from './stores-under-test.js';
import { check, collect, oneOp, optional, type Subject, steps } from './subject.js';

const key = fc.oneof(anyKey, fc.constantFrom('a', 'aa'));
const time = fc.integer({ min: -15, max: 15 });
const asOf = fc.oneof(
  fc.constant({}),
  fc.record({ time }),
  fc.record({ time, options: fc.record({ orEarliest: fc.boolean(), within: optional(fc.nat(8)) }) }),
);
// Long values cut a key into several chunks.
const value = fc
  .tuple(fc.nat(), fc.constantFrom(0, 0, 700, 700, 20_000))
  .map(([n, length]) => String(n).padEnd(length, 'é'));
const step = oneOp({
  put: [20, { key, time, value: fc.option(value, { freq: 12 }) }],
  delete: [2, { key, time }],
  get: [10, { key, asOf }],
  history: [5, { key, from: optional(time), to: optional(time) }],
  range: [3, { from: optional(key), to: optional(key), asOf }],
  commit: [4],
  reopen: [1],
});

/** Keeps everything, and hides what has expired. */
class Model {
  readonly #writes = new Map<string, Map<number, string | null>>(KEYS.map((key) => [key, new Map()]));
  #horizon = -Infinity;

  put(key, value, time, retention = Infinity) {
    this.#writes.get(key).set(time, value);
    this.#horizon = Math.max(this.#horizon, time - retention);
  }

  get(key, time = Infinity, { orEarliest, within = Infinity } = {}) {
    const versions = this.#versions(key);
    let found = versions.findLast((version) => version.validFrom <= time);
    if (found === undefined && orEarliest && !(versions[0]?.validTo < this.#horizon)) {
      found = versions.find((version) => version.value !== null);
    } else if (time < this.#horizon && found?.validTo !== undefined) {
      return undefined;
    }
    return found?.value === null || Math.abs(time - found?.validFrom) > within ? undefined : found;
  }

  history(key, from = -Infinity, to = Infinity) {
    return this.#versions(key).filter(({ value, validFrom, validTo = Infinity }) => {
      const retained = validTo === Infinity || (to >= this.#horizon && validTo > this.#horizon);
      return value !== null && from <= to && validFrom <= to && validTo > from && retained;
    });
  }

  #versions(key) {
    const writes = [...this.#writes.get(key)].sort(([a], [b]) => a - b);
    return writes.map(([validFrom, value], index) => ({ value, validFrom, validTo: writes[index + 1]?.[0] }));
  }
}

export function versionedContract(subject: Subject) {
  test('a versioned store agrees with a list of all versions', () =>
    check(
      subject,
      fc.tuple(limits, optional(fc.constantFrom(0, 12, 20)), steps(step, 150)),
      ([sizes, retention, script], place) => {
        const model = new Model();
        const open = (stores) => stores.versioned('s', { key: codec.string, value: codec.string, retention });
        return runScript(place, sizes, open, script, {
          writes: {
            async put(store, { key, value, time }) {
              await store.put(key, value, time);
              model.put(key, value, time, retention);
            },
            async delete(store, { key, time }) {
              expect(await store.delete(key, time)).toEqual(model.get(key, time));
              model.put(key, null, time, retention);
            },
          },
          reads: {
            async get(store, { key, asOf: { time, options } }) {
              expect(await store.get(key, time, options)).toEqual(model.get(key, time, options));
            },
            async history(store, { key, from, to }) {
              expect(await collect(store.history(key, from, to))).toEqual(model.history(key, from, to));
              expect(await collect(store.reverseHistory(key, from, to))).toEqual(
                model.history(key, from, to).reverse(),
              );
            },
            async range(store, { from, to, asOf: { time, options } }) {
              const expected = KEYS.filter((key) => between(key, from, to, rankOf))
                .map((key) => ({ key, ...model.get(key, time, options) }))
                .filter((entry) => entry.value !== undefined);
              expect(await collect(store.range(from, to, time, options))).toEqual(expected);
              expect(await collect(store.reverseRange(from, to, time, options))).toEqual(expected.reverse());
            },
          },
        });
      },
    ));
}
