import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import { MS_PER_DAY } from '../../types/calendar.js';
import { type Column, valueAt } from '../../types/column.js';
import type { ClockType, DataType, DecimalType, Field } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { textBytesOf } from '../../types/gather.js';
import type { Exact, Time, Value } from '../../types/value.js';
import { formatScalar } from '../../types/value-text.js';
import type { BinaryEncoder } from '../binary/binary-format.js';
import { packerFor } from '../binary/compression.js';
import { unitsOfTime, unitsPerMsFor } from '../binary/scalars.js';
import type { ParquetSettings } from '../binary/settings.js';
import type { EncodeRequest } from '../format.js';
import { pandasMetadata } from './pandas-metadata.js';

type SchemaElement = ParquetWriter['schema'][number];

const GROUP_ROWS_MAX = 100_000;
/** For all the files of a sink together, of which partitions can make thousands. */
const BUFFERED_BYTES_MAX = 32 << 20;
const NESTED_VALUE_BYTES = 256;

/** A type's place in the schema, and what turns its values into the library's. */
interface Mapping {
  readonly elements: readonly SchemaElement[];
  readonly convert: (value: Value) => unknown;
}

export async function parquetEncoder(
  { fields, format }: EncodeRequest<ParquetSettings>,
  folderFields: readonly Field[] = [],
): Promise<BinaryEncoder> {
  const { compression } = format.settings;
  const codec = compression.toUpperCase() as Uppercase<typeof compression>;
  const compressors = compression === 'uncompressed' ? {} : { [codec]: await packerFor(compression) };
  const mappings = fields.map(mappingOf);
  const schema = [{ name: 'schema', num_children: fields.length }, ...mappings.flatMap(({ elements }) => elements)];
  const kvMetadata = pandasMetadata(folderFields);
  let bufferedBytes = 0;
  return {
    writer(append) {
      const bytes = new ByteWriter();
      const file = new ParquetWriter({ writer: bytes, schema, codec, compressors, kvMetadata, createdBy: 'asof' });
      let columnData = fields.map(({ name }) => ({ name, data: [] as unknown[] }));
      let groupBytes = 0;
      const drain = (): void => {
        append(bytes.getBytes());
        const { buffer, view, index } = new ByteWriter();
        Object.assign(bytes, { buffer, view, index });
      };
      const writeGroup = (): void => {
        void file.write({ columnData, rowGroupSize: Math.max(1, columnData[0].data.length) });
        columnData = fields.map(({ name }) => ({ name, data: [] }));
        bufferedBytes -= groupBytes;
        groupBytes = 0;
        drain();
      };
      return {
        write({ columns, length }) {
          for (const [index, column] of columns.entries()) {
            const [{ data }, { convert }, { type }] = [columnData[index], mappings[index], fields[index]];
            for (let row = 0; row < length; row++) data.push(convert(valueAt(column, type, row)));
            const size = sizeOf(column, length);
            groupBytes += size;
            bufferedBytes += size;
          }
          if (columnData[0].data.length >= GROUP_ROWS_MAX || bufferedBytes >= BUFFERED_BYTES_MAX) writeGroup();
        },
        flush() {},
        end() {
          writeGroup();
          void file.finish();
          drain();
        },
      };
    },
  };
}

function sizeOf(column: Column, length: number): number {
  return length * (column.kind === 'nested' ? NESTED_VALUE_BYTES : 8) + textBytesOf(column, length);
}

function mappingOf({ name, type, notNull }: Field): Mapping {
  const [element, children, convert] = partsOf(name, type);
  return {
    elements: [{ name, repetition_type: notNull ? 'REQUIRED' : 'OPTIONAL', ...element }, ...children],
    convert(value) {
      if (value !== null) return convert(value);
      if (notNull)
        throw new AsofError('output', `Parquet cannot hold NULL in \`${name}\`, which is NOT NULL or the key of a map`);
      return null;
    },
  };
}

type Element = Omit<SchemaElement, 'name'>;
type Parts = [element: Element, children: readonly SchemaElement[], convert: Mapping['convert']];

const same = (value: Value): Value => value;
const toBigInt = (value: Value): bigint => BigInt(value as Exact);

function partsOf(name: string, type: DataType): Parts {
  switch (type.kind) {
    case 'row': {
      const members = type.fields.map(mappingOf);
      const convert = (row: Value): unknown =>
        Object.fromEntries(
          members.map((member, at) => [type.fields[at].name, member.convert((row as readonly Value[])[at])]),
        );
      return [{ num_children: members.length }, members.flatMap(({ elements }) => elements), convert];
    }
    case 'array': {
      const element = mappingOf({ name: 'element', type: type.element });
      return listParts('LIST', 'list', [element], element.convert);
    }
    case 'map': {
      const pair = [
        mappingOf({ name: 'key', type: type.key, notNull: true }),
        mappingOf({ name: 'value', type: type.value }),
      ];
      return listParts('MAP', 'key_value', pair, (entry) =>
        pair.map((half, at) => half.convert((entry as readonly Value[])[at])),
      );
    }
    case 'null':
    case 'int':
      return [{ type: 'INT32' }, [], same];
    case 'tinyint':
    case 'smallint':
      return [{ type: 'INT32', converted_type: type.kind === 'tinyint' ? 'INT_8' : 'INT_16' }, [], same];
    case 'bigint':
      return [{ type: 'INT64' }, [], toBigInt];
    case 'boolean':
    case 'float':
    case 'double':
      return [{ type: type.kind.toUpperCase() as Uppercase<'boolean' | 'float' | 'double'> }, [], same];
    case 'bytes':
      return [{ type: 'BYTE_ARRAY' }, [], same];
    case 'decimal':
      return [decimalElement(type), [], toBigInt];
    case 'date':
      return [
        { type: 'INT32', converted_type: 'DATE', logical_type: { type: 'DATE' } },
        [],
        (ms) => (ms as number) / MS_PER_DAY,
      ];
    case 'time':
    case 'timestamp':
    case 'timestamp-ltz':
      return clockParts(name, type);
    default:
      return [
        { type: 'BYTE_ARRAY', converted_type: 'UTF8', logical_type: { type: 'STRING' } },
        [],
        (value) => formatScalar(value, type),
      ];
  }
}

function listParts(
  kind: 'LIST' | 'MAP',
  name: string,
  members: readonly Mapping[],
  convert: Mapping['convert'],
): Parts {
  return [
    { num_children: 1, converted_type: kind, logical_type: { type: kind } },
    [
      { name, repetition_type: 'REPEATED', num_children: members.length },
      ...members.flatMap(({ elements }) => elements),
    ],
    (items) => (items as readonly Value[]).map(convert),
  ];
}

function decimalElement({ precision, scale }: DecimalType): Element {
  const annotation = {
    converted_type: 'DECIMAL',
    logical_type: { type: 'DECIMAL', precision, scale },
    precision,
    scale,
  } as const;
  if (precision > 18) return { type: 'FIXED_LEN_BYTE_ARRAY', type_length: 16, ...annotation };
  return { type: precision > 9 ? 'INT64' : 'INT32', ...annotation };
}

const UNIT_NAMES = { 1: 'MILLIS', 1000: 'MICROS', 1000000: 'NANOS' } as const;

function clockParts(name: string, { kind, precision }: ClockType): Parts {
  const unitsPerMs = unitsPerMsFor(precision);
  const logical = {
    type: kind === 'time' ? 'TIME' : 'TIMESTAMP',
    isAdjustedToUTC: kind === 'timestamp-ltz',
    unit: UNIT_NAMES[unitsPerMs],
  } as const;
  // Older readers know only this annotation, which the format asks for on local times too. Nanoseconds have none.
  const converted = logical.unit === 'NANOS' ? undefined : (`${logical.type}_${logical.unit}` as const);
  const annotations = { logical_type: logical, converted_type: converted };
  if (kind === 'time' && unitsPerMs === 1) return [{ type: 'INT32', ...annotations }, [], same];
  return [{ type: 'INT64', ...annotations }, [], (time) => BigInt(unitsOfTime(name, time as Time, unitsPerMs))];
}
