import type { DecodeRequest } from '../../formats/format.js';
import type { Json } from '../../types/value.js';
import type { Block } from '../connector.js';
import type { ColumnOrigin } from './place.js';

/** What is to be read from one file. */
export interface Assignment {
  readonly request: DecodeRequest;
  readonly columns: readonly ColumnOrigin[];
}

export interface CursorRequest extends Assignment {
  /** Names this reading of the table, if its blocks are to be decoded. */
  readonly readId?: string;
  readonly from: Json | undefined;
  /** Whether positions will be resumed from, which costs a checksum. */
  readonly resumable: boolean;
  /** Whether a last record with no line end comes in a piece of its own. */
  readonly setsLastLineApart?: boolean;
  readonly wake: () => void;
  readonly warn: (message: string) => void;
}

export interface Piece {
  readonly block: Block;
  /** Lines before the block that were in no block, such as a header. */
  readonly skippedLines: number;
  /** Set on such a last record. */
  readonly mayBeUnfinished?: boolean;
}

/** Cuts one file into blocks. Its errors leave naming the file to the caller. */
export interface Cursor {
  /** `paused` if the file may yet grow. */
  next(spare?: ArrayBufferLike): Promise<Piece | 'paused' | 'ended'>;
  /** Goes to the position that it was opened from. Throws `ChangedInput` if the file has changed before that. */
  catchUp(): Promise<void>;
  /** From where a later cursor would go on after the last piece. */
  position(): Json;
  /** Resolves when `next` is worth another try after a pause. */
  ready(): Promise<void>;
  readonly bytesRead: number;
  /** After a pause: frees what it can, and tells whether it is worth keeping until the file changes. */
  park(): Promise<boolean>;
  /** Whether it can go on in the changed file. If not, a new cursor has to. */
  unpark(assignment: Assignment): Promise<boolean>;
  close(): void;
}
