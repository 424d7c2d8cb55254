import { compileExpression, compilePredicate } from '../../expr/compile.js';
import { encodeKeys, type PackedKeys } from '../../state/rows/column-keys.js';
import { NO_ROW } from '../../state/rows/row-codec.js';
import { type Batch, batchFromRows, batchOf, rowRange, withColumns, withProvenance } from '../../types/batch.js';
import type { Column, NumberColumn } from '../../types/column.js';
import { gatherColumn, gatherFloats } from '../../types/gather.js';
import { gatherProvenance } from '../../types/provenance.js';
import { failuresOf } from '../../types/row-failures.js';
import { keptColumns, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { OperatorContext } from '../operator.js';
import { CHUNK_ROWS, type RowBytes, unpackRows } from '../rows/byte-strings.js';
import { FailingRows } from '../rows/failing-rows.js';
import { isPreserved, type JoinSpec, otherSide, reachOf, type Side } from './join-rules.js';

/** Stands for the missing half of a padded row. */
export const NONE = -1;

/** A batch of one side, with what its partners are found by. */
export interface KeyedRows {
  /** Only the columns that the output or the condition has a use for. */
  readonly batch: Batch;
  /** A row with no time has no key either. */
  readonly keys: PackedKeys;
  readonly times: Float64Array | undefined;
}

/** Rows of the other side: those of each key together, in the order of their times. */
export interface Partners extends RowBytes {
  /** Where the rows of each key id start, and so where those of the one before end. */
  readonly firsts: Uint32Array;
  readonly times: Float64Array | undefined;
}

/** Rows of the batch, and beside each the position of its partner. Either may be {@link NONE}. */
export interface Pairs {
  readonly rows: Int32Array;
  readonly positions: Int32Array;
}

/** Finds the partners of one side's rows, and makes the joined rows. */
export class Pairing {
  /** The columns that are kept of this side. */
  readonly own: readonly NamedColumn[];
  /** How far from a row's time the times of its partners can be. */
  readonly reach: readonly [low: number, high: number];
  readonly #spec: JoinSpec;
  readonly #side: Side;
  readonly #other: readonly NamedColumn[];
  readonly #ownPositions: readonly number[];
  readonly #keysOf: readonly ((batch: Batch) => Column)[];
  readonly #timesOf: ((batch: Batch) => Column) | undefined;
  readonly #passing: ((batch: Batch) => Int32Array) | undefined;
  readonly #failing: FailingRows;
  readonly #outputPositions: readonly number[];

  constructor(spec: JoinSpec, side: Side, context: OperatorContext) {
    const { env } = context;
    const own = layoutOf(spec.columns[side]);
    const kept = spec.columns.map((columns) => keptColumns(columns, spec.output, [spec.condition]));
    [this.own, this.#other] = [kept[side], kept[otherSide(side)]];
    const joined = layoutOf([...this.own, ...this.#other]);
    this.#ownPositions = positionsIn(own, layoutOf(this.own));
    this.#spec = spec;
    this.#side = side;
    this.reach = spec.band ? reachOf(spec.band, side) : [0, 0];
    this.#keysOf = spec.keys[side].map((key) => compileExpression(key, own, env));
    this.#timesOf = spec.band && compileExpression(spec.band.times[side], own, env);
    this.#passing = spec.condition && compilePredicate(spec.condition, joined, env);
    this.#failing = new FailingRows(context, [...this.own, ...this.#other]);
    this.#outputPositions = positionsIn(joined, spec.output);
  }

  read(batch: Batch): KeyedRows {
    const types = this.#spec.keys[this.#side].map(({ type }) => type);
    const columns = this.#keysOf.map((evaluate) => evaluate(batch));
    const keys = encodeKeys(types, columns, batch.length);
    const times = this.#timesOf?.(batch) as NumberColumn | undefined;
    if (times) for (let row = 0; row < batch.length; row++) keys.nulls[row] |= times.nulls[row];
    return { batch: withColumns(batch, pickColumns(batch.columns, this.#ownPositions)), keys, times: times?.values };
  }

  /** The pairs that pass, in the order of the rows. On a preserved side, a row with none is paired with NONE. */
  pairs(rows: KeyedRows, keyIds: Int32Array, partners: Partners): Generator<Pairs, void> {
    return this.#pairs(rows, keyIds, partners, this.padding(), this.#failing);
  }

  /** As `pairs`, for partners that are only some of all, so that no row is padded. Failures go to `onFailedRow`. */
  somePairs(
    rows: KeyedRows,
    keyIds: Int32Array,
    partners: Partners,
    onFailedRow: OperatorContext['onFailedRow'],
  ): Generator<Pairs, void> {
    return this.#pairs(
      rows,
      keyIds,
      partners,
      undefined,
      new FailingRows({ onFailedRow }, [...this.own, ...this.#other]),
    );
  }

  /** For one batch, if this side is preserved. */
  padding(): Padding | undefined {
    return isPreserved(this.#spec.type, this.#side) ? new Padding() : undefined;
  }

  *#pairs(
    { batch, times }: KeyedRows,
    keyIds: Int32Array,
    partners: Partners,
    padding: Padding | undefined,
    failing: FailingRows,
  ): Generator<Pairs, void> {
    const [lowMs, highMs] = this.reach;
    const rows = new Int32Array(CHUNK_ROWS);
    const positions = new Int32Array(CHUNK_ROWS);
    const finish = (count: number, rowsDone: number): Pairs => {
      const passed = this.#filter(batch, partners, rows.slice(0, count), positions.slice(0, count), failing);
      return padding?.add(passed, rowsDone) ?? passed;
    };
    let count = 0;
    for (let row = 0; row < batch.length; row++) {
      const id = keyIds[row];
      if (id < 0) continue;
      let from = partners.firsts[id];
      let to = partners.firsts[id + 1];
      if (times !== undefined && partners.times !== undefined) {
        from = firstAtLeast(partners.times, from, to, times[row] + lowMs);
        to = firstAtLeast(partners.times, from, to, times[row] + highMs + 1);
      }
      for (; from < to; from++) {
        if (count === CHUNK_ROWS) {
          yield finish(count, row);
          count = 0;
        }
        rows[count] = row;
        positions[count++] = from;
      }
    }
    yield finish(count, batch.length);
  }

  /** The joined rows. They have the kinds and watermarks of `batch`. */
  join(batch: Batch, partners: RowBytes, pairs: Pairs): Batch {
    const { rows } = pairs;
    const { kinds, watermarks, provenance } = batch;
    return batchOf(
      rows.length,
      pickColumns(this.#columnsOf(batch, partners, pairs), this.#outputPositions),
      kinds && Uint8Array.from(rows, (row) => kinds[row]),
      watermarks && gatherFloats(watermarks, rows),
      provenance && gatherProvenance(provenance, rows),
    );
  }

  /** Rows of the other side, with NULL for this one. */
  pad(partners: RowBytes): Batch {
    const positions = rowRange(0, partners.starts.length);
    const types = this.own.map(({ type }) => type);
    return this.join(batchFromRows(types, []), partners, { rows: positions.map(() => NONE), positions });
  }

  #filter(batch: Batch, partners: Partners, rows: Int32Array, positions: Int32Array, failing: FailingRows): Pairs {
    if (this.#passing === undefined || rows.length === 0) return { rows, positions };
    const only = (kept: Int32Array): Pairs => ({
      rows: kept.map((pair) => rows[pair]),
      positions: kept.map((pair) => positions[pair]),
    });
    const pairs = batchOf(rows.length, this.#columnsOf(batch, partners, { rows, positions }));
    try {
      return only(this.#passing(pairs));
    } catch (error) {
      const placed = withProvenance(pairs, batch.provenance && gatherProvenance(batch.provenance, rows));
      const rest = only(failing.report(placed, failuresOf(pairs, this.#passing, error)));
      return this.#filter(batch, partners, rest.rows, rest.positions, failing);
    }
  }

  #columnsOf(batch: Batch, partners: RowBytes, { rows, positions }: Pairs): Column[] {
    const starts = new Uint32Array(rows.length);
    let isEachRowOnce = rows.length === batch.length;
    for (let pair = 0; pair < rows.length; pair++) {
      starts[pair] = positions[pair] === NONE ? NO_ROW : partners.starts[positions[pair]];
      if (rows[pair] !== pair) isEachRowOnce = false;
    }
    return [
      ...(isEachRowOnce ? batch.columns : batch.columns.map((column) => gatherColumn(column, rows))),
      ...unpackRows({ bytes: partners.bytes, starts }, this.#other).columns,
    ];
  }
}

/** Puts the rows that found no partner in their places among the pairs. */
export class Padding {
  /** The rows before it have a pair. */
  #next = 0;

  /** The rows before `rowsDone` have no pairs after these. */
  add(pairs: Pairs, rowsDone: number): Pairs {
    const rows = new Int32Array(pairs.rows.length + Math.max(0, rowsDone - this.#next));
    const positions = new Int32Array(rows.length).fill(NONE);
    let count = 0;
    for (let pair = 0; pair < pairs.rows.length; pair++) {
      const row = pairs.rows[pair];
      while (this.#next < row) rows[count++] = this.#next++;
      this.#next = row + 1;
      rows[count] = row;
      positions[count++] = pairs.positions[pair];
    }
    while (this.#next < rowsDone) rows[count++] = this.#next++;
    return { rows: rows.subarray(0, count), positions: positions.subarray(0, count) };
  }
}

function firstAtLeast(times: Float64Array, from: number, to: number, time: number): number {
  let [low, high] = [from, to];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (times[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}
