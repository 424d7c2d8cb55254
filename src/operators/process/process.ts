import { type StoreSet, storesOn } from '../../state/stores/stores.js';
import { type Batch, keepRows, RowKind, rowRange, withColumns } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import { assert } from '../../types/errors.js';
import type { MaybePromise } from '../../types/value.js';
import { type Layout, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Demand, Operator, OperatorContext, Output } from '../operator.js';
import { combineProgress, NO_PROGRESS, passedOverAt, type Progress } from '../progress.js';
import { Forwarded, type OutputTime } from './forwarded.js';
import { Inbox, type InboxInput, type RowOrder } from './inbox.js';
import type { Program, ProgramInstance, TimeDomain } from './program.js';
import type { Run } from './runs.js';
import { ownedStores } from './store-owners.js';
import { StoredRuns } from './stored-runs.js';
import { Timeline } from './timeline.js';
import { Timers } from './timers.js';

export interface ProcessPort extends InboxInput {
  readonly name: string;
  readonly columns: readonly NamedColumn[];
  /** Set if it takes a versioned table's changes as they are. The old image of an update is then left out. */
  readonly takesChanges: boolean;
}

export interface ProcessSpec {
  readonly program: Program;
  readonly ports: readonly ProcessPort[];
  readonly order: RowOrder;
  readonly output: readonly Field[];
  readonly outputTime?: OutputTime;
}

interface WiredSpec extends ProcessSpec {
  /** The names that the stores of joined tables have taken. */
  readonly joinedStores: ReadonlySet<string>;
}

/** How many hooks are called before the task gets a turn to commit or to stop. */
const SLICE_CALLS = 16_384;
const BATCH_ROWS = 4096;
const NOTHING_DUE = Symbol('nothing due');

/** Runs a user's processor: hands it rows in their order, fires its timers between them, and passes on what it forwards. */
export class Process implements Operator {
  isBusy = false;
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #name: string;
  readonly #spec: WiredSpec;
  readonly #positions: readonly (readonly number[])[];
  readonly #inbox: Inbox;
  readonly #storedRuns: StoredRuns;
  readonly #forwarded: Forwarded;
  readonly #timelines: Readonly<Record<TimeDomain, Timeline>>;
  readonly #valueState: ValueState<
    [greatest: number, ticked: number, watermark: number, endTime: number | null, ended: boolean]
  >;
  #opened: { readonly instance: ProgramInstance; readonly stores: StoreSet } | undefined;
  #inputs = NO_PROGRESS;
  /** Of the inputs that have an event time. */
  #timedInputs = NO_PROGRESS;
  #greatestTime = -Infinity;
  /** Where event time goes once the input has ended. It is fixed then, so that a timer which sets another cannot go on for ever. */
  #endTime: number | null = null;
  /** Whether the end was announced. Only a new row makes for another. */
  #hasEnded = false;

  constructor(output: Output, context: OperatorContext, name: string, spec: WiredSpec, inputs: readonly Layout[]) {
    const { storage, streaming } = context;
    const { ports } = spec;
    this.#output = output;
    this.#context = context;
    this.#name = name;
    this.#spec = spec;
    this.#positions = ports.map(({ columns }, input) => positionsIn(inputs[input], layoutOf(columns)));
    this.#inbox = new Inbox(ports, spec.order, streaming);
    this.#storedRuns = new StoredRuns(storage, name, ports);
    const makesWatermark = streaming && ports.every(({ time }) => time === undefined);
    const types = spec.output.map(({ type }) => type);
    this.#forwarded = new Forwarded(
      types,
      spec.outputTime,
      makesWatermark ? () => context.believableUpTo() : undefined,
    );
    this.#timelines = {
      eventTime: new Timeline(new Timers(storage, `${name}/event-timers`), 0),
      clock: new Timeline(new Timers(storage, `${name}/clock-timers`), context.env.now()),
    };
    this.#valueState = new ValueState(storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    const context = this.#context;
    const { program, ports, joinedStores } = this.#spec;
    const { eventTime, clock } = this.#timelines;
    const saved = await this.#valueState.load();
    if (saved)
      [this.#greatestTime, eventTime.tickedUpTo, this.#forwarded.watermark, this.#endTime, this.#hasEnded] = saved;
    for await (const run of this.#storedRuns.read(program.name)) this.#inbox.restore(run, context.now());
    await eventTime.timers.first();
    await clock.timers.first();
    clock.begin(context.env.now());
    const stores = await storesOn(context.storage);
    const instance = await program.open({
      eventTime,
      clock,
      stores: await ownedStores(context.storage, stores, this.#name, joinedStores),
      prefetch: (keys) => stores.prefetch(keys),
      timeZone: context.env.timeZone,
      inputs: ports.map(({ columns }) => columns),
      now: () => context.env.now(),
      forward: (row) => this.#forwarded.add(row),
      count: (figure, amount) => context.count(figure, amount),
    });
    this.#opened = { instance, stores };
    await stores.settled();
  }

  async push(input: number, batch: Batch): Promise<void> {
    const { kinds } = batch;
    let rows = withColumns(batch, pickColumns(batch.columns, this.#positions[input]));
    if (kinds !== null && this.#spec.ports[input].takesChanges) {
      rows = keepRows(
        rows,
        rowRange(0, batch.length).filter((row) => kinds[row] !== RowKind.retract),
      );
    }
    if (rows.length === 0) return;
    [this.#endTime, this.#hasEnded] = [null, false];
    this.#inbox.add(input, rows, this.#context.now());
    await this.tick();
  }

  advance(input: number, progress: Progress): Promise<void> {
    const { ports } = this.#spec;
    const all = this.#inbox.progress;
    all[input] = progress;
    this.#inputs = combineProgress(all, this.#inputs);
    const timed = all.flatMap((each, at) =>
      ports[at].time ? { ...each, idle: each.idle && !ports[at].waitsForWatermark } : [],
    );
    this.#timedInputs = combineProgress(timed, this.#timedInputs);
    return this.tick();
  }

  /** Does what is due, up to a slice of it. */
  async tick(): Promise<void> {
    assert(this.#opened !== undefined, 'a processor runs before it is opened');
    const { instance, stores } = this.#opened;
    const now = this.#context.env.now();
    const believableUpTo = this.#context.believableUpTo();
    this.#inbox.review(believableUpTo);
    let calls = 0;
    for (; calls < SLICE_CALLS; calls++) {
      const pending = this.#callNext(instance, now, believableUpTo);
      if (pending === NOTHING_DUE) break;
      if (pending !== undefined) await pending;
      if (this.#forwarded.length >= BATCH_ROWS) await this.#output.push(this.#forwarded.take());
    }
    this.isBusy = calls === SLICE_CALLS;
    await stores.settled();
    if (this.#forwarded.length > 0) await this.#output.push(this.#forwarded.take());
    if (!this.isBusy) await this.#sendProgress();
  }

  demand(input: number): Demand {
    return this.#inbox.demand(input);
  }

  snapshot(): void {
    const { tickedUpTo } = this.#timelines.eventTime;
    this.#valueState.save([this.#greatestTime, tickedUpTo, this.#forwarded.watermark, this.#endTime, this.#hasEnded]);
    this.#storedRuns.write(this.#inbox.runs);
  }

  async close(): Promise<void> {
    await this.#opened?.instance.close();
  }

  #callNext(instance: ProgramInstance, now: number, believableUpTo: number): MaybePromise<void> | typeof NOTHING_DUE {
    const { eventTime, clock } = this.#timelines;
    const run = this.#inbox.next();
    const isOver = run === undefined && this.#inputs.ended;
    if (isOver && this.#hasEnded) return NOTHING_DUE;
    this.#forwarded.inputWatermark = -Infinity;
    if (!clock.reach(now)) return this.#fire(instance, 'clock', now);
    let upTo = isOver ? (this.#endTime ?? -Infinity) : -Infinity;
    if (run === undefined) upTo = Math.max(upTo, this.#watermark());
    else if (this.#inbox.isMerged(run.input) && run.times[run.at] <= believableUpTo) upTo = run.times[run.at];
    if (!eventTime.reach(upTo)) return this.#fire(instance, 'eventTime', upTo);
    if (run !== undefined) return this.#hand(instance, run, believableUpTo);
    return isOver ? this.#end(instance) : NOTHING_DUE;
  }

  #fire(instance: ProgramInstance, on: TimeDomain, upTo: number): Promise<void> {
    return this.#timelines[on].fireNext(upTo, ({ key, time }) => instance.timer(on, key, time));
  }

  #hand(instance: ProgramInstance, run: Run, believableUpTo: number): MaybePromise<void> {
    const { input, batch, at } = run;
    const time = run.times[at];
    this.#inbox.take(run);
    if (time === -Infinity) return instance.row(input, batch, at, undefined, false);
    const { eventTime } = this.#timelines;
    const isMerged = this.#inbox.isMerged(input);
    const ownWatermark = batch.watermarks?.[at] ?? -Infinity;
    const isLate = time < (isMerged ? Math.max(eventTime.now, this.#greatestTime) : ownWatermark);
    if (isLate && isMerged) this.#context.pause?.noteLate();
    if (isLate) this.#context.count('lateProcessorRows', 1);
    if (!isMerged && this.#positions.length === 1) this.#forwarded.inputWatermark = ownWatermark;
    if (time <= believableUpTo) {
      this.#greatestTime = Math.max(this.#greatestTime, time);
      eventTime.begin(time);
    }
    return instance.row(input, batch, at, time, isLate);
  }

  async #end(instance: ProgramInstance): Promise<void> {
    if (this.#endTime === null) {
      this.#endTime = Math.max(this.#greatestTime, await this.#timelines.eventTime.timers.latest());
    } else {
      this.#hasEnded = true;
      await instance.end();
    }
  }

  /** No row that is yet to be handed on has an earlier time, unless it is late. */
  #watermark(): number {
    return Math.min(this.#timedInputs.watermark, this.#inbox.oldestTime);
  }

  #sendProgress(): Promise<void> {
    const { runs } = this.#inbox;
    let { caughtUpAt } = this.#inputs;
    if (this.#context.streaming) for (const run of runs.values()) caughtUpAt = Math.min(caughtUpAt, run.caughtUpAt);
    this.#forwarded.follow(this.#watermark());
    return this.#output.advance({
      watermark: this.#context.streaming ? this.#forwarded.watermark : -Infinity,
      caughtUpAt,
      passedOver: passedOverAt(this.#inputs.passedOver, caughtUpAt),
      idle: this.#inputs.idle && runs.size === 0,
      ended: this.#inputs.ended && this.#hasEnded,
    });
  }
}
