import { decodeKey } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import type { DataType } from '../../types/data-type.js';
import { formatTimestamp } from '../../types/time-text.js';
import type { TimeZone } from '../../types/time-zone.js';
import { layoutOf, type NamedColumn, type Row } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output, Pause } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import { FailingRows } from '../rows/failing-rows.js';
import { Timekeeper } from '../window/timekeeper.js';
import { windowZoneOf } from '../window/window-mark.js';
import { Aggregates } from './aggregates.js';
import { type CompactKeys, compileCompactKeys } from './group-keys.js';
import { GroupTable } from './group-table.js';
import { Publisher, unlessFailing } from './publisher.js';
import { type Session, SessionLists } from './session-lists.js';
import { type Aggregation, type GroupWindow, madeColumnsOf, type WindowTime } from './spec.js';

export interface Sessions extends GroupWindow {
  readonly sessions: WindowTime;
  readonly gapMs: number;
}

/**
 * Aggregates each key's sessions: rows that are at most a gap apart. A session gives its row once the watermark has
 * passed its end, or the input ends. A row whose session would have closed by then is counted and set aside.
 */
export class SessionAggregate implements Operator {
  readonly #output: Output;
  readonly #pause: Pause | undefined;
  readonly #window: Sessions;
  readonly #zone: TimeZone;
  readonly #timekeeper: Timekeeper;
  readonly #keysOf: (batch: Batch) => CompactKeys;
  readonly #keyTypes: readonly DataType[];
  readonly #aggregates: Aggregates;
  readonly #lists: SessionLists;
  readonly #table: GroupTable;
  readonly #changes: ChangeList;
  readonly #failing: FailingRows;
  readonly #publisher: Publisher | undefined;
  /** For each key that has changed since it was published, the bounds that its sessions had then. */
  readonly #published = new Map<number, Row[]>();
  readonly #valueState: ValueState<[closedBefore: number]>;
  /** The sessions that end before this time have given their rows. */
  #closedBefore = -Infinity;

  constructor(
    output: Output,
    context: OperatorContext,
    name: string,
    spec: Aggregation,
    window: Sessions,
    input: readonly NamedColumn[],
  ) {
    const { env, storage } = context;
    const keys = spec.keys.map(({ expr }) => expr);
    const calls = spec.calls.map(({ call }) => call);
    this.#output = output;
    this.#pause = context.pause;
    this.#window = window;
    this.#zone = windowZoneOf(window.mark, env);
    this.#timekeeper = new Timekeeper(context, window.sessions, window.table, input);
    this.#keysOf = compileCompactKeys(keys, layoutOf(input), env);
    this.#keyTypes = keys.map(({ type }) => type);
    this.#aggregates = new Aggregates(calls, layoutOf(input), env, false);
    this.#lists = new SessionLists(this.#aggregates);
    this.#publisher = spec.publication && new Publisher(context, name, spec, spec.publication);
    const onFlush = this.#publisher && ((slots: readonly number[]) => this.#publish(slots));
    this.#table = new GroupTable(context, name, this.#lists, spec.limits, { onFlush });
    this.#changes = new ChangeList(madeColumnsOf(spec), spec.output);
    this.#failing = new FailingRows(context, madeColumnsOf(spec));
    this.#valueState = new ValueState(storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    [this.#closedBefore] = (await this.#valueState.load()) ?? [-Infinity];
    await this.#table.restore();
  }

  async push(_: number, given: Batch): Promise<void> {
    const { batch, times } = this.#timekeeper.read(given);
    const { slots, touched } = await this.#table.open(this.#keysOf(batch));
    for (const key of this.#publisher ? touched : []) {
      if (this.#published.has(key)) continue;
      this.#published.set(
        key,
        this.#lists.of(key).map((session) => this.#headOf(key, session)),
      );
    }
    const placed = Array.from(slots, (key, row) => {
      const watermark = Math.max(this.#closedBefore, batch.watermarks?.[row] ?? -Infinity);
      // It may belong to a session that has closed, even where it finds another.
      if (times[row] < watermark) this.#pause?.noteLate();
      const session = this.#lists.place(key, times[row], times[row] + this.#window.gapMs, watermark);
      if (session === undefined) this.#dropLate(batch, row, times[row]);
      return session;
    });
    for (let row = 0; row < slots.length; row++) {
      let session = placed[row];
      while (session?.into !== undefined) session = session.into;
      slots[row] = session?.slot ?? -1;
    }
    this.#aggregates.apply(batch, slots);
    for (const key of touched) this.#schedule(key);
    this.#table.trim();
  }

  advance(_: number, progress: Progress): Promise<void> {
    return this.#close(this.#timekeeper.progress(progress));
  }

  async tick(): Promise<void> {
    if (this.#window.sessions.clock === 'processing') await this.#close(this.#timekeeper.progress());
  }

  snapshot(): void {
    this.#valueState.save([this.#closedBefore]);
    this.#table.flush();
  }

  async close(): Promise<void> {
    this.#table.close();
  }

  async #close(progress: Progress): Promise<void> {
    const upTo = progress.ended ? Infinity : progress.watermark;
    for await (const keys of this.#table.due(upTo)) {
      this.#publish(keys.filter((key) => this.#published.has(key)));
      for (const key of keys) {
        for (const session of this.#lists.takeClosed(key, upTo)) {
          const row = this.#failing.ofGroup(
            () => this.#rowOf(key, session),
            () => this.#headOf(key, session),
          );
          this.#changes.replace(undefined, row);
          this.#publisher?.close(row ?? this.#headOf(key, session), session.end);
          this.#closedBefore = Math.max(this.#closedBefore, session.end + 1);
          this.#lists.release(session);
        }
        this.#schedule(key);
      }
      await this.#output.push(this.#changes.take());
    }
    this.#closedBefore = Math.max(this.#closedBefore, progress.watermark);
    await this.#publisher?.expire(progress.watermark);
    // A session that ends at the watermark is still open, and its `window_time` is a millisecond before.
    await this.#output.advance({ ...progress, watermark: progress.watermark - 1 });
  }

  #schedule(key: number): void {
    const first = this.#lists.of(key).at(0);
    if (first !== undefined) return this.#table.setDue(key, first.end + 1);
    this.#published.delete(key);
    this.#table.remove(key);
  }

  #dropLate(batch: Batch, row: number, time: number): void {
    const end = this.#zone.toLocal(time + this.#window.gapMs);
    this.#timekeeper.dropped.drop(batch, row, () => `too late for its session, which ended at ${formatTimestamp(end)}`);
  }

  #publish(keys: readonly number[]): void {
    for (const key of keys) {
      for (const head of this.#published.get(key) ?? []) this.#publisher?.remove(head);
      this.#published.delete(key);
    }
    this.#publisher?.put(
      keys.flatMap((key) => this.#lists.of(key).map((session) => unlessFailing(() => this.#rowOf(key, session)))),
    );
  }

  /** The key and the session's bounds. */
  #headOf(key: number, { start, end }: Session): Row {
    const bounds = [this.#zone.toLocal(start), this.#zone.toLocal(end), ...(this.#window.time ? [end - 1] : [])];
    return [...decodeKey(this.#keyTypes, this.#table.keyOf(key), true), ...bounds];
  }

  #rowOf(key: number, session: Session): Row {
    return [...this.#headOf(key, session), ...this.#aggregates.results(session.slot)];
  }
}
