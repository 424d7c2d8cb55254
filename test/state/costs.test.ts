// What the stores ask of a back end, counted in calls and bytes.
import { expect, test } from 'vitest';
import { MemoryBackend } from '../../src/state/backends/memory.js';
import { ALL_KEYS } from '../../src/state/byte-string.js';
import { changeRecords, changesFromRecords } from '../../src/state/changelog.js';
import { codec } from '../../src/index.js';
import { Storage } from '../../src/state/storage.js';
import { manageStores } from '../../src/state/stores/manage-stores.js';
import { eraseVersions } from '../../src/state/versions/head-cursor.js';
import { collect, remote } from './contract/subject.js';

const PLAIN = { key: codec.number, value: codec.number };
const SHAPE = { hasEnds: false, keepsTies: false };

class Meter extends MemoryBackend {
  used = { reads: 0, entriesRead: 0, bytesWritten: 0, largest: 0, commits: 0 };

  override get(map, key) {
    this.used.reads++;
    return super.get(map, key);
  }

  override page(map, request) {
    const page = super.page(map, request);
    this.used.reads++;
    this.used.entriesRead += page.keys.length;
    return page;
  }

  override apply(changes) {
    this.used.commits++;
    for (const value of changes.flatMap(({ values }) => values)) {
      this.used.bytesWritten += value?.length ?? 0;
      this.used.largest = Math.max(this.used.largest, value?.length ?? 0);
    }
    super.apply(changes);
  }

  async during(action) {
    this.used = { reads: 0, entriesRead: 0, bytesWritten: 0, largest: 0, commits: 0 };
    await action();
    return this.used;
  }
}

async function open(backend = new Meter(), cacheBytes?, autoCommitBytes?) {
  const storage = new Storage(backend, { cacheBytes });
  return { backend, storage, stores: await manageStores(storage, autoCommitBytes) };
}

async function times(count, action) {
  for (let index = 0; index < count; index++) await action(index);
}

async function storedVersions(storage, name) {
  const view = storage.committed.versionView(`store:${name}`);
  let count = 0;
  for (const keys = view.keys(ALL_KEYS); await keys.next(); ) count += (await collect(view.versions(keys.key))).length;
  return count;
}

test('the first entry of a scan costs one seek', async () => {
  const { backend, stores } = await open();
  const store = stores.keyValue('s', PLAIN);
  await times(5000, (key) => store.put(key, key));
  await stores.commit();
  expect(await backend.during(() => store.reverseRange(10, 4000).next())).toMatchObject({ reads: 1, entriesRead: 1 });
});

test('a fetch over a key range seeks past the other times of each key', async () => {
  const { backend, stores } = await open();
  const store = stores.window('s', { ...PLAIN, size: 1 });
  await times(20_000, (index) => store.put(index % 10, index, Math.floor(index / 10)));
  await stores.commit();
  for (const scan of [store.fetchRange(0, 9, 1000, 1001), store.backwardFetchAll(1000, 1001)]) {
    const { entriesRead } = await backend.during(async () => expect(await collect(scan)).toHaveLength(20));
    expect(entriesRead).toBeLessThan(300);
  }
});

test('a commit rewrites little of a key with a long history', async () => {
  const { backend, stores } = await open();
  const store = stores.versioned('s', PLAIN);
  await times(50_000, (time) => store.put(1, time, time));
  expect((await backend.during(() => stores.commit())).largest).toBeLessThanOrEqual(16 * 1024);
  await stores.close();
  const again = (await open(backend)).stores;
  for (const time of [-1, 25_000.5, 50_000]) await again.versioned('s', PLAIN).put(1, 0, time);
  expect((await backend.during(() => again.commit())).bytesWritten).toBeLessThan(8000);
  expect((await backend.during(() => again.commit())).bytesWritten).toBe(0);
});

test('while all fits in the cache, new keys do not touch the back end, after a restart too', async () => {
  const backend = new Meter();
  for (const first of [0, 10_000]) {
    const { stores } = await open(backend);
    const store = stores.versioned('s', PLAIN);
    await times(100, (key) => store.put(first + key, 0, 0));
    const used = await backend.during(() =>
      times(900, (key) => store.get(-key).then(() => store.put(first + 100 + key, 0, 0))),
    );
    expect(used.reads).toBe(0);
    await stores.close();
  }
});

test('tables share the cache, and keep the keys in use', async () => {
  const { backend, storage, stores } = await open(new Meter(), 400_000);
  const both = ['a', 'b'].map((name) => stores.versioned(name, PLAIN));
  for (const store of both) await times(20_000, (key) => store.put(key, key, 0).then(() => store.get(0)));
  await stores.commit();
  const cached = ['a', 'b'].map((name) => storage.versions(`store:${name}`, SHAPE).cachedBytes);
  expect(cached[0] + cached[1]).toBeLessThanOrEqual(400_000);
  expect((await backend.during(() => both[1].get(0))).reads).toBe(0);
  expect(await both[0].get(123)).toMatchObject({ value: 123 });
});

test('writes that pile up are committed unasked, unless that is turned off', async () => {
  for (const [limit, commits] of [
    [50_000, true],
    [Infinity, false],
  ]) {
    const { backend, storage, stores } = await open(new Meter(), undefined, limit);
    const [plain, versioned] = [stores.keyValue('a', PLAIN), stores.versioned('b', PLAIN)];
    for (const put of [(key) => plain.put(key, 0), (key) => versioned.put(key, 0, 0)]) {
      expect((await backend.during(() => times(3000, put))).commits > 0).toBe(commits);
      expect(storage.uncommittedBytes).toBeLessThanOrEqual(limit);
    }
  }
});

test.each(['window', 'session'])('retention frees the space of a %s store, across a restart', async (kind) => {
  const options = { ...PLAIN, retention: 100, ...(kind === 'window' && { size: 10 }) };
  const { backend, stores } = await open();
  await times(5000, (index) => stores[kind]('s', options).put(index, 0, index / 10, index / 10));
  await stores.close();
  expect(backend.count('store:s')).toBeLessThan(1300);
  const again = (await open(backend)).stores;
  expect(await again[kind]('s', options).put(1, 0, 399, 399)).toBe(false);
  await again[kind]('s', options).put(1, 0, 9000, 9000);
  await again.commit();
  // The entry, and the store's own record.
  expect(backend.count('store:s')).toBe(2);
});

test('retention prunes keys that nobody touches and the cache does not hold', async () => {
  const { backend, stores } = await open();
  const options = { ...PLAIN, retention: 100 };
  await times(6000, (index) => stores.versioned('s', options).put(index % 2000, index, Math.floor(index / 2000)));
  await stores.close();
  const { storage, stores: again } = await open(backend, 20_000);
  expect(await storedVersions(storage, 's')).toBe(6000);
  await times(1300, (index) => again.versioned('s', options).put(-1, 0, 1000 + index * 1000));
  await storage.commit();
  expect(await storedVersions(storage, 's')).toBe(2002);
  expect(await again.versioned('s', options).get(7, 0, { orEarliest: true })).toBeUndefined();
  expect(await again.versioned('s', options).get(7)).toMatchObject({ value: 4007, validFrom: 2 });
});

test('a changelog restores a storage, with its deletes and cleared maps', async () => {
  const storage = new Storage(new MemoryBackend());
  const log = [];
  const commit = async () => {
    const changes = storage.takeChanges();
    log.push(...(await collect(changeRecords(changes, storage.committed))).flat());
    await storage.apply(changes);
  };
  const put = (map, key) => storage.map(map).raw.put(key, `${key}\xff`);
  for (const key of ['', 'a', 'b']) for (const map of ['one', 'twø']) put(map, key);
  await commit();
  storage.map('one').raw.delete('a');
  storage.drop('twø');
  put('twø', 'b');
  await commit();
  const restored = new MemoryBackend();
  restored.apply(changesFromRecords(log));
  const contents = (map) => restored.page(map, { ...ALL_KEYS, reverse: false, limit: 9 }).values;
  expect([contents('one'), contents('twø')]).toEqual([['\xff', 'b\xff'], ['b\xff']]);
  expect(() => changesFromRecords([{ key: '\x02\0\0', value: null }])).toThrow('format version 2');
});

test('erasing a key removes all its chunks and no others', async () => {
  const { backend, stores } = await open();
  await times(3000, (index) => stores.versioned('s', PLAIN).put(index % 3, 0, index));
  await stores.close();
  const storage = new Storage(backend);
  expect(await eraseVersions(storage.map('store:s').raw, codec.number.encodeKey(1))).toBe(true);
  await storage.commit();
  expect(await storedVersions(storage, 's')).toBe(2000);
});

test('scans that go far come to need one seek, and those that stop at once one entry again', async () => {
  const { backend, stores } = await open();
  const store = stores.keyValue('s', PLAIN);
  await times(5000, (key) => store.put(key, key));
  await stores.commit();
  await collect(store.range(0, 99));
  expect(await backend.during(() => collect(store.range(200, 299)))).toMatchObject({ reads: 1, entriesRead: 100 });
  const takeFirst = async () => {
    for await (const _ of store.range(10)) break;
  };
  await times(20, takeFirst);
  expect(await backend.during(takeFirst)).toMatchObject({ reads: 1, entriesRead: 1 });
});

test('a table too large for its cache answers from the back end, and takes in the keys that stay in use', async () => {
  const { backend, stores } = await open(Object.assign(new Meter(), { isLocal: true }), 100_000);
  const store = stores.versioned('s', PLAIN);
  await times(30_000, (index) => store.put(Math.floor(index / 3), index % 3 === 1 ? null : index, (index % 3) * 10));
  await stores.commit();
  const answers = () => Promise.all([-1, 0, 9, 10, 20, undefined].map((time) => store.get(5, time)));
  const [first, last] = [
    { value: 15, validFrom: 0, validTo: 10 },
    { value: 17, validFrom: 20, validTo: undefined },
  ];
  const check = async () => expect(await answers()).toEqual([undefined, first, first, undefined, last, last]);
  expect((await backend.during(check)).reads).toBe(6);
  await times(2, check);
  expect((await backend.during(check)).reads).toBe(0);
});

test('steps of a scan that nobody awaits come in order, though the back end answers later', async () => {
  const stores = await manageStores(new Storage(remote(new MemoryBackend())));
  const store = stores.keyValue('s', PLAIN);
  await times(7, (key) => store.put(key, key));
  await stores.commit();
  const scan = store.all();
  const steps = await Promise.all(Array.from({ length: 9 }, () => scan.next()));
  expect(steps.map(({ value }) => value?.key)).toEqual([0, 1, 2, 3, 4, 5, 6, undefined, undefined]);
});
