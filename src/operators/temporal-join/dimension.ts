import { compileExpression } from '../../expr/compile.js';
import type { Expr } from '../../expr/expression.js';
import type { Reservation } from '../../state/memory/budget.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import { PartitionedSource } from '../../state/versions/partitioned-source.js';
import { PartitionedVersions, type Placement } from '../../state/versions/partitioned-versions.js';
import { TILE_ROWS } from '../../state/versions/prefetch.js';
import { spillToCache } from '../../state/versions/spill-cache.js';
import { NewVersion } from '../../state/versions/version-index.js';
import { Role } from '../../state/versions/version-records.js';
import type { VersionTable } from '../../state/versions/version-table.js';
import { type Batch, RowKind } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import { isOpenEnd } from '../../types/calendar.js';
import { type Column, columnKindOf, type NumberColumn } from '../../types/column.js';
import { type DataType, isMoment } from '../../types/data-type.js';
import { placeAt } from '../../types/provenance.js';
import { Arena, type Allocator } from '../../types/allocator.js';
import { type Layout, layoutOf, pickColumns, positionsIn } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import { StepMaps } from '../rows/step-maps.js';
import { textAt } from '../rows/byte-strings.js';
import { inTurns } from '../rows/partitioned-join.js';
import { CapturedRows, isRowRank } from './captured-rows.js';
import { compileKeys } from './keys.js';
import { placeInLogOrder } from './log-order.js';
import { type DimensionRules, ENDS_BEFORE_STARTS, type LogFollowing } from './rules.js';
import type { SharedDimension } from './shared-dimension.js';
import { compileTimes, instantWatermarkIn, StreamTime, type Times, withWatermarks } from './times.js';
import type { VersionChanges, Versions } from './versions.js';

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

/** Takes the version that a row of a batch makes. False if a later change hides it altogether. */
type Put = (row: number, version: NewVersion, followsLoss: boolean) => boolean;

/** What a table that has spilled uses of a budget that is larger, or has no limit. */
const WORKING_BYTES_MAX = 2 ** 31;

const NO_KEYS = new Int32Array(0);

/**
 * Keeps the versions of a table for the joins against it. It hands on no rows, only how far its versions are known to
 * be complete. History is pruned as versions arrive, so a table that has been read to its end loses no more.
 *
 * Past its part of the memory budget, a table that is read first goes to partitions on disk, which the joins then pass
 * over. Any other must answer at once, and so becomes a cache in front of spill files.
 */
export class Dimension implements Operator, Versions {
  readonly keepsNoBatch = true;
  table: VersionTable;
  partitioned: PartitionedVersions | undefined;
  readonly rules: DimensionRules;
  readonly storedKinds: readonly Column['kind'][];
  prunedUpTo = -Infinity;
  lastRowAt = -Infinity;
  lateVersions = 0;
  unusableVersions = 0;

  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #store: string;
  /** Absent if the versions are in a back end. */
  readonly #reservation: Reservation | undefined;
  readonly #placement: Placement;
  readonly #keysOf: (batch: Batch, times: Times, allocator: Allocator) => PackedKeys;
  readonly #timesOf: (batch: Batch) => Times;
  readonly #endsOf: ((batch: Batch) => Times) | undefined;
  readonly #ranksOf: ((batch: Batch) => Column) | undefined;
  readonly #storedPositions: readonly number[];
  readonly #timesAreMoments: boolean;
  readonly #followsLog: boolean;
  readonly #capturedRows: CapturedRows | undefined;
  readonly #valueState: ValueState<[streamTime: number, joinedUpTo: number]>;
  readonly #oldestTimes: (() => number)[] = [];
  readonly #listeners: ((changes: VersionChanges) => Promise<void>)[] = [];
  readonly #toInstant: ((local: number) => number) | undefined;
  readonly #allocator = new Arena();
  readonly #streamTime = new StreamTime();
  readonly #version = new NewVersion();
  #answersAtOnce: boolean;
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
    this.#store = spec.store;
    this.#answersAtOnce = context.streaming && !spec.rules.isReadFirst;
    this.#reservation = storage.hasBackend ? undefined : context.memory.reserve();
    this.#placement = {
      isOrdered: spec.followsLog === 'by-key',
      versionsMax: spec.rules.currentOnly ? 1 : context.streaming ? spec.rules.versionsMax : Infinity,
      place: (table, key, version, followsLoss) => this.#place(table, key, version, followsLoss),
    };
    this.#toInstant = spec.rules.hasLocalWatermark ? instantWatermarkIn(env) : undefined;
    this.#keysOf = compileKeys(spec.keys, input, env);
    this.#timesOf = compileTimes(spec.time, input, env, 0);
    this.#endsOf = spec.end && compileTimes(spec.end, input, env, Infinity);
    this.#ranksOf = spec.splitRank && compileExpression(spec.splitRank, input, env);
    this.#storedPositions = positionsIn(input, layoutOf(spec.stored));
    this.#timesAreMoments = spec.time !== undefined && isMoment(spec.time.type);
    this.#followsLog = spec.followsLog !== undefined;
    this.#capturedRows =
      spec.followsLog === 'by-row'
        ? new CapturedRows(new StepMaps(context, spec.name, 'a join').open('rows'))
        : undefined;
    this.#valueState = new ValueState(storage, `${spec.name}/progress`);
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

  get versionCount(): number {
    return (this.partitioned ?? this.table.index).versionCount;
  }

  /** What it has in memory. */
  get byteCount(): number {
    return (this.partitioned ?? this).table.index.byteCount;
  }

  /** Whether it has ended, and all of it is in memory. */
  get canBeShared(): boolean {
    return this.#input.ended && this.table.isResident && this.partitioned === undefined;
  }

  /** Moves the index into memory that other threads can read. */
  share(): SharedDimension | undefined {
    if (!this.canBeShared) return undefined;
    return { index: this.table.index.share(), rules: this.rules, storedKinds: this.storedKinds };
  }

  retainFor(oldestTime: () => number): void {
    this.#oldestTimes.push(oldestTime);
  }

  answerAtOnce(): void {
    this.#answersAtOnce = true;
  }

  noteJoinedUpTo(time: number): void {
    this.#joinedUpTo = Math.max(this.#joinedUpTo, time);
  }

  onChange(listener: (changes: VersionChanges) => Promise<void>): void {
    this.#listeners.push(listener);
  }

  async restore(): Promise<void> {
    [this.#streamTime.greatest, this.#joinedUpTo] = (await this.#valueState.load()) ?? [-Infinity, -Infinity];
  }

  async push(_: number, batch: Batch): Promise<void> {
    this.#allocator.clear();
    const own = this.#timesOf(batch);
    // The log's order may move a version's start.
    const times = this.#followsLog ? { ...own, values: own.values.slice(0, batch.length) } : own;
    const ends = this.#endsOf?.(batch);
    const packedKeys = this.#keysOf(batch, times, this.#allocator);
    const keys = this.partitioned ? NO_KEYS : await this.table.load(packedKeys, true, this.#allocator);
    const put = this.partitioned ? putterInto(this.partitioned, packedKeys) : this.#putter(batch, keys);
    const captured = this.#putAll(batch, packedKeys, times, ends, put);
    const isRestated = await this.#putCaptured(captured, packedKeys, times, put);
    const { versionsMax } = this.#placement;
    if (versionsMax < Infinity) this.table.capAll(keys, versionsMax);
    this.#keepToBudget();
    if (this.#context.pause) this.#streamTime.observe(times, batch.length, Infinity);
    if (!this.#context.streaming || this.#context.pause) return;

    this.lastRowAt = this.#context.now();
    if (!this.rules.currentOnly)
      this.lateVersions += this.#countLate(withWatermarks(batch, this.#toInstant), times, ends);
    this.#streamTime.observe(times, batch.length, this.#timesAreMoments ? this.#context.believableUpTo() : Infinity);
    for (const listener of this.#listeners) await listener(isRestated ? 'every key' : { keys: packedKeys, times });
    // Versions that have yet to come are not pruned, so an event that waits for them still finds them.
    const horizon = Math.min(this.horizon, this.latestTime + 1);
    this.prunedUpTo = Math.max(this.prunedUpTo, horizon);
    if (horizon > -Infinity) await this.table.sweep(horizon, batch.length);
    await this.#output.advance(this.#progress());
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (progress.ended && !this.#input.ended) await this.#seal();
    const instant = this.#toInstant?.(progress.watermark);
    this.#input =
      instant === undefined ? progress : { ...progress, watermark: Math.max(this.#input.watermark, instant) };
    await this.#output.advance(this.#progress());
  }

  snapshot(): void {
    this.#valueState.save([this.#streamTime.greatest, this.#joinedUpTo]);
  }

  #progress(): Progress {
    const input = this.#input;
    if (!this.#context.streaming || this.rules.isReadFirst) return input.ended ? input : NO_PROGRESS;
    if (this.rules.watermark === 'declared') return input;
    const isFollowed = this.rules.watermark === 'implied' && input.caughtUpAt > -Infinity;
    return { ...input, watermark: isFollowed ? this.#streamTime.greatest : -Infinity };
  }

  async #seal(): Promise<void> {
    if (this.partitioned !== undefined) return inTurns(this.partitioned.seal());
    // Other threads may share the index from now on, and cannot prune a key when they look it up.
    if (this.table.isResident && this.prunedUpTo > -Infinity) await this.table.sweep(this.prunedUpTo, Infinity);
    this.table.seal();
    if (this.table.isResident) this.#reservation?.resize(this.table.index.usedBytes);
  }

  #keepToBudget(): void {
    const { index, isResident } = this.table;
    if (this.partitioned !== undefined || !isResident) return;
    if (this.#reservation?.resize(index.peakBytes) === false || index.isFull) this.spill();
  }

  /** Moves the versions to disk, unless they are there. Call it before the end of the input. */
  spill(): void {
    const { table } = this;
    const reservation = this.#reservation;
    if (reservation === undefined || this.partitioned !== undefined || !table.isResident) return;
    const { memory, storage } = this.#context;
    const bytes = Math.min(reservation.allowance(), WORKING_BYTES_MAX);
    // Queries may read the table after the task is over, so its files last as long as the storage.
    const own = memory.lastingPart(bytes);
    if (this.#answersAtOnce) {
      const cache = spillToCache(own, 'a join', table);
      this.table = cache.table;
      storage.noteSpilled(this.#store, cache.source, own);
      reservation.resize(bytes);
    } else {
      this.partitioned = new PartitionedVersions(own, 'a join', table, this.#placement);
      storage.noteSpilled(this.#store, new PartitionedSource(this.partitioned), own);
      reservation.resize(bytes / 2);
    }
    table.discard();
  }

  /** Puts the versions of a batch into `table`, in which `keys` are the ids of its rows. */
  #putter(batch: Batch, keys: Int32Array): Put {
    const { streaming } = this.#context;
    const { table } = this;
    // In batch mode nothing is looked up before the last version has come.
    if (!streaming && table.isResident && !this.rules.currentOnly && !this.#followsLog && !mayFollowLoss(batch)) {
      return (row, version) => {
        table.index.defer(keys[row], version);
        return true;
      };
    }
    if (mayFollowLoss(batch)) table.settle();
    let prefetchedTo = 0;
    return (row, version, followsLoss) => {
      if (row >= prefetchedTo)
        table.index.prefetchEnds(keys, row, (prefetchedTo = Math.min(keys.length, row + TILE_ROWS)));
      return this.#place(table, keys[row], version, followsLoss);
    };
  }

  #place(table: VersionTable, key: number, version: NewVersion, followsLoss: boolean): boolean {
    if (this.#placement.isOrdered && !placeInLogOrder(table, key, version)) return false;
    // What the key had before the first version that its log still holds is gone, and so not `before-first`.
    if (followsLoss && table.index.countOf(key) === 0)
      table.index.addLoss(key, version.time, version.fine, version.time);
    table.put(key, version);
    return true;
  }

  /** Returns the changes that are left for `#putCaptured`, by their rows in the batch. */
  #putAll(
    batch: Batch,
    { nulls }: PackedKeys,
    times: Times,
    ends: Times | undefined,
    put: Put,
  ): Map<number, NewVersion> {
    const { kinds, provenance } = batch;
    const captured = new Map<number, NewVersion>();
    const { bytes, offsets } = encodeRows(
      pickColumns(batch.columns, this.#storedPositions),
      batch.length,
      this.#allocator,
    );
    const ranks = (this.#ranksOf?.(batch) as NumberColumn | undefined)?.values;
    const version = this.#version;
    version.payload = bytes;
    let reversed = 0;
    const checksLoss = this.#capturedRows === undefined && mayFollowLoss(batch);
    const { isOrdered } = this.#placement;
    for (let row = 0; row < batch.length; row++) {
      // The old image of an update says nothing that its history does not.
      if (kinds !== null && kinds[row] === RowKind.retract) continue;
      if (nulls[row] === 1) {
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
      if (this.#capturedRows !== undefined && isRowRank(version.rank)) {
        captured.set(row, Object.assign(new NewVersion(), version));
      } else {
        const isPut = put(row, version, checksLoss && placeAt(provenance, row)?.source.followsLoss === true);
        if (isPut && isOrdered) times.values[row] = version.time;
      }
    }
    if (reversed > 0) this.#context.count(ENDS_BEFORE_STARTS, reversed);
    return captured;
  }

  /** Says whether some change has made a version at a second time too. */
  async #putCaptured(
    changes: ReadonlyMap<number, NewVersion>,
    packedKeys: PackedKeys,
    times: Times,
    put: Put,
  ): Promise<boolean> {
    let isRestated = false;
    for (const [row, change] of changes) {
      const versions = (await this.#capturedRows?.versionsFor(textAt(packedKeys, row), change)) ?? [];
      for (const version of versions) put(row, version, false);
      if (versions.length > 0) times.values[row] = versions[0].time;
      isRestated ||= versions.length > 1;
    }
    return isRestated;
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

function mayFollowLoss({ provenance }: Batch): boolean {
  return provenance?.sources.some((source) => source?.followsLoss) ?? false;
}

function putterInto(versions: PartitionedVersions, { bytes, offsets }: PackedKeys): Put {
  const key = { view: viewOf(bytes), from: 0, to: 0 };
  return (row, version, followsLoss) => {
    key.from = offsets[row];
    key.to = offsets[row + 1];
    versions.add(key, version, followsLoss ? Role.rowAfterLoss : Role.row);
    return true;
  };
}
