import { compileExpression } from '../../expr/compile.js';
import type { Expr } from '../../expr/expression.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import { TILE_ROWS } from '../../state/versions/prefetch.js';
import { NewVersion } from '../../state/versions/version-index.js';
import type { VersionTable } from '../../state/versions/version-table.js';
import { type Batch, RowKind } from '../../types/batch.js';
import { isOpenEnd } from '../../types/calendar.js';
import { type Column, columnKindOf, type NumberColumn } from '../../types/column.js';
import { type DataType, isMoment } from '../../types/data-type.js';
import { placeAt } from '../../types/provenance.js';
import { ReusedRoom, type Room } from '../../types/room.js';
import { type Layout, layoutOf, pickColumns, positionsIn } from '../layout.js';
import { Memo } from '../memo.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import { textAt } from '../rows/byte-strings.js';
import { CapturedRows, isRowRank } from './captured-rows.js';
import { compileKeys } from './keys.js';
import { placeInLogOrder } from './log-order.js';
import { type DimensionRules, ENDS_BEFORE_STARTS, type LogFollowing } from './rules.js';
import type { SharedDimension } from './shared-dimension.js';
import { compileTimes, instantWatermarkIn, StreamTime, type Times, withWatermarks } from './times.js';

export interface DimensionSpec {
  /** Its versions are stored under `store`, and the rest of its state under `name`. */
  readonly store: string;
  readonly name: string;
  readonly keys: readonly Expr[];
  readonly time?: Expr;
  readonly end?: Expr;
  readonly splitRank?: Expr;
  readonly followsLog?: LogFollowing;
  readonly stored: readonly { readonly id: number; readonly type: DataType }[];
  readonly rules: DimensionRules;
}

/** The keys and times of rows that have been put, which last only for the call. */
export type VersionChanges = { readonly keys: PackedKeys; readonly times: Times } | 'every key';

/** What a join needs of its versioned table. */
export interface Versions {
  readonly table: VersionTable;
  readonly rules: DimensionRules;
  readonly storedKinds: readonly Column['kind'][];
  /** Nothing before this time is asked for, so a key's older history counts as pruned whether or not it has gone. */
  readonly horizon: number;
  /** The time of the clock when its latest row came. */
  readonly lastRowAt: number;
  /** The greatest time of a version so far. In batch mode it is kept only where the end is a pause. */
  readonly latestTime: number;
  /** Keeps the history that a join can still ask for: that from `oldestTime()` on. */
  retainFor(oldestTime: () => number): void;
  /** Events up to this time have been joined without waiting for the watermark. */
  noteJoinedUpTo(time: number): void;
  /** In stream mode, calls `listener` after each change. */
  onChange(listener: (changes: VersionChanges) => Promise<void>): void;
}

/**
 * Keeps the versions of a table for the joins against it. It hands on no rows, only how far its versions are known to
 * be complete. History is pruned as versions arrive, so a table that has been read to its end loses no more.
 */
export class Dimension implements Operator, Versions {
  readonly keepsNoBatch = true;
  readonly table: VersionTable;
  readonly rules: DimensionRules;
  readonly storedKinds: readonly Column['kind'][];
  lastRowAt = -Infinity;
  lateVersions = 0;
  unusableVersions = 0;

  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #keysOf: (batch: Batch, times: Times, room: Room) => PackedKeys;
  readonly #timesOf: (batch: Batch) => Times;
  readonly #endsOf: ((batch: Batch) => Times) | undefined;
  readonly #ranksOf: ((batch: Batch) => Column) | undefined;
  readonly #storedPositions: readonly number[];
  readonly #timesAreMoments: boolean;
  readonly #followsLog: boolean;
  readonly #capturedRows: CapturedRows | undefined;
  readonly #memo: Memo<[streamTime: number, joinedUpTo: number]>;
  readonly #oldestTimes: (() => number)[] = [];
  readonly #listeners: ((changes: VersionChanges) => Promise<void>)[] = [];
  readonly #toInstant: ((local: number) => number) | undefined;
  readonly #room = new ReusedRoom();
  readonly #streamTime = new StreamTime();
  readonly #version = new NewVersion();
  #joinedUpTo = -Infinity;
  #input = NO_PROGRESS;

  constructor(output: Output, context: OperatorContext, spec: DimensionSpec, input: Layout) {
    const { env, storage } = context;
    this.table = storage.versions(spec.store, { hasEnds: spec.end !== undefined, keepsTies: spec.rules.keepsTies });
    // The rows of earlier runs are checked against all of it before any event is joined.
    this.rules = context.pause ? { ...spec.rules, isReadFirst: true } : spec.rules;
    this.storedKinds = spec.stored.map(({ type }) => columnKindOf(type));
    this.#output = output;
    this.#context = context;
    this.#toInstant = spec.rules.hasLocalWatermark ? instantWatermarkIn(env) : undefined;
    this.#keysOf = compileKeys(spec.keys, input, env);
    this.#timesOf = compileTimes(spec.time, input, env, 0);
    this.#endsOf = spec.end && compileTimes(spec.end, input, env, Infinity);
    this.#ranksOf = spec.splitRank && compileExpression(spec.splitRank, input, env);
    this.#storedPositions = positionsIn(input, layoutOf(spec.stored));
    this.#timesAreMoments = spec.time !== undefined && isMoment(spec.time.type);
    this.#followsLog = spec.followsLog !== undefined;
    this.#capturedRows = spec.followsLog === 'by-row' ? new CapturedRows(storage, spec.name) : undefined;
    this.#memo = new Memo(storage, `${spec.name}/progress`);
  }

  get horizon(): number {
    const { retentionMs, keepsTies, isReadFirst } = this.rules;
    if (isReadFirst) return -Infinity;
    // Where a failed condition falls back to older rows, any of them can still match.
    if (!this.#context.streaming || this.#input.ended || keepsTies || retentionMs === Infinity) return -Infinity;
    return Math.min(...this.#oldestTimes.map((oldestTime) => oldestTime())) - retentionMs;
  }

  get latestTime(): number {
    return this.#streamTime.greatest;
  }

  /** Whether it has ended, and all of it is in memory. */
  get canBeShared(): boolean {
    return this.#input.ended && this.table.isResident;
  }

  /** Moves the index into memory that other threads can read. */
  share(): SharedDimension | undefined {
    if (!this.canBeShared) return undefined;
    return { index: this.table.index.share(), rules: this.rules, storedKinds: this.storedKinds };
  }

  retainFor(oldestTime: () => number): void {
    this.#oldestTimes.push(oldestTime);
  }

  noteJoinedUpTo(time: number): void {
    this.#joinedUpTo = Math.max(this.#joinedUpTo, time);
  }

  onChange(listener: (changes: VersionChanges) => Promise<void>): void {
    this.#listeners.push(listener);
  }

  async restore(): Promise<void> {
    [this.#streamTime.greatest, this.#joinedUpTo] = (await this.#memo.load()) ?? [-Infinity, -Infinity];
  }

  async push(_: number, batch: Batch): Promise<void> {
    this.#room.clear();
    const own = this.#timesOf(batch);
    // The log's order may move a version's start.
    const times = this.#followsLog ? { ...own, values: own.values.slice(0, batch.length) } : own;
    const ends = this.#endsOf?.(batch);
    const packedKeys = this.#keysOf(batch, times, this.#room);
    const keys = await this.table.load(packedKeys, true, this.#room);
    const captured = this.#putAll(batch, keys, times, ends);
    const isRestated = await this.#putCaptured(captured, keys, packedKeys, times);
    this.#cap(keys);
    if (this.#context.pause) this.#streamTime.observe(times, batch.length, Infinity);
    if (!this.#context.streaming || this.#context.pause) return;

    this.lastRowAt = this.#context.now();
    if (!this.rules.currentOnly)
      this.lateVersions += this.#countLate(withWatermarks(batch, this.#toInstant), times, ends);
    this.#streamTime.observe(times, batch.length, this.#timesAreMoments ? this.#context.believableUpTo() : Infinity);
    for (const listener of this.#listeners) await listener(isRestated ? 'every key' : { keys: packedKeys, times });
    const { horizon } = this;
    if (horizon > -Infinity) await this.table.sweep(horizon, batch.length);
    await this.#output.advance(this.#progress());
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (progress.ended && !this.#input.ended) this.table.seal();
    const instant = this.#toInstant?.(progress.watermark);
    this.#input =
      instant === undefined ? progress : { ...progress, watermark: Math.max(this.#input.watermark, instant) };
    await this.#output.advance(this.#progress());
  }

  snapshot(): void {
    this.#memo.save([this.#streamTime.greatest, this.#joinedUpTo]);
  }

  #progress(): Progress {
    const input = this.#input;
    if (!this.#context.streaming || this.rules.isReadFirst) return input.ended ? input : NO_PROGRESS;
    if (this.rules.watermark === 'declared') return input;
    const isFollowed = this.rules.watermark === 'implied' && input.caughtUpAt > -Infinity;
    return { ...input, watermark: isFollowed ? this.#streamTime.greatest : -Infinity };
  }

  /** Returns the changes that are left for `#putCaptured`, by their rows in the batch. */
  #putAll(batch: Batch, keys: Int32Array, times: Times, ends: Times | undefined): Map<number, NewVersion> {
    const { kinds } = batch;
    const captured = new Map<number, NewVersion>();
    const { bytes, offsets } = encodeRows(pickColumns(batch.columns, this.#storedPositions), batch.length, this.#room);
    const ranks = (this.#ranksOf?.(batch) as NumberColumn | undefined)?.values;
    const version = this.#version;
    version.payload = bytes;
    let reversed = 0;
    const mayFollowLoss = batch.provenance?.sources.some((source) => source?.followsLoss) ?? false;
    if (mayFollowLoss) this.table.settle();
    // In batch mode nothing is looked up before the last version has come.
    const defers =
      !this.#context.streaming &&
      !this.#context.storage.hasBackend &&
      !this.rules.currentOnly &&
      !this.#followsLog &&
      !mayFollowLoss;
    for (let row = 0; row < batch.length; row++) {
      if (!defers && row % TILE_ROWS === 0)
        this.table.index.prefetchEnds(keys, row, Math.min(batch.length, row + TILE_ROWS));
      // The old image of an update says nothing that its history does not.
      if (kinds !== null && kinds[row] === RowKind.retract) continue;
      if (keys[row] < 0) {
        this.unusableVersions++;
        continue;
      }
      version.time = times.values[row];
      version.fine = times.fines === null ? 0 : times.fines[row];
      version.isDelete = kinds !== null && kinds[row] === RowKind.delete;
      version.rank = ranks === undefined ? 0 : ranks[row];
      version.payloadStart = offsets[row];
      version.payloadEnd = version.isDelete ? offsets[row] : offsets[row + 1];
      if (ends !== undefined) {
        const isOpen = ends.nulls[row] === 1;
        version.end = isOpen ? Infinity : ends.values[row];
        version.endFine = isOpen || ends.fines === null ? 0 : ends.fines[row];
        if (!version.isDelete && (version.end - version.time || version.endFine - version.fine) < 0) reversed++;
      }
      if (this.#capturedRows !== undefined) {
        if (isRowRank(version.rank)) captured.set(row, Object.assign(new NewVersion(), version));
        else this.table.put(keys[row], version);
        continue;
      }
      if (this.#followsLog) {
        if (!placeInLogOrder(this.table, keys[row], version)) continue;
        times.values[row] = version.time;
      }
      // What the key had before the first version that its log still holds is gone, and so not `before-first`.
      if (
        mayFollowLoss &&
        this.table.index.countOf(keys[row]) === 0 &&
        placeAt(batch.provenance, row)?.source.followsLoss
      )
        this.table.index.addLoss(keys[row], version.time, version.fine, version.time);
      if (defers) this.table.index.defer(keys[row], version);
      else this.table.put(keys[row], version);
    }
    if (reversed > 0) this.#context.count(ENDS_BEFORE_STARTS, reversed);
    return captured;
  }

  /** Says whether some change has made a version at a second time too. */
  async #putCaptured(
    changes: ReadonlyMap<number, NewVersion>,
    keys: Int32Array,
    packedKeys: PackedKeys,
    times: Times,
  ): Promise<boolean> {
    let isRestated = false;
    for (const [row, change] of changes) {
      const versions = (await this.#capturedRows?.versionsFor(textAt(packedKeys, row), change)) ?? [];
      for (const version of versions) this.table.put(keys[row], version);
      if (versions.length > 0) times.values[row] = versions[0].time;
      isRestated ||= versions.length > 1;
    }
    return isRestated;
  }

  #cap(keys: Int32Array): void {
    const versionsMax = this.rules.currentOnly ? 1 : this.#context.streaming ? this.rules.versionsMax : Infinity;
    if (versionsMax === Infinity) return;
    this.table.settle();
    for (const key of keys) if (key >= 0) this.table.cap(key, versionsMax);
  }

  /** Versions behind the watermark, and those that an event which has already been joined could have matched. */
  #countLate({ length, watermarks }: Batch, { nulls, values }: Times, ends: Times | undefined): number {
    const own = this.rules.watermark === 'declared' && !this.rules.isReadFirst ? watermarks : null;
    const implied = this.rules.watermark === 'implied' ? this.#progress().watermark : -Infinity;
    const joinedUpTo = this.#joinedUpTo;
    let count = 0;
    for (let row = 0; row < length; row++) {
      // A row that ends an old interval ahead of the events changes nothing behind them.
      const endsAhead = ends?.nulls[row] === 0 && ends.values[row] > joinedUpTo && !isOpenEnd(ends.values[row]);
      if (nulls[row] === 1 || endsAhead) continue;
      if (values[row] < (own === null ? implied : own[row]) || values[row] <= joinedUpTo) count++;
    }
    return count;
  }
}
