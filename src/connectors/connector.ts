import type { BadRecord, DecodedBlock, DecodeRequest, EncodeRequest } from '../formats/format.js';
import type { Progress } from '../operators/progress.js';
import type { Batch } from '../types/batch.js';
import type { Field } from '../types/data-type.js';
import { AsofError, type Span } from '../types/errors.js';
import type { Options } from '../types/options.js';
import type { RowSource } from '../types/provenance.js';
import type { Allocator } from '../types/allocator.js';
import type { Json, MaybePromise } from '../types/value.js';
import type { Capabilities } from './capabilities.js';
import type { ScanFilter } from './filters.js';
import type { EarlierBookmarks, SourcePast } from './past.js';
import type { KafkaTokenFunction } from './kafka-token.js';

/** What `CREATE TABLE` tells a connector. */
export interface TableDeclaration {
  readonly name: string;
  /** The physical columns: neither computed nor metadata. */
  readonly fields: readonly Field[];
  readonly primaryKey: readonly string[];
  readonly partitionedBy: readonly string[];
  /** The connector asks for each option that it knows; the caller then refuses the rest. */
  readonly options: Options;
  /** What relative paths start from. */
  readonly baseDir: string;
  /** The session's, for a Kafka table that signs in by token and names no source of its own. */
  readonly kafkaToken?: KafkaTokenFunction;
  readonly span?: Span;
}

/** Where a table's rows are. Making one checks its options and touches nothing outside. */
export interface Connector {
  readonly capabilities: Capabilities;
  /** Absent if it cannot be made again on another thread, as it holds rows or functions of the program. */
  readonly recipe?: ConnectorRecipe;
  /** Present if the table lives in memory. */
  readonly memory?: { readonly isEmpty: boolean; append(batch: Batch): void };
  /** Absent if it only takes rows. */
  read?(request: ReadRequest): Promise<SourceReader>;
  /** Absent if it only gives rows. */
  write?(request: WriteRequest): Promise<SinkWriter>;
  /** For `asof check`: throws what a run would meet, and changes nothing. A source is also opened, as a `dryRun`. */
  probe?(request: ProbeRequest): Promise<void>;
  /** What writing this table would replace or feed while `other` reads or writes it, in words for the user. */
  overwrites?(other: Connector): string | undefined;
  /** The real paths of the files on this machine that a run reads of it, or the one that it writes. */
  localPaths?(role: Role): string[];
  /** Of a source with no positions: whether a reader has yet to hand out what was queued when it was opened. */
  hasBacklog?(): boolean;
}

export type Role = 'source' | 'sink';

export interface ProbeRequest {
  readonly role: Role;
  /** The metadata keys that are read or written. */
  readonly metadata: readonly string[];
  warn(message: string): void;
}

/** Metadata that every source gives, as DOUBLE. Rows are in source order when sorted by the one and then the other. */
export const SPLIT_RANK = '$split';
export const POSITION = '$position';

/** A connector's own notes, such as positions. Whatever is set here commits with the next checkpoint. */
export interface Bookmarks {
  /** Whether a later run will find them. */
  readonly durable: boolean;
  get(name: string): Json | undefined;
  set(name: string, value: Json): void;
  delete(name: string): void;
  names(): string[];
}

export const NO_BOOKMARKS: Bookmarks = { durable: false, get: () => undefined, set() {}, delete() {}, names: () => [] };

/** A record set aside, or the one that stops the run. */
export interface RejectedRecord extends BadRecord {
  /** The file or other origin. `line` counts from 1 here. */
  readonly origin: string;
  /** Whether an option of the table asks to skip it. */
  readonly skippable: boolean;
  /** Set on a row that a program gave: `line` is its number, and it has no column. */
  readonly isObject?: boolean;
}

export interface ReadRequest {
  /** Indexes into the declared fields, ascending. Batches hold these and then the metadata. */
  readonly wanted: readonly number[];
  /** A hint: rows that fail any of these may be left out. The plan applies them whether or not the source does. */
  readonly filters?: readonly ScanFilter[];
  readonly metadata: readonly string[];
  readonly timeZone: string;
  /** After each `read`, they describe exactly what has been handed out. */
  readonly bookmarks: Bookmarks;
  /** As bookmarks, but they stay as they are when a run goes back to an earlier checkpoint. */
  readonly notes: Bookmarks;
  /** Whether the end of the input is a pause. Such a run can redo what has changed, so that is no error: see `past`. */
  readonly pauses?: boolean;
  /** Whether the rows are only looked at. The reader then leaves no trace, and starts at the oldest rows that a run needs. */
  readonly dryRun?: boolean;
  /** Whether no more input will ever come. */
  readonly drains?: boolean;
  /** How long a read of a pipe or an iterable must stay pending to count as the end of its log. */
  readonly quietAfterMs: number;
  readonly pipelineName?: string;
  /**
   * Set if its rows are the versions of a table that is joined by time, so that a lost one changes a match: `whole` if it
   * is to hold all of them, and `recent` if another source has the older ones.
   */
  readonly history?: 'whole' | 'recent';
  /** Records that the user chose to pass over, as `topic:partition:offset`. */
  readonly skipRecords?: readonly string[];
  /** Epoch milliseconds with a fraction, never the same twice. */
  now(): number;
  /** Tells the scheduler that a source which was quiet has more. */
  wake(): void;
  /** Returns if the record was set aside, and throws if it stops the run. */
  reject(record: RejectedRecord): void;
  warn(message: string): void;
}

export type SourceEvent =
  /**
   * Partitions that have unread rows, and so hold the watermark back. A source names all that it finds at one look
   * before it hands out rows of any, and names a drained one again when it has grown.
   */
  | { readonly kind: 'partitions'; readonly names: readonly string[] }
  | { readonly kind: 'rows'; readonly partition: string; readonly batch: Batch }
  /** A partition is read to its present end; `forGood` if it will never grow. */
  | { readonly kind: 'drained'; readonly partition: string; readonly forGood: boolean }
  /** All that was in the log at the time `at`, taken from `now` before looking, has been handed out. */
  | { readonly kind: 'caught-up'; readonly at: number }
  /** Rows, if any, that another task read, and the progress that follows them. A source gives only these or none. */
  | { readonly kind: 'relayed'; readonly batch: Batch | undefined; readonly progress: Progress }
  /** The next rows are of a last line that has no line end, and that a later run may find continued. */
  | { readonly kind: 'unfinished' }
  /** Nothing to read now. The scheduler asks again after `wake`, and on each tick of its clock. */
  | { readonly kind: 'quiet' }
  | { readonly kind: 'end' };

/** A row of a source for which a later step had no result. */
export interface SetAsideRow {
  readonly reason: string;
  readonly text: string;
  /** As `topic:partition:offset`, if it comes of one record of a topic. */
  readonly record: string | undefined;
}

export interface SourceReader {
  /** In a run that `pauses`. Without it, no row that was read can be read again. */
  readonly past?: SourcePast;
  /** Waits for input that exists, as on a disk, but never for input that has yet to be written. */
  read(): Promise<SourceEvent>;
  /** Bytes or records, for a progress bar; `total` only if it is known. */
  extent(): { readonly done: number; readonly total?: number };
  /** Of a log with no end: how many records lie between what has been read and the end that was last seen. */
  unread?(): number;
  /** Of a source that relays: the partitions behind it of which one holds its watermark back. */
  slowest?(): string[];
  close(): Promise<void>;
  /** False unless the table has a place of its own for such rows. They are there after `flushSetAside`. */
  setAside?(row: SetAsideRow): boolean;
  flushSetAside?(): Promise<void>;
  /** Rows are waiting for this source: if it looks for more only now and then, it should look soon. */
  hurry?(): void;
  /**
   * As `read`, but leaves the decoding of blocks to the caller, and so to other threads. A caller uses only one of the
   * two. A block lies in `spare`, the buffer of one that is finished with, or in a new buffer that is shared if `spare` is.
   */
  readUndecoded?(spare?: ArrayBufferLike): Promise<SourceEvent | BlockEvent>;
}

/** Whole records and all that it takes to decode them, as plain data. */
export interface Block {
  /** Has an `ArrayBuffer` of its own, which can be used again. */
  readonly bytes: Uint8Array;
  readonly request: DecodeRequest;
  readonly layout: Json;
  /** The connector's own: what `decodeBlock` needs to add the columns that are not in the records. */
  readonly place: Json;
}

export type BlockOutcome = Omit<DecodedBlock, 'batch'>;

/** Needs nothing but the block, and so runs on any thread. It may use `allocator` for the batch. */
export type BlockDecoder = (block: Block, allocator?: Allocator) => DecodedBlock;

export interface BlockEvent {
  readonly kind: 'block';
  readonly partition: string;
  readonly block: Block;
  /** Called for each block, in order, once it is decoded. It rejects the bad records, and moves the bookmarks. */
  settle(outcome: BlockOutcome, rowCount: number): SettledBlock;
}

/** The source of a block's rows, whose positions are their indexes in it. */
export interface SettledBlock extends RowSource {
  /** Called once its rows have been handed on, before its bytes are used again. */
  release(): void;
}

export interface WriteRequest {
  /** Which of the declared fields and writable metadata keys the batches hold: all fields, then these. */
  readonly metadata: readonly string[];
  readonly timeZone: string;
  readonly bookmarks: Bookmarks;
  /** Whether the run has no end, so that rows must show as they come and not only when all went well. */
  readonly endless: boolean;
  /** The same in a later run of this pipeline and in no other, where that can be told. */
  readonly runName?: string;
  /** Set where the bookmarks are durable, in a run of one process. */
  readonly state?: SinkState;
  /** Whether every run gives the whole result, and gives it after its last checkpoint. */
  readonly isWhole?: boolean;
  /** Adds to a named figure of the run's summary. */
  count(name: string, amount: number): void;
  warn?(message: string): void;
}

/** The stored state that a sink's rows come from. */
export interface SinkState {
  /** Drawn when the state was made, and the same wherever it is moved. */
  readonly id: string;
  /** Its folder, as an absolute path. State in Cassandra may have none. */
  readonly dir?: string;
  /** Whether nothing has been committed to it yet. */
  readonly isNew: boolean;
  /** Tells the sinks of one state apart, and outlasts a change of the table's name. */
  readonly sink: string;
}

/** Thrown on opening a sink that cannot take its output back to where its bookmarks are, but can to nothing. */
export class CannotCutBack extends AsofError {
  constructor(message: string) {
    super('output', message);
  }
}

export interface SinkWriter {
  /** Resolves when the sink can take more, which is how a slow reader slows the run. It may throw `RowsRefused`. */
  write(batch: Batch): Promise<void>;
  /** Called when the run has nothing else to do: shows what is buffered. */
  flush(): Promise<void>;
  /** Called before a checkpoint commits: makes what was written durable, and notes in the bookmarks how far it goes. */
  prepare(): Promise<void>;
  /** Called once that checkpoint has committed. */
  committed?(): Promise<void>;
  /** The run went well. */
  finish(): Promise<void>;
  /** The run failed: takes back what no checkpoint covers, where that can be done. */
  abort(): Promise<void>;
  /** Names what holds rows that were written since then, and is out of its reach, as the table has another path now. */
  strandedSince?(earlier: EarlierBookmarks): Promise<readonly string[]>;
  /** Present if other threads can encode for it. The bytes are the caller's again once `write` resolves. */
  readonly encoded?: { readonly request: EncodeRequest; write(bytes: Uint8Array): Promise<void> };
}

/** Thrown by a sink whose reader has gone, as after `| head`. It ends the sink, and is no failure. */
export class SinkClosed extends Error {
  /** How many of the batch's last rows the reader did not take. Undefined if it may have left earlier ones too. */
  readonly untakenRows: number | undefined;

  constructor(untakenRows?: number) {
    super('the reader has gone');
    this.untakenRows = untakenRows;
  }
}

/** A sink that holds nothing back, and so has nothing to flush, commit or take back. */
export function unbufferedWriter(write: (batch: Batch) => MaybePromise<void>): SinkWriter {
  const nothing = (): Promise<void> => Promise.resolve();
  return { write: async (batch) => write(batch), flush: nothing, prepare: nothing, finish: nothing, abort: nothing };
}

/** Plain data from which `connectorFrom` makes the same connector on another thread. Its options may hold secrets. */
export interface ConnectorRecipe extends Omit<TableDeclaration, 'options' | 'kafkaToken' | 'span'> {
  readonly options: Readonly<Record<string, string>>;
  /** The file that stands in for the table's own connector. */
  readonly input?: string;
}
