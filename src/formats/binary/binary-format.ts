import type { Batch } from '../../types/batch.js';
import type { DataType, Field } from '../../types/data-type.js';
import { AsofError, messageOf } from '../../types/errors.js';
import type { Options } from '../../types/options.js';
import type { Allocator } from '../../types/allocator.js';
import type { MaybePromise } from '../../types/value.js';
import type { DecodedBlock, DecodeRequest, EncodeRequest } from '../format.js';

/** A format whose files say what their columns are, and are read as a whole and not as lines. */
export interface BinaryFormat<Settings = unknown> {
  readonly name: string;
  /** Lower case, with the dot. The first is the one written. */
  readonly extensions: readonly string[];
  /** `options` is scoped to the format. */
  configure(options: Options): Settings;
  skipsBadRecords(settings: Settings): boolean;
  /** Loads the code, and the libraries that it needs. */
  load(): Promise<BinaryCodec<Settings>>;
}

/** A file that does not fit, or is damaged, is an `input` error, to which the caller adds the file's name. */
export interface BinaryCodec<Settings = unknown> {
  /** The file's own columns. */
  schema(file: StoredFile, settings: Settings): Promise<FileField[]>;
  /**
   * The rows from `firstRow` on. Each block's `lineCount` is the number of rows it covers, and a `line` is a row. Its
   * arrays last until the next block is asked for.
   */
  read(file: StoredFile, request: DecodeRequest<Settings>, firstRow: number): AsyncIterable<BinaryBlock>;
  /** Absent if the format cannot be written. `folderFields` are the columns that partition folders hold in place of the files. */
  encoder?(request: EncodeRequest<Settings>, folderFields?: readonly Field[]): Promise<BinaryEncoder>;
}

export interface BinaryBlock extends DecodedBlock {
  /** How far into the file reading has come, for a progress bar. */
  readonly bytesRead: number;
}

/** A file that can be read at any offset. It may be far away, so ask at once for all the ranges that are needed next. */
export interface StoredFile {
  readonly size: number;
  /** The caller may keep the bytes, unless it gives a `allocator`. It fails with a RangeError if they are not all there. */
  read(offset: number, length: number, allocator?: Allocator): MaybePromise<Buffer>;
}

export interface FileField {
  readonly name: string;
  /** Undefined if asof has no type for it. */
  readonly type: DataType | undefined;
  readonly notNull?: boolean;
}

export interface BinaryEncoder {
  /** Set if a file is whole after each flush and can be added to later: what such a file starts with. */
  readonly head?: Buffer;
  /** Begins a file, or goes on after its head. `append` does not keep the bytes. */
  writer(append: (bytes: Uint8Array) => void): BinaryWriter;
}

export interface BinaryWriter {
  write(batch: Batch): void;
  flush(): void;
  end(): void;
}

/** Of the types in a file's schema. */
export const NESTING_MAX = 128;

/** Rows in a batch: about what a block of text holds. */
export const BATCH_ROWS = 4096;

/** The file lacks its end, as it does while it is being written. */
export class IncompleteFile extends AsofError {
  constructor(problem: string) {
    super('input', `${problem}; copy it again, or wait until it is fully written`);
  }
}

/** Decoders meet damage as bounds that do not hold, and libraries report it in their own ways. */
export function asDamage(what: string, error: unknown): unknown {
  if (error instanceof AsofError || (error instanceof Error && 'syscall' in error)) return error;
  return new AsofError('input', `the ${what} is damaged (${messageOf(error)}); write or copy it again`, {
    cause: error,
  });
}

export function reportingDamage<Settings>(what: string, codec: BinaryCodec<Settings>): BinaryCodec<Settings> {
  return {
    ...codec,
    async schema(file, settings) {
      try {
        return await codec.schema(file, settings);
      } catch (error) {
        throw asDamage(what, error);
      }
    },
    async *read(file, request, firstRow) {
      try {
        yield* codec.read(file, request, firstRow);
      } catch (error) {
        throw asDamage(what, error);
      }
    },
  };
}

export function storedBytes(bytes: Buffer): StoredFile {
  return {
    size: bytes.length,
    read(offset, length) {
      checkBounds(offset, length, bytes.length);
      return bytes.subarray(offset, offset + length);
    },
  };
}

export function checkBounds(offset: number, length: number, size: number): void {
  if (!(offset >= 0 && length >= 0 && offset + length <= size)) throw new RangeError('it points beyond its end');
}
