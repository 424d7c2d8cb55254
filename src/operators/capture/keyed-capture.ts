import { columnExpr } from '../../expr/expression.js';
import { toByteString } from '../../state/byte-string.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { type Batch, keepRows, rowAt, RowKind, rowRange, withProvenance } from '../../types/batch.js';
import { CHANGE_TIME, type ChangeEvent } from '../../types/change-event.js';
import { compareValues } from '../../types/compare.js';
import type { DataType } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { gatherProvenance } from '../../types/provenance.js';
import { formatTimestamp } from '../../types/time-text.js';
import { formatScalar } from '../../types/value-text.js';
import { compileGroupKeys } from '../aggregate/group-keys.js';
import { GroupTable, packed } from '../aggregate/group-table.js';
import { ValuesBySlot } from '../changes/values-by-slot.js';
import { type Layout, layoutOf, narrowing, positionsIn, type Row } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { ChangeList } from '../rows/change-list.js';
import { rowRank } from '../temporal-join/captured-rows.js';
import { eventsIn, hasTime, isHeartbeat, isTruncate, UNTIMED_DELETE } from './events.js';
import { isBehind, isBehindSnapshot, isSameMoment, logRank, type Moment, momentOf } from './log-order.js';
import { SeenEvents } from './seen-events.js';
import type { CaptureSpec } from './spec.js';

/** A key's latest change. A truncate ends the key but leaves its row, which a change from before it may yet need. */
type LatestChange = readonly [moment: Moment, isSnapshot: boolean, fate: 'live' | 'truncated' | 'deleted', row: Row];

/**
 * With the last truncate after it that has become a version of the key, which format version 1 did not store, and with
 * its row's hash if its event gave one.
 */
type Latest =
  | LatestChange
  | readonly [...LatestChange, ending: Moment | null]
  | readonly [...LatestChange, ending: Moment | null, rowHash: number | null];

/** The row that the last delete took away. A change of key is that delete and a create at the same moment. */
type Deleted = readonly [moment: Moment, row: Row];

/** One event about one key. */
interface Change {
  readonly slot: number;
  /** The key's id among the seen events. */
  readonly key: number;
  readonly event: ChangeEvent;
  readonly moment: Moment;
  readonly kind: number;
  readonly row: Row;
}

const NO_PREVIOUS =
  'was left out as unchanged, and the change before it has not been read; read the table from its snapshot on, or set REPLICA IDENTITY FULL';

/** Remembers each key's latest row and its events, and so mends what a log of changes leaves out or says twice. */
export class KeyedCapture implements Operator {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: CaptureSpec;
  readonly #input: Layout;
  readonly #keysOf: (batch: Batch) => PackedKeys;
  readonly #types: readonly DataType[];
  readonly #isField: readonly boolean[];
  /** Positions in a row, or -1. */
  readonly #columns: Readonly<Record<'changed' | 'rank' | 'start', number>>;
  /** The positions of the dimension's key, if that is not the table's. */
  readonly #joinedBy: readonly number[];
  readonly #narrow: (batch: Batch) => Batch;
  readonly #changes: ChangeList;
  readonly #latest = new ValuesBySlot<Latest>();
  readonly #table: GroupTable;
  readonly #seen: SeenEvents;
  readonly #valueState: ValueState<[greatestTime: number, truncates: readonly Moment[], deleted: Deleted | null]>;
  #greatestTime = -Infinity;
  /** In the order in which they were made. */
  #truncates: readonly Moment[] = [];
  #deleted: Deleted | null = null;
  /** The source's, as it read the event in hand. */
  #watermark = -Infinity;

  constructor(output: Output, context: OperatorContext, name: string, spec: CaptureSpec, input: Layout) {
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#input = input;
    this.#keysOf = compileGroupKeys(spec.keys.map(columnExpr), input, context.env);
    this.#types = spec.output.map(({ type }) => type);
    this.#isField = spec.output.map(({ id }) => spec.fields.some((field) => field.id === id));
    this.#columns = {
      changed: spec.output.findIndex(({ name }, at) => name === CHANGE_TIME && !this.#isField[at]),
      rank: spec.output.findIndex(({ id }) => id === spec.rank?.id),
      start: spec.output.findIndex(({ id }) => id === spec.start?.id),
    };
    this.#joinedBy = positionsIn(layoutOf(spec.output), layoutOf(spec.joinedBy ?? []));
    this.#narrow = narrowing(input, layoutOf(spec.output));
    this.#changes = new ChangeList(spec.output);
    this.#table = new GroupTable(context, name, this.#latest, spec.limits);
    this.#seen = new SeenEvents(context.storage, `${name}/events`);
    this.#valueState = new ValueState(context.storage, `${name}/progress`);
  }

  async restore(): Promise<void> {
    await this.#table.restore();
    [this.#greatestTime, this.#truncates, this.#deleted] = (await this.#valueState.load()) ?? [-Infinity, [], null];
  }

  async push(_: number, batch: Batch): Promise<void> {
    const events = eventsIn(batch, this.#input, this.#spec);
    let from = 0;
    for (let at = 0; at <= batch.length; at++) {
      if (at < batch.length && !isTruncate(events[at])) continue;
      const rows = rowRange(from, at).filter((row) => !isHeartbeat(events[row]));
      if (rows.length > 0) await this.#change(keepRows(batch, rows));
      if (at < batch.length) await this.#truncate(events[at], batch.watermarks?.[at] ?? -Infinity);
      from = at + 1;
    }
    const horizon = this.#greatestTime - this.#spec.retentionMs;
    if (this.#context.streaming && horizon > -Infinity) await this.#seen.forget(horizon, batch.length);
  }

  advance(_: number, progress: Progress): Promise<void> {
    return this.#output.advance(progress);
  }

  tick(): Promise<void> {
    return this.#table.expire();
  }

  snapshot(): void {
    this.#table.flush();
    this.#valueState.save([this.#greatestTime, this.#truncates, this.#deleted]);
  }

  async #change(batch: Batch): Promise<void> {
    const packedKeys = this.#keysOf(batch);
    const { slots } = await this.#table.open(packedKeys);
    const keys = await this.#seen.load(packedKeys);
    const events = eventsIn(batch, this.#input, this.#spec);
    const shown = this.#narrow(batch);
    const causes: number[] = [];
    for (let at = 0; at < batch.length; at++) {
      const [event, kind] = [events[at], batch.kinds?.[at] ?? RowKind.insert];
      const moment = momentOf(event);
      if (kind === RowKind.retract) continue;
      const [, time, , fingerprint, , , mayRecur] = event;
      const isSeen = time !== null && !this.#seen.add(keys[at], moment, fingerprint);
      if (isSeen && !(mayRecur && this.#mayBeNew(event, kind, this.#latest.values[slots[at]]))) {
        this.#context.count('redeliveredChanges', 1);
        continue;
      }
      this.#noteTime(moment);
      this.#watermark = batch.watermarks?.[at] ?? -Infinity;
      const change = { slot: slots[at], key: keys[at], event, moment, kind, row: rowAt(shown, this.#types, at) };
      const problem = kind === RowKind.delete ? this.#delete(change) : this.#upsert(change);
      if (problem !== undefined) this.#reject(problem, batch, at, event);
      while (causes.length < this.#changes.length) causes.push(at);
    }
    this.#table.trim();
    const provenance = batch.provenance && gatherProvenance(batch.provenance, Int32Array.from(causes));
    await this.#output.push(withProvenance(this.#changes.take(), provenance));
  }

  #noteTime([time]: Moment): void {
    if (time > this.#greatestTime && time <= this.#context.believableUpTo()) this.#greatestTime = time;
  }

  /**
   * Whether an event that looks like an earlier one is to be applied, as when a row changes to and fro within a second.
   * It must fit the row as it stands. If it is a second delivery after all, the events that followed it come again too.
   */
  #mayBeNew(event: ChangeEvent, kind: number, latest: Latest | null): boolean {
    const moment = momentOf(event);
    if (latest === null || isOvertaken(moment, latest) || !canFollow(event, kind, latest)) return false;
    const [[time], [[latestTime], , fate]] = [moment, latest];
    return time === latestTime && (fate !== 'truncated' || time === this.#greatestTime);
  }

  /** Returns why the change cannot be made, if it cannot. */
  #upsert(change: Change): string | undefined {
    const { slot, key, event, moment, kind } = change;
    const latest = this.#latest.values[slot];
    const isOld = isOvertaken(moment, latest);
    const keepsVersions = this.#spec.form === 'versions';
    if (isOld && !keepsVersions) return undefined;
    const row = this.#completed(change, this.#rowBefore(moment, latest));
    if (typeof row === 'string') return `column \`${row}\` ${NO_PREVIOUS}`;
    const truncate = this.#truncates.find((each) => isBehind(moment, each));
    const ending = endingAfter(moment, latest);
    if (!isOld) {
      const fate = truncate ? 'truncated' : 'live';
      const rowHash = event[7]?.[1] ?? null;
      this.#latest.values[slot] = [moment, event[0] === 'snapshot', fate, row, ending ?? truncate ?? null, rowHash];
    }
    if (!keepsVersions) {
      this.#replace(latest, truncate ? undefined : row);
      return undefined;
    }
    const isLate = isOld || ending !== null;
    // Of two rows that differ in the dimension's key, the later ends the earlier.
    const isMoved = latest !== null && this.#differInJoinKey(latest[3], row);
    if (isMoved && !isOld && latest[2] === 'live') this.#emit(slot, RowKind.delete, latest[3], moment, isLate);
    this.#emit(slot, kind, row, moment, isLate);
    if (isMoved && isOld) this.#emit(slot, RowKind.delete, row, latest[0], true);
    if (truncate && (!isOld || this.#seen.isEndedBy(key, truncate)))
      this.#emit(slot, RowKind.delete, row, truncate, isLate, -Infinity);
    return undefined;
  }

  #delete({ slot, event, moment, row }: Change): string | undefined {
    const latest = this.#latest.values[slot];
    const keepsVersions = this.#spec.form === 'versions';
    if (keepsVersions && !hasTime(event)) return UNTIMED_DELETE;
    const isOld = isOvertaken(moment, latest);
    const previous = this.#rowBefore(moment, latest);
    const ending = endingAfter(moment, latest);
    if (!isOld) this.#latest.values[slot] = [moment, false, 'deleted', row, ending];
    this.#deleted = previous && [moment, previous];
    // A view of the table may find its key or its filter in any column.
    if (keepsVersions) {
      const whole = previous?.map((value, at) => (this.#isField[at] ? value : row[at])) ?? row;
      this.#emit(slot, RowKind.delete, whole, moment, isOld || ending !== null);
    } else if (!isOld) {
      this.#replace(latest, undefined);
    }
    return undefined;
  }

  #differInJoinKey(a: Row, b: Row): boolean {
    return this.#joinedBy.some((at) =>
      a[at] === null || b[at] === null ? a[at] !== b[at] : compareValues(this.#types[at])(a[at], b[at]) !== 0,
    );
  }

  /** The row that a change at this moment replaces, if that is known. */
  #rowBefore(moment: Moment, latest: Latest | null): Row | null {
    if (latest === null || isOvertaken(moment, latest)) return null;
    const [since, , fate, row] = latest;
    return fate === 'deleted' || (fate === 'truncated' && this.#isTruncatedBetween(since, moment)) ? null : row;
  }

  #isTruncatedBetween(from: Moment, to: Moment): boolean {
    return this.#truncates.some((each) => !isBehind(each, from) && !isBehind(to, each) && each !== to);
  }

  /** The row with its unchanged columns filled in, or else the name of one that cannot be. */
  #completed({ event, moment, kind, row }: Change, own: Row | null): Row | string {
    const { output } = this.#spec;
    const [, , , , unchanged] = event;
    if (unchanged === null) return row;
    const isLeftOut = (at: number): boolean => this.#isField[at] && unchanged.includes(output[at].name);
    const first = row.findIndex((_, at) => isLeftOut(at));
    if (first < 0) return row;
    const deleted = this.#deleted;
    const isMoved = kind === RowKind.insert && deleted !== null && isSameMoment(deleted[0], moment);
    const previous = isMoved ? deleted[1] : own;
    return previous ? row.map((value, at) => (isLeftOut(at) ? previous[at] : value)) : output[first].name;
  }

  async #truncate(event: ChangeEvent, watermark: number): Promise<void> {
    const [truncate, [, time, , , , , mayRecur]] = [momentOf(event), event];
    const isSeen = mayRecur
      ? time !== this.#greatestTime && this.#truncates.some(([each]) => each === time)
      : this.#truncates.some((each) => isSameMoment(each, truncate));
    if (isSeen) return this.#context.count('redeliveredChanges', 1);
    this.#noteTime(truncate);
    const before = this.#truncates.filter((each) => !isBehind(truncate, each));
    this.#truncates = [...before, truncate, ...this.#truncates.filter((each) => !before.includes(each))];
    this.#watermark = watermark;
    for await (const slots of this.#table.all()) {
      const keys = await this.#seen.load(packed(slots.map((slot) => toByteString(this.#table.keyOf(slot)))));
      slots.forEach((slot, at) => this.#truncateKey(slot, keys[at], truncate));
      await this.#output.push(this.#changes.take());
    }
    this.#table.trim();
  }

  #truncateKey(slot: number, key: number, truncate: Moment): void {
    const latest = this.#latest.values[slot];
    if (latest === null) return;
    const [moment, isSnapshot, fate, row] = latest;
    const keepsVersions = this.#spec.form === 'versions';
    if (isBehind(truncate, moment)) {
      // The key has changed since, so only its history gains an end.
      if (keepsVersions && this.#seen.isEndedBy(key, truncate)) this.#emit(slot, RowKind.delete, row, truncate, true);
      return;
    }
    if (fate === 'deleted' || (fate === 'truncated' && this.#isTruncatedBetween(moment, truncate))) return;
    const ending = endingAfter(truncate, latest);
    this.#latest.values[slot] = [moment, isSnapshot, 'truncated', row, ending ?? truncate];
    this.#table.setDue(slot, this.#table.dueOf(slot));
    if (keepsVersions) this.#emit(slot, RowKind.delete, row, truncate, ending !== null);
    else this.#replace(latest, undefined);
  }

  #replace(latest: Latest | null, after: Row | undefined): void {
    this.#changes.replace(liveRowOf(latest), after, this.#watermark);
  }

  /** Hands on a version. It is late if one that comes after it in the log has been handed on. */
  #emit(slot: number, kind: number, row: Row, moment: Moment, isLate: boolean, watermark = this.#watermark): void {
    const { changed, rank, start } = this.#columns;
    const version = row.slice();
    const time = moment[0];
    if (changed >= 0 && !Number.isNaN(time) && (kind === RowKind.delete || row[start] === null))
      version[changed] = time;
    if (rank >= 0 && this.#spec.joinedBy) version[rank] = rowRank(this.#table.keyOf(slot), isLate);
    else if (rank >= 0) version[rank] = logRank(moment, isLate);
    this.#changes.add(kind, version, watermark);
  }

  #reject(reason: string, batch: Batch, at: number, [, time]: ChangeEvent): void {
    const { table, keys } = this.#spec;
    const keyed = narrowing(this.#input, layoutOf(keys))(batch);
    const types = keys.map(({ type }) => type);
    const key = rowAt(keyed, types, at).map(
      (value, part) => `${keys[part].name} = ${formatScalar(value, types[part])}`,
    );
    const text = `the change of ${key.join(', ')}${time === null ? '' : ` at ${formatTimestamp(time)}Z`}`;
    const { reject } = this.#context;
    if (reject) return reject({ table, reason, text });
    throw new AsofError(
      'input',
      `${table}, ${text}: ${reason}\nTo set such changes aside and go on, add --rejects FILE.`,
    );
  }
}

function liveRowOf(latest: Latest | null): Row | undefined {
  if (latest === null) return undefined;
  const [, , fate, row] = latest;
  return fate === 'live' ? row : undefined;
}

/** Whether a database can make the change next: it creates only a row that is not there, and changes the one that is. */
function canFollow([op, , , , , , , rowHashes]: ChangeEvent, kind: number, latest: Latest): boolean {
  if (op === 'snapshot') return true;
  const [, , fate, , , rowHash = null] = latest;
  if (kind === RowKind.insert) return fate !== 'live';
  const before = rowHashes?.[0] ?? null;
  return fate === 'live' && (before === null || rowHash === null || before === rowHash);
}

/** Whether the key has had a later change already. */
function isOvertaken(moment: Moment, latest: Latest | null): boolean {
  if (latest === null) return false;
  const isSnapshot = latest[1];
  return isSnapshot ? isBehindSnapshot(moment, latest[0]) : isBehind(moment, latest[0]);
}

/** The truncate that has ended the key's versions, if it comes after this moment. */
function endingAfter(moment: Moment, latest: Latest | null): Moment | null {
  const ending = latest?.[4];
  return ending && isBehind(moment, ending) ? ending : null;
}
