import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openDatabase } from '../../src/backends/lmdb/lmdb-database.js';
import { readPage } from '../../src/backends/lmdb/lmdb-pages.js';
import { codec, openStores } from '../../src/index.js';
import { type Random, seededRandom } from '../support/random.js';
import { collect, scratchDir } from './contract/subject.js';

const CATALOG = '\0\0m';
const MAP = '\0\x01';
const NEXT_MAP = '\0\x02';
const WHOLE = { low: MAP, high: NEXT_MAP, reverse: false, limit: 1024 };
const LENGTHS = [0, 1, 2, 3, 4, 5, 13, 31, 100, 255, 256, 257];

function textOf(random: Random, length: number, rare: readonly string[]) {
  const pick = () => random.pick(random.chance(0.03) ? rare : ['a', 'z', '\x02', '\x7f']);
  return Array.from({ length }, pick).join('');
}

function databaseWith(entries: [string, string][]) {
  const database = openDatabase(join(scratchDir(), 'data.mdb'), false);
  onTestFinished(() => database.close());
  database.transactionSync(() => {
    for (const key of [CATALOG, NEXT_MAP]) database.putSync(key, MAP);
    for (const [key, value] of entries) database.putSync(MAP + key, value);
  });
  return database;
}

test('a page has the entries of its range, and knows which bytes are plain', async () => {
  const random = seededRandom(1);
  const bytes = (longest: number) =>
    textOf(random, random.pick([...LENGTHS, longest]), ['\0', '\x01', '\x80', '\x81', '\x82', '\xff']);
  const entries = Array.from({ length: 2000 }, (): [string, string] => [bytes(1900), bytes(5000)]);
  const database = databaseWith(entries);
  const model = new Map(entries);
  const plainLengthOf = (text: string) => {
    const end = [...text.split(''), '\0'].findIndex((byte) => byte < '\x02' || byte > '\x7f');
    return text.length > 256 ? 0 : end;
  };
  for (let round = 0; round < 200; round++) {
    const [low, high] = [0, 1].map(() => MAP + (random.chance(0.5) ? random.pick(entries)[0] : bytes(7))).sort();
    const bounds = low === high || random.chance(0.1) ? WHOLE : { low, high };
    const range = { ...bounds, reverse: random.chance(0.5), limit: random.pick([1, 2, 50, 1024]) };
    if (random.chance(0.1)) {
      const [key, value] = [bytes(9), bytes(9)];
      database.putSync(MAP + key, value);
      model.set(key, value);
    }
    // The binding lets go of its transaction between turns of the event loop.
    if (random.chance(0.1)) await new Promise((resolve) => setTimeout(resolve, 1));
    const inRange = [...model.keys()].filter((key) => MAP + key >= range.low && MAP + key < range.high).sort();
    const keys = (range.reverse ? inRange.reverse() : inRange).slice(0, range.limit);
    const values = keys.map((key) => model.get(key) as string);
    expect(readPage(database, range)).toEqual({
      keys,
      values,
      more: keys.length === range.limit,
      plainKeyLengths: keys.map(plainLengthOf),
      plainValueLengths: values.map(plainLengthOf),
    });
  }
});

test('a page ends after a huge value, and single reads between pages are not disturbed', () => {
  const [long, huge] = ['x'.repeat(20_000), 'y'.repeat(2 ** 24 + 1)];
  const database = databaseWith(Object.entries({ a: '1', b: huge, c: long, d: '', e: '5' }));
  const { keys, values, more } = readPage(database, WHOLE);
  expect([keys, values[0], values[1] === huge, more]).toEqual([['a', 'b'], '1', true, true]);
  expect(database.get(`${MAP}c`)).toBe(long);
  expect(readPage(database, { ...WHOLE, low: `${MAP}c` })).toMatchObject({ values: [long, '', '5'], more: false });
});

test('text of any kind and length comes back from a folder as it was put, between pending writes', async () => {
  const random = seededRandom(2);
  const text = (longest: number) =>
    textOf(random, random.chance(0.02) ? longest : random.pick(LENGTHS), ['\0', '\x01', 'é', '\u{1f600}', '\ud800']);
  const stores = await openStores({ dir: scratchDir() });
  onTestFinished(() => stores.close());
  const [onDisk, inMemory] = [stores, await openStores()].map((each) => ({
    pairs: each.keyValue('pairs', { key: codec.tuple(codec.string, codec.string), value: codec.json() }),
    windows: each.window('windows', { key: codec.string, value: codec.string, size: 1 }),
  }));
  for (let count = 0; count < 600; count++) {
    const [first, second, value] = [text(2000), text(9), text(40_000)];
    for (const { pairs, windows } of [onDisk, inMemory]) {
      await pairs.put([first, second], value);
      await windows.put(first, value, count);
    }
    if (count === 500) await stores.commit();
  }
  expect(await collect(onDisk.pairs.all())).toEqual(await collect(inMemory.pairs.all()));
  expect(await collect(onDisk.windows.backwardAll())).toEqual(await collect(inMemory.windows.backwardAll()));
});
