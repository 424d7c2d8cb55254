import { columnExpr } from '../../expr/expression.js';
import { type Batch, rowAt, RowKind } from '../../types/batch.js';
import type { DataType } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { signOf } from '../aggregate/aggregates.js';
import { type CompactKeys, compileCompactKeys } from '../aggregate/group-keys.js';
import { GroupTable } from '../aggregate/group-table.js';
import { type Layout, layoutOf, narrowing, type Row } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output, Pause } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import type { ChangesSpec } from './spec.js';
import { ValuesBySlot } from './values-by-slot.js';

/** `given` counts the copies that the steps after the table hold from earlier runs. */
type Copies = readonly [count: number, row: Row, given: number];

/**
 * Applies the changes of a bounded input, and gives the rows that are left when it ends. After a pause it gives them all
 * again. After a final end, a later run gives what `later` says, if anything has changed.
 */
export class FinalTable implements Operator {
  readonly #output: Output;
  readonly #keysOf: (batch: Batch) => CompactKeys;
  readonly #narrow: (batch: Batch) => Batch;
  readonly #types: readonly DataType[];
  readonly #later: ChangesSpec['later'];
  readonly #changes: ChangeList;
  readonly #rows = new ValuesBySlot<Copies>();
  readonly #table: GroupTable;
  readonly #valueState: ValueState<[hasChanged: boolean]>;
  readonly #pause: Pause | undefined;
  #hasChanged = false;

  constructor(output: Output, context: OperatorContext, name: string, spec: ChangesSpec, input: Layout) {
    this.#output = output;
    this.#pause = context.pause;
    this.#keysOf = compileCompactKeys(spec.output.map(columnExpr), input, context.env);
    this.#narrow = narrowing(input, layoutOf(spec.output));
    this.#types = spec.output.map(({ type }) => type);
    this.#later = spec.later?.rows === 'whole' ? undefined : spec.later;
    this.#changes = new ChangeList(spec.output);
    this.#table = new GroupTable(context, name, this.#rows, spec.limits);
    this.#valueState = new ValueState(context.storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    [this.#hasChanged] = (await this.#valueState.load()) ?? [false];
    await this.#table.restore();
  }

  async push(_: number, batch: Batch): Promise<void> {
    const { slots, touched } = await this.#table.open(this.#keysOf(batch));
    const shown = this.#narrow(batch);
    const { values } = this.#rows;
    for (let at = 0; at < batch.length; at++) {
      const [count, row, given] = values[slots[at]] ?? [0, undefined, 0];
      const sum = Math.max(0, count + signOf(batch.kinds?.[at] ?? 0));
      values[slots[at]] = sum + given > 0 ? [sum, row ?? rowAt(shown, this.#types, at), given] : null;
    }
    for (const slot of touched) if (values[slot] === null) this.#table.remove(slot);
    this.#table.trim();
    this.#hasChanged = true;
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (!progress.ended) return;
    for await (const slots of this.#hasChanged || this.#pause ? this.#table.all() : []) {
      for (const slot of slots) this.#give(slot);
      await this.#output.push(this.#changes.take());
    }
    this.#hasChanged = false;
    await this.#output.advance(progress);
  }

  snapshot(): void {
    this.#valueState.save([this.#hasChanged]);
    this.#table.flush();
  }

  async close(): Promise<void> {
    this.#table.close();
  }

  #give(slot: number): void {
    const [count, row, given] = this.#rows.values[slot] ?? [0, [], 0];
    const later = this.#later;
    const more = later ? count - given : count;
    if (more < 0 && later?.rows === 'added') {
      this.#pause?.noteLate();
      throw new AsofError(
        'state',
        `the new rows of ${later.table} change a grouped or deduplicated row that an earlier run has passed to a join, a subquery or another step that cannot take it back; start again with new state. To look up rows that change, join FOR SYSTEM_TIME AS OF`,
      );
    }
    const kind = more < 0 ? RowKind.delete : RowKind.insert;
    for (let copy = 0; copy < Math.abs(more); copy++) this.#changes.add(kind, row);
    if (later === undefined || more === 0) return;
    if (count === 0) return this.#table.remove(slot);
    this.#rows.values[slot] = [count, row, count];
    this.#table.setDue(slot, Infinity);
  }
}
