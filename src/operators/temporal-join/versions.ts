import type { PackedKeys } from '../../state/rows/column-keys.js';
import { PartitionedVersions } from '../../state/versions/partitioned-versions.js';
import type { VersionTable } from '../../state/versions/version-table.js';
import type { Column } from '../../types/column.js';
import type { DimensionRules } from './rules.js';
import type { Times } from './times.js';

/** What a join needs of its versioned table. */
export interface Versions {
  readonly table: VersionTable;
  /** Set if the versions lie there, and not in `table`. That is settled once the dimension has ended. */
  readonly partitioned?: PartitionedVersions | undefined;
  readonly rules: DimensionRules;
  readonly storedKinds: readonly Column['kind'][];
  /** Nothing before this time is asked for, so a key's older history counts as pruned whether or not it has gone. */
  readonly horizon: number;
  /** The greatest horizon that a sweep has had. `horizon` falls back for a late event, but what is pruned stays so. */
  readonly prunedUpTo?: number;
  /** The time of the clock when its latest row came. */
  readonly lastRowAt: number;
  /** The greatest time of a version so far. In batch mode it is kept only where the end is a pause. */
  readonly latestTime: number;
  /** Keeps the history that a join can still ask for: that from `oldestTime()` on. */
  retainFor(oldestTime: () => number): void;
  /** A join cannot put its events off, so the versions must not go to partitions. Called before any row has come. */
  answerAtOnce(): void;
  /** Events up to this time have been joined without waiting for the watermark. */
  noteJoinedUpTo(time: number): void;
  /** In stream mode, calls `listener` after each change. */
  onChange(listener: (changes: VersionChanges) => Promise<void>): void;
}

/** The keys and times of rows that have been put, which last only for the call. */
export type VersionChanges = { readonly keys: PackedKeys; readonly times: Times } | 'every key';
