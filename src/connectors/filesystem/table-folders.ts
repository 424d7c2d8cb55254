import { extname } from 'node:path';
import { formatForExtension } from '../../formats/registry.js';
import { AsofError } from '../../types/errors.js';
import { uncompressedName } from './compression.js';
import { attempt, shownPath } from '../local-disk.js';
import { awaited, type Coroutine, run } from './file-system/coroutine.js';
import type { FileRef, FileSystem } from './file-system/file-system.js';
import { dirname, join, relative, segmentsOf } from './file-system/paths.js';
import { realPathOf } from './location.js';

/** A table format whose log says which of the data files in its folder hold the table's rows. */
interface TableFormat {
  readonly name: string;
  readonly logFolder: string;
  /** Set if the folder's name is too common to tell by. */
  readonly logFile?: RegExp;
}

const TABLE_FORMATS: readonly TableFormat[] = [
  { name: 'Delta Lake', logFolder: '_delta_log' },
  { name: 'Iceberg', logFolder: 'metadata', logFile: /\.metadata\.json(\.gz)?$/ },
  { name: 'Hudi', logFolder: '.hoodie' },
];

/** Refuses a listing that has data files of such a table, wherever above them its folder is. Its log may be read. */
export function* refuseTableFolders(fileSystem: FileSystem, root: string, paths: readonly string[]): Coroutine<void> {
  const dataFolders = new Set(paths.filter((path) => !isText(path)).map((path) => dirname(path)));
  if (paths.length === 0) dataFolders.add(root);
  const checked = new Set<string>();
  for (const dataFolder of Array.from(dataFolders, realPathOf)) {
    for (let folder = dataFolder; !checked.has(folder); folder = dirname(folder)) {
      const format = yield* tableFormatOf(fileSystem, folder);
      if (format && segmentsOf(relative(folder, dataFolder))[0] === format.logFolder) break;
      if (format) throw tableFolderError(folder, format);
      checked.add(folder);
    }
  }
}

/** Such a table's log would lack the new files, and go on naming those that they replace. */
export async function refuseTableFolderAsOutput({ fileSystem, path }: FileRef): Promise<void> {
  for (let folder = path; folder !== dirname(folder); folder = dirname(folder)) {
    const format = await run(tableFormatOf(fileSystem, folder));
    if (format === undefined) continue;
    throw new AsofError(
      'output',
      `cannot write ${shownPath(path)}: ${shownPath(folder)} holds a table in ${format.name} format (it has ` +
        `${format.logFolder}/), whose log asof does not keep; write to another path, and load that into the table`,
    );
  }
}

function isText(path: string): boolean {
  return formatForExtension(extname(uncompressedName(path)).toLowerCase()) !== undefined;
}

function* tableFormatOf(fileSystem: FileSystem, folder: string): Coroutine<TableFormat | undefined> {
  for (const format of TABLE_FORMATS) {
    const { logFolder, logFile } = format;
    const path = join(folder, logFolder);
    if ((yield* awaited(attempt('read', path, () => fileSystem.stat(path))))?.kind !== 'folder') continue;
    if (logFile === undefined) return format;
    const filter = { includes: (name: string) => !name.includes('/') && logFile.test(name), enters: () => false };
    if ((yield* awaited(attempt('read', path, () => fileSystem.list(path, filter)))).length > 0) return format;
  }
  return undefined;
}

function tableFolderError(folder: string, { name, logFolder }: TableFormat): AsofError {
  return new AsofError(
    'input',
    `${shownPath(folder)} holds a table in ${name} format (it has ${logFolder}/), whose files may have rows that were ` +
      'deleted or never committed; asof does not read its log, so export the table to plain Parquet and read that',
  );
}
