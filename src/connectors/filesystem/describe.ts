import { countLineEnds } from '../../formats/ascii.js';
import type { BinaryFormat } from '../../formats/binary/binary-format.js';
import type { WorkbookSettings } from '../../formats/binary/settings.js';
import type { CsvSettings } from '../../formats/csv/settings.js';
import { scanCsv } from '../../formats/infer/csv.js';
import { JsonScan } from '../../formats/infer/json.js';
import { guessDrift, guessOwnSchema } from '../../formats/infer/own-schema.js';
import { type Hints, TableGuess } from '../../formats/infer/table-guess.js';
import type { TextScan } from '../../formats/infer/text-scan.js';
import { AsofError, scriptError } from '../../types/errors.js';
import { Options } from '../../types/options.js';
import { fileFault, shownPath } from '../local-disk.js';
import { inputError } from './faults.js';
import { type FileFormat, fileFormatForExtension, fileFormatNamed, textFormat } from './formats.js';
import { BlockBuffer, RECORD_BYTES_MAX } from './input/block-buffer.js';
import { refuseInvalidUtf8 } from './input/encodings.js';
import { StoredInput } from './input/stored-input.js';
import { NotText, TextInput } from './input/text-input.js';
import { type ListedFile, listFiles, nothingToRead } from './listing.js';
import { isPipe, type Location } from './location.js';
import { DEFAULT_PARTITION, partitionNames, partitionTexts } from './partitions.js';
import { extensionOf, formatAt } from './table.js';

export interface DescribeRequest extends Hints {
  /** The table's name, for messages. */
  readonly name: string;
  readonly encoding?: string;
  readonly sheet?: string;
}

export interface Description {
  readonly format: string;
  readonly table: TableGuess;
}

/** Reads all of every file at a location, so that no row can contradict what is learned. */
export async function describeFiles(location: Location, request: DescribeRequest): Promise<Description> {
  const shown = shownPath(location.path);
  if (isPipe(location))
    throw scriptError(
      `${shown} is a pipe, which cannot be read once for its types and again for its rows; save it to a file`,
    );
  const { kind, files } = await listFiles(location);
  if (files.length === 0) {
    throw kind === 'folder'
      ? inputError(`the folder ${shown} holds no files`)
      : await nothingToRead(request.name, location, kind);
  }
  let format = formatAt(location, files);
  if (format === undefined && files.some(({ path }) => fileFormatForExtension(extensionOf(path))))
    throw scriptError(`${shown} holds files of several kinds; choose by a glob in quotes, such as '${shown}/*.csv'`);
  const table = new TableGuess(request);
  const isNamed = format !== undefined;
  const describeFile = async (file: ListedFile): Promise<void> => {
    if (!isNamed) {
      const own = await formatShownBy(file, request.encoding);
      if (own === undefined) return;
      if (own !== (format ??= own))
        throw inputError(
          `it is ${own.name}, and an earlier file is ${format.name}; choose files of one kind by a glob in quotes`,
        );
    }
    if (format && 'load' in format) await describeBinary(file, format, table, request, guessOwnSchema);
    else if (format) await describeText(file, format, table, request);
    table.endFile();
  };
  await table.learn(() => eachFile(files, describeFile));
  const binary = format && 'load' in format ? format : undefined;
  if (binary && [...table.columns.values()].some(({ drift }) => drift))
    await eachFile(files, (file) => describeBinary(file, binary, table, request, guessDrift));
  if (format === undefined || table.columns.size === 0)
    throw inputError(`${shown} is empty, so its columns are unknown; declare them in a script`);
  await table.learn(() => {
    for (const file of files) addPartitions(file, table);
    table.endFile();
  });
  return { format: format.name, table };
}

async function eachFile(files: readonly ListedFile[], look: (file: ListedFile) => Promise<void>): Promise<void> {
  for (const file of files) {
    try {
      await look(file);
    } catch (error) {
      if (!(error instanceof AsofError) || error.code !== 'input') throw fileFault('read', file.path, error);
      throw new AsofError('input', `${shownPath(file.path)}: ${error.message}`, { cause: error });
    }
  }
}

/** By its first bytes, for a file whose name does not say, as with those of Hive, Athena and Firehose. */
async function formatShownBy(file: ListedFile, encoding: string | undefined): Promise<FileFormat | undefined> {
  const input = await TextInput.open(file, encoding);
  try {
    const buffer = new BlockBuffer(input);
    await buffer.fill();
    const start = buffer.bytes.toString('latin1', 0, 4096);
    return start.trim() === '' ? undefined : textFormat(/^\s*[{[]/.test(start) ? 'json' : 'csv');
  } catch (error) {
    if (error instanceof NotText && error.format !== undefined) return fileFormatNamed(error.format);
    throw error;
  } finally {
    input.close();
  }
}

async function describeBinary(
  file: ListedFile,
  format: BinaryFormat,
  table: TableGuess,
  { sheet }: DescribeRequest,
  guess: typeof guessOwnSchema,
): Promise<void> {
  const settings = format.configure(Options.from({}));
  const input = await StoredInput.open(file);
  try {
    if (format.name !== 'xlsx') return await guess(input, await format.load(), { name: format.name, settings }, table);
    const { guessWorkbook } = await import('../../formats/xlsx/infer.js');
    await guessWorkbook(input, { ...(settings as WorkbookSettings), sheet }, table);
  } finally {
    input.close();
  }
}

async function describeText(
  file: ListedFile,
  format: FileFormat,
  table: TableGuess,
  { encoding }: DescribeRequest,
): Promise<void> {
  const input = await TextInput.open(file, encoding);
  try {
    const buffer = new BlockBuffer(input);
    let line = 1;
    const pass = (length: number): void => {
      // Once UTF-8 is named, other bytes are a bad record, which says nothing of the types.
      if (encoding === undefined) refuseInvalidUtf8(buffer.bytes.subarray(0, length), line);
      line += countLineEnds(buffer.bytes, 0, length);
      buffer.skip(length);
    };
    const fill = async (): Promise<void> => {
      if (buffer.isAtLimit) {
        throw inputError(
          `the record on line ${line} is longer than the limit of ${RECORD_BYTES_MAX >> 20} MB; look for a quote that is never closed, or for missing line ends`,
        );
      }
      await buffer.fill();
    };
    do await fill();
    while (!buffer.ended && !buffer.isAtLimit && lineCountOf(buffer.bytes) < HEAD_LINES);
    const scan: TextScan =
      format.name === 'json'
        ? new JsonScan(buffer.bytes, table)
        : scanCsv(buffer.bytes, buffer.ended, format.configure(Options.from({})) as CsvSettings, table);
    for (pass(scan.start); !buffer.ended; await fill()) {
      const length = scan.wholeRecordsLength(buffer.bytes);
      scan.add(buffer.bytes.subarray(0, length));
      pass(length);
    }
    scan.add(buffer.bytes);
    pass(buffer.bytes.length);
    if (table.columns.size === 0 && scan.firstFault !== undefined) throw inputError(scan.firstFault);
    const problem = scan.endProblem?.();
    if (problem !== undefined) throw inputError(problem);
  } finally {
    input.close();
  }
}

/** Enough to tell titles, header and data apart in a file of long rows. */
const HEAD_LINES = 8;

function lineCountOf(bytes: Buffer): number {
  return bytes.toString('latin1').split(/[\r\n]+/, HEAD_LINES).length;
}

/** A folder's name is read in no other. */
const PLAIN_SPELLING = /^(-?\d+(\.\d+)?|\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?|true|false|NULL|)$/;

function addPartitions({ name: fileName, path, root }: ListedFile, table: TableGuess): void {
  const fields = partitionNames(fileName).map((name) => ({ name, type: { kind: 'string' } as const }));
  for (const [index, text] of partitionTexts(path, root, { fields, partitionedBy: [], nullName: DEFAULT_PARTITION })) {
    const guess = table.column(fields[index].name);
    if (text === null || guess.ownType) continue;
    if (PLAIN_SPELLING.test(text)) guess.addText(text);
    else guess.keepAsText();
  }
}
