import type { BadRecord } from '../../formats/format.js';
import type { DataType } from '../../types/data-type.js';
import type { BlockOutcome } from '../connector.js';

/** Where a column of a source's batches comes from. */
export type ColumnOrigin =
  /** The next of the columns that the format decodes. */
  | { readonly kind: 'decoded' }
  | { readonly kind: 'position' }
  | { readonly kind: 'constant'; readonly type: DataType; readonly value: number | string | null }
  /** A constant as a partition folder spells it. */
  | { readonly kind: 'text'; readonly type: DataType; readonly text: string };

/** The `place` of the filesystem's blocks. */
export interface Place {
  /** Names one reading of one table, for blocks of text. */
  readonly readId?: string;
  /** Not below the positions of earlier blocks' rows. */
  readonly offset: number;
  readonly columns: readonly ColumnOrigin[];
  /** Set if the format has no records that could be decoded on their own, so that the block holds a batch. */
  readonly packed?: BlockOutcome;
  /** Set if the block stands for one record that is not to be decoded. */
  readonly fault?: { readonly record: BadRecord; readonly lineCount: number; readonly isFatal: boolean };
}
