import { compileExpression } from '../../expr/compile.js';
import { columnExpr } from '../../expr/expression.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import { type Batch, keepRows, rowRange } from '../../types/batch.js';
import type { NestedColumn, NumberColumn } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import { formatTimestamp } from '../../types/time-text.js';
import { layoutOf, type NamedColumn, type Row } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import { FailingRows } from '../rows/failing-rows.js';
import { LateRows } from '../rows/late-rows.js';
import type { PartialResult } from '../window/combiner.js';
import { closingTimeIn, startOfWindow, windowZoneOf } from '../window/window-mark.js';
import { type CompactKeys, compileCompactKeys } from './group-keys.js';
import { GroupTable } from './group-table.js';
import { Groups } from './groups.js';
import { Publisher, unlessFailing } from './publisher.js';
import { type Aggregation, type GroupWindow, madeColumnsOf } from './spec.js';

type Numbers = (batch: Batch) => NumberColumn;

/**
 * `GROUP BY window_start, window_end`. A group gives its row when the watermark reaches the window's end, or the input
 * ends, and is then forgotten. A row for a window that has closed is counted and set aside.
 */
export class WindowAggregate implements Operator {
  readonly #output: Output;
  readonly #window: GroupWindow;
  readonly #keysOf: (batch: Batch) => CompactKeys;
  readonly #keyTypes: readonly DataType[];
  readonly #keyCount: number;
  readonly #endsOf: Numbers;
  readonly #rowTimesOf: Numbers | undefined;
  readonly #partialsAt: number;
  readonly #closingTimeOf: (end: number) => number;
  readonly #groups: Groups;
  readonly #table: GroupTable;
  readonly #changes: ChangeList;
  readonly #failing: FailingRows;
  readonly #publisher: Publisher | undefined;
  readonly #late: LateRows;
  readonly #valueState: ValueState<[closedUpTo: number]>;
  /** Even windows by the clock, whose watermark moves in batch mode too. */
  readonly #waitsForEnd: boolean;
  /** The windows that close at this time or before have given their rows. */
  #closedUpTo = -Infinity;

  constructor(
    output: Output,
    context: OperatorContext,
    name: string,
    spec: Aggregation,
    window: GroupWindow,
    input: readonly NamedColumn[],
  ) {
    const { env, storage } = context;
    const layout = layoutOf(input);
    // Only a session's start does not follow from its end.
    const bounds = window.mark.shape.kind === 'session' ? [window.end, window.start] : [window.end];
    const keys = [...spec.keys.map(({ expr }) => expr), ...bounds.map(columnExpr)];
    this.#output = output;
    this.#window = window;
    this.#keysOf = compileCompactKeys(keys, layout, env);
    this.#keyTypes = keys.map(({ type }) => type);
    this.#keyCount = spec.keys.length;
    this.#endsOf = compileExpression(columnExpr(window.end), layout, env) as Numbers;
    this.#rowTimesOf = window.rowTime && (compileExpression(window.rowTime, layout, env) as Numbers);
    this.#partialsAt = window.partials ? layout.indexOf(window.partials.id) : -1;
    this.#closingTimeOf = closingTimeIn(windowZoneOf(window.mark, env));
    this.#waitsForEnd = !context.streaming && !storage.hasBackend;
    this.#groups = new Groups(spec, layout, env);
    this.#publisher = spec.publication && new Publisher(context, name, spec, spec.publication);
    this.#table = new GroupTable(context, name, this.#groups, spec.limits, {
      onFlush: this.#publisher?.ofSlots((slot) => this.#rowOf(slot)),
      isReadAtEnd: this.#waitsForEnd && !spec.retracts,
    });
    this.#changes = new ChangeList(madeColumnsOf(spec), spec.output);
    this.#failing = new FailingRows(context, madeColumnsOf(spec));
    this.#late = new LateRows(context, window.table, input);
    this.#valueState = new ValueState(storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    [this.#closedUpTo] = (await this.#valueState.load()) ?? [-Infinity];
    await this.#table.restore();
  }

  async push(_: number, given: Batch): Promise<void> {
    const batch = this.#withoutLate(given);
    const ends = this.#endsOf(batch);
    const opened = await this.#table.open(this.#keysOf(batch));
    const { touched, firstRows } = opened;
    const amended = new Map<number, Row | undefined>();
    for (let index = 0; index < touched.length; index++) {
      const closingTime = this.#closingTimeOf(ends.values[firstRows[index]]);
      const isClosed = closingTime <= this.#closedUpTo;
      if (isClosed)
        amended.set(
          touched[index],
          unlessFailing(() => this.#rowOf(touched[index])),
        );
      this.#table.setDue(touched[index], isClosed ? closingTime + this.#window.amendMs : closingTime);
    }
    this.#mergePartials(batch, opened.slots);
    this.#groups.apply(batch, opened);
    for (const [slot, before] of amended) this.#changes.replace(before, this.#resultOf(slot));
    for (const slot of touched) {
      if (this.#groups.sizes[slot] > 0) continue;
      this.#publisher?.remove(this.#headOf(slot));
      this.#table.remove(slot);
    }
    this.#table.trim();
    if (amended.size > 0) await this.#output.push(this.#changes.take());
  }

  async advance(_: number, progress: Progress): Promise<void> {
    const { watermark, ended } = progress;
    if (this.#waitsForEnd && !ended) return;
    const closedBefore = this.#closedUpTo;
    for await (const slots of this.#table.due(ended ? Infinity : watermark)) {
      const rows = slots.map((slot) => unlessFailing(() => this.#rowOf(slot)));
      this.#publisher?.put(rows);
      for (const [index, result] of rows.entries()) {
        const row = result ?? this.#headOf(slots[index]);
        const closingTime = this.#closingTimeOf(row[this.#keyCount + 1] as number);
        if (closingTime > closedBefore) this.#changes.replace(undefined, result ?? this.#resultOf(slots[index]));
        this.#closedUpTo = Math.max(this.#closedUpTo, closingTime);
        this.#publisher?.close(row, closingTime + this.#window.amendMs);
        const keptUntil = closingTime + this.#window.amendMs;
        if (ended || keptUntil <= watermark) this.#table.remove(slots[index]);
        else this.#table.setDue(slots[index], keptUntil);
      }
      await this.#output.push(this.#changes.take());
    }
    this.#closedUpTo = Math.max(this.#closedUpTo, watermark);
    await this.#publisher?.expire(watermark);
    await this.#output.advance(progress);
  }

  snapshot(): void {
    this.#valueState.save([this.#closedUpTo]);
    this.#table.flush();
  }

  async close(): Promise<void> {
    this.#table.close();
  }

  /** Takes the rows that stand for several out of `slots`. */
  #mergePartials(batch: Batch, slots: Int32Array): void {
    for (let row = 0; this.#partialsAt >= 0 && row < batch.length; row++) {
      const partial = this.#partialAt(batch, row);
      if (partial === null) continue;
      this.#groups.mergeStates(slots[row], partial[1]);
      slots[row] = -1;
    }
  }

  #partialAt({ columns }: Batch, row: number): PartialResult | null {
    return this.#partialsAt < 0
      ? null
      : ((columns[this.#partialsAt] as NestedColumn).values[row] as PartialResult | null);
  }

  #withoutLate(batch: Batch): Batch {
    const { watermarks } = batch;
    const forgottenUpTo = this.#closedUpTo - this.#window.amendMs;
    if (watermarks === null && forgottenUpTo === -Infinity) return batch;
    const ends = this.#endsOf(batch).values;
    let leftOut: Uint8Array | undefined;
    const times = this.#rowTimesOf?.(batch).values;
    for (let row = 0; row < batch.length; row++) {
      const closingTime = this.#closingTimeOf(ends[row]);
      if (closingTime > forgottenUpTo && (watermarks === null || closingTime > watermarks[row])) continue;
      (leftOut ??= new Uint8Array(batch.length))[row] = 1;
      // A row that is late for several of its windows counts once.
      if (times && leftOut[row - 1] === 1 && times[row - 1] === times[row] && ends[row - 1] < ends[row]) continue;
      this.#late.drop(batch, row, () => `too late for its window, which ended at ${formatTimestamp(ends[row])}`);
      this.#late.countMore((this.#partialAt(batch, row)?.[0] ?? 1) - 1);
    }
    return leftOut === undefined
      ? batch
      : keepRows(
          batch,
          rowRange(0, batch.length).filter((row) => leftOut[row] === 0),
        );
  }

  /** The group's keys and its window. */
  #headOf(slot: number): Row {
    const { mark, time } = this.#window;
    const key = decodeKey(this.#keyTypes, this.#table.keyOf(slot), true);
    const [end, start] = key.splice(this.#keyCount) as number[];
    key.push(mark.shape.kind === 'session' ? start : startOfWindow(mark.shape, end), end);
    if (time) key.push(this.#closingTimeOf(end) - 1);
    return key;
  }

  #resultOf(slot: number): Row | undefined {
    return this.#failing.ofGroup(
      () => this.#rowOf(slot),
      () => this.#headOf(slot),
    );
  }

  #rowOf(slot: number): Row | undefined {
    if (this.#groups.sizes[slot] === 0) return undefined;
    return [...this.#headOf(slot), ...this.#groups.aggregates.results(slot)];
  }
}
