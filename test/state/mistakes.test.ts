import { expect, test } from 'vitest';
import { codec, openStores } from '../../src/index.js';
import { scratchDir } from './contract/subject.js';

const PLAIN = { key: codec.string, value: codec.number };
const pairs = (stores) => stores.keyValue('s', { key: codec.tuple(codec.string, codec.number), value: codec.json() });

test.each([
  [(s) => s.keyValue('s', PLAIN).put(1, 1), 'store `s`: bad key: expected a string, got 1'],
  [(s) => s.keyValue('s', PLAIN).put('a'), 'bad value: expected a number, got undefined'],
  [(s) => s.keyValue('s', PLAIN).putAll({ a: 1 }), 'putAll takes a list'],
  [(s) => pairs(s).get(['a']), 'expected an array of 2 elements'],
  [(s) => pairs(s).get(['a', Number.NaN]), 'expected a number, got NaN'],
  [(s) => pairs(s).prefixScan('a'), 'bad prefix: expected an array of up to 2 elements'],
  [(s) => pairs(s).put(['a', 1], { n: 1n }), 'a value that JSON can hold'],
  [(s) => s.keyValue('s', { ...PLAIN, key: codec.date }).get(new Date('x')), 'got an invalid Date'],
  [(s) => s.keyValue('s', { ...PLAIN, key: codec.json() }), 'JSON has no order'],
  [(s) => s.keyValue('s', { ...PLAIN, value: codec.json }), '`value` must be a codec such as codec.json()'],
  [(s) => s.keyValue('', PLAIN), "a store's name must be"],
  [(s) => s.versioned('s', { ...PLAIN, retension: 1 }), 'did you mean `retention`?'],
  [(s) => s.versioned('s', PLAIN).put('a', 1, new Date()), 'call getTime()'],
  [(s) => s.versioned('s', PLAIN).put('a', 1), '`time` must be a number of epoch milliseconds'],
  [(s) => s.versioned('s', PLAIN).get('a', Number.NaN), '`time` must be a number'],
  [(s) => s.versioned('s', PLAIN).get('a', 1, { within: -1 }), '`within` must be'],
  [(s) => s.versioned('s', PLAIN).history('a', 'noon'), '`from` must be a number'],
  [(s) => s.window('s', PLAIN), '`size` must be'],
  [(s) => s.window('s', { ...PLAIN, size: 10, retention: 5 }), 'must be at least the window'],
  [(s) => s.session('s', PLAIN).put('a', 1, 5, 4), 'cannot end (4) before it starts (5)'],
  [(s) => [s.session('s', PLAIN), s.session('s', { ...PLAIN, retention: 1 })], 'already open with another retention'],
  [() => openStores('folder'), "expected options such as { dir: 'state' }"],
  [() => openStores({ directory: 'folder' }), 'unknown option `directory`'],
])('mistake %# is named', async (call, message) => {
  const stores = await openStores();
  await expect((async () => call(stores))()).rejects.toMatchObject({
    code: 'script',
    message: expect.stringContaining(message),
  });
});

test('putAll writes nothing if one entry is bad', async () => {
  const store = (await openStores()).keyValue('s', PLAIN);
  await expect(
    store.putAll([
      ['a', 1],
      ['b', 'two'],
    ]),
  ).rejects.toThrow('bad value');
  expect(await store.count()).toBe(0);
});

test('a store cannot be reopened as something else', async () => {
  const dir = scratchDir();
  const first = await openStores({ dir });
  await first.window('s', { ...PLAIN, size: 10 }).put('a', 1, 0);
  await first.close();
  const stores = await openStores({ dir });
  expect(() => stores.session('s', PLAIN)).toThrow('created with kind window, and cannot be opened with kind session');
  expect(() => stores.window('s', { ...PLAIN, key: codec.bytes, size: 10 })).toThrow('with key string');
  expect(() => stores.window('s', { ...PLAIN, size: 20 })).toThrow('with size 10');
  expect(await stores.window('s', { ...PLAIN, size: 10, retention: 50 }).get('a', 0)).toBe(1);
  await stores.close();
});

test.each(['memory', 'a folder'])('stores in %s refuse calls once closed', async (where) => {
  const stores = await openStores(where === 'memory' ? {} : { dir: scratchDir() });
  const [plain, versioned] = [stores.keyValue('a', PLAIN), stores.versioned('b', PLAIN)];
  await plain.putAll([
    ['a', 1],
    ['b', 2],
  ]);
  const scan = plain.all();
  await scan.next();
  await stores.close();
  await stores.close();
  const calls = [
    plain.get('a'),
    plain.put('a', 1),
    scan.next(),
    versioned.get('a'),
    versioned.put('a', 1, 1),
    stores.commit(),
  ];
  await Promise.all(calls.map((call) => expect(call).rejects.toThrow('the stores are closed')));
});
