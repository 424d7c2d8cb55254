import type { DecodedBlock } from '../../formats/format.js';
import { textFormatNamed } from '../../formats/registry.js';
import { decodeBatch } from '../../state/rows/batch-codec.js';
import { batchFromRows, batchOf } from '../../types/batch.js';
import { bufferOf } from '../../types/bytes.js';
import { bytesColumn, type Column, columnOf, numberColumn } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import { gatherColumn } from '../../types/gather.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import type { Value } from '../../types/value.js';
import type { Block } from '../connector.js';
import { textFormat } from './formats.js';
import { partitionValue } from './partitions.js';
import type { Place } from './place.js';

type Decoder = (bytes: Buffer, allocator?: Allocator) => DecodedBlock;

const DECODERS_MAX = 64;
const decoders = new Map<string, Decoder>();

/** Needs nothing but the block, and so runs on any thread. */
export function decodeBlock(block: Block, allocator?: Allocator): DecodedBlock {
  const place = block.place as unknown as Place;
  const decoded = decodeRecords(block, place, allocator);
  if (place.columns.every(({ kind }) => kind === 'decoded')) return decoded;
  const { length, columns: decodedColumns, kinds, watermarks } = decoded.batch;
  let next = 0;
  const columns = place.columns.map((origin) => {
    if (origin.kind === 'decoded') return decodedColumns[next++];
    if (origin.kind === 'position') return positionColumn(place.offset, length);
    const { type } = origin;
    const value = origin.kind === 'text' ? partitionValue(origin.text, type, block.request.timeZone) : origin.value;
    return constantColumn(type, value as Value, length);
  });
  return { ...decoded, batch: batchOf(length, columns, kinds, watermarks) };
}

function decodeRecords(block: Block, { readId, fault, packed }: Place, allocator: Allocator | undefined): DecodedBlock {
  const { bytes, request } = block;
  if (packed) return { ...packed, batch: decodeBatch(bytes, { allocator: allocator ?? OWN_ARRAYS }) };
  if (fault === undefined) return decoderFor(block, readId)(bufferOf(bytes), allocator);
  const { changeMetadata } = textFormatNamed(request.format.name) ?? {};
  const types = [
    ...request.wanted.map((index) => request.fields[index].type),
    ...(request.metadata ?? []).flatMap((key) => changeMetadata?.get(key) ?? []),
  ];
  return { batch: batchFromRows(types, []), lineCount: fault.lineCount, badRecords: [fault.record] };
}

/** A decoder learns from its records, such as their order of day and month, so no other table or run may get it. */
function decoderFor({ request, layout }: Block, readId: Place['readId']): Decoder {
  const key = JSON.stringify([readId, request, layout]);
  let decoder = decoders.get(key);
  if (decoder === undefined) {
    if (decoders.size >= DECODERS_MAX) decoders.clear();
    decoder = textFormat(request.format.name).decoder(request, layout);
    decoders.set(key, decoder);
  }
  return decoder;
}

function positionColumn(offset: number, length: number): Column {
  const values = new Float64Array(length);
  for (let row = 0; row < length; row++) values[row] = offset + row;
  return numberColumn(new Uint8Array(length), values);
}

function constantColumn(type: DataType, value: Value, length: number): Column {
  if (typeof value === 'number') return numberColumn(new Uint8Array(length), new Float64Array(length).fill(value));
  if (typeof value !== 'string') return gatherColumn(columnOf(type, [value]), new Int32Array(length));
  const bytes = Buffer.from(value);
  return bytesColumn(
    new Uint8Array(length),
    bytes,
    new Uint32Array(length),
    new Uint32Array(length).fill(bytes.length),
  );
}
