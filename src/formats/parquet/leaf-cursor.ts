import type { ColumnMetaData, Encoding, PageHeader } from 'hyparquet';
import { parquetHeader } from 'hyparquet/src/column.js';
import { viewOf } from '../../types/bytes.js';
import { bytesColumn, type Column, columnOf, nestedColumn, numberColumn } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import { gatherColumn } from '../../types/gather.js';
import { Arena, type Allocator } from '../../types/allocator.js';
import { checkBounds, type StoredFile } from '../binary/binary-format.js';
import { checksum } from '../binary/checksum.js';
import { type Compression, unpack } from '../binary/compression.js';
import { readHybrid, repeatsGreatest } from './hybrid.js';
import type { Leaf } from './schema.js';
import { readValues } from './values.js';

const COMPRESSIONS: Readonly<Record<string, Compression | undefined>> = {
  UNCOMPRESSED: 'none',
  SNAPPY: 'snappy',
  GZIP: 'gzip',
  ZSTD: 'zstd',
  BROTLI: 'brotli',
  LZ4: 'lz4',
  LZ4_RAW: 'lz4-raw',
};

const PAGE_VALUES_MAX = 1 << 27;
const NO_LEVELS = new Int32Array(0);

/** The memory that one column uses again, from page to page and from one row group to the next. */
export class LeafRooms {
  readonly chunk = new Arena();
  readonly dictionary = new Arena();
  readonly page = new Arena();
  readonly batch = new Arena();
}

/** Goes through one column of a row group, with one page unpacked at a time. A slot is a value, a NULL or an empty list. */
export class LeafCursor {
  readonly leaf: Leaf;
  /** The page's values, or the dictionary. */
  values: Column;
  repetitions: Int32Array = NO_LEVELS;
  /** The next slot. */
  at = 0;
  readonly #chunk: Buffer;
  readonly #compression: Compression;
  readonly #rooms: LeafRooms;
  #offset = 0;
  #slotsLeft: number;
  #dictionary: Column | undefined;
  #slotCount = 0;
  /** Absent if every slot of the page has a value. */
  #definitions: Int32Array | undefined;
  /** For each slot of the page, its row in `values` or -1. Absent if each has the row with its own number. */
  #rows: Int32Array | undefined;

  static async open(file: StoredFile, leaf: Leaf, chunk: ColumnMetaData, rooms: LeafRooms): Promise<LeafCursor> {
    const compression = COMPRESSIONS[chunk.codec];
    if (compression === undefined) {
      throw new AsofError(
        'input',
        `the file is packed with ${chunk.codec}, which asof does not read; write it with snappy or zstd`,
      );
    }
    const starts = [chunk.dictionary_page_offset, chunk.data_page_offset].map(Number).filter((start) => start > 0);
    rooms.chunk.clear();
    const bytes = await file.read(Math.min(...starts), Number(chunk.total_compressed_size), rooms.chunk);
    return new LeafCursor(leaf, bytes, compression, Number(chunk.num_values), rooms);
  }

  private constructor(leaf: Leaf, chunk: Buffer, compression: Compression, slotCount: number, rooms: LeafRooms) {
    this.leaf = leaf;
    this.values = columnOf(leaf.type, []);
    this.#chunk = chunk;
    this.#compression = compression;
    this.#rooms = rooms;
    this.#slotsLeft = slotCount;
  }

  /** The slots left in the page, after turning to the next page if need be. 0 at the end. */
  available(): number {
    while (this.at === this.#slotCount && this.#slotsLeft > 0) this.#readPage();
    return this.#slotCount - this.at;
  }

  /** The level of the next slot. */
  definition(): number {
    return this.#definitions === undefined ? this.leaf.definitionMax : this.#definitions[this.at];
  }

  /** The next slot's row in `values`, or -1. */
  takeRow(): number {
    return this.#rows === undefined ? this.at++ : this.#rows[this.at++];
  }

  /** The next slots of the page, which last until the cursor is used again. */
  take(count: number): Column {
    this.at += count;
    if (this.#rows === undefined) return viewOfRows(this.values, this.at - count, this.at);
    this.#rooms.batch.clear();
    return gatherColumn(this.values, this.#rows.subarray(this.at - count, this.at), this.#rooms.batch);
  }

  #readPage(): void {
    const chunk = this.#chunk;
    const reader = { view: viewOf(chunk), offset: this.#offset };
    const header = parquetHeader(reader);
    checkBounds(reader.offset, header.compressed_page_size, chunk.length);
    this.#offset = reader.offset + header.compressed_page_size;
    const packed = chunk.subarray(reader.offset, this.#offset);
    if (header.crc !== undefined && checksum(packed) !== header.crc >>> 0) throw new RangeError('a checksum is wrong');
    const { dictionary_page_header: dictionary, data_page_header: first, data_page_header_v2: second } = header;
    const allocator = dictionary ? this.#rooms.dictionary : this.#rooms.page;
    allocator.clear();
    const unpacked = (): Buffer => unpack(this.#compression, packed, header.uncompressed_page_size, allocator);
    if (dictionary)
      this.#dictionary = readValues(
        unpacked(),
        checkedCount(dictionary.num_values, PAGE_VALUES_MAX),
        'PLAIN',
        this.leaf,
        allocator,
      );
    else if (first) this.#readFirstVersion(unpacked(), first);
    else if (second) this.#readSecondVersion(packed, header.uncompressed_page_size, second);
  }

  #readFirstVersion(page: Buffer, header: NonNullable<PageHeader['data_page_header']>): void {
    let at = 0;
    const levels = (greatest: number, encoding: Encoding): Buffer => {
      if (greatest === 0) return page.subarray(0, 0);
      if (encoding !== 'RLE')
        throw new AsofError('input', 'the file has levels in an encoding from before 2014; write it again');
      const start = at + 4;
      at = start + page.readUInt32LE(at);
      return page.subarray(start, at);
    };
    const repetitions = levels(this.leaf.repetitionMax, header.repetition_level_encoding);
    const definitions = levels(this.leaf.definitionMax, header.definition_level_encoding);
    this.#readSlots(header, repetitions, definitions, page.subarray(at));
  }

  #readSecondVersion(page: Buffer, unpackedSize: number, header: NonNullable<PageHeader['data_page_header_v2']>): void {
    const middle = header.repetition_levels_byte_length;
    const end = middle + header.definition_levels_byte_length;
    const values = unpack(
      header.is_compressed === false ? 'none' : this.#compression,
      page.subarray(end),
      unpackedSize - end,
      this.#rooms.page,
    );
    this.#readSlots(header, page.subarray(0, middle), page.subarray(middle, end), values);
  }

  #readSlots(
    header: { num_values: number; encoding: Encoding },
    repetitions: Buffer,
    definitions: Buffer,
    values: Buffer,
  ): void {
    const { leaf } = this;
    const slotCount = checkedCount(header.num_values, Math.min(this.#slotsLeft, PAGE_VALUES_MAX));
    this.#slotsLeft -= slotCount;
    this.#slotCount = slotCount;
    this.at = 0;
    const allocator = this.#rooms.page;
    this.repetitions = readLevels(repetitions, leaf.repetitionMax, slotCount, allocator);
    // Most pages have no NULL, and then their slots need no numbering.
    const isFull = leaf.definitionMax === 0 || repeatsGreatest(definitions, leaf.definitionMax, slotCount);
    this.#definitions = isFull ? undefined : readLevels(definitions, leaf.definitionMax, slotCount, allocator);
    const numbered = this.#definitions && numberSlots(this.#definitions, leaf.definitionMax, allocator);
    const valueCount = numbered?.valueCount ?? slotCount;
    const isLookedUp =
      valueCount > 0 && (header.encoding === 'RLE_DICTIONARY' || header.encoding === 'PLAIN_DICTIONARY');
    if (!isLookedUp) {
      this.#rows = numbered?.rows;
      this.values = readValues(values, valueCount, header.encoding, leaf, allocator);
      return;
    }
    if (this.#dictionary === undefined) throw new RangeError('a dictionary is missing');
    const indexes = readIndexes(values, valueCount, this.#dictionary.nulls.length, allocator);
    this.#rows = numbered ? lookUp(numbered.rows, indexes) : indexes;
    this.values = this.#dictionary;
  }
}

function checkedCount(count: number, greatest: number): number {
  if (!(count >= 0 && count <= greatest)) throw new RangeError('a page claims too many values');
  return count;
}

function readLevels(bytes: Buffer, greatest: number, count: number, allocator: Allocator): Int32Array {
  if (greatest === 0) return NO_LEVELS;
  const levels = allocator.ints(count);
  readHybrid(bytes, 32 - Math.clz32(greatest), levels);
  return levels;
}

/** Numbers the slots that have a value. */
function numberSlots(
  definitions: Int32Array,
  definitionMax: number,
  allocator: Allocator,
): { rows: Int32Array; valueCount: number } {
  const rows = allocator.ints(definitions.length);
  let valueCount = 0;
  for (let slot = 0; slot < rows.length; slot++) rows[slot] = definitions[slot] === definitionMax ? valueCount++ : -1;
  return { rows, valueCount };
}

function readIndexes(bytes: Buffer, count: number, dictionarySize: number, allocator: Allocator): Int32Array {
  const indexes = allocator.ints(count);
  readHybrid(bytes.subarray(1), bytes[0], indexes);
  for (let at = 0; at < count; at++) {
    if (indexes[at] >>> 0 >= dictionarySize) throw new RangeError('a value is not in its dictionary');
  }
  return indexes;
}

/** Turns `rows` into the indexes at them. */
function lookUp(rows: Int32Array, indexes: Int32Array): Int32Array {
  for (let slot = 0; slot < rows.length; slot++) if (rows[slot] >= 0) rows[slot] = indexes[rows[slot]];
  return rows;
}

function viewOfRows(column: Column, from: number, to: number): Column {
  const nulls = column.nulls.subarray(from, to);
  if (column.kind === 'nested') return nestedColumn(nulls, column.values.slice(from, to));
  if (column.kind === 'bytes') {
    return bytesColumn(nulls, column.bytes, column.starts.subarray(from, to), column.ends.subarray(from, to));
  }
  const { values, wide, nanos } = column;
  return numberColumn(nulls, values.subarray(from, to), wide?.slice(from, to), nanos?.subarray(from, to));
}
