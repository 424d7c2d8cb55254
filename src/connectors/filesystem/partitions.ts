import { percentEncode } from '../../types/bytes.js';
import type { DataType, Field } from '../../types/data-type.js';
import { timeZoneNamed } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { formatScalar, parseScalar, type Unreadable } from '../../types/value-text.js';
import { dirname, relative, segmentsOf } from './file-system/paths.js';

/** Hive's name for NULL, which other readers know. Flink's they take for text. */
export const DEFAULT_PARTITION = '__HIVE_DEFAULT_PARTITION__';
const NULL_NAMES = [DEFAULT_PARTITION, '__DEFAULT_PARTITION__'];

/** What Hive escapes, and what Windows allows in no name. */
const RESERVED = /[\p{Cc}"#%'*/:=?\\{}[\]^<>|]/gu;

function escaped(text: string): string {
  return text.replace(RESERVED, percentEncode);
}

function unescaped(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => {
    try {
      return decodeURIComponent(run);
    } catch {
      return run;
    }
  });
}

/** Such as `day=2026-01-01`. */
export function partitionFolder({ name, type }: Field, value: Value, nullName: string): string {
  return folderNamed(name, value === null ? null : formatScalar(value, type), nullName);
}

function folderNamed(column: string, value: string | null, nullName: string): string {
  let text = value === null ? nullName : escaped(value);
  if (value !== null && [nullName, ...NULL_NAMES].includes(text)) text = text.replace(/^./u, percentEncode);
  return `${escaped(column)}=${text}`;
}

/** A folder `column=value` as asof spells it. Other writers escape other characters, and have other names for NULL. */
export function respelledFolder(folder: string, nullName: string): string {
  const at = folder.indexOf('=');
  const text = folder.slice(at + 1);
  const value = [nullName, ...NULL_NAMES].includes(text) ? null : unescaped(text);
  return folderNamed(unescaped(folder.slice(0, at)), value, nullName);
}

export function partitionValue(text: string, type: DataType, timeZone: string): Value | Unreadable {
  return parseScalar(text, type, timeZoneNamed(timeZone));
}

/**
 * The texts that a file's folders give to `fields`, by index; null for NULL. Of the folders above `root`, only those
 * right above it count, unless the column is declared a partition: a folder far up may have its name by accident.
 */
export function partitionTexts(
  path: string,
  root: string,
  table: { readonly fields: readonly Field[]; readonly partitionedBy: readonly string[]; readonly nullName: string },
): Map<number, string | null> {
  const { fields, partitionedBy, nullName } = table;
  const folders = segmentsOf(dirname(path));
  let firstOwn = folders.length + 1 - segmentsOf(relative(root, path)).length;
  while (firstOwn > 0 && folders[firstOwn - 1].includes('=')) firstOwn--;
  const texts = new Map<number, string | null>();
  for (const [depth, folder] of folders.entries()) {
    const parts = /^([^=]+)=(.*)$/s.exec(folder);
    if (parts === null) continue;
    const name = unescaped(parts[1]);
    const field =
      fields.find((f) => f.name === name) ?? fields.find((f) => f.name.toLowerCase() === name.toLowerCase());
    if (field === undefined || (depth < firstOwn && !partitionedBy.includes(field.name))) continue;
    const isNull =
      [nullName, ...NULL_NAMES].includes(parts[2]) || (/^(|NULL)$/.test(parts[2]) && field.type.kind !== 'string');
    texts.set(fields.indexOf(field), isNull ? null : unescaped(parts[2]));
  }
  return texts;
}

/** The columns that a file's folders name. `name` is its path below the table's root. */
export function partitionNames(name: string): string[] {
  const folders = name.split('/').slice(0, -1);
  return folders.flatMap((folder) => (folder.indexOf('=') > 0 ? [unescaped(folder.split('=')[0])] : []));
}
