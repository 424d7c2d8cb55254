import { basename } from 'node:path';
import { groupBy } from '../../../types/group-by.js';
import type { FileEntry } from '../file-system/file-system.js';
import { fileFormatForExtension } from '../formats.js';
import { isHidden } from '../listing.js';
import { respelledFolder } from '../partitions.js';
import type { FileTable } from '../table.js';
import { isPartFile, type Target } from './target.js';

/** An output's data files, by their partition: empty, or folders such as `day=1/` as asof spells them. */
export type Survey = ReadonlyMap<string, readonly FileEntry[]>;

/** Looks in the folder and in its partition folders, but not in others, which may be another table's. */
export async function surveyOf({ fileSystem, path, isFolder }: Target, table: FileTable): Promise<Survey> {
  if (!isFolder) return new Map((await fileSystem.stat(path)) ? [['', [{ name: '' }]]] : []);
  const entries = await fileSystem.list(path, {
    includes: (name) => foldersOf(name).every(isPartitionFolder) && isDataFile(basename(name)),
    enters: (name) => isPartitionFolder(basename(name)),
  });
  return groupBy(entries, ({ name }) =>
    foldersOf(name)
      .slice(0, table.partitionedBy.length)
      .map((folder) => `${respelledFolder(folder, table.nullName)}/`)
      .join(''),
  );
}

export function entriesIn(survey: Survey): FileEntry[] {
  return [...survey.values()].flat();
}

function foldersOf(name: string): string[] {
  return name.split('/').slice(0, -1);
}

function isPartitionFolder(name: string): boolean {
  return name.includes('=') && !isHidden(name);
}

/** Such as README and Makefile. The files without an extension that Hive and Flink write are numbered. */
const NOTE = /^(readme|[A-Z]\D*)$/;

function isDataFile(name: string): boolean {
  if (isHidden(name)) return false;
  const [, ...extensions] = name.toLowerCase().split('.');
  if (extensions.length === 0) return !NOTE.test(name);
  return isPartFile(name) || extensions.some((each) => each === 'orc' || fileFormatForExtension(`.${each}`));
}
