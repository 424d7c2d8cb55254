import type { Batch } from '../types/batch.js';
import type { BytesColumn } from '../types/column.js';
import type { DataType, Field } from '../types/data-type.js';
import type { Options } from '../types/options.js';
import type { Allocator } from '../types/allocator.js';
import type { Json } from '../types/value.js';
import type { DateOrder } from './spelling/dates.js';

/** A format with its options checked. Plain data: a worker thread makes its own codecs from it. */
export interface FormatSpec<Settings = unknown> {
  readonly name: string;
  readonly settings: Settings;
  /** The table's primary key, for a format of changes. */
  readonly key?: readonly string[];
}

export interface DecodeRequest<Settings = unknown> {
  readonly format: FormatSpec<Settings>;
  /** Every column that the table declares to be in the data, in the declared order. */
  readonly fields: readonly Field[];
  /** Which of `fields` make up the batch, ascending. The others are not decoded. */
  readonly wanted: readonly number[];
  /** Keys of the format's `changeMetadata`, whose columns follow the wanted ones. */
  readonly metadata?: readonly string[];
  readonly timeZone: string;
}

export interface EncodeRequest<Settings = unknown> {
  readonly format: FormatSpec<Settings>;
  readonly fields: readonly Field[];
  readonly timeZone: string;
}

/** A record that could not be read. */
export interface BadRecord {
  /** Line ends in the block before the fault. */
  readonly line: number;
  /** In characters, from 1. */
  readonly column: number;
  /** The cause and the cure, naming the table's column where one is at fault. */
  readonly reason: string;
  /** The record as it was written. */
  readonly text: string;
}

export interface DecodedBlock {
  /** The good records. Its strings may be slices of the block. */
  readonly batch: Batch;
  readonly lineCount: number;
  readonly badRecords: readonly BadRecord[];
  /** From a binary format that counts lines which are neither rows nor bad records: each row's, from 0. */
  readonly rowLines?: readonly number[];
  /**
   * The wanted fields, as indexes into the declared ones, that no good record of the block has. One that is absent from
   * every block of a file with rows is probably misnamed: the caller warns of it.
   */
  readonly absentFields?: readonly number[];
  /** By column name, each order of day and month that the file has settled and no option. */
  readonly dateOrders?: readonly (readonly [string, DateOrder])[];
  /** What the user should hear of. The caller adds the file's name, and says each only once. */
  readonly warnings?: readonly string[];
}

/** What the start of a file says about the rest, such as the order of a CSV file's columns. */
export interface FileHead<Layout = Json> {
  /** Plain data: it goes to worker threads, and into checkpoints beside the file's position. */
  readonly layout: Layout;
  /** What comes before the first record. */
  readonly byteCount: number;
  readonly lineCount: number;
  /** What the user should hear of, such as lines passed over above the header. The caller adds the file's name. */
  readonly warnings?: readonly string[];
}

export interface DoubtfulRecord {
  readonly start: number;
  /** Where the record after it starts. */
  readonly next: number;
  readonly record: BadRecord;
}

export interface Encoder {
  /** What a file starts with, such as a header line. */
  readonly head: Buffer;
  /** Whole records, each with its line end. The result is valid only until this thread next encodes or decodes. */
  encode(batch: Batch): Buffer;
  /** Figures for the run's summary, by name, since the last call. */
  takeCounts?(): Readonly<Record<string, number>>;
}

/** A format whose files are UTF-8 records one after another, so that they can be cut into blocks and followed. */
export interface TextFormat<Settings = unknown, Layout = Json> {
  readonly name: string;
  /** Set if its records are captured changes: the metadata that it gives of each. */
  readonly changeMetadata?: ReadonlyMap<string, DataType>;
  /** Lower case, with the dot. The first is the one written. */
  readonly extensions: readonly string[];
  /** `options` is scoped to the format: `null-literal`, not `csv.null-literal`. */
  configure(options: Options): Settings;
  /** Whether the user chose to skip bad records by an option of the format. */
  skipsBadRecords(settings: Settings): boolean;
  /**
   * Undefined asks for more bytes, which it never does if `isWholeFile`. A head that does not fit the table is an
   * `input` error, to which the caller adds the file's name. It may ask for up to 8 MB to settle how a column is spelled.
   */
  readHead(start: Buffer, isWholeFile: boolean, request: DecodeRequest<Settings>): FileHead<Layout> | undefined;
  /** The length of the whole records in `bytes`, which begin at a record; 0 if there is none yet. */
  wholeRecordsLength(bytes: Buffer, layout: Layout): number;
  /** The decoder takes whole records, of which a file's last may lack its line end. It may use `allocator` for the batch. */
  decoder(request: DecodeRequest<Settings>, layout: Layout): (block: Buffer, allocator?: Allocator) => DecodedBlock;
  /** A record near the end of these whole ones that is bad if the file ends with them, such as a row of totals. */
  doubtfulEnd?(records: Buffer, request: DecodeRequest<Settings>, layout: Layout): DoubtfulRecord | undefined;
  /** Why a file whose last bytes are `tail` is incomplete, if it is. */
  endProblem?(tail: Buffer, layout: Layout): string | undefined;
  encoder(request: EncodeRequest<Settings>): Encoder;
}

/** A message that could not be read. Its `line` and `column` are within the message. */
export interface BadMessage extends BadRecord {
  readonly index: number;
}

export interface DecodedMessages {
  /** A row for each message that is not bad, in order. A NULL message gives a row of NULLs. */
  readonly batch: Batch;
  /** By ascending index. */
  readonly badMessages: readonly BadMessage[];
  /** From a format of changes, where a message gives any number of rows and a NULL one none: each row's message. */
  readonly origins?: Int32Array;
  readonly warnings?: readonly string[];
}

/**
 * A format of changes is also given each message's key, as an event may name its row only there. A schema's id may mean
 * another schema in another topic.
 */
export type MessageDecoder = (
  messages: BytesColumn,
  count: number,
  keys?: BytesColumn,
  topic?: string,
) => DecodedMessages;

/** Where the messages of a format are. */
export interface MessagePlace {
  readonly side: 'key' | 'value';
  /** Absent if the table has several. */
  readonly topic: string | undefined;
  /** What relative paths start from. */
  readonly baseDir: string;
}

/** A format that holds one row in each message, as the key or the value of a Kafka record does. */
export interface MessageFormat<Settings = unknown> {
  readonly name: string;
  /** `options` is scoped to the format. `fields` are the columns that a message holds. */
  configure(options: Options, fields: readonly Field[], place?: MessagePlace): Settings;
  /** As for a {@link TextFormat}. Its encoder takes row kinds, and gives NULL for a row that needs no message. */
  readonly changeMetadata?: ReadonlyMap<string, DataType>;
  /** Fetches what decoding these messages needs, such as their schemas. Await it before each call of a decoder. */
  prepareDecoding?(settings: Settings, messages: BytesColumn, count: number, topic?: string): Promise<void>;
  /** Await it before the first call of an encoder. */
  prepareEncoding?(request: EncodeRequest<Settings>): Promise<void>;
  /** Throws unless the server that it relies on answers. It changes nothing there. */
  checkAccess?(settings: Settings): Promise<void>;
  skipsBadRecords(settings: Settings): boolean;
  decoder(request: DecodeRequest<Settings>): MessageDecoder;
  /** Gives a message for each row, in bytes that the caller may keep. */
  encoder(request: EncodeRequest<Settings>): (batch: Batch) => BytesColumn;
}
