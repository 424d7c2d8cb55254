import { basename } from 'node:path';
import { BIGINT, type DataType, DOUBLE, STRING, timestampType } from '../../types/data-type.js';
import { assert } from '../../types/errors.js';
import { Unreadable } from '../../types/value-text.js';
import { POSITION, type ReadRequest, SPLIT_RANK } from '../connector.js';
import type { Assignment } from './cursor.js';
import { inputError } from './faults.js';
import type { ListedFile } from './listing.js';
import { partitionTexts, partitionValue } from './partitions.js';
import type { ColumnOrigin } from './place.js';
import type { FileTable } from './table.js';

export const FILE_METADATA: ReadonlyMap<string, DataType> = new Map([
  ['file.path', STRING],
  ['file.name', STRING],
  ['file.size', BIGINT],
  ['file.modification-time', timestampType(3, 'timestamp-ltz')],
]);

/** Divides the wanted columns between a file's records, its folders and its metadata. */
export function assignmentFor(table: FileTable, request: ReadRequest, file: ListedFile, rank: number): Assignment {
  const { timeZone } = request;
  const texts = file.status ? partitionTexts(file.path, file.root, table) : new Map<number, string | null>();
  const fields = table.fields.filter((_, index) => !texts.has(index));
  const wanted: number[] = [];
  const columns = request.wanted.map((index): ColumnOrigin => {
    const { name, type, notNull } = table.fields[index];
    const text = texts.get(index);
    if (text === undefined) {
      wanted.push(fields.indexOf(table.fields[index]));
      return { kind: 'decoded' };
    }
    if (text === null && notNull)
      throw inputError(`its folder gives NULL to the column \`${name}\`, which is NOT NULL`);
    if (text === null) return { kind: 'constant', type, value: null };
    const value = partitionValue(text, type, timeZone);
    if (value instanceof Unreadable)
      throw inputError(`its folder gives '${text}' to the column \`${name}\`: ${value.reason}`);
    return { kind: 'text', type, text };
  });
  const metadata = request.metadata.filter(isOfFormat);
  return {
    request: { format: table.format, fields, wanted, timeZone, ...(metadata.length > 0 && { metadata }) },
    columns: [...columns, ...request.metadata.map((key) => metadataOrigin(key, file, rank))],
  };
}

function isOfFormat(key: string): boolean {
  return key !== POSITION && key !== SPLIT_RANK && !FILE_METADATA.has(key);
}

function metadataOrigin(key: string, { path, status }: ListedFile, rank: number): ColumnOrigin {
  if (isOfFormat(key)) return { kind: 'decoded' };
  if (key === POSITION) return { kind: 'position' };
  if (key === SPLIT_RANK) return { kind: 'constant', type: DOUBLE, value: rank };
  const values: Record<string, string | number | undefined> = {
    'file.path': path,
    'file.name': basename(path),
    'file.size': status?.size,
    'file.modification-time': status && Math.floor(status.modifiedAtMs),
  };
  const type = FILE_METADATA.get(key);
  assert(type, `metadata '${key}' was checked`);
  return { kind: 'constant', type, value: values[key] ?? null };
}
