// What the sources share whose rows are a program's own objects.
import { inspect } from 'node:util';
import { rowFromJavaScript, Unfit } from '../formats/objects.js';
import { type Batch, withColumns } from '../types/batch.js';
import { numberColumn } from '../types/column.js';
import type { Field } from '../types/data-type.js';
import { timeZoneNamed, UTC } from '../types/time-zone.js';
import type { Value } from '../types/value.js';
import { POSITION, type ReadRequest, type RejectedRecord } from './connector.js';

export type Rows<Row = unknown> = Iterable<Row> | AsyncIterable<Row>;

export interface IterableTable {
  readonly name: string;
  readonly fields: readonly Field[];
  /** A function is called for each reading. */
  readonly rows: Rows | (() => Rows);
  /** Undefined if the program does not say. */
  readonly bounded: boolean | undefined;
}

/** How many of a program's rows travel together. */
export const BATCH_ROWS_MAX = 4096;

/** The partition of a source that has only one. */
export const PARTITION = '';

/** The values that the request wants of a row. Undefined if the row does not fit and was set aside. */
export function wantedValuesOf(
  row: unknown,
  fields: readonly Field[],
  place: Pick<RejectedRecord, 'origin' | 'line'>,
  request: ReadRequest,
): Value[] | undefined {
  try {
    const values = rowFromJavaScript(row, fields, timeZoneNamed(request.timeZone) ?? UTC);
    return request.wanted.map((index) => values[index]);
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
    const text = inspect(row, { breakLength: Infinity });
    request.reject({ ...place, column: 1, reason: error.message, text, skippable: false, isObject: true });
    return undefined;
  }
}

/** Adds the requested source-order columns to rows that start at `position` of the split with this rank. */
export function withSourceOrder(batch: Batch, position: number, { metadata }: ReadRequest, rank = 0): Batch {
  const columns = metadata.map((key) => {
    const values = new Float64Array(batch.length).fill(rank);
    if (key === POSITION) for (let row = 0; row < values.length; row++) values[row] = position + row;
    return numberColumn(new Uint8Array(batch.length), values);
  });
  return withColumns(batch, [...batch.columns, ...columns]);
}
