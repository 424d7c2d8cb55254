import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ALL_KEYS } from '../../../src/state/byte-string.js';
import { historyIn } from '../../../src/state/versions/histories.js';
import { AS_OF, match } from '../../../src/state/versions/match-rule.js';
import { NewVersion } from '../../../src/state/versions/version-index.js';
import { VersionTable } from '../../../src/state/versions/version-table.js';
import { check, collect, oneOp, openAt, type Subject, steps } from './subject.js';

// A table without a key has the empty one.
const keySets = fc.constantFrom([''], ['a\0', 'b\0', `${'k'.repeat(3000)}\0`, '\xff\xff']);
const time = fc.integer({ min: -6, max: 6 });
const fine = fc.constantFrom(0, 0, -3, 999_999);
const version = fc.record({
  key: fc.nat(3),
  time,
  fine,
  length: fc.constantFrom(1, 4, Infinity),
  isDelete: fc.nat(9).map((n) => n === 0),
  rank: fc.constantFrom(0, 0, 2),
  bytes: fc.constantFrom(0, 300, 700),
});
const step = oneOp({
  put: [8, { versions: fc.array(version, { maxLength: 12 }) }],
  prune: [1, { key: fc.nat(3), time }],
  cap: [1, { key: fc.nat(3), count: fc.integer({ min: 1, max: 20 }) }],
  sweep: [1, { time }],
  probe: [4, { key: fc.nat(3), time, fine, span: fc.nat(5) }],
  commit: [5],
  reopen: [2],
});
const shapes = fc.constantFrom(
  { hasEnds: false, keepsTies: false },
  { hasEnds: false, keepsTies: true },
  { hasEnds: true, keepsTies: false },
);

function packed(keys: string[]) {
  let end = 0;
  const offsets = Uint32Array.from([0, ...keys.map((key) => (end += key.length))]);
  return { bytes: Buffer.from(keys.join(''), 'latin1'), offsets, nulls: new Uint8Array(keys.length) };
}

function contents({ index }: VersionTable, id: number) {
  return Array.from({ length: id < 0 ? 0 : index.countOf(id) }, (_, offset) => {
    const { payload, payloadStart, payloadEnd, ...fields } = index.read(index.firstOf(id) + offset, new NewVersion());
    return { ...fields, payload: payload.toString('latin1', payloadStart, payloadEnd) };
  });
}

const brief = ({ time, fine, isDelete, payload }) => [time, fine, isDelete, payload.toString()];
const compare = (time, fine, otherTime, otherFine) => time - otherTime || fine - otherFine;

export function versionTableContract(subject: Subject) {
  test("the join's table and its views agree with a table that is all in memory", () =>
    check(
      subject,
      fc.tuple(keySets, shapes, fc.constantFrom(0, 20_000, 1e8), steps(step, 60)),
      async ([keys, shape, cacheBytes, script], place) => {
        const model = new VersionTable(shape);
        let storage = await openAt(place, { cacheBytes });
        let serial = 0;
        const keyOf = (number) => keys[number % keys.length];
        const onBoth = async (batch, adds, action) => {
          const results = [];
          for (const table of [model, storage.versions('t', shape)]) {
            const ids = await table.load(packed(batch), adds);
            table.settle();
            results.push(action(table, ids));
          }
          expect(results[1]).toEqual(results[0]);
          return results[0];
        };
        const probe = async (view, key, { time, fine, span }) => {
          const rule = { ...AS_OF, orEarliest: span > 1, within: fine === 0 ? Infinity : span };
          const { all, loss, expected } = await onBoth([key], false, (table, [id]) => {
            const history = historyIn(table.index, id);
            const found = match(history, time, fine, rule);
            const all = contents(table, id);
            const expected = found.kind === 'version' ? brief(all[found.entry - history.first]) : found;
            return { all, loss: history.loss, expected };
          });
          const found = await view.match(key, time, fine, rule);
          expect(typeof found === 'string' ? { kind: 'miss', reason: found } : brief(found)).toEqual(expected);
          expect(await view.lossOf(key)).toEqual(loss);
          const overlapping = all.filter((each, at) => {
            const [end, endFine] = shape.hasEnds
              ? [each.end, each.endFine]
              : [all[at + 1]?.time ?? Infinity, all[at + 1]?.fine];
            const known =
              shape.hasEnds || loss === undefined || compare(each.time, each.fine, loss.time, loss.fine) >= 0;
            const reaches = compare(end, endFine, time, 0) > 0 || compare(each.time, each.fine, time, 0) >= 0;
            return known && reaches && compare(each.time, each.fine, time + span, 0) <= 0;
          });
          for (const reverse of [false, true]) {
            const turned = (versions) => (reverse ? versions.toReversed() : versions).map(brief);
            expect((await collect(view.versions(key, reverse))).map(brief)).toEqual(turned(all));
            expect((await collect(view.history(key, { from: time, to: time + span, reverse }))).map(brief)).toEqual(
              turned(overlapping),
            );
          }
          const plain = await view.match(key, time, fine, AS_OF);
          return typeof plain === 'string' ? [] : [[key, brief(plain)]];
        };
        const actions = {
          put({ versions }) {
            const payloads = versions.map(({ bytes }) => Buffer.from(String(serial++).padEnd(bytes)));
            return onBoth(
              versions.map(({ key }) => keyOf(key)),
              true,
              (table, ids) =>
                versions.forEach(({ time, fine, length, isDelete, rank }, row) => {
                  const fields = {
                    time,
                    fine,
                    end: time + length,
                    isDelete,
                    rank,
                    payload: payloads[row],
                    payloadEnd: payloads[row].length,
                  };
                  table.put(ids[row], Object.assign(new NewVersion(), fields));
                }),
            );
          },
          prune: ({ key, time }) => onBoth([keyOf(key)], true, (table, [id]) => table.prune(id, time)),
          cap: ({ key, count }) => onBoth([keyOf(key)], true, (table, [id]) => table.cap(id, count)),
          async sweep({ time }) {
            await storage.commit();
            await storage.versions('t', shape).sweep(time, 100);
            // A sweep may put a key off until the horizon moves.
            await onBoth(keys, true, (table, ids) => ids.forEach((id) => table.prune(id, time)));
          },
          probe: (at) => probe(storage.versionView('t'), keyOf(at.key), at),
          async commit() {
            await storage.commit();
            const view = storage.committed.versionView('t');
            const expected = [];
            for (const key of keys) expected.push(...(await probe(view, key, { time: 1, fine: 0, span: 2 })));
            const found = [];
            for (const cursor = view.keys(ALL_KEYS); await cursor.next(); ) {
              const version = await view.narrowedTo(cursor).match(cursor.key, 1, 0, AS_OF);
              if (typeof version !== 'string') found.push([cursor.key, brief(version)]);
            }
            expect(found).toEqual(expected);
          },
          async reopen() {
            if (!storage.hasBackend) return;
            await storage.commit();
            await storage.close();
            storage = await openAt(place, { cacheBytes });
          },
        };
        try {
          for (const each of [...script, { op: 'reopen' }, { op: 'commit' }]) await actions[each.op](each);
        } finally {
          await storage.close();
        }
      },
    ));
}
