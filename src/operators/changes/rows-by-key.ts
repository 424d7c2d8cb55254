import { columnExpr } from '../../expr/expression.js';
import { type Batch, rowAt, RowKind } from '../../types/batch.js';
import type { DataType } from '../../types/data-type.js';
import { signOf } from '../aggregate/aggregates.js';
import { type CompactKeys, compileCompactKeys } from '../aggregate/group-keys.js';
import { GroupTable } from '../aggregate/group-table.js';
import { type Layout, layoutOf, narrowing, type Row } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import type { ChangesSpec } from './spec.js';
import { ValuesBySlot } from './values-by-slot.js';

/**
 * Keeps the rows of each key, to turn one spelling of changes into the other.
 *
 * - `normalize` takes upserts, and retracts in full the row that each replaces or deletes.
 * - `upsert` takes retractions where a key may have several rows for a while, and gives the key's latest row.
 */
export class RowsByKey implements Operator {
  readonly #output: Output;
  readonly #normalizes: boolean;
  readonly #keysOf: (batch: Batch) => CompactKeys;
  readonly #narrow: (batch: Batch) => Batch;
  readonly #types: readonly DataType[];
  readonly #changes: ChangeList;
  readonly #rows = new ValuesBySlot<readonly Row[]>();
  readonly #table: GroupTable;

  constructor(output: Output, context: OperatorContext, name: string, spec: ChangesSpec, input: Layout) {
    this.#output = output;
    this.#normalizes = spec.form === 'normalize';
    this.#keysOf = compileCompactKeys(spec.keys.map(columnExpr), input, context.env);
    this.#narrow = narrowing(input, layoutOf(spec.output));
    this.#types = spec.output.map(({ type }) => type);
    this.#changes = new ChangeList(spec.output);
    this.#table = new GroupTable(context, name, this.#rows, spec.limits);
  }

  restore(): Promise<void> {
    return this.#table.restore();
  }

  async push(_: number, batch: Batch): Promise<void> {
    const { slots, touched } = await this.#table.open(this.#keysOf(batch));
    const shown = this.#narrow(batch);
    const { values } = this.#rows;
    const apply = (at: number): void => {
      const row = rowAt(shown, this.#types, at);
      values[slots[at]] = this.#applied(values[slots[at]] ?? [], row, batch.kinds?.[at] ?? RowKind.insert);
    };
    for (let at = 0; at < batch.length; at++) {
      const before = values[slots[at]]?.at(-1);
      if (isReplacing(batch, slots, at)) apply(at++);
      apply(at);
      this.#emit(before, values[slots[at]]?.at(-1), batch.watermarks?.[at]);
    }
    for (const slot of touched) if (values[slot]?.length === 0) this.#table.remove(slot);
    this.#table.trim();
    await this.#output.push(this.#changes.take());
  }

  advance(_: number, progress: Progress): Promise<void> {
    return this.#output.advance(progress);
  }

  tick(): Promise<void> {
    return this.#table.expire();
  }

  snapshot(): void {
    this.#table.flush();
  }

  async close(): Promise<void> {
    this.#table.close();
  }

  #emit(before: Row | undefined, after: Row | undefined, watermark: number | undefined): void {
    if (this.#normalizes || !before || !after) this.#changes.replace(before, after, watermark);
    else if (!this.#changes.isSame(before, after)) this.#changes.add(RowKind.update, after, watermark);
  }

  #applied(rows: readonly Row[], row: Row, kind: number): readonly Row[] {
    if (this.#normalizes) return signOf(kind) === 1 ? [row] : [];
    if (signOf(kind) === 1) return [...rows, row];
    const at = rows.findIndex((held) => this.#changes.isSame(held, row));
    return at < 0 ? rows : rows.toSpliced(at, 1);
  }
}

/** Whether the row is a retraction that the next row, of the same key, replaces. */
function isReplacing({ kinds, length }: Batch, slots: Int32Array, at: number): boolean {
  return (
    kinds?.[at] === RowKind.retract && at + 1 < length && slots[at + 1] === slots[at] && signOf(kinds[at + 1]) === 1
  );
}
