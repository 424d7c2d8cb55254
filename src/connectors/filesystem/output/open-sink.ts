import { AsofError, scriptError } from '../../../types/errors.js';
import type { SinkWriter } from '../../connector.js';
import type { OutputRequest } from '../../output-request.js';
import { shownPath } from '../../local-disk.js';
import { originOf } from '../file-system/paths.js';
import { DEFAULT_PARTITION } from '../partitions.js';
import type { FileTable } from '../table.js';
import { refuseTableFolderAsOutput } from '../table-folders.js';
import { writeModeOf } from './author.js';
import { FileSink } from './file-sink.js';
import { Output } from './output.js';
import { partFormatFor } from './part-format.js';
import { Partitioner } from './partitioner.js';
import { openPipeSink, STANDARD_ERROR } from './pipe-sink.js';
import { targetOf } from './target.js';

export async function openFileSink(table: FileTable, request: OutputRequest): Promise<SinkWriter> {
  const { name, location, format, encoding } = table;
  if (encoding !== undefined && encoding !== 'utf-8') {
    throw scriptError(`table ${name} has the option 'encoding', but asof writes only UTF-8; remove it`);
  }
  if (table.isPipe || STANDARD_ERROR.includes(location.path)) return openPipeSink(table, request);
  const target = await targetOf(table);
  if (target.isFolder && target.found?.kind === 'file') {
    throw new AsofError(
      'output',
      `cannot write ${shownPath(target.path)}: a path with no extension is a folder, but a file is there; ` +
        'add an extension, or move the file',
    );
  }
  if (target.isFolder) await refuseTableFolderAsOutput(target);
  const partitioner = new Partitioner(table, target.isFolder ? table.partitionedBy : []);
  const partFormat = await partFormatFor(
    { format, fields: partitioner.fields, timeZone: request.timeZone },
    target.compression,
    // Other readers take any other name for NULL for text, and so its whole column.
    table.nullName === DEFAULT_PARTITION ? partitioner.keyFields : [],
  );
  const appends = writeModeOf(table, request) === 'append';
  const filesGrow = partFormat.isAppendable && target.fileSystem.inPlace !== undefined;
  // A bounded run adds to a file by copying it, which any store can do.
  const cannotAppend = appends && !partFormat.isAppendable;
  const cannotGrow = !filesGrow && (request.endless || (request.bookmarks.durable && !request.isWhole));
  if (!target.isFolder && (cannotAppend || cannotGrow)) {
    const what = partFormat.isAppendable ? `a file in ${originOf(target.path)}` : `a ${format.name} file`;
    const who = cannotAppend
      ? "'asof.write' = 'append' asks"
      : request.endless
        ? 'an endless run must'
        : 'the next run with --state must';
    throw scriptError(
      `${what} cannot be added to, as ${who}; ` +
        `give table ${name} a folder as its path, with 'format' = '${format.name}'`,
    );
  }
  if (!target.isFolder && request.overwrites && request.partitions?.some((values) => values.size > 0)) {
    throw scriptError(
      `table ${name} is one file, of which a partition cannot be overwritten; give it a folder as its path, or leave out PARTITION`,
    );
  }
  const setup = { table, target, format: partFormat, filesGrow, partitioner, request };
  return new FileSink(setup, await Output.open(setup));
}
