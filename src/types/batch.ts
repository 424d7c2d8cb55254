import { type Column, columnOf, valueAt } from './column.js';
import type { DataType } from './data-type.js';
import { detachBytes, gatherColumn, gatherFloats } from './gather.js';
import { gatherProvenance, type Provenance } from './provenance.js';
import { OWN_ARRAYS } from './allocator.js';
import type { Value } from './value.js';

export const RowKind = {
  insert: 0,
  /** Takes back an earlier row, given in full. An `update` may follow with what replaces it. */
  retract: 1,
  /** The new row of its key. */
  update: 2,
  /** The end of a key. Columns outside the key may be NULL. */
  delete: 3,
} as const;

export type ChangeKind = 'insert' | 'retract' | 'update' | 'delete';

/** The name of each {@link RowKind}. */
export const CHANGE_KINDS: readonly ChangeKind[] = ['insert', 'retract', 'update', 'delete'];

export function takesBack(kind: number): boolean {
  return kind === RowKind.retract || kind === RowKind.delete;
}

/** Rows stored by column: the unit that moves through a pipeline. A batch never changes once it is handed on. */
export interface Batch {
  readonly length: number;
  readonly columns: readonly Column[];
  /** A {@link RowKind} for each row, or null if all are inserts. */
  readonly kinds: Uint8Array | null;
  /**
   * The watermark of the source as each row was read, or null if no row was late. It makes lateness a fact of the
   * input and not of where batches happen to end.
   */
  readonly watermarks: Float64Array | null;
  /** Null where that is not known, as for the rows of an aggregation. */
  readonly provenance: Provenance | null;
}

/** Whether the row is a retraction, and the next one the update that replaces it. */
export function startsUpdate({ length, kinds }: Batch, row: number): boolean {
  return kinds !== null && row + 1 < length && kinds[row] === RowKind.retract && kinds[row + 1] === RowKind.update;
}

export function batchOf(
  length: number,
  columns: readonly Column[],
  kinds: Batch['kinds'] = null,
  watermarks: Batch['watermarks'] = null,
  provenance: Batch['provenance'] = null,
): Batch {
  return { length, columns, kinds, watermarks, provenance };
}

/** The same rows with other columns. */
export function withColumns(batch: Batch, columns: readonly Column[]): Batch {
  return batchOf(batch.length, columns, batch.kinds, batch.watermarks, batch.provenance);
}

export function withProvenance(batch: Batch, provenance: Provenance | null): Batch {
  return batchOf(batch.length, batch.columns, batch.kinds, batch.watermarks, provenance);
}

/** The rows at `rows`, in that order. */
export function takeRows(batch: Batch, rows: Int32Array, allocator = OWN_ARRAYS): Batch {
  const { kinds, watermarks, provenance } = batch;
  return batchOf(
    rows.length,
    batch.columns.map((column) => gatherColumn(column, rows, allocator)),
    kinds && Uint8Array.from(rows, (row) => kinds[row]),
    watermarks && gatherFloats(watermarks, rows),
    provenance && gatherProvenance(provenance, rows),
  );
}

/** The rows at `rows`, which ascend without repeats: all of them cost no copy. */
export function keepRows(batch: Batch, rows: Int32Array): Batch {
  return rows.length === batch.length ? batch : takeRows(batch, rows);
}

export function sliceRows(batch: Batch, from: number, to: number): Batch {
  return keepRows(batch, rowRange(from, to));
}

export function rowRange(from: number, to: number): Int32Array {
  const rows = new Int32Array(to - from);
  for (let i = 0; i < rows.length; i++) rows[i] = from + i;
  return rows;
}

/** The same rows, holding on to no larger buffer. */
export function detachBatch(batch: Batch): Batch {
  return withColumns(
    batch,
    batch.columns.map((column) => (column.kind === 'bytes' ? detachBytes(column, batch.length) : column)),
  );
}

export function batchFromRows(types: readonly DataType[], rows: readonly (readonly Value[])[]): Batch {
  const columns = types.map((type, index) =>
    columnOf(
      type,
      rows.map((row) => row[index]),
    ),
  );
  return batchOf(rows.length, columns);
}

export function rowAt(batch: Batch, types: readonly DataType[], row: number): Value[] {
  return types.map((type, index) => valueAt(batch.columns[index], type, row));
}
