import { extname } from 'node:path';
import { encodingNamed } from '../../formats/encoding-names.js';
import type { FormatSpec } from '../../formats/format.js';
import type { Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import type { Options } from '../../types/options.js';
import { didYouMean } from '../../types/suggest.js';
import type { TableDeclaration } from '../connector.js';
import { uncompressedName } from './compression.js';
import { type FileFormat, fileFormatForExtension, fileFormatNamed, fileFormatNames, textFormat } from './formats.js';
import { type ListedFile, listLocalFiles } from './listing.js';
import { isPipe, type Location, locate } from './location.js';
import { DEFAULT_PARTITION } from './partitions.js';

/** A table on files, with its options checked. */
export interface FileTable {
  readonly name: string;
  readonly fields: readonly Field[];
  readonly partitionedBy: readonly string[];
  readonly location: Location;
  readonly isPipe: boolean;
  readonly format: FormatSpec;
  /** Set if nothing says what format a pipe has: it is JSON, or else this. */
  readonly unlessJson?: FormatSpec;
  readonly skipsBadRecords: boolean;
  readonly encoding: string | undefined;
  /** The folder name that stands for NULL. */
  readonly nullName: string;
  /** What a file that is gone means for its rows. By default that depends on its folder. */
  readonly removedFiles?: 'archived' | 'deleted';
  readonly follows: boolean;
  readonly monitorIntervalMs?: number;
  /** A pipe that is declared to go on, so that nothing waits for its end. */
  readonly isLivePipe?: boolean;
  /** Whether INSERT INTO adds to what is there. */
  readonly appends: boolean;
  readonly partBytesMax: number;
  readonly partAgeMaxMs: number;
}

const URL_PROBLEM = 'must be a path on this machine or a file:// URL; fetch the data first, or pipe it in';

/** By the table's `WITH` clause. */
export function declaredFileTable(declaration: TableDeclaration): FileTable {
  const { options, baseDir } = declaration;
  const path = options.required('path', 'data.csv');
  const location = locate(path, baseDir, options);
  if (path === '') throw options.invalid('path', 'is empty');
  if (location === undefined) throw options.invalid('path', URL_PROBLEM);
  const name = options.text('format');
  const format = name === undefined ? formatAt(location) : fileFormatNamed(name.toLowerCase());
  if (name !== undefined && format === undefined) {
    throw options.invalid('format', `cannot be '${name}'${didYouMean(name, fileFormatNames())}`);
  }
  if (format === undefined && !isPipe(location)) options.required('format', 'csv');
  const table = fileTable(declaration, location, format, options);
  const intervalMs = options.durationMs('source.monitor-interval');
  options.durationMs('sink.rolling-policy.check-interval');
  return {
    ...table,
    ...(intervalMs !== undefined &&
      (table.isPipe ? { isLivePipe: true } : { follows: true, monitorIntervalMs: intervalMs })),
    partBytesMax: options.sizeBytes('sink.rolling-policy.file-size') ?? table.partBytesMax,
    partAgeMaxMs: options.durationMs('sink.rolling-policy.rollover-interval') ?? table.partAgeMaxMs,
  };
}

/** For a table that the caller binds to `path`, whatever its own connector is. */
export function boundFileTable(declaration: TableDeclaration, path: string): FileTable {
  const { name, options } = declaration;
  const location = locate(path, process.cwd(), options);
  if (location === undefined || path === '') throw scriptError(`the file of table ${name} ${URL_PROBLEM}`);
  const formatOptions = options.text('value.format') === undefined ? options : options.under('value.');
  const own = fileFormatNamed(formatOptions.text('format')?.toLowerCase() ?? '');
  const extension = extensionOf(location.path);
  // An extension does not tell plain JSON from change capture.
  const keepsOwn =
    own?.extensions.includes(extension) || own?.name.endsWith(`-${fileFormatForExtension(extension)?.name}`);
  const format = keepsOwn ? own : (formatAt(location) ?? own);
  if (format === undefined && !isPipe(location)) {
    throw scriptError(
      `the name ${path} does not say what format table ${name} has; end it in .csv, .jsonl or .parquet, ` +
        "or add WITH ('format' = 'csv') to the table",
    );
  }
  const formatPrefix = `${formatOptions === options ? '' : 'value.'}${format?.name ?? 'json'}.`;
  for (const option of options.names()) {
    if (!option.startsWith(formatPrefix) && !option.startsWith('asof.')) options.text(option);
  }
  return fileTable(declaration, location, format, formatOptions);
}

function fileTable(
  { name, fields, primaryKey, partitionedBy, options }: TableDeclaration,
  location: Location,
  knownFormat: FileFormat | undefined,
  formatOptions: Options,
): FileTable {
  const format = knownFormat ?? textFormat('json');
  const specOf = (of: FileFormat): FormatSpec => ({
    name: of.name,
    settings: of.configure(formatOptions.under(`${of.name}.`)),
    ...('changeMetadata' in of && { key: primaryKey }),
  });
  const spec = specOf(format);
  const label = options.text('encoding');
  const encoding = label === undefined ? undefined : encodingNamed(label);
  if (label !== undefined && encoding === undefined) {
    throw options.invalid('encoding', `cannot be '${label}'; name one such as 'utf-8', 'utf-16' or 'windows-1252'`);
  }
  return {
    name,
    fields,
    partitionedBy,
    location,
    isPipe: isPipe(location),
    format: spec,
    unlessJson: knownFormat ? undefined : specOf(textFormat('csv')),
    skipsBadRecords: format.skipsBadRecords(spec.settings),
    encoding,
    nullName: options.text('partition.default-name') || DEFAULT_PARTITION,
    removedFiles: options.choice('asof.removed-files', ['archived', 'deleted']),
    follows: false,
    appends: options.choice('asof.write', ['replace', 'append']) === 'append',
    partBytesMax: 128 << 20,
    partAgeMaxMs: 30 * 60_000,
  };
}

/** In lower case, looking through `.gz` and `.zst`. */
export function extensionOf(path: string): string {
  return extname(uncompressedName(path)).toLowerCase();
}

/** The format that the path's extension gives, or else that of all the files there. */
export function formatAt(location: Location, listed?: readonly ListedFile[]): FileFormat | undefined {
  const named = fileFormatForExtension(extensionOf(location.path));
  if (named || isPipe(location)) return named;
  const files = listed ?? listLocalFiles(location);
  const formats = new Set(files.map(({ path }) => fileFormatForExtension(extensionOf(path))));
  return formats.size === 1 ? [...formats][0] : undefined;
}
