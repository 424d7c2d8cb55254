import fc from 'fast-check';
import { expect, test } from 'vitest';
import { check, collect, oneOp, openAt, optional, type Subject, steps } from './subject.js';

const tail = fc.array(fc.constantFrom(0, 1, 97, 255), { maxLength: 3 });
const stem = fc.oneof(
  { weight: 4, arbitrary: fc.constant(0) },
  { weight: 1, arbitrary: fc.constantFrom(1899, 1900, 2500) },
);
const key = fc
  .tuple(stem, fc.constantFrom(97, 255), tail)
  .map(([length, fill, bytes]) => Buffer.from([...Buffer.alloc(length, fill), ...bytes]));
const map = fc.constantFrom('a', 'é');
const range = {
  from: optional(key),
  to: optional(key),
  prefix: fc.oneof(fc.constant(undefined), key),
  reverse: fc.boolean(),
};
const write = { map, key, value: fc.option(fc.string({ unit: fc.constantFrom('\0', 'v', 'ÿ') }), { freq: 3 }) };

const step = oneOp({
  write: [20, write],
  get: [3, { map, key }],
  scan: [6, { map, ...range }],
  writeDuringScan: [
    2,
    { map, reverse: fc.boolean(), writes: fc.array(fc.record({ ...write, commits: fc.boolean() })) },
  ],
  clear: [1, { map }],
  take: [2],
  apply: [1],
  commit: [3],
  reopen: [1],
});

const hex = (bytes) => Buffer.from(bytes).toString('hex');

/** The entries of a model, which has `map/hex` for keys, in order. */
function entriesOf(model: Map<string, string>, name: string, { from, to, prefix, reverse } = {} as never) {
  const entries = [...model]
    .filter(([at]) => at.startsWith(`${name}/${prefix ? hex(prefix) : ''}`))
    .map(([at, value]) => [at.slice(2), value])
    .filter(([at]) => (!from || at >= hex(from)) && (!to || at <= hex(to)))
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return reverse ? entries.reverse() : entries;
}

async function scanned(byteMap, options?) {
  return (await collect(byteMap.scan(options))).map((entry) => [hex(entry.key), entry.value.toString()]);
}

export function byteMapContract(subject: Subject) {
  test('byte maps agree with a sorted array through commits, crashes and scans under writes', () =>
    check(subject, steps(step, 120), async (script, place) => {
      let storage = await openAt(place);
      let model = new Map<string, string>();
      let committed = new Map(model);
      let taken = [];
      const put = ({ map, key, value }) => {
        if (value === null) {
          storage.map(map).delete(key);
          model.delete(`${map}/${hex(key)}`);
        } else {
          storage.map(map).put(key, Buffer.from(value));
          model.set(`${map}/${hex(key)}`, value);
        }
      };
      const commit = async () => {
        await storage.commit();
        [committed, taken] = [new Map(model), []];
        expect(storage.uncommittedBytes).toBe(0);
      };
      const actions = {
        write: put,
        commit,
        async get({ map, key }) {
          const [value] = await storage.map(map).getMany([key]);
          expect(value?.toString()).toBe(model.get(`${map}/${hex(key)}`));
        },
        async scan({ map, ...options }) {
          expect(await scanned(storage.map(map), options)).toEqual(entriesOf(model, map, options));
          expect(await scanned(storage.committed.map(map), options)).toEqual(
            entriesOf(storage.hasBackend ? committed : model, map, options),
          );
          expect(await storage.map(map).count()).toBe(entriesOf(model, map).length);
        },
        async writeDuringScan({ map, reverse, writes }) {
          let last: string | undefined;
          const next = () =>
            entriesOf(model, map, { reverse }).find(([at]) => last === undefined || (reverse ? at < last : at > last));
          const left = [...writes];
          for await (const entry of storage.map(map).scan({ reverse })) {
            expect([hex(entry.key), entry.value.toString()]).toEqual(next());
            last = hex(entry.key);
            const change = left.pop();
            if (change !== undefined) put({ ...change, map });
            if (change?.commits) await commit();
          }
          expect(next()).toBeUndefined();
        },
        clear({ map }) {
          storage.drop(map);
          for (const [at] of entriesOf(model, map)) model.delete(`${map}/${at}`);
        },
        take: () => taken.push({ changes: storage.takeChanges(), state: new Map(model) }),
        async apply() {
          const oldest = taken.shift();
          if (oldest === undefined) return;
          await storage.apply(oldest.changes);
          committed = oldest.state;
        },
        async reopen() {
          if (!storage.hasBackend) return;
          await storage.close();
          storage = await openAt(place);
          [model, taken] = [new Map(committed), []];
        },
      };
      try {
        for (const each of script) await actions[each.op](each);
        for (const name of ['a', 'é']) await actions.scan({ map: name });
      } finally {
        await storage.close();
      }
    }));

  test('a map of many entries, some of them large, stays in order as most are deleted', async () => {
    const storage = await openAt(await subject.create());
    const byteMap = storage.map('many');
    const keyOf = (index) => Buffer.from(String(index).padStart(5, '0'));
    const valueOf = (index) => (index % 4000 === 0 ? 'x'.repeat(300_000) : String(index));
    const all = Array.from({ length: 9001 }, (_, index) => index);
    for (const index of all) byteMap.put(keyOf((index * 7919) % 9001), Buffer.from(valueOf((index * 7919) % 9001)));
    await storage.commit();
    const kept = all.filter((index) => index % 1000 === 0 || index > 8900);
    for (const index of all) if (!kept.includes(index)) byteMap.delete(keyOf(index));
    for (const reverse of [false, true]) {
      const expected = kept.map((index) => [hex(keyOf(index)), valueOf(index)]);
      expect(await scanned(byteMap, { reverse })).toEqual(reverse ? expected.reverse() : expected);
      await storage.commit();
    }
    await storage.close();
  });
}
