import {
  brotliCompressSync,
  brotliDecompressSync,
  constants,
  deflateRawSync,
  gunzipSync,
  gzipSync,
  inflateRawSync,
} from 'node:zlib';
import { compressors, decompressZstd } from 'hyparquet-compressors';
import { bufferOf } from '../../types/bytes.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import { snappyHeader, unpackSnappy } from './snappy.js';
import { loadZstd } from './zstd.js';

export type Compression = 'none' | 'snappy' | 'gzip' | 'deflate' | 'zstd' | 'brotli' | 'lz4' | 'lz4-raw';

/** Of a page or a block: far above what any writer makes. */
const UNPACKED_BYTES_MAX = 1 << 30;

/** `length` is that of the result, where the file tells it. The result may lie in `allocator`. */
export function unpack(compression: Compression, packed: Buffer, length?: number, allocator = OWN_ARRAYS): Buffer {
  const size = length ?? (compression === 'snappy' ? snappyHeader(packed).length : undefined);
  if (size !== undefined && !(size >= 0 && size <= UNPACKED_BYTES_MAX))
    throw new RangeError('it claims a part of over 1 GB');
  const bytes = size === 0 ? new Uint8Array(0) : unpackBy(compression, packed, size ?? UNPACKED_BYTES_MAX, allocator);
  if (size !== undefined && bytes.length !== size) throw new RangeError('a part unpacks to the wrong size');
  return bufferOf(bytes);
}

function unpackBy(compression: Compression, packed: Buffer, maxOutputLength: number, allocator: Allocator): Uint8Array {
  switch (compression) {
    case 'none':
      return packed;
    case 'gzip':
      return gunzipSync(packed, { maxOutputLength });
    case 'deflate':
      return inflateRawSync(packed, { maxOutputLength });
    case 'brotli':
      return brotliDecompressSync(packed, { maxOutputLength });
    case 'zstd':
      return decompressZstd(packed);
    case 'snappy':
      return unpackSnappy(packed, maxOutputLength, allocator);
    default:
      return compressors[compression === 'lz4' ? 'LZ4' : 'LZ4_RAW']?.(packed, maxOutputLength) ?? packed;
  }
}

export type Packer = (bytes: Uint8Array) => Uint8Array;

export async function packerFor(compression: Exclude<Compression, 'lz4' | 'lz4-raw'>): Promise<Packer> {
  switch (compression) {
    case 'none':
      return (bytes) => bytes;
    case 'gzip':
      return (bytes) => gzipSync(bytes);
    case 'deflate':
      return (bytes) => deflateRawSync(bytes);
    case 'brotli':
      return (bytes) => brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 5 } });
    case 'snappy': {
      const { compressSync } = await import('snappy');
      return (bytes) => compressSync(bytes);
    }
    case 'zstd': {
      const zstd = await loadZstd();
      return (bytes) => zstd.compress(bytes, 3);
    }
  }
}
