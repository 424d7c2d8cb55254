import { Miss } from '../../state/versions/miss-reasons.js';
import { roughMsOf } from '../../types/duration.js';
import { NO_PROGRESS, type Progress, watermarkSince } from '../progress.js';
import type { Matches } from './matcher.js';
import type { MatchRules } from './rules.js';
import type { Versions } from './versions.js';
import type { WaitingGroup } from './waiting-events.js';

/** Why an event may be joined now. */
export const Release = { notYet: 0, byWatermark: 1, byWait: 2 } as const;

/**
 * Says when an event is joined: once the dimension's watermark has passed it; or once it has waited out the
 * dimension's delay, by the events' own time or by the clock, and the dimension has after that been read to its end.
 */
export class ReleaseRule {
  /** Once set, an event waits only until the dimension has been read to its end since it came. */
  drains = false;
  #dimension = NO_PROGRESS;
  readonly #versions: Versions;
  readonly #rules: MatchRules;
  /** How far the events' time had come at each moment since the dimension was last read to its end. */
  #sightings: { readonly at: number; readonly streamTime: number }[] = [];
  /** How far it had come before that. */
  #confirmedTime = -Infinity;

  constructor(versions: Versions, rules: MatchRules) {
    this.#versions = versions;
    this.#rules = rules;
  }

  get dimension(): Progress {
    return this.#dimension;
  }

  /** The event time up to which the dimension has had its say, by its watermark or by being read to its end. */
  get heardUpTo(): number {
    return Math.max(this.#dimension.watermark + this.#versions.rules.delayMs, this.#confirmedTime);
  }

  advance(dimension: Progress): void {
    this.#dimension = dimension;
    let confirmed = 0;
    for (const { at, streamTime } of this.#sightings) {
      if (at >= dimension.caughtUpAt) break;
      this.#confirmedTime = streamTime;
      confirmed++;
    }
    if (confirmed > 0) this.#sightings = this.#sightings.slice(confirmed);
  }

  noteStreamTime(streamTime: number, now: number): void {
    const isNews = streamTime > (this.#sightings.at(-1)?.streamTime ?? this.#confirmedTime);
    if (isNews && !this.#versions.rules.waitsForWatermark) this.#sightings.push({ at: now, streamTime });
  }

  /** Nothing waits any more. */
  forget(): void {
    this.#sightings.length = 0;
  }

  /** Whether the dimension has been read to its end since then, and that counts. */
  hasCaughtUpSince(at: number): boolean {
    return (this.drains || !this.#versions.rules.waitsForWatermark) && this.#dimension.caughtUpAt > at;
  }

  /** Whether all events up to this time can be joined with no more thought. */
  isSettled(time: number, arrivedAt: number, looksAhead: boolean): boolean {
    const { ended, caughtUpAt } = this.#dimension;
    if (this.#versions.rules.currentOnly) return ended || caughtUpAt > -Infinity;
    return ended || (!looksAhead && time < watermarkSince(this.#dimension, arrivedAt));
  }

  /** A {@link Release} for each row, or undefined if none is released. */
  decide(group: WaitingGroup): Uint8Array | undefined {
    const watermark = watermarkSince(this.#dimension, group.arrivedAt);
    const waitedUpTo = this.#waitedUpTo(group);
    const { nulls, values } = group.times;
    if (group.least >= watermark && group.least > waitedUpTo) return undefined;
    const releases = new Uint8Array(group.batch.length);
    for (let row = 0; row < releases.length; row++) {
      if (nulls[row] === 1 || values[row] < watermark) releases[row] = Release.byWatermark;
      else if (values[row] <= waitedUpTo) releases[row] = Release.byWait;
    }
    return releases;
  }

  /** Takes back the release of each event whose match lies ahead of it and may yet change. */
  holdUnsettled(group: WaitingGroup, releases: Uint8Array, matches: Matches, looksForward: boolean): void {
    if (this.drains && this.hasCaughtUpSince(group.arrivedAt)) return;
    const { entries } = this.#versions.table.index;
    const { caughtUpAt } = this.#dimension;
    const watermark = watermarkSince(this.#dimension, group.arrivedAt);
    const { delayMs, retentionMs } = this.#versions.rules;
    const patienceMs = looksForward ? retentionMs : Math.ceil(roughMsOf(this.#rules.within));
    const waitedUpTo = this.#waitedUpTo(group);
    const hasGoneQuiet = caughtUpAt > this.#versions.lastRowAt + delayMs;
    const waitedTooLong = caughtUpAt > group.arrivedAt + retentionMs;
    for (let row = 0; row < releases.length; row++) {
      const time = group.times.values[row];
      const entry = (looksForward ? matches.matched : matches.nearest)[row];
      const isOpenMiss = looksForward ? entry !== Miss.nullKey && entry !== Miss.expired : entry === Miss.unknownKey;
      const isOpen = entry < 0 ? isOpenMiss : entries.time(entry) >= watermark;
      if (releases[row] === Release.notYet || !isOpen || watermark > time + patienceMs) continue;
      const hasWaited = entry >= 0 ? hasGoneQuiet : waitedTooLong || this.#confirmedTime > time + retentionMs;
      releases[row] = time <= waitedUpTo && (!looksForward || hasWaited) ? Release.byWait : Release.notYet;
    }
  }

  /** The group's events up to this time have waited long enough. */
  #waitedUpTo({ arrivedAt }: WaitingGroup): number {
    const { delayMs } = this.#versions.rules;
    if (!this.hasCaughtUpSince(arrivedAt)) return -Infinity;
    return this.drains || this.hasCaughtUpSince(arrivedAt + delayMs) ? Infinity : this.#confirmedTime - delayMs;
  }
}
