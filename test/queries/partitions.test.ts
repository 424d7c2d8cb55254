import { describe, expect, test } from 'vitest';
import { codec, openStores } from '../../src/index.js';
import { notReady } from '../../src/runtime/queries/errors.js';
import { placerOf } from '../../src/deploy/kafka/placer.js';
import { writeDistributions } from '../../src/runtime/queries/stored-source.js';
import { STRING } from '../../src/types/data-type.js';
import { seededRandom } from '../support/random.js';
import { collect, get, open, paged, partitioned, serving, viewOf } from './support.js';

const NUMBERS = { key: codec.number, value: codec.number };
const WORDS = { key: codec.string, value: codec.number };

function openAll(stores) {
  return {
    plain: stores.keyValue('plain', NUMBERS),
    versions: stores.versioned('versions', NUMBERS),
    windows: stores.window('windows', { ...NUMBERS, size: 10, retainDuplicates: true }),
    sessions: stores.session('sessions', NUMBERS),
  };
}

const withNulls = (entries) =>
  entries.map((entry) => ('validTo' in entry ? { ...entry, validTo: entry.validTo ?? null } : entry));

test.each([1, 2, 3, 4, 5, 6])('partitions answer as one store with all their keys would (seed %i)', async (seed) => {
  const random = seededRandom(seed);
  const app = await partitioned(1 + (seed % 5));
  const parts = app.tasks.map(({ stores }) => openAll(stores));
  const whole = openAll(await openStores());
  for (let value = 0; value < 400; value++) {
    const [key, time, length] = [random.below(30) - 15, random.below(100), random.below(20)];
    const stored = random.chance(0.2) ? null : value;
    for (const { plain, versions, windows, sessions } of [whole, parts[Math.abs(key * 7) % parts.length]]) {
      await Promise.all([plain.put(key, stored), versions.put(key, stored, time), windows.put(key, stored, time)]);
      await sessions.put(key, stored, time, time + length);
    }
  }
  await app.commit();
  const url = await serving(app.source);
  const maybe = (value: number) => (random.chance(0.25) ? undefined : value);

  for (let round = 0; round < 8; round++) {
    const [key, from, to] = [random.below(30) - 15, maybe(random.below(30) - 20), maybe(random.below(30) - 10)];
    const [timeFrom, timeTo, at] = [maybe(random.below(70)), maybe(30 + random.below(70)), maybe(random.below(100))];
    const options = { orEarliest: random.chance(0.5), within: at === undefined ? at : maybe(random.below(15)) };
    const [range, times] = [
      { from, to },
      { timeFrom, timeTo },
    ];
    const back = { reverse: true };
    // The store, its own method and the view's, their arguments, and the same over REST.
    const scans = [
      ['plain', 'range', 'range', [from, to], 'entries', range],
      ['plain', 'reverseRange', 'reverseRange', [from, to], 'entries', { ...range, ...back }],
      ['versions', 'range', 'range', [from, to, at, options], 'entries', { ...range, at, ...options }],
      ['versions', 'reverseRange', 'reverseRange', [from, to, at], 'entries', { ...range, at, ...back }],
      ['versions', 'history', 'history', [key, timeFrom, timeTo], `keys/${key}/history`, times],
      [
        'versions',
        'reverseHistory',
        'reverseHistory',
        [key, timeFrom, timeTo],
        `keys/${key}/history`,
        { ...times, ...back },
      ],
      ['windows', 'fetch', 'fetch', [key, timeFrom, timeTo], `keys/${key}`, times],
      ['windows', 'fetchRange', 'fetchRange', [from, to, timeFrom, timeTo], 'entries', { ...range, ...times }],
      ['windows', 'backwardFetchAll', 'backwardFetchAll', [timeFrom, timeTo], 'entries', { ...times, ...back }],
      ['sessions', 'findSessionsRange', 'fetchRange', [from, to, timeFrom, timeTo], 'entries', { ...range, ...times }],
      [
        'sessions',
        'backwardFindSessions',
        'backwardFetch',
        [key, timeFrom, timeTo],
        `keys/${key}`,
        { ...times, ...back },
      ],
    ] as const;
    for (const [name, own, method, args, path, parameters] of scans) {
      const expected = await collect<object>(whole[name][own](...args));
      const label = `${name}.${method}(${JSON.stringify(args)})`;
      expect(await collect(app.view.store(name)[method](...args)), label).toEqual(expected);
      const limit = 1 + random.below(5) + (expected.length >> 3);
      const entries = await paged(url, `/stores/${name}/${path}`, { ...parameters, limit });
      expect(entries, label).toEqual(withNulls(expected.map((entry) => ({ key, ...entry }))));
      const unordered = await paged(url, `/stores/${name}/${path}`, { ...parameters, limit, order: 'partition' });
      const sorted = (list) => list.map((entry) => JSON.stringify(entry)).sort();
      expect(sorted(unordered), label).toEqual(sorted(entries));
    }
    expect(await app.view.store('plain').get(key)).toBe(await whole.plain.get(key));
    expect(await app.view.store('versions').get(key, at, options)).toEqual(await whole.versions.get(key, at, options));
    for (const { start, end } of await collect<{ start: number; end: number }>(whole.sessions.fetch(key))) {
      expect(await app.view.store('sessions').get(key, start, end)).toBe(await whole.sessions.get(key, start, end));
      expect(await app.view.store('sessions').get(key, start, end + 100)).toBeUndefined();
      expect(await app.view.store('windows').get(key, start)).toBe(await whole.windows.get(key, start));
    }
  }
  expect(await app.view.store('plain').count()).toBe(await whole.plain.count());
  expect(await app.view.store('versions').count()).toBe((await collect(whole.versions.range())).length);
  expect(await app.view.store('windows').count()).toBe((await collect(whole.windows.all())).length);
});

test('what has expired is hidden, as in the store itself', async () => {
  const app = await partitioned(1);
  const { stores } = app.tasks[0];
  const [rates, hits] = [
    stores.versioned('rates', { ...WORDS, retention: 50 }),
    stores.window('hits', { ...WORDS, size: 10, retention: 50 }),
  ];
  for (const time of [0, 20, 40, 100]) await Promise.all([rates.put('a', time, time), hits.put('a', time, time)]);
  await app.commit();
  expect(await app.view.store('rates').lookup('a', 45)).toEqual({ reason: 'expired' });
  expect(await collect(app.view.store('rates').history('a'))).toEqual(await collect(rates.history('a')));
  expect(await collect(app.view.store('hits').all())).toEqual([{ key: 'a', start: 100, end: 110, value: 100 }]);
});

test('a key that several partitions have is listed for each, across pages too', async () => {
  const app = await partitioned(3);
  for (const [index, { stores }] of app.tasks.entries())
    await stores.keyValue('totals', WORDS).putAll([
      ['a', index],
      ['b', index],
    ]);
  await app.commit();
  const url = await serving(app.source);
  const spelled = async (reverse: boolean) =>
    (await paged(url, '/stores/totals/entries', { limit: 1, reverse })).map((entry) => Object.values(entry).join(''));
  expect(await spelled(false)).toEqual(['a0', 'a1', 'a2', 'b0', 'b1', 'b2']);
  expect(await spelled(true)).toEqual(['b0', 'b1', 'b2', 'a0', 'a1', 'a2']);
});

describe('many words over four partitions', () => {
  const spread = { kind: 'hashed', types: [STRING] } as const;
  const ownerOf = (word: string) => placerOf(spread, 'UTC')?.([word], 4) as number;
  const wordAt = (index: number) => `w${String(index).padStart(5, '0')}`;
  const COUNT = 20_000;

  async function words(likely = false) {
    const app = await partitioned(4);
    const stores = app.tasks.map(({ stores }) => stores.keyValue('words', WORDS));
    for (const { storage } of app.tasks) writeDistributions(storage, { named: [], others: { ...spread, likely } });
    for (let index = 0; index < COUNT; index++) await stores[ownerOf(wordAt(index))].put(wordAt(index), index);
    await app.commit();
    return { ...app, stores, store: app.view.store<string, number>('words', 'keyValue') };
  }

  test('a get reads the one partition that owns the key', async () => {
    const { tasks, store } = await words();
    expect(await store.get('w00042')).toBe(42);
    const asked = tasks.flatMap(({ reads }, partition) => (reads.maps.includes('store:words') ? [partition] : []));
    expect(asked).toEqual([ownerOf('w00042')]);
  });

  test("a processor's key is found in another partition than its hash names", async () => {
    const { stores, commit, store } = await words(true);
    await stores[(ownerOf('stray') + 1) % 4].put('stray', 1);
    await commit();
    expect(await store.get('stray')).toBe(1);
  });

  test('a merged scan begins with one page of each partition, and a sequential one with one page in all', async () => {
    const { tasks, store } = await words();
    const pages = () => tasks.map(({ reads }) => reads.pages);
    expect((await store.inOrder('partition').all().next()).done).toBe(false);
    expect(pages()).toEqual([1, 0, 0, 0]);
    expect((await store.all().next()).value).toEqual({ key: 'w00000', value: 0 });
    expect(pages()).toEqual([2, 1, 1, 1]);
  });

  test('a scan sees only commits, and goes on from its last key past those made while it paused', async () => {
    const { stores, commit, store } = await words();
    const scan = store.prefixScan('w');
    await scan.next();
    await stores[ownerOf('wz')].put('wz', 1);
    await commit();
    await stores[ownerOf('wzz')].put('wzz', 1);
    const keys = (await collect(scan)).map(({ key }) => key);
    expect(keys).toEqual([...Array.from({ length: COUNT - 1 }, (_, index) => wordAt(index + 1)), 'wz']);
  });

  test('a partition that is restoring fails every scan before its first row, and only the gets of its own keys', async () => {
    const { source } = await words();
    const reader = (store, partition) => {
      if (partition === 3) throw notReady('task 3 is restoring');
      return source.reader(store, partition);
    };
    const store = viewOf({ ...source, reader }).store('words', 'keyValue');
    const refusal = { name: 'QueryError', problem: 'not-ready' };
    for (const ask of [store.all().next(), store.inOrder('partition').all().next(), store.count()].map((each) =>
      expect(each).rejects.toMatchObject(refusal),
    ))
      await ask;
    const candidates = Array.from({ length: 50 }, (_, index) => wordAt(index));
    await expect(store.get(candidates.find((word) => ownerOf(word) === 3))).rejects.toMatchObject(refusal);
    expect(await store.get(candidates.find((word) => ownerOf(word) === 0))).toBeDefined();
  });

  test('a stream whose partition fails says so, breaks off, and gives a cursor to go on from', async () => {
    const { source, tasks } = await words();
    const { backend } = tasks[2].reader.map('').raw.home;
    const page = backend?.page.bind(backend);
    let pagesLeft = 3;
    Object.assign(backend as object, {
      page: (map, request) =>
        map === 'store:words' && pagesLeft-- === 0
          ? Promise.reject(notReady('task 2 has moved'))
          : page?.(map, request),
    });
    const url = await serving(source);
    const response = await open(url, '/stores/words/entries?format=jsonl');
    let text = '';
    const reading = async () => {
      await new Promise((resolve, reject) =>
        response
          .on('data', (chunk) => (text += chunk))
          .on('end', resolve)
          .on('error', reject),
      );
    };
    await expect(reading()).rejects.toThrow();
    const lines = text
      .trimEnd()
      .split('\n')
      .map((line) => JSON.parse(line));
    const { reason, cursor } = lines.pop();
    expect(reason).toBe('not-ready');
    const rest = (await get(url, `/stores/words/entries?format=jsonl&cursor=${cursor}`)).text.trimEnd().split('\n');
    expect(JSON.parse(rest[0]).value).toBe(lines.length);
    expect(lines.length + rest.length).toBe(COUNT);
  });

  test('long scans take turns with the other work of the process', async () => {
    const { store } = await words();
    let turns = 0;
    let isScanning = true;
    const turn = () => isScanning && setImmediate(turn, turns++);
    turn();
    await Promise.all(Array.from({ length: 8 }, () => collect(store.all())));
    isScanning = false;
    expect(turns).toBeGreaterThan(8);
  });
});
