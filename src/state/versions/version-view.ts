import type { MaybePromise } from '../../types/value.js';
import type { ByteString, KeyRange } from '../byte-string.js';
import { comparePositions, type Position } from './chunk.js';
import { Excerpt } from './histories.js';
import type { Loss } from './losses.js';
import { type MatchRule, match } from './match-rule.js';
import type { MissReason } from './miss-reasons.js';

/** One version, away from the index. */
export interface StoredVersion extends Position {
  /** Its own end on a validity table, and otherwise the start of the next version or delete. Infinity if open. */
  readonly end: number;
  readonly endFine: number;
  readonly isDelete: boolean;
  /** The rank of its split, which settles ties with versions that come later. */
  readonly rank: number;
  readonly payload: Buffer;
}

/** Some neighbouring versions of a key, as they stood at one moment. */
export interface Slice {
  readonly versions: readonly StoredVersion[];
  readonly hasEnds: boolean;
  /** Whether the key has no versions before these. */
  readonly isFirst: boolean;
  readonly next: Position | undefined;
  readonly loss: Loss | undefined;
}

export interface KeyCursor {
  readonly key: ByteString;
  next(): MaybePromise<boolean>;
  /** Does a little of the work that `next` would otherwise do all at once. Says whether more is left. */
  prepare?(): boolean;
  /** All the key's versions, if they came with the key. */
  whole?(): Slice | undefined;
}

/** Where a view reads from: chunks, or an index that holds everything. */
export interface SliceSource {
  /** The slice with the last version at or before `position`, or else the first. Undefined for an unknown key. */
  sliceAt(key: ByteString, position: Position): MaybePromise<Slice | undefined>;
  keys(range: KeyRange, reverse: boolean): KeyCursor;
}

/** Bounds on time, all inclusive. */
export interface HistoryRange {
  readonly from?: number;
  readonly fromFine?: number;
  readonly to?: number;
  readonly toFine?: number;
  readonly reverse?: boolean;
}

const LAST_TIE = 0xffffffff;
const BEFORE_ALL: Position = { time: -Infinity, fine: -(2 ** 31), tie: 0 };

const excerpt = new Excerpt();

/** Read-only queries on a table of versions. It holds a few slices at a time and fills no cache. */
export class VersionView {
  readonly #source: SliceSource;

  constructor(source: SliceSource) {
    this.#source = source;
  }

  /** What the match rule gives for an event of this key, as of its time. At Infinity that is the version with no end. */
  async match(key: ByteString, time: number, fine: number, rule: MatchRule): Promise<StoredVersion | MissReason> {
    const position = { time, fine, tie: LAST_TIE };
    const home = await this.#source.sliceAt(key, position);
    if (home === undefined) return 'unknown-key';
    // Beside the slice of the event, only the furthest that has been read on each side is kept.
    const sides: { earlier?: Slice; later?: Slice } = {};
    for (;;) {
      const { earlier, later } = sides;
      const [{ isFirst, versions: oldest, loss }, { next }] = [earlier ?? home, later ?? home];
      const versions = [...(earlier?.versions ?? []), ...home.versions, ...(later?.versions ?? [])];
      excerpt.restart(home.hasEnds, loss, !isFirst, next !== undefined);
      for (const version of versions) excerpt.add(version);
      const found = match(excerpt, time, fine, rule);
      if (found.kind === 'version') return versions[found.entry];
      if (found.kind === 'miss') return found.reason;
      const isEarlier = found.side === 'earlier';
      const slice = await this.#sliceFrom(key, isEarlier || !next ? justBefore(oldest[0]) : next, isEarlier);
      // A commit in between has taken the versions that were there.
      if (slice === undefined || slice.versions.length === 0) return this.match(key, time, fine, rule);
      sides[found.side] = slice;
    }
  }

  /** From when the key's history is whole, if it has been pruned. */
  async lossOf(key: ByteString): Promise<Loss | undefined> {
    return (await this.#source.sliceAt(key, BEFORE_ALL))?.loss;
  }

  /** All that is stored for a key, with its deletes. */
  async *versions(key: ByteString, reverse = false): AsyncGenerator<StoredVersion, void> {
    const start = reverse ? { time: Infinity, fine: 0, tie: LAST_TIE } : BEFORE_ALL;
    for await (const { versions } of this.#slices(key, start, reverse))
      yield* reverse ? versions.toReversed() : versions;
  }

  /** The versions and deletes that start at or before `to` and end after `from`. */
  async *history(key: ByteString, range: HistoryRange = {}): AsyncGenerator<StoredVersion, void> {
    const { from = -Infinity, fromFine = 0, to = Infinity, toFine = 0, reverse = false } = range;
    const low = { time: from, fine: fromFine, tie: 0 };
    const high = { time: to, fine: toFine, tie: LAST_TIE };
    if (comparePositions(low, high) > 0) return;
    // An interval may start any time before the range and still reach into it.
    const start = reverse ? high : (await this.#source.sliceAt(key, low))?.hasEnds ? BEFORE_ALL : low;
    for await (const { versions, hasEnds, loss } of this.#slices(key, start, reverse)) {
      for (const version of reverse ? versions.toReversed() : versions) {
        if (comparePositions(version, high) > 0) {
          if (!reverse) return;
        } else if (endsAfter(version, from, fromFine) || !isBefore(version, low)) {
          // One that came after its successors were pruned has no known end.
          if (hasEnds || loss === undefined || !isBefore(version, loss)) yield version;
        } else if (reverse && !hasEnds) {
          return;
        }
      }
    }
  }

  sliceAt(key: ByteString, position: Position): MaybePromise<Slice | undefined> {
    return this.#source.sliceAt(key, position);
  }

  /** The keys that have or had a version, in order. */
  keys(range: KeyRange, reverse = false): KeyCursor {
    return this.#source.keys(range, reverse);
  }

  /** A view for the cursor's key alone, which spares a second read of what the cursor holds. */
  narrowedTo(cursor: KeyCursor): VersionView {
    const slice = cursor.whole?.();
    return slice === undefined ? this : new VersionView({ sliceAt: () => slice, keys: () => cursor });
  }

  /** Goes by positions and not by chunks, as a commit may cut the key anew between two steps. */
  async *#slices(key: ByteString, start: Position, reverse: boolean): AsyncGenerator<Slice, void> {
    for (let slice = await this.#source.sliceAt(key, start); slice !== undefined; ) {
      yield slice;
      if (reverse && (slice.isFirst || slice.versions.length === 0)) return;
      const bound = reverse ? justBefore(slice.versions[0]) : slice.next;
      slice = bound && (await this.#sliceFrom(key, bound, reverse));
    }
  }

  /** The slice at a position, with only the versions from there on, or with `reverse` up to there. */
  async #sliceFrom(key: ByteString, bound: Position, reverse: boolean): Promise<Slice | undefined> {
    const slice = await this.#source.sliceAt(key, bound);
    const isNew = (version: Position): boolean => comparePositions(version, bound) * (reverse ? -1 : 1) >= 0;
    return slice && { ...slice, versions: slice.versions.filter(isNew) };
  }
}

function justBefore({ time, fine, tie }: Position): Position {
  return tie > 0 ? { time, fine, tie: tie - 1 } : { time, fine: fine - 1, tie: LAST_TIE };
}

function isBefore(a: Position, b: Position | Loss): boolean {
  return a.time < b.time || (a.time === b.time && a.fine < b.fine);
}

function endsAfter({ end, endFine }: StoredVersion, time: number, fine: number): boolean {
  return end === Infinity || end > time || (end === time && endFine > fine);
}
