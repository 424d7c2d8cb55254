import { expect, test } from 'vitest';
import { encodeKeys, encodeSortKeys } from '../../src/state/rows/column-keys.js';
import type { PackedRows } from '../../src/state/rows/row-codec.js';
import { decodeKey, encodeKey } from '../../src/state/rows/value-keys.js';
import { batchFromRows } from '../../src/types/batch.js';
import { compareValues } from '../../src/types/compare.js';
import {
  BIGINT,
  type DataType,
  dayTimeType,
  decimalType,
  DOUBLE,
  INT,
  STRING,
  timestampType,
} from '../../src/types/data-type.js';
import type { Value } from '../../src/types/value.js';
import { seededRandom } from '../support/random.js';
import { randomType, randomValue } from '../support/values.js';

const keyAt = ({ bytes, offsets }: PackedRows, row: number): Buffer => bytes.subarray(offsets[row], offsets[row + 1]);

function sample(seed: number) {
  const random = seededRandom(seed);
  const types = Array.from({ length: 1 + random.below(3) }, () => randomType(random));
  const rows = Array.from({ length: 12 }, () => types.map((type) => randomValue(random, type)));
  return { random, types, rows, columns: batchFromRows(types, rows).columns };
}

test('sort keys compare as ORDER BY does', () => {
  for (let seed = 1; seed <= 300; seed++) {
    const { random, types, rows, columns } = sample(seed);
    if (/"map".*"interval-day-time"/.test(JSON.stringify(types))) continue;
    const directions = types.map(() => ({ descending: random.chance(0.5), nullsFirst: random.chance(0.5) }));
    const keys = encodeSortKeys(types, directions, columns, rows.length);
    const order = (a: Value[], b: Value[]): number =>
      directions.reduce((result, { descending, nullsFirst }, at) => {
        const isReversed = a[at] === null || b[at] === null ? !nullsFirst : descending;
        return result || Math.sign(compareValues(types[at])(a[at], b[at])) * (isReversed ? -1 : 1) || 0;
      }, 0);
    expect(
      rows.map((_, a) => rows.map((__, b) => Buffer.compare(keyAt(keys, a), keyAt(keys, b)))),
      `seed ${seed}`,
    ).toEqual(rows.map((a) => rows.map((b) => order(a, b))));
  }
});

test('a key is the same alone and in a batch, and decodes to its values', () => {
  for (let seed = 1; seed <= 300; seed++) {
    const { types, rows, columns } = sample(seed);
    const keys = encodeKeys(types, columns, rows.length, true);
    for (const [at, row] of rows.entries()) {
      expect(keyAt(keys, at).equals(encodeKey(types, row, true)), `seed ${seed}`).toBe(true);
      const decoded = decodeKey(types, keyAt(keys, at), true);
      expect(
        types.some((type, part) => compareValues(type)(decoded[part], row[part]) !== 0),
        `seed ${seed}`,
      ).toBe(false);
    }
  }
});

test.each<[DataType, Value, string]>([
  [BIGINT, -2, '7ffffffffffffffe'],
  [BIGINT, 2n ** 62n, 'c000000000000000'],
  [decimalType(38, 0), -2, '7ffffffffffffffffffffffffffffffe'],
  [decimalType(38, 0), 2n ** 64n + 1n, '80000000000000010000000000000001'],
  [DOUBLE, -0, '8000000000000000'],
  [DOUBLE, -1, '400fffffffffffff'],
  [DOUBLE, Number.NaN, 'fff8000000000000'],
  [timestampType(9), { ms: 1, nanos: 2 }, '800000000000000100000002'],
  [dayTimeType(9), 1, '8000000000000001'],
  [dayTimeType(9), { ms: 1, nanos: 2 }, '900000000000000100000002'],
  [STRING, 'a\0\x01', '610101010200'],
  [{ kind: 'array', element: INT }, [null, 1], '01000101800000000000000100'],
])('the stored bytes of key %# do not change', (type, value, hex) => {
  expect(encodeKey([type], [value]).toString('hex')).toBe(hex);
});
