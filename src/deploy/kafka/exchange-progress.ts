import type { Bookmarks } from '../../connectors/connector.js';
import {
  combineProgress,
  NO_PROGRESS,
  passedOverAt,
  passedOverBy,
  type Progress,
  resumedProgress,
} from '../../operators/progress.js';
import type { EndSamples, Sample } from './end-samples.js';
import type { Mark } from './exchange-format.js';

export interface ExchangeProgressOptions {
  readonly writerCount: number;
  readonly samples: EndSamples;
  readonly bookmarks: Bookmarks;
  partitionsBehind(writer: number): readonly string[];
  now(): number;
}

const NO_MARK: Mark = { watermark: null, idle: false, ended: false, forwarded: null };
const WATERMARK = 'watermark';

/**
 * How far a partition of a repartition topic has come: the least of its writers' marks. The end of that partition
 * proves nothing, since a writer may be behind, restoring or dead, so every claim is held against the sources' ends.
 */
export class ExchangeProgress {
  current: Progress;
  readonly #options: ExchangeProgressOptions;
  readonly #marks: Mark[];
  /** The marks as they were at a time, to be taken at their word on idleness once the sources have been seen since. */
  #earlier: { readonly at: number; readonly marks: readonly Mark[] } | undefined;
  #seenAt = -Infinity;

  constructor(options: ExchangeProgressOptions) {
    const { writerCount, bookmarks } = options;
    this.#options = options;
    this.#marks = Array.from(
      { length: writerCount },
      (_, writer) => (bookmarks.get(`of/${writer}`) as Mark | undefined) ?? NO_MARK,
    );
    this.current = resumedProgress((bookmarks.get(WATERMARK) as number | undefined) ?? -Infinity);
  }

  /** A writer that has just taken over may know less than its forerunner did. */
  note(writer: number, mark: Mark): void {
    const known = this.#marks[writer];
    const watermark =
      known.watermark === null || (mark.watermark ?? -Infinity) > known.watermark ? mark.watermark : known.watermark;
    this.#marks[writer] = { ...mark, watermark, forwarded: mark.forwarded ?? known.forwarded };
    this.#options.bookmarks.set(`of/${writer}`, this.#marks[writer]);
    this.#seenAt = -Infinity;
  }

  /** The least watermark of the other writers that are active. */
  leastBeside(writer: number): number {
    return this.#marks.reduce(
      (least, { watermark, idle, ended }, other) =>
        other === writer || idle || ended ? least : Math.min(least, watermark ?? -Infinity),
      Infinity,
    );
  }

  /** The source partitions behind the active writer whose watermark is least. */
  slowest(): string[] {
    const least = this.leastBeside(-1);
    const writer = this.#marks.findIndex(
      (mark) => !mark.idle && !mark.ended && (mark.watermark ?? -Infinity) === least,
    );
    return writer < 0 ? [] : [...this.#options.partitionsBehind(writer)];
  }

  /** Whether there was a new mark or sample to work `current` out from. */
  update(): boolean {
    const { samples, bookmarks } = this.#options;
    const { latest } = samples;
    if (latest === undefined || latest.at === this.#seenAt) return false;
    this.#seenAt = latest.at;
    const behind = this.#marks.map((_, writer) => this.#options.partitionsBehind(writer));
    const hasPassed = ({ forwarded, ended }: Mark, writer: number, { ends }: Sample): boolean =>
      ended || (forwarded !== null && behind[writer].every((name) => (forwarded[name] ?? 0) >= (ends.get(name) ?? 0)));
    const partsOf = (marks: readonly Mark[], trustsIdle: boolean): Progress[] =>
      marks.map((mark, writer) => progressOf(mark, trustsIdle && mark.idle && hasPassed(mark, writer, latest)));
    let { idle } = this.current;
    let before = this.current;
    if (this.#earlier !== undefined && latest.at > this.#earlier.at) {
      before = combineProgress(partsOf(this.#earlier.marks, true), before);
      idle = before.idle;
      this.#earlier = undefined;
    }
    this.#earlier ??= { at: this.#options.now(), marks: [...this.#marks] };
    const parts = partsOf(this.#marks, false);
    const { watermark, ended } = combineProgress(parts, before);
    const fed = parts.filter((_, writer) => behind[writer].length > 0);
    const passedOver = watermark === -Infinity && fed.length > 1 ? NO_PROGRESS : passedOverBy(watermark, fed);
    if (watermark > this.current.watermark) bookmarks.set(WATERMARK, watermark);
    const passed = samples.last((sample) => this.#marks.every((mark, writer) => hasPassed(mark, writer, sample)));
    const caughtUpAt = ended ? Infinity : Math.max(this.current.caughtUpAt, passed?.at ?? -Infinity);
    this.current = {
      watermark,
      caughtUpAt,
      passedOver: passedOverAt(passedOver, caughtUpAt),
      idle: idle && passed === latest && this.#marks.every((mark) => mark.idle || mark.ended),
      ended,
    };
    return true;
  }
}

function progressOf({ watermark, passedOver, ended }: Mark, idle: boolean): Progress {
  return {
    watermark: watermark ?? -Infinity,
    caughtUpAt: -Infinity,
    idle,
    ended,
    passedOver: passedOver === undefined ? undefined : { ...NO_PROGRESS, watermark: passedOver ?? -Infinity },
  };
}
