import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { AvroInput, AvroOutput } from '../../../src/formats/avro/wire.js';
import { readSigned, signedBytes } from '../../../src/formats/binary/scalars.js';
import { toExact } from '../../../src/types/value.js';
import { folderWith, readAll, tableIn, writeAll } from '../../connectors/support.js';
import { runs } from '../arbitraries.js';
import { runPeer, SAMPLE_COLUMNS, sampleRows, schemaOf } from './support.js';

const CODECS = ['deflate', 'null', 'snappy', 'zstandard'];

test('reads every type and codec that fastavro writes', async (context) => {
  const dir = folderWith();
  runPeer(context, 'write_avro', dir);
  const expected = await sampleRows();
  for (const codec of CODECS) {
    expect(await readAll(tableIn(dir, SAMPLE_COLUMNS, { path: `sample-${codec}.avro` })), codec).toEqual(expected);
  }
  const last = await readAll(tableIn(dir, SAMPLE_COLUMNS, { path: 'sample-null.avro' }), { wanted: [23] });
  expect(last).toEqual(expected.map((row) => [row[23]]));

  expect(await schemaOf('avro', join(dir, 'rare.avro'))).toEqual([
    'chain ?',
    'suit STRING',
    'again STRING',
    'either STRING',
  ]);
  expect(await readAll(tableIn(dir, 'suit STRING, again STRING, either STRING', { path: 'rare.avro' }))).toEqual([
    ['CLUBS', 'HEARTS', '4611686018427387905'],
    ['CLUBS', 'HEARTS', 'x'],
  ]);
  await expect(readAll(tableIn(dir, 'suit STRING', { path: 'bzip2.avro' }))).rejects.toThrow(/packed with bzip2/);
});

test('writes every type and codec for fastavro', async (context) => {
  const dir = folderWith();
  for (const codec of CODECS)
    await writeAll(tableIn(dir, SAMPLE_COLUMNS, { path: `${codec}.avro`, 'avro.codec': codec }), await sampleRows());
  expect(runPeer(context, 'check_avro', dir)).toEqual(CODECS.map((codec) => `${codec}.avro`));
});

test("Flink's legacy timestamps are instants at UTC in any session", async () => {
  const dir = folderWith();
  const table = tableIn(dir, 't TIMESTAMP(3)', { path: 'a.avro', 'avro.timestamp_mapping.legacy': 'true' });
  await writeAll(table, [[5]], { timeZone: 'Asia/Tokyo' });
  expect(await schemaOf('avro', join(dir, 'a.avro'))).toEqual(['t TIMESTAMP_LTZ(3)']);
  expect(await readAll(table, { timeZone: 'Asia/Tokyo' })).toEqual([[5]]);
});

test.each([
  ['`unit price` INT', /no field names like `unit price`/],
  ['m MAP<INT, INT>', /keys of an Avro map are strings/],
])('refuses to write %s', async (columns, message) => {
  await expect(writeAll(tableIn(folderWith(), columns, { path: 'a.avro' }), [])).rejects.toThrow(message);
});

test('longs and decimals are exact on both sides of every power of two', () => {
  const nearPower = fc.tuple(fc.bigInt(0n, 62n), fc.bigInt(-2n, 2n), fc.constantFrom(1n, -1n));
  const property = fc.property(nearPower, ([power, distance, sign]) => {
    const value = toExact(sign * (2n ** power + distance));
    const output = new AvroOutput();
    output.long(value);
    const bytes = signedBytes(value);
    expect([new AvroInput(output.take()).long(), readSigned(bytes, 0, bytes.length)]).toEqual([value, value]);
  });
  fc.assert(property, runs(3000));
});

test('a long keeps its sign where a double no longer holds its encoding', () => {
  const edges = [49n, 52n, 53n, 62n].flatMap((bits) => [-1n, 0n, 1n].map((step) => (1n << bits) + step));
  const values = [...edges, ...edges.map((edge) => -edge), 2n ** 63n - 1n, -(2n ** 63n)].map(toExact);
  // Enough of them that some meet the end of the buffer.
  const many = Array.from({ length: 100 }, () => values).flat();
  const output = new AvroOutput();
  for (const value of many) output.long(value);
  const input = new AvroInput(output.take());
  expect(many.map(() => input.long())).toEqual(many);
  expect(() => input.long()).toThrow(RangeError);
});
