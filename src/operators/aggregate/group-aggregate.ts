import { encodeKeys } from '../../state/rows/column-keys.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import type { NumberColumn } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import type { Layout, Row } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import { FailingRows } from '../rows/failing-rows.js';
import { type CompactKeys, compileCompactKeys } from './group-keys.js';
import { GroupTable } from './group-table.js';
import { Groups } from './groups.js';
import { Publisher, unlessFailing } from './publisher.js';
import { type Aggregation, madeColumnsOf } from './spec.js';

/**
 * `GROUP BY` with no window. After each batch it retracts and updates the rows of the groups that changed. Where the
 * input ends and no later run takes the state up, it gives each row once, at the end.
 */
export class GroupAggregate implements Operator {
  readonly keepsNoBatch = true;
  readonly #output: Output;
  readonly #keysOf: (batch: Batch) => CompactKeys;
  readonly #keyTypes: readonly DataType[];
  readonly #groups: Groups;
  readonly #table: GroupTable;
  readonly #changes: ChangeList;
  readonly #failing: FailingRows;
  readonly #publisher: Publisher | undefined;
  readonly #waitsForEnd: boolean;
  readonly #ordinalAt: number | undefined;
  /** With no keys there is always one row, so its group counts one row more than it has. */
  readonly #sizeMin: number;

  constructor(output: Output, context: OperatorContext, name: string, spec: Aggregation, input: Layout) {
    const keys = spec.keys.map(({ expr }) => expr);
    const { ordinal } = spec;
    this.#output = output;
    this.#keysOf = compileCompactKeys(keys, input, context.env);
    this.#keyTypes = keys.map(({ type }) => type);
    this.#groups = new Groups(spec, input, context.env);
    this.#changes = new ChangeList([...madeColumnsOf(spec), ...(ordinal ? [ordinal] : [])], spec.output);
    this.#ordinalAt = ordinal && input.indexOf(ordinal.id);
    this.#failing = new FailingRows(context, madeColumnsOf(spec));
    this.#publisher = spec.publication && new Publisher(context, name, spec, spec.publication);
    this.#waitsForEnd = spec.bounded && !context.storage.resumable;
    this.#table = new GroupTable(context, name, this.#groups, spec.limits, {
      onFlush: this.#publisher?.ofSlots((slot) => this.#rowOf(slot)),
      isReadAtEnd: this.#waitsForEnd && !spec.retracts,
      hasOrdinals: ordinal !== undefined,
    });
    this.#sizeMin = keys.length === 0 ? 1 : 0;
  }

  restore(): Promise<void> {
    return this.#table.restore();
  }

  async push(_: number, batch: Batch): Promise<void> {
    const ordinals =
      this.#ordinalAt === undefined ? undefined : (batch.columns[this.#ordinalAt] as NumberColumn).values;
    const opened = await this.#table.open(this.#keysOf(batch), ordinals);
    const { touched } = opened;
    const befores = this.#waitsForEnd ? [] : touched.map((slot) => unlessFailing(() => this.#rowOf(slot)));
    this.#groups.sizes[touched[0]] ||= this.#sizeMin;
    this.#groups.apply(batch, opened, this.#sizeMin);
    for (const [index, slot] of touched.entries()) {
      if (!this.#waitsForEnd) this.#changes.replace(befores[index], this.#resultOf(slot));
      if (this.#groups.sizes[slot] > 0) continue;
      this.#publisher?.remove(this.#keyOf(slot));
      this.#table.remove(slot);
    }
    this.#table.trim();
    await this.#output.push(this.#changes.take());
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (progress.ended) await this.#end();
    if (progress.ended || !this.#waitsForEnd) await this.#output.advance(progress);
  }

  tick(): Promise<void> {
    return this.#table.expire((slot) => this.#publisher?.remove(this.#keyOf(slot)));
  }

  snapshot(): void {
    this.#table.flush();
  }

  async close(): Promise<void> {
    this.#table.close();
  }

  async #end(): Promise<void> {
    if (this.#sizeMin === 1) {
      const [slot] = (await this.#table.open(encodeKeys([], [], 1))).touched;
      const before = unlessFailing(() => this.#rowOf(slot));
      this.#groups.sizes[slot] ||= 1;
      if (!this.#waitsForEnd)
        this.#changes.replace(
          before,
          unlessFailing(() => this.#rowOf(slot)),
        );
      this.#table.trim();
      await this.#output.push(this.#changes.take());
    }
    if (!this.#waitsForEnd) return;
    for await (const slots of this.#table.all()) {
      for (const slot of slots) this.#changes.replace(undefined, this.#resultOf(slot));
      await this.#output.push(this.#changes.take());
    }
    this.#table.close();
  }

  #keyOf(slot: number): Value[] {
    return decodeKey(this.#keyTypes, this.#table.keyOf(slot), true);
  }

  #resultOf(slot: number): Row | undefined {
    return this.#failing.ofGroup(
      () => this.#rowOf(slot),
      () => this.#keyOf(slot),
      this.#ordinalAt === undefined ? undefined : this.#table.serialOf(slot),
    );
  }

  #rowOf(slot: number): Row | undefined {
    if (this.#groups.sizes[slot] === 0) return undefined;
    const row = this.#keyOf(slot);
    row.push(...this.#groups.aggregates.results(slot));
    if (this.#ordinalAt !== undefined) row.push(this.#table.serialOf(slot));
    return row;
  }
}
