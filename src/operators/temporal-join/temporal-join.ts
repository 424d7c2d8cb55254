import type { Expr } from '../../expr/expression.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import type { Baseline } from '../../state/versions/baseline.js';
import { type Batch, keepRows, withColumns } from '../../types/batch.js';
import type { Column } from '../../types/column.js';
import { isMoment } from '../../types/data-type.js';
import { Arena } from '../../types/allocator.js';
import { awaitedFailuresOf } from '../../types/row-failures.js';
import { layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import { ValueState } from '../value-state.js';
import { Demand, type Operator, type OperatorContext, type Output } from '../operator.js';
import { NO_PROGRESS, passedOverAt, type Progress } from '../progress.js';
import { EarlyRows } from '../rows/early-rows.js';
import { FailingRows } from '../rows/failing-rows.js';
import { Corrections } from './corrections.js';
import { Dependence, type EarlierLayout, type Touches } from './dependence.js';
import { countOutcomes, noCounts } from './join-counts.js';
import { refusingNullKeys } from './keys.js';
import { Matcher, type Matches, type MatchSpec, resultColumnsOf, rowsWithEntries } from './matcher.js';
import { PartitionedLookup } from './partitioned-lookup.js';
import { Release, ReleaseRule } from './release-rule.js';
import { compileTimes, countBehind, instantWatermarkIn, StreamTime, type Times, withWatermarks } from './times.js';
import type { VersionChanges, Versions } from './versions.js';
import { type EventGroup, WaitingEvents, type WaitingGroup, waitingMapOf } from './waiting-events.js';

export interface TemporalJoinSpec extends MatchSpec {
  /** Names its state. */
  readonly name: string;
  readonly time?: Expr;
  readonly eventTime?: { readonly delayMs: number };
  readonly dimension: { readonly table: string };
  readonly input: readonly NamedColumn[];
  readonly output: readonly NamedColumn[];
}

const EVENTS = 0;
const NO_ROWS = new Int32Array(0);
/** With this many events waiting, more are read only if reading them is what will release those. */
const WAITING_ROWS_MAX = 250_000;

/**
 * Gives each event of input 0 the version of its key that was valid at its time. Input 1 is the progress of the
 * dimension. Events wait until `ReleaseRule` lets them go, and the output's watermark never passes one that waits.
 * Where the end is a pause, they wait for the dimension's end, and for their own if a later version could change their row.
 */
export class TemporalJoin implements Operator {
  counts = noCounts();
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: TemporalJoinSpec;
  readonly #versions: Versions;
  readonly #matcher: Matcher;
  readonly #timesOf: (batch: Batch) => Times;
  readonly #failing: FailingRows;
  readonly #rule: ReleaseRule;
  readonly #waiting: WaitingEvents;
  readonly #corrections: Corrections | undefined;
  /** Set where the end is a pause, unless it looks up the current version. */
  readonly #dependence: Dependence | undefined;
  readonly #valueState: ValueState<[streamTime: number]>;
  readonly #outputPositions: readonly number[];
  readonly #looksAhead: boolean;
  readonly #toInstant: ((local: number) => number) | undefined;
  readonly #allocator = new Arena();
  readonly #streamTime = new StreamTime();
  #events = NO_PROGRESS;
  readonly #checkKeys: ((batch: Batch) => void) | undefined;
  #sent = NO_PROGRESS;
  /** The time of the oldest event that waits. */
  #oldestWaiting = Infinity;
  #newestArrivalAt = -Infinity;
  #eventsEndedAt = Infinity;
  /** Set while a dimension that is read first has not ended, unless the events that wait are stored. */
  #early: EarlyRows | undefined;
  /** Set once the dimension has ended, if it lies in partitions. */
  #partitioned: PartitionedLookup | undefined;

  constructor(output: Output, context: OperatorContext, spec: TemporalJoinSpec, versions: Versions) {
    const { env, storage, pause } = context;
    const input = layoutOf(spec.input);
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#versions = versions;
    this.#toInstant = spec.rules.hasLocalWatermark ? instantWatermarkIn(env) : undefined;
    this.#matcher = new Matcher(versions, spec, input, env);
    if (context.lacksNullKeys) this.#checkKeys = refusingNullKeys(spec.keys, input, env, spec.dimension.table);
    this.#failing = new FailingRows(context, spec.input);
    this.#rule = new ReleaseRule(versions, spec.rules);
    const timesOf = (this.#timesOf = compileTimes(spec.time, input, env, Infinity));
    const stored = storage.hasBackend ? storage.map(waitingMapOf(spec.name)) : undefined;
    this.#waiting = new WaitingEvents(spec.input, timesOf, stored);
    this.#valueState = new ValueState(storage, `${spec.name}/progress`);
    const result = resultColumnsOf(spec);
    this.#outputPositions = positionsIn([...input, ...layoutOf(result)], layoutOf(spec.output));
    this.#looksAhead = this.#matcher.looksForward || spec.rules.orEarliest;
    // No checkpoint holds what lies in spill files. A table that is built anew at each start may spill all the same.
    if (storage.hasBackend || pause) versions.answerAtOnce();
    else if (this.#isReadFirst) this.#early = new EarlyRows(context.memory);
    versions.retainFor(() => this.#oldestTimeNeeded());
    this.#dependence =
      pause && !versions.rules.currentOnly ? new Dependence(versions, spec, storage, pause) : undefined;
    if (spec.rules.correctionMs === undefined || !(context.streaming || pause)) return;

    const looksAhead = this.#looksAhead || spec.facts.length > 0;
    const kept = { ...spec, table: spec.dimension.table, result, keepsMisses: spec.rules.type === 'left', looksAhead };
    const corrections = (this.#corrections = new Corrections(context, kept, this.#matcher, timesOf));
    if (!pause) versions.onChange((changes) => this.#correct(corrections, changes));
  }

  get keepsNoBatch(): boolean {
    return this.#corrections === undefined;
  }

  get waitingRows(): number {
    return this.#waiting.rowCount + (this.#early?.rowCount ?? 0) + (this.#partitioned?.waitingRows ?? 0);
  }

  waitingGroups(): Iterable<WaitingGroup> {
    return this.#waiting.groups();
  }

  async restore(): Promise<void> {
    [this.#streamTime.greatest] = (await this.#valueState.load()) ?? [-Infinity];
    await this.#corrections?.restore();
    await this.#dependence?.reach.restore();
    await this.#waiting.restore(this.#context.now(), this.#spec.dimension.table);
    for (const { least } of this.#waiting.groups()) this.#oldestWaiting = Math.min(this.#oldestWaiting, least);
  }

  /** Which of the rows that earlier runs gave depend on what has changed in the dimension. */
  async touchedBy(baseline: Baseline, layout?: EarlierLayout): Promise<Touches> {
    const correctsFrom = this.#corrections?.finalUpTo ?? Infinity;
    return (await this.#dependence?.touchedBy(baseline, correctsFrom, layout)) ?? { count: 0, first: undefined };
  }

  async resume(): Promise<void> {
    if (!this.#rule.dimension.ended) return;
    if (this.#corrections !== undefined) await this.#correct(this.#corrections, 'every key');
    await this.#releaseAll();
  }

  /** From now on an event waits only until the dimension has been read to its end. */
  async drain(): Promise<void> {
    if (this.#rule.drains) return;
    this.#rule.drains = true;
    await this.#releaseAll();
    await this.#partitioned?.flush();
    await this.#sendProgress();
  }

  async push(_: number, batch: Batch): Promise<void> {
    if (this.#early?.take(batch)) return;
    if (!this.#context.streaming && this.#rule.dimension.ended && !this.#corrections && !this.#holdsOpenRows)
      return this.#join(
        this.#failing.attempt(batch, (rows) => ({ batch: rows, times: this.#timesOf(rows) })),
        -Infinity,
      );
    const events = this.#failing.attempt(batch, (rows) => this.#waiting.groupOf(rows));
    if (events.batch.length === 0) return;
    const { horizon } = this.#versions;
    if (this.#context.streaming) this.#observe(events);
    else if (this.#corrections) this.#streamTime.observe(events.times, events.batch.length, Infinity);
    if (this.#isSettled(events, Infinity)) {
      await this.#join(events, events.least < horizon ? horizon : -Infinity);
    } else {
      this.#newestArrivalAt = this.#context.now();
      this.#oldestWaiting = Math.min(this.#oldestWaiting, events.least);
      const group = this.#waiting.add(events, this.#newestArrivalAt, this.#events);
      await this.#release(group, horizon);
      this.#waiting.detach(group);
    }
    if (this.#waiting.rowCount > 0 || this.#corrections)
      this.#rule.noteStreamTime(this.#streamTime.greatest, this.#context.now());
    // In batch mode no progress follows the rows.
    if (this.#corrections && !this.#context.streaming) await this.#finalize(this.#corrections);
  }

  async advance(input: number, progress: Progress): Promise<void> {
    if (input === EVENTS) {
      if (this.#early?.takeProgress(progress)) return;
      this.#events = progress;
      if (progress.ended) this.#eventsEndedAt = this.#context.now();
      if (this.#corrections) this.#rule.noteStreamTime(this.#watermark(), this.#context.now());
      if (progress.ended && this.#context.pause) await this.#releaseAll();
    } else {
      this.#rule.advance(progress);
      // After a pause, nothing is given before `resume`.
      if (this.#context.pause && !this.#events.ended) return;
      if (progress.ended) this.#partitioned ??= this.#lookupInPartitions();
      await this.#releaseAll();
      if (progress.ended) await this.#replayEarly();
    }
    await this.#sendProgress();
  }

  demand(input: number): Demand {
    const { dimension } = this.#rule;
    const isReadFirst = this.#isReadFirst;
    if (input !== EVENTS) {
      if (isReadFirst || this.waitingRows > 0 || this.#versions.rules.currentOnly) return Demand.needed;
      return dimension.watermark > this.#streamTime.greatest && !this.#events.ended ? Demand.ahead : Demand.wanted;
    }
    if (isReadFirst) return dimension.ended ? Demand.wanted : Demand.paused;
    if (this.waitingRows === 0) return Demand.wanted;
    const hasRoom = this.waitingRows < WAITING_ROWS_MAX || this.#rule.hasCaughtUpSince(this.#newestArrivalAt);
    return hasRoom ? Demand.ahead : Demand.paused;
  }

  snapshot(): void {
    this.#valueState.save([this.#streamTime.greatest]);
    this.#waiting.snapshot();
    this.#corrections?.snapshot();
    this.#dependence?.reach.snapshot();
  }

  get #isReadFirst(): boolean {
    return !this.#context.streaming || this.#versions.rules.isReadFirst;
  }

  async #replayEarly(): Promise<void> {
    const early = this.#early;
    this.#early = undefined;
    await early?.replay({
      push: (batch) => this.push(EVENTS, batch),
      advance: (progress) => this.advance(EVENTS, progress),
    });
  }

  #lookupInPartitions(): PartitionedLookup | undefined {
    const { partitioned: versions, storedKinds } = this.#versions;
    if (versions === undefined) return undefined;
    const emit = (events: Batch, result: readonly Column[], matched: Int32Array): Promise<void> => {
      this.#allocator.clear();
      return this.#emit(events, result, matched, this.#matcher.keysOf(events, this.#timesOf(events), this.#allocator));
    };
    return new PartitionedLookup(this.#output, this.#context, { spec: this.#spec, versions, storedKinds, emit });
  }

  get #holdsOpenRows(): boolean {
    return this.#dependence?.looksAhead === true && !this.#events.ended;
  }

  #isSettled({ greatest }: EventGroup, arrivedAt: number): boolean {
    return !this.#holdsOpenRows && this.#rule.isSettled(greatest, arrivedAt, this.#looksAhead);
  }

  #oldestTimeNeeded(): number {
    if (this.#events.ended) return -Infinity;
    return Math.min(this.#watermark(), this.#oldestWaiting, this.#corrections?.finalUpTo ?? Infinity);
  }

  /** The watermark of the time that the join asks for, which need not be the events' declared one. */
  #watermark(): number {
    if (this.#toInstant) return this.#toInstant(this.#events.watermark);
    return this.#spec.eventTime === undefined ? this.#streamTime.greatest : this.#events.watermark;
  }

  #believableUpTo(): number {
    return this.#spec.time !== undefined && isMoment(this.#spec.time.type) ? this.#context.believableUpTo() : Infinity;
  }

  #observe({ batch, times }: EventGroup): void {
    if (this.#spec.time === undefined) return;
    const outOfOrder = this.#streamTime.observe(times, batch.length, this.#believableUpTo());
    const isDeclared = this.#spec.eventTime !== undefined || this.#toInstant !== undefined;
    this.counts.lateEvents += isDeclared ? countBehind(times, withWatermarks(batch, this.#toInstant)) : outOfOrder;
  }

  async #releaseAll(): Promise<void> {
    for (const group of this.#waiting.groups()) await this.#release(group, -Infinity);
  }

  async #release(group: WaitingGroup, horizon: number): Promise<void> {
    if (this.#isSettled(group, group.arrivedAt)) {
      this.#waiting.keep(group, NO_ROWS);
      return this.#join(group, horizon);
    }
    let releases: Uint8Array | undefined;
    try {
      releases = await this.#releasesOf(group, horizon);
    } catch (error) {
      const rest = this.#waiting.keep(group, await this.#rowsThatMatch(group.batch, horizon, error));
      return rest && this.#release(rest, horizon);
    }
    if (releases === undefined) return;
    const [staying, leaving] = partition(releases);
    if (leaving.length === 0) return;
    this.#countWaited(group, releases);
    this.#waiting.keep(group, staying);
    await this.#join(staying.length === 0 ? group : this.#waiting.groupOf(keepRows(group.batch, leaving)), horizon);
  }

  /** A `Release` for each row, or undefined if none is released. */
  async #releasesOf(group: WaitingGroup, horizon: number): Promise<Uint8Array | undefined> {
    const match = (): Promise<Matches> => this.#matcher.match(group.batch, group.times, horizon);
    if (this.#context.pause)
      return this.#rule.dimension.ended ? this.#dependence?.releasesOf(group.times, await match()) : undefined;
    const releases = this.#rule.decide(group);
    if (releases !== undefined && this.#looksAhead)
      this.#rule.holdUnsettled(group, releases, await match(), this.#matcher.looksForward);
    return releases;
  }

  #countWaited({ times }: WaitingGroup, releases: Uint8Array): void {
    const believableUpTo = this.#believableUpTo();
    let greatest = -Infinity;
    for (let row = 0; row < releases.length; row++) {
      if (releases[row] !== Release.byWait) continue;
      this.counts.releasedByWait++;
      if (times.values[row] <= believableUpTo) greatest = Math.max(greatest, times.values[row]);
    }
    this.#versions.noteJoinedUpTo(greatest);
  }

  async #join({ batch, times }: Pick<EventGroup, 'batch' | 'times'>, horizon: number): Promise<void> {
    const partitioned = this.#partitioned;
    if (partitioned !== undefined) {
      this.#allocator.clear();
      const keyed = this.#failing.attempt(batch, (events) => {
        const own = events === batch ? times : this.#timesOf(events);
        return { events, times: own, keys: this.#matcher.keysOf(events, own, this.#allocator) };
      });
      return keyed.events.length > 0 ? partitioned.add(keyed.events, keyed.keys, keyed.times) : undefined;
    }
    const allocator = this.keepsNoBatch && this.#output.keepsNoBatch ? this.#allocator : undefined;
    allocator?.clear();
    let matches: Matches;
    try {
      this.#checkKeys?.(batch);
      matches = await this.#matcher.match(batch, times, horizon, allocator);
    } catch (error) {
      return this.#join(
        this.#waiting.groupOf(keepRows(batch, await this.#rowsThatMatch(batch, horizon, error))),
        horizon,
      );
    }
    this.#dependence?.note(times, matches);
    let result: readonly Column[] = this.#matcher.resultOf(matches, allocator);
    // Once the dimension has ended, only a later run can bring a version.
    if (this.#corrections !== undefined && (!this.#rule.dimension.ended || this.#context.storage.resumable)) {
      result = await this.#corrections.admit(batch, times, matches, result);
    }
    await this.#emit(batch, result, matches.matched, matches.packedKeys);
  }

  async #emit(batch: Batch, result: readonly Column[], matched: Int32Array, keys: PackedKeys): Promise<void> {
    countOutcomes(this.counts, matched, keys, batch.kinds);
    const joined = withColumns(batch, pickColumns([...batch.columns, ...result], this.#outputPositions));
    await this.#output.push(this.#spec.rules.type === 'left' ? joined : keepRows(joined, rowsWithEntries(matched)));
  }

  /** Reports the events whose key or condition made matching throw, and gives the others. */
  async #rowsThatMatch(batch: Batch, horizon: number, error: unknown): Promise<Int32Array> {
    const match = (rows: Batch): Promise<Matches> => this.#matcher.match(rows, this.#timesOf(rows), horizon);
    return this.#failing.report(batch, await awaitedFailuresOf(batch, match, error));
  }

  async #correct(corrections: Corrections, changes: VersionChanges): Promise<void> {
    for await (const batch of corrections.revise(changes, this.counts)) await this.#output.push(batch);
    // A late version can settle a look ahead, and an event must not be overtaken by its own retraction.
    if (this.#looksAhead) await this.#releaseAll();
  }

  /**
   * Lets go of the events that both sides have passed by the horizon. Returns how far the output's watermark may go, so
   * that no correction is further behind it than that.
   */
  async #finalize(corrections: Corrections): Promise<number> {
    const { correctionMs = 0 } = this.#spec.rules;
    const events = this.#events.ended ? Infinity : this.#watermark();
    const dimension = this.#rule.dimension.ended ? Infinity : this.#rule.heardUpTo;
    const isPaused = this.#context.pause !== undefined;
    const passed = isPaused
      ? Math.min(this.#streamTime.greatest, this.#versions.latestTime)
      : Math.min(events, dimension);
    if (passed < Infinity) await corrections.finalize(passed - correctionMs);
    return this.#spec.eventTime === undefined ? Infinity : passed;
  }

  /** After the last event: until the dimension has passed the horizon, in event time or by the clock. */
  #mayStillCorrect(): boolean {
    const corrections = this.#corrections;
    if (corrections === undefined || this.#rule.dimension.ended || corrections.latestTime < corrections.finalUpTo)
      return false;
    return this.#rule.dimension.caughtUpAt <= this.#eventsEndedAt + (this.#spec.rules.correctionMs ?? 0);
  }

  async #sendProgress(): Promise<void> {
    let { watermark, caughtUpAt } = this.#events;
    this.#oldestWaiting = Infinity;
    for (const group of this.#waiting.groups()) {
      this.#oldestWaiting = Math.min(this.#oldestWaiting, group.least);
      // If the join asks for another time than the event time, all it knows of that is the watermark when they came.
      watermark = Math.min(watermark, this.#spec.eventTime === undefined ? group.watermark : group.least);
      caughtUpAt = Math.min(caughtUpAt, group.caughtUpAt);
    }
    const isEmpty = this.#waiting.rowCount === 0;
    if (this.#corrections !== undefined) watermark = Math.min(watermark, await this.#finalize(this.#corrections));
    else if (isEmpty) this.#rule.forget();
    const { idle, ended } = this.#events;
    this.#sent = {
      watermark: Math.max(this.#sent.watermark, watermark),
      caughtUpAt,
      passedOver: passedOverAt(this.#events.passedOver, caughtUpAt),
      idle: idle && isEmpty,
      ended: ended && isEmpty && !this.#mayStillCorrect(),
    };
    await (this.#partitioned ?? this.#output).advance(this.#sent);
  }
}

/** The rows that stay, and those that go. */
function partition(releases: Uint8Array): [Int32Array, Int32Array] {
  const staying = new Int32Array(releases.length);
  const leaving = new Int32Array(releases.length);
  let stayingCount = 0;
  for (let row = 0; row < releases.length; row++) {
    if (releases[row] === Release.notYet) staying[stayingCount++] = row;
    else leaving[row - stayingCount] = row;
  }
  return [staying.subarray(0, stayingCount), leaving.subarray(0, releases.length - stayingCount)];
}
