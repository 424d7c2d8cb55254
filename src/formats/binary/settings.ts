import type { SpellingSettings } from '../spelling/cell-reader.js';
import type { MemberNameRule } from '../spelling/member-names.js';
import type { TotalsRule } from '../spelling/totals.js';

export interface SchemaSettings {
  readonly memberNames?: MemberNameRule;
  readonly allowsMissing: boolean;
  readonly skipsBadRecords: boolean;
}

export const PARQUET_COMPRESSIONS = ['snappy', 'zstd', 'gzip', 'brotli', 'uncompressed'] as const;

export interface ParquetSettings extends SchemaSettings {
  readonly compression: (typeof PARQUET_COMPRESSIONS)[number];
}

export const AVRO_CODECS = ['snappy', 'deflate', 'zstandard', 'null'] as const;

export interface AvroSettings extends SchemaSettings {
  readonly codec: (typeof AVRO_CODECS)[number];
  /** Flink's older way, in which a TIMESTAMP is an instant at UTC. */
  readonly legacyTimestamps: boolean;
}

export interface WorkbookSettings extends SpellingSettings {
  /** A name, or a number from 1. */
  readonly sheet?: string;
  readonly hasHeader: boolean;
  readonly totalsRow?: TotalsRule;
  readonly nullLiteral?: string;
  readonly trimsSpaces: boolean;
  readonly allowsMissing: boolean;
  readonly skipsBadRecords: boolean;
}
