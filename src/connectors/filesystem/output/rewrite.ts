import { withColumns } from '../../../types/batch.js';
import { columnOf } from '../../../types/column.js';
import { AsofError, assert } from '../../../types/errors.js';
import { NO_BOOKMARKS } from '../../connector.js';
import type { FileRef, FileSystem } from '../file-system/file-system.js';
import { dirname } from '../file-system/paths.js';
import { FileSource } from '../source.js';
import type { Layout } from './author.js';
import type { Part } from './earlier-parts.js';
import { OutputFile } from './output-file.js';
import type { FoundFile, Site } from './site.js';

/** Stages a file that has other columns anew, with the table's. `earlier` is its part, if it is in the ledger. */
export async function rewrittenPart(site: Site, found: FoundFile, earlier: Part | undefined): Promise<Part> {
  const { target, format } = site;
  const { name, path, claim } = found;
  assert(claim?.author.layout, 'the columns of an outdated file are known');
  const file = new OutputFile(target, path);
  const from = earlier?.file.kept;
  const fileSystem = from ? cutAt(from.length, target.fileSystem) : target.fileSystem;
  try {
    await copyRows(site, { fileSystem, path }, claim.author.layout, file);
    file.release();
  } catch (error) {
    await file.rollBack();
    throw error;
  }
  const { shape, layout } = format;
  return {
    partition: earlier?.partition ?? '',
    place: earlier?.place ?? { name, index: 0 },
    file,
    shape,
    begunAtMs: Date.now(),
    terms: { author: { ...claim.author, layout }, rewrite: from && { from, to: file.content, shape } },
    writer: undefined,
  };
}

/** A view in which a file that is opened ends after `length` bytes. */
function cutAt(length: number, fileSystem: FileSystem): FileSystem {
  return {
    stat: (path) => fileSystem.stat(path),
    list: (folder, filter) => fileSystem.list(folder, filter),
    async open(path) {
      const file = await fileSystem.open(path);
      return { status: { ...file.status, size: length }, read: file.read.bind(file), close: file.close.bind(file) };
    },
  };
}

/** The columns that the file lacks are NULL. */
async function copyRows(site: Site, { fileSystem, path }: FileRef, before: Layout, file: OutputFile): Promise<void> {
  const { table, format, request } = site;
  const now = format.layout.fields;
  // The readers widen types, and a file without a header is read by position.
  const fields = before.fields.flatMap(({ name }) => now.filter((field) => field.name === name));
  const location = { written: path, baseDir: dirname(path), fileSystem, path };
  const source = await FileSource.open(
    { ...table, fields, location, partitionedBy: [], follows: false },
    {
      wanted: fields.map((_, index) => index),
      metadata: [],
      timeZone: request.timeZone,
      bookmarks: NO_BOOKMARKS,
      notes: NO_BOOKMARKS,
      quietAfterMs: 0,
      now: () => performance.now(),
      wake() {},
      warn() {},
      reject({ origin, line, reason }) {
        throw new AsofError('output', `cannot give ${origin} the table's new columns, at its row ${line}: ${reason}`);
      },
    },
  );
  const writer = format.writer(file);
  try {
    for (let event = await source.read(); event.kind !== 'end'; event = await source.read()) {
      if (event.kind !== 'rows') continue;
      const { batch } = event;
      const nulls = Array.from({ length: batch.length }, () => null);
      const columns = now.map((field) => batch.columns[fields.indexOf(field)] ?? columnOf(field.type, nulls));
      await writer.write(withColumns(batch, columns));
      await file.drain();
    }
    await writer.end();
    format.takeCounts();
  } finally {
    await source.close();
  }
}
