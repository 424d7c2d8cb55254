import { createHash } from 'node:crypto';
import { batchFromRows, rowAt } from '../../types/batch.js';
import { AsofError } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import {
  BATCH_ROWS,
  type BinaryBlock,
  type BinaryCodec,
  type BinaryEncoder,
  IncompleteFile,
  reportingDamage,
  type StoredFile,
} from '../binary/binary-format.js';
import { checksum } from '../binary/checksum.js';
import { packerFor, unpack } from '../binary/compression.js';
import type { AvroSettings } from '../binary/settings.js';
import { zoneOf } from '../decode/styles.js';
import type { BadRecord, DecodeRequest, EncodeRequest } from '../format.js';
import { rowReader, skipValue } from './read-values.js';
import { type AvroType, fileFieldsOf, parseAvroSchema } from './schema.js';
import { AvroInput, AvroOutput, EMPTY_ITEMS_MAX } from './wire.js';
import { recordMapping } from './write-values.js';

const MAGIC = Buffer.from('Obj\x01');
const SYNC_BYTES = 16;
const HEADER_BYTES_MAX = 16 << 20;
const BLOCK_BYTES = 256 << 10;
const COMPRESSIONS = { null: 'none', deflate: 'deflate', snappy: 'snappy', zstandard: 'zstd' } as const;

/** Avro's object container files. */
export const avroCodec: BinaryCodec<AvroSettings> = reportingDamage('Avro file', {
  schema: async (file) => fileFieldsOf((await readHeader(file)).schema),
  read: readRows,
  encoder,
});

interface Header {
  readonly schema: AvroType;
  readonly codec: AvroSettings['codec'];
  readonly sync: Buffer;
  readonly length: number;
}

async function readHeader(file: StoredFile, guess = 1 << 16): Promise<Header> {
  const input = new AvroInput(await file.read(0, Math.min(file.size, guess)));
  if (!MAGIC.subarray(0, file.size).equals(input.bytes.subarray(0, MAGIC.length))) {
    throw new AsofError('input', 'this is not an Avro container file; check the path and the format');
  }
  const entries = new Map<string, string>();
  let sync: Buffer;
  try {
    input.advance(MAGIC.length);
    input.items(() => entries.set(input.string(), input.take(input.count()).toString()));
    sync = input.take(SYNC_BYTES);
  } catch (error) {
    if (guess >= file.size) throw new IncompleteFile('the Avro file ends within its header');
    if (guess >= HEADER_BYTES_MAX) throw error;
    return readHeader(file, 16 * guess);
  }
  const codec = entries.get('avro.codec') ?? 'null';
  if (!Object.hasOwn(COMPRESSIONS, codec)) {
    throw new AsofError('input', `the Avro file is packed with ${codec}; write it with deflate, snappy or zstandard`);
  }
  const schema = parseAvroSchema(JSON.parse(entries.get('avro.schema') ?? 'null'));
  return { schema, codec: codec as Header['codec'], sync, length: input.at };
}

async function* storedBlocks(
  file: StoredFile,
  header: Header,
): AsyncIterable<{ count: number; end: number; open(): Promise<AvroInput> }> {
  for (let offset = header.length; offset < file.size; ) {
    const incomplete = (): Error => new IncompleteFile('the Avro file ends in the middle of a block');
    if (file.size - offset < 2 + SYNC_BYTES) throw incomplete();
    const sizes = new AvroInput(await file.read(offset, 2 + SYNC_BYTES));
    const [count, length] = [sizes.count(), sizes.count()];
    if (count < 0 || length < 0) throw new RangeError('a block has a negative size');
    const start = offset + sizes.at;
    offset = start + length + SYNC_BYTES;
    if (offset > file.size) throw incomplete();
    const open = async (): Promise<AvroInput> => {
      const stored = await file.read(start, length + SYNC_BYTES);
      if (!header.sync.equals(stored.subarray(length))) throw new RangeError('a block lacks its end mark');
      const isSummed = header.codec === 'snappy';
      const bytes = unpack(COMPRESSIONS[header.codec], stored.subarray(0, isSummed ? length - 4 : length));
      if (isSummed && checksum(bytes) !== stored.readUInt32BE(length - 4)) throw new RangeError('a checksum is wrong');
      if (count > bytes.length + EMPTY_ITEMS_MAX) throw new RangeError('a block has more rows than bytes');
      return new AvroInput(bytes);
    };
    yield { count, end: offset, open };
  }
}

async function* readRows(
  file: StoredFile,
  request: DecodeRequest<AvroSettings>,
  firstRow: number,
): AsyncIterable<BinaryBlock> {
  const { fields, wanted } = request;
  const { allowsMissing, memberNames, legacyTimestamps } = request.format.settings;
  const header = await readHeader(file);
  const rules = { zone: zoneOf(request), countsAtUtc: legacyTimestamps, allowsMissing, memberNames };
  const readRow = rowReader(header.schema, { ...rules, fields, wanted, formatName: 'avro' });
  const types = wanted.map((index) => fields[index].type);
  let toSkip = firstRow;
  for await (const block of storedBlocks(file, header)) {
    if (toSkip >= block.count) {
      toSkip -= block.count;
      continue;
    }
    const input = await block.open();
    let left = block.count - toSkip;
    for (; toSkip > 0; toSkip--) skipValue(header.schema, input);
    while (left > 0) {
      const lineCount = Math.min(left, BATCH_ROWS);
      const rows: Value[][] = [];
      const badRecords: BadRecord[] = [];
      for (let line = 0; line < lineCount; line++) {
        const row = readRow(input);
        if (Array.isArray(row)) rows.push(row);
        else badRecords.push({ line, ...row });
      }
      left -= lineCount;
      if (left === 0 && input.at < input.bytes.length) throw new RangeError('a block has more bytes than its rows');
      yield { batch: batchFromRows(types, rows), lineCount, badRecords, bytesRead: block.end };
    }
  }
}

async function encoder({ fields, format }: EncodeRequest<AvroSettings>): Promise<BinaryEncoder> {
  const { codec, legacyTimestamps } = format.settings;
  const { schema, write } = recordMapping(fields, { name: 'record', legacyTimestamps });
  const pack = await packerFor(COMPRESSIONS[codec]);
  const types = fields.map(({ type }) => type);
  const frame = new AvroOutput();
  frame.fixed(MAGIC);
  frame.long(2);
  for (const text of ['avro.schema', JSON.stringify(schema), 'avro.codec', codec]) frame.string(text);
  frame.long(0);
  const entries = frame.take();
  // Not random, so that a resumed run goes on with the same mark.
  const sync = createHash('sha256').update(entries).digest().subarray(0, SYNC_BYTES);
  return {
    head: Buffer.concat([entries, sync]),
    writer(append) {
      const rows = new AvroOutput();
      let count = 0;
      const flush = (): void => {
        if (count === 0) return;
        const bytes = rows.take();
        const sum = Buffer.alloc(codec === 'snappy' ? 4 : 0);
        if (sum.length > 0) sum.writeUInt32BE(checksum(bytes));
        frame.long(count);
        frame.bytes(Buffer.concat([pack(bytes), sum]));
        frame.fixed(sync);
        count = 0;
        append(frame.take());
      };
      return {
        write(batch) {
          for (let row = 0; row < batch.length; row++) {
            write(rows, rowAt(batch, types, row));
            if (++count >= EMPTY_ITEMS_MAX || rows.length >= BLOCK_BYTES) flush();
          }
        },
        flush,
        end: flush,
      };
    },
  };
}
