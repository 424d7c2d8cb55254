import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { codecFor } from '../../src/state/codecs/codecs.js';
import { codec, openStores } from '../../src/index.js';
import { collect } from './contract/subject.js';

const sign = (a, b) => Number(a > b) - Number(a < b);
const byElements = (compares) => (a, b) =>
  [...a].map((item, at) => (at < b.length ? (compares[at] ?? compares[0])(item, b[at]) : 1)).find(Boolean) ??
  sign(a.length, b.length);
const codePoints = (text) => Array.from(text, (character) => character.codePointAt(0));

const text = fc.string({
  unit: fc.constantFrom('\0', '\x01', '\x02', 'a', 'ÿ', '\ud7ff', '\ud83d', '\ude00', '\ufeff', '\uffff'),
  maxLength: 4,
});
const bytes = fc.array(fc.constantFrom(0, 1, 2, 254, 255), { maxLength: 4 }).map((items) => Uint8Array.from(items));
const number = fc.double({ noNaN: true }).map((value) => value + 0);
const bigint = fc.oneof(
  fc.bigInt(-300n, 300n),
  fc.bigInt(),
  fc.tuple(fc.bigInt(-2n, 2n), fc.bigInt(995n, 1025n)).map(([a, b]) => a << b),
);
const byCodePoint = (a, b) => byElements([sign])(codePoints(a), codePoints(b));

describe.each([
  ['string', codec.string, text, byCodePoint],
  ['bytes', codec.bytes, bytes, byElements([sign])],
  ['number', codec.number, number, sign],
  ['bigint', codec.bigint, bigint, sign],
  ['boolean', codec.boolean, fc.boolean(), sign],
  ['date', codec.date, fc.date({ noInvalidDate: true }), sign],
  [
    'tuple',
    codec.tuple(codec.bytes, codec.tuple(codec.bigint, codec.string), codec.number),
    fc.tuple(bytes, fc.tuple(fc.bigInt(-1n, 1n), text), number),
    byElements([byElements([sign]), byElements([sign, byCodePoint]), sign]),
  ],
])('%s', (_, subject, values, compare) => {
  test('keys keep their order, and none starts with another', () => {
    const property = fc.property(values, values, (a, b) => {
      const [first, second] = [subject.encodeKey(a), subject.encodeKey(b)];
      expect(sign(first, second)).toBe(compare(a, b));
      expect(first.startsWith(second)).toBe(first === second);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });

  test('the description is enough to read keys and values back', () => {
    const reader = codecFor(JSON.parse(JSON.stringify(subject.description)));
    const property = fc.property(values, (value) => {
      expect(reader.readKey({ bytes: `${subject.encodeKey(value)}\xff\0`, at: 0 })).toEqual(value);
      expect(reader.decodeValue(subject.encodeValue(value))).toEqual(value);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test('-0 is the key 0, while values keep -0 and NaN', async () => {
  const store = (await openStores()).keyValue('s', { key: codec.number, value: codec.number });
  await store.putAll([[0, 1], [-0, -0], { key: 1, value: Number.NaN }]);
  expect(await collect(store.all())).toEqual([
    { key: 0, value: -0 },
    { key: 1, value: Number.NaN },
  ]);
});

test('a prefix admits no neighbour', async () => {
  const stores = await openStores();
  const binary = stores.keyValue('binary', { key: codec.bytes, value: codec.number });
  await binary.putAll(
    [[], [1], [1, 255], [1, 255, 0], [2], [255], [255, 255]].map((key, at) => [Uint8Array.from(key), at]),
  );
  const found = async (store, prefix) => (await collect(store.prefixScan(prefix))).map(({ value }) => value);
  expect(await found(binary, Uint8Array.of(1, 255))).toEqual([2, 3]);
  expect(await found(binary, Uint8Array.of(255))).toEqual([5, 6]);
  expect(await found(binary, Uint8Array.of())).toHaveLength(7);
  const words = stores.keyValue('words', { key: codec.string, value: codec.number });
  await words.putAll(['a', 'a\0', 'a\x01', 'aa', 'b'].map((key, at) => [key, at]));
  expect(await found(words, 'a')).toEqual([0, 1, 2, 3]);
  expect(await found(words, 'a\0')).toEqual([1]);
});

test('a store keeps its own copy of keys and values', async () => {
  const store = (await openStores()).keyValue('s', { key: codec.bytes, value: codec.tuple(codec.bytes, codec.json()) });
  const [buffer, row] = [Uint8Array.of(7), { name: 'Zoë' }];
  await store.put(buffer, [buffer, row]);
  [buffer[0], row.name] = [8, 'changed'];
  (await store.get(Uint8Array.of(7)))[0].fill(9);
  expect(await store.get(Uint8Array.of(7))).toEqual([Uint8Array.of(7), { name: 'Zoë' }]);
});
