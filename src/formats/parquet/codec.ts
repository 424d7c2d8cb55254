import { type FileMetaData, parquetMetadata, parquetSchema, type RowGroup } from 'hyparquet';
import { type Column, columnOf, nestedColumn } from '../../types/column.js';
import { BIGINT, NULL_TYPE, timestampType } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { type Exact, toExact } from '../../types/value.js';
import {
  BATCH_ROWS,
  type BinaryBlock,
  type BinaryCodec,
  IncompleteFile,
  reportingDamage,
  type StoredFile,
} from '../binary/binary-format.js';
import { fitColumns } from '../binary/fit-columns.js';
import { indexOfName, withDeclaredNames } from '../binary/fit-value.js';
import { matchColumn } from '../binary/match-columns.js';
import type { ParquetSettings } from '../binary/settings.js';
import { zoneOf } from '../decode/styles.js';
import type { DecodeRequest } from '../format.js';
import { assembler, ensureSlot } from './assemble.js';
import { LeafCursor, LeafRooms } from './leaf-cursor.js';
import { type RangeIndex, rangeIndexOf } from './range-index.js';
import { columnsOf, type Leaf, type ParquetColumn, type Shape } from './schema.js';

const MAGIC = 'PAR1';
const TRAILER_BYTES = 8;

export const parquetCodec: BinaryCodec<ParquetSettings> = reportingDamage('Parquet file', {
  schema: async (file) =>
    fileColumnsOf(await readFooter(file)).map(({ name, type, notNull }) => ({ name, type, notNull })),
  read: readRows,
  encoder: async (request, folderFields) => (await import('./write.js')).parquetEncoder(request, folderFields),
});

async function readFooter(file: StoredFile): Promise<FileMetaData> {
  const start = (await file.read(0, Math.min(file.size, MAGIC.length))).toString('latin1');
  if (start === 'PARE')
    throw new AsofError('input', 'the Parquet file is encrypted; write it again without encryption');
  if (!MAGIC.startsWith(start))
    throw new AsofError('input', 'this is not a Parquet file; check the path and the format');
  const trailer =
    file.size > MAGIC.length + TRAILER_BYTES ? await file.read(file.size - TRAILER_BYTES, TRAILER_BYTES) : undefined;
  if (trailer?.toString('latin1', 4) !== MAGIC)
    throw new IncompleteFile('the Parquet file is truncated: it has no footer');
  const length = trailer.readUInt32LE(0) + TRAILER_BYTES;
  return parquetMetadata(await file.read(file.size - length, length), { geoparquet: false });
}

function rowCountOf(footer: FileMetaData): number {
  const rowCount = footer.row_groups.reduce((sum, group) => sum + Number(group.num_rows), 0);
  // Some writers leave the footer's own count at 0.
  if (![0, rowCount].includes(Number(footer.num_rows))) throw new RangeError('its row counts disagree');
  return rowCount;
}

type FileColumn = ParquetColumn & { readonly range?: RangeIndex };

/** Spark stores instants as INT96. Others, such as Impala and pyarrow, store local times there too. */
function isSparks({ key_value_metadata: entries = [] }: FileMetaData): boolean {
  return entries.some(({ key }) => key.startsWith('org.apache.spark.'));
}

function fileColumnsOf(footer: FileMetaData): FileColumn[] {
  const stored = columnsOf(parquetSchema(footer), timestampType(9, isSparks(footer) ? 'timestamp-ltz' : 'timestamp'));
  const range = rangeIndexOf(footer, rowCountOf(footer));
  if (range === undefined || stored.some(({ name }) => name === range.name)) return stored;
  return [...stored, { name: range.name, type: BIGINT, notNull: true, shape: undefined, range }];
}

async function* readRows(
  file: StoredFile,
  request: DecodeRequest<ParquetSettings>,
  firstRow: number,
): AsyncIterable<BinaryBlock> {
  const footer = await readFooter(file);
  const { allowsMissing, memberNames } = request.format.settings;
  const rules = { zone: zoneOf(request), allowsMissing, memberNames, formatName: 'parquet' };
  const own = withDeclaredNames(fileColumnsOf(footer), request.fields, rules);
  const declared = request.fields.map((field) => {
    // Where nothing says whether INT96 is an instant or a local time, it is taken to be what is declared.
    const countsAtUtc =
      !isSparks(footer) &&
      own[indexOfName(field.name, own)]?.shape?.leaves.some(({ element }) => element.type === 'INT96');
    return matchColumn(field, own, { ...rules, countsAtUtc });
  });
  const matches = request.wanted.map((index) => declared[index]);
  const rowCount = rowCountOf(footer);
  const rooms = matches.map((): LeafRooms[] => []);
  let row = 0;
  for (const group of footer.row_groups) {
    const end = row + Number(group.num_rows);
    if (end <= firstRow) row = end;
    const readerOf = async (column: FileColumn | undefined, at: number): Promise<ColumnReader> =>
      column?.range ? rangeReader(column.range, row) : columnReader(file, group, column?.shape, rooms[at]);
    const readers = row < end ? await Promise.all(matches.map(({ index }, at) => readerOf(own[index], at))) : [];
    while (row < end) {
      // A batch ends where a page does, so that each of its columns lies in one buffer.
      const wish = Math.min(BATCH_ROWS, (row < firstRow ? firstRow : end) - row);
      const length = readers.reduce((least, reader) => Math.min(least, reader.available()), wish);
      const columns = readers.map((reader) => reader.take(length));
      row += length;
      if (row > firstRow)
        yield { ...fitColumns(matches, columns, length), bytesRead: Math.round((file.size * row) / rowCount) };
    }
  }
}

interface ColumnReader {
  /** How many rows the next `take` can give. */
  available(): number;
  take(count: number): Column;
}

function rangeReader({ start, step }: RangeIndex, firstRow: number): ColumnReader {
  let row = BigInt(firstRow);
  const next = (): Exact => toExact(start + step * row++);
  return { available: () => Infinity, take: (count) => columnOf(BIGINT, Array.from({ length: count }, next)) };
}

async function columnReader(
  file: StoredFile,
  group: RowGroup,
  shape: Shape | undefined,
  rooms: LeafRooms[],
): Promise<ColumnReader> {
  const available = (): number => Infinity;
  if (shape === undefined)
    return { available, take: (count) => columnOf(NULL_TYPE, new Array<null>(count).fill(null)) };
  const open = async (leaf: Leaf): Promise<LeafCursor> => {
    const { meta_data: chunk, file_path: elsewhere } = group.columns[leaf.index];
    if (chunk === undefined || elsewhere)
      throw new AsofError('input', `the column \`${leaf.element.name}\` is encrypted, or kept in another file`);
    return LeafCursor.open(file, leaf, chunk, (rooms[leaf.index] ??= new LeafRooms()));
  };
  const cursors = await Promise.all(shape.leaves.map(open));
  if (shape.kind === 'leaf') {
    const [cursor] = cursors;
    return { available: () => ensureSlot(cursor).available(), take: (count) => cursor.take(count) };
  }
  const next = assembler(shape, (leaf) => cursors[shape.leaves.indexOf(leaf)]);
  return {
    available,
    take(count) {
      const values = Array.from({ length: count }, next);
      return nestedColumn(
        Uint8Array.from(values, (value) => (value === null ? 1 : 0)),
        values,
      );
    },
  };
}
