import fc from 'fast-check';
import { expect, test } from 'vitest';
import { codec } from '../../../src/index.js';
import { between, key, limits, rankOf, runScript } from './stores-under-test.js';
import { check, collect, oneOp, optional, type Subject, steps } from './subject.js';

const time = fc.integer({ min: -12, max: 12 });
const bound = optional(
  fc.oneof({ weight: 8, arbitrary: time }, { weight: 1, arbitrary: fc.constantFrom(-Infinity, Infinity) }),
);
const place = { key, start: time, length: fc.constantFrom(0, 1, 7) };
const step = oneOp({
  put: [20, { ...place, value: fc.option(fc.integer(), { freq: 8 }) }],
  remove: [3, place],
  get: [3, place],
  fetch: [8, { key, from: optional(key), to: optional(key), low: bound, high: bound }],
  commit: [2],
  reopen: [1],
});
const retention = optional(fc.constantFrom(5, 18));
const CODECS = { key: codec.string, value: codec.number };

function inOrder(entries) {
  return entries.toSorted((a, b) => rankOf(a.key) - rankOf(b.key) || a.start - b.start || a.end - b.end);
}

async function expectBothWays(store, method, parameters, expected) {
  expect(await collect(store[method](...parameters))).toEqual(expected);
  const backward = `backward${method[0].toUpperCase()}${method.slice(1)}`;
  expect(await collect(store[backward](...parameters))).toEqual(expected.toReversed());
}

export function timelineContract(subject: Subject) {
  test('a window store agrees with a sorted array', () =>
    check(
      subject,
      fc.tuple(limits, retention, fc.boolean(), steps(step, 80)),
      ([sizes, retention, retainDuplicates, script], at) => {
        let model = [];
        let horizon = -Infinity;
        const live = () => inOrder(model.filter((entry) => entry.start > horizon));
        const remove = ({ key, start }) =>
          (model = model.filter((entry) => entry.key !== key || entry.start !== start));
        const open = (stores) => stores.window('s', { ...CODECS, size: 5, retention, retainDuplicates });
        return runScript(at, sizes, open, script, {
          writes: {
            async put(store, { key, start, value }) {
              const refused = store.expiredWrites;
              expect(await store.put(key, value, start)).toBe(start > horizon);
              expect(store.expiredWrites - refused).toBe(start > horizon ? 0 : 1);
              if (!retainDuplicates) remove({ key, start });
              if (value !== null) model.push({ key, start, end: start + 5, value });
              horizon = Math.max(horizon, start - (retention ?? Infinity));
            },
            async remove(store, window) {
              await store.delete(window.key, window.start);
              remove(window);
            },
          },
          reads: {
            async get(store, { key, start }) {
              expect(await store.get(key, start)).toBe(
                live().findLast((entry) => entry.key === key && entry.start === start)?.value,
              );
            },
            async fetch(store, { key, from, to, low, high }) {
              const timely = live().filter((entry) => between(entry.start, low, high));
              await expectBothWays(store, 'all', [], live());
              await expectBothWays(store, 'fetchAll', [low, high], timely);
              await expectBothWays(
                store,
                'fetch',
                [key, low, high],
                timely.filter((entry) => entry.key === key),
              );
              await expectBothWays(
                store,
                'fetchRange',
                [from, to, low, high],
                timely.filter((entry) => between(entry.key, from, to, rankOf)),
              );
            },
          },
        });
      },
    ));

  test('a session store agrees with a sorted array', () =>
    check(subject, fc.tuple(limits, retention, steps(step, 80)), ([sizes, retention, script], at) => {
      let model = [];
      let horizon = -Infinity;
      const live = () => inOrder(model.filter((entry) => entry.end > horizon));
      const is =
        ({ key, start, length }) =>
        (entry) =>
          entry.key === key && entry.start === start && entry.end === start + length;
      const remove = (session) => (model = model.filter((entry) => !is(session)(entry)));
      return runScript(at, sizes, (stores) => stores.session('s', { ...CODECS, retention }), script, {
        writes: {
          async put(store, session) {
            const { key, start, value } = session;
            const end = start + session.length;
            expect(await store.put(key, value, start, end)).toBe(end > horizon);
            remove(session);
            if (value !== null) model.push({ key, start, end, value });
            horizon = Math.max(horizon, end - (retention ?? Infinity));
          },
          async remove(store, session) {
            await store.remove(session.key, session.start, session.start + session.length);
            remove(session);
          },
        },
        reads: {
          async get(store, session) {
            expect(await store.get(session.key, session.start, session.start + session.length)).toBe(
              live().find(is(session))?.value,
            );
          },
          async fetch(store, { key, from, to, low, high }) {
            const ofKey = (entry) => entry.key === key;
            const ofRange = (entry) => between(entry.key, from, to, rankOf);
            const timely = live().filter(
              (entry) => between(entry.end, low, undefined) && between(entry.start, undefined, high),
            );
            await expectBothWays(store, 'fetch', [key], live().filter(ofKey));
            await expectBothWays(store, 'fetchRange', [from, to], live().filter(ofRange));
            await expectBothWays(store, 'findSessions', [key, low, high], timely.filter(ofKey));
            await expectBothWays(store, 'findSessionsRange', [from, to, low, high], timely.filter(ofRange));
          },
        },
      });
    }));
}
