import type { Options } from '../../types/options.js';
import { spellingSettingsOf } from '../spelling/cell-reader.js';
import { memberNameRuleOf } from '../spelling/member-names.js';
import { totalsRuleOf } from '../spelling/totals.js';
import type { BinaryFormat } from './binary-format.js';
import {
  type SchemaSettings,
  PARQUET_COMPRESSIONS,
  type ParquetSettings,
  AVRO_CODECS,
  type AvroSettings,
  type WorkbookSettings,
} from './settings.js';

function schemaSettings(options: Options): SchemaSettings {
  return {
    memberNames: memberNameRuleOf(options),
    allowsMissing: options.flag('fail-on-missing-field') === false,
    skipsBadRecords: options.flag('ignore-parse-errors') ?? false,
  };
}

const parquet: BinaryFormat<ParquetSettings> = {
  name: 'parquet',
  extensions: ['.parquet', '.pq', '.parq'],
  configure: (options) => ({
    ...schemaSettings(options),
    compression: options.choice('compression', PARQUET_COMPRESSIONS) ?? 'snappy',
  }),
  skipsBadRecords: (settings) => settings.skipsBadRecords,
  load: async () => (await import('../parquet/codec.js')).parquetCodec,
};

const avro: BinaryFormat<AvroSettings> = {
  name: 'avro',
  extensions: ['.avro'],
  configure: (options) => ({
    ...schemaSettings(options),
    codec: options.choice('codec', AVRO_CODECS) ?? 'deflate',
    legacyTimestamps: options.flag('timestamp_mapping.legacy') ?? false,
  }),
  skipsBadRecords: (settings) => settings.skipsBadRecords,
  load: async () => (await import('../avro/container.js')).avroCodec,
};

const xlsx: BinaryFormat<WorkbookSettings> = {
  name: 'xlsx',
  extensions: ['.xlsx', '.xlsm'],
  configure: (options) => ({
    ...spellingSettingsOf('xlsx', options),
    sheet: options.text('sheet'),
    hasHeader: options.flag('header') ?? true,
    totalsRow: totalsRuleOf(options),
    nullLiteral: options.text('null-literal'),
    trimsSpaces: options.flag('trim-spaces') ?? true,
    allowsMissing: options.flag('fail-on-missing-columns') === false,
    skipsBadRecords: options.flag('ignore-parse-errors') ?? false,
  }),
  skipsBadRecords: (settings) => settings.skipsBadRecords,
  load: async () => (await import('../xlsx/codec.js')).workbookCodec,
};

export const BINARY_FORMATS: readonly BinaryFormat[] = [parquet, avro, xlsx];

export function binaryFormatNamed(name: string): BinaryFormat | undefined {
  return BINARY_FORMATS.find((format) => format.name === name);
}
