import {
  BIGINT,
  BOOLEAN,
  BYTES,
  type DataType,
  dayTimeType,
  decimalType,
  DOUBLE,
  INT,
  STRING,
  timestampType,
} from '../../src/types/data-type.js';
import { toExact, toTime, type Value } from '../../src/types/value.js';
import type { Random } from './random.js';

const SCALARS = [
  BOOLEAN,
  INT,
  BIGINT,
  decimalType(38, 2),
  DOUBLE,
  STRING,
  BYTES,
  timestampType(3),
  timestampType(9),
  dayTimeType(9),
];

export function randomType(random: Random, depth = 2): DataType {
  if (depth === 0 || random.chance(0.75)) return random.pick(SCALARS);
  const [first, second] = [randomType(random, depth - 1), randomType(random, depth - 1)];
  return random.pick<DataType>([
    { kind: 'array', element: first },
    { kind: 'map', key: STRING, value: first },
    {
      kind: 'row',
      fields: [
        { name: 'a', type: first },
        { name: 'b', type: second },
      ],
    },
  ]);
}

/** One of a few values at the edges of the type, so that equal ones are common. */
export function randomValue(random: Random, type: DataType): Value {
  if (random.chance(0.15)) return null;
  const whole = (bits: readonly bigint[]): Value =>
    toExact(random.pick([1n, -1n]) * (1n << random.pick(bits)) + BigInt(random.below(3) - 1));
  const text = (): string => random.pick(['', 'a', 'a\0', '\x01', 'é', '😀', 'a long text']) + random.pick(['', 'b']);
  switch (type.kind) {
    case 'boolean':
      return random.chance(0.5);
    case 'int':
      return whole([0n, 30n]);
    case 'bigint':
      return whole([0n, 32n, 53n, 62n]);
    case 'decimal':
      return whole([0n, 32n, 53n, 64n, 120n]);
    case 'double':
      return random.pick([0, -0, 1.5, -1.5, 5e-324, -1e300, Infinity, -Infinity, Number.NaN]);
    case 'string':
      return text();
    case 'bytes':
      return new Uint8Array(Buffer.from(text()));
    case 'timestamp':
    case 'interval-day-time':
      return toTime(whole([0n, 40n]) as number, type.precision > 3 ? random.pick([0, 0, 1, 999_999]) : 0);
    case 'array':
      return Array.from({ length: random.below(3) }, () => randomValue(random, type.element));
    case 'map':
      return random.pick([[], ['k'], ['k', 'l'], ['l', 'k']]).map((key) => [key, randomValue(random, type.value)]);
    case 'row':
      return type.fields.map((field) => randomValue(random, field.type));
    default:
      return null;
  }
}
