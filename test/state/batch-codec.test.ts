import fc from 'fast-check';
import { expect, test } from 'vitest';
import { decodeBatch, encodeBatch } from '../../src/state/rows/batch-codec.js';
import { type Batch, batchFromRows, batchOf, rowAt, takeRows } from '../../src/types/batch.js';
import {
  BIGINT,
  BOOLEAN,
  BYTES,
  type DataType,
  DOUBLE,
  decimalType,
  STRING,
  timestampType,
} from '../../src/types/data-type.js';
import { placeAt, type RowSource } from '../../src/types/provenance.js';
import { Arena } from '../../src/types/allocator.js';
import { toExact, toTime, type Value } from '../../src/types/value.js';

const text = fc.string({ unit: 'grapheme' });
const time = fc.tuple(fc.integer(), fc.constantFrom(0, 1, 999_999)).map(([ms, nanos]) => toTime(ms, nanos));
const COLUMNS: readonly (readonly [DataType, fc.Arbitrary<Value>])[] = [
  [BOOLEAN, fc.boolean()],
  [DOUBLE, fc.double()],
  [BIGINT, fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(toExact)],
  [
    decimalType(38, 2),
    fc
      .oneof(fc.bigInt(1n - 10n ** 38n, 10n ** 38n - 1n), fc.constantFrom(2n ** 63n, 2n ** 64n, -(2n ** 64n)))
      .map(toExact),
  ],
  [timestampType(9), time],
  [STRING, text],
  [BYTES, fc.uint8Array({ maxLength: 600, size: 'max' })],
  [{ kind: 'map', key: STRING, value: timestampType(9) }, fc.array(fc.tuple(text, fc.option(time)), { maxLength: 3 })],
];
const TYPES = COLUMNS.map(([type]) => type);
const SOURCES: RowSource[] = ['a', 'b'].map((origin) => ({ table: 't', origin, unit: 'line' }));

const batches = fc
  .record({
    rows: fc.array(fc.tuple(...COLUMNS.map(([, values]) => fc.option(values, { freq: 8 }))), { minLength: 1 }),
    picks: fc.array(fc.nat()),
    hasExtras: fc.boolean(),
  })
  .map(({ rows, picks, hasExtras }) => {
    const plain = batchFromRows(TYPES, rows);
    const indexes = rows.map((_, row) => row);
    const full = batchOf(
      rows.length,
      plain.columns,
      Uint8Array.from(indexes, (row) => row % 4),
      Float64Array.from(indexes),
      {
        sources: SOURCES,
        sourceOfRow: Uint32Array.from(indexes, (row) => row % 2),
        positions: null,
      },
    );
    return takeRows(
      hasExtras ? full : plain,
      Int32Array.from(picks, (pick) => pick % rows.length),
    );
  });

function contentOf(batch: Batch): unknown[] {
  return Array.from({ length: batch.length }, (_, row) => [
    rowAt(batch, TYPES, row),
    batch.kinds?.[row],
    batch.watermarks?.[row],
    placeAt(batch.provenance, row),
  ]);
}

test('a batch comes back with every value, kind, watermark and place, whatever its memory held', () => {
  const dirty = (byteCount: number) => new Uint8Array(new SharedArrayBuffer(byteCount + 24), 8).fill(0xab);
  fc.assert(
    fc.property(batches, fc.boolean(), (batch, hasRoom) => {
      const options = { allocator: hasRoom ? new Arena() : undefined, sources: batch.provenance?.sources };
      expect(contentOf(decodeBatch(encodeBatch(batch, dirty), options))).toEqual(contentOf(batch));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('the places of its rows outlast the memory that a batch was read from', () => {
  fc.assert(
    fc.property(batches, (batch) => {
      const bytes = encodeBatch(batch);
      const { provenance } = decodeBatch(bytes, { sources: batch.provenance?.sources });
      bytes.fill(0xab);
      for (let row = 0; row < batch.length; row++)
        expect(placeAt(provenance, row)).toEqual(placeAt(batch.provenance, row));
    }),
    { seed: 1, numRuns: 30 },
  );
});

test('a few strings of a large input take only their own bytes', () => {
  const all = batchFromRows(
    [STRING],
    Array.from({ length: 1000 }, (_, row) => [`row ${row}`]),
  );
  expect(encodeBatch(takeRows(all, Int32Array.of(0, 999))).length).toBeLessThan(64);
});
