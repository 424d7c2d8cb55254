import type { MissReason } from '../../state/versions/miss-reasons.js';
import { type ByteString, type KeyRange, keyAfter } from '../../state/byte-string.js';
import { andThen } from '../../state/maybe-promise.js';
import type { OrderedReader } from '../../state/ordered-map.js';
import { readFacts, spanOf, TimelineCursor } from '../../state/stores/timeline.js';
import type { MaybePromise } from '../../types/value.js';
import type { Moment } from './times.js';

/** An entry, a window or a version, as it is stored. */
export interface Row {
  /** Starts with the key. Rows are ordered by it, and a scan resumes from it. */
  readonly position: ByteString;
  readonly value: ByteString;
  /** Of a window, a session or a version. */
  readonly start?: Moment;
  readonly end?: Moment;
  /** Set in a history on a delete, and on a version that fails its view's filter. */
  readonly miss?: MissReason;
}

/** A step that found nothing to hand out. A long search is made of such steps, so that it can pause. */
export const PASSED = null;

/** Takes one step through a partition. It holds at most a page, and nothing to release. Undefined is the end. */
export type Stepper = () => MaybePromise<Row | typeof PASSED | undefined>;

/** Where a scan of one partition goes on. */
export interface Resume {
  readonly position: ByteString;
  readonly inclusive: boolean;
}

export interface Walk {
  readonly range: KeyRange;
  readonly reverse: boolean;
  readonly resume: Resume | undefined;
}

const FIRST_PAGE_ENTRIES = 64;

export function intersect(a: KeyRange, b: KeyRange): KeyRange {
  const below = a.below === undefined || (b.below !== undefined && b.below < a.below) ? b.below : a.below;
  return { from: a.from > b.from ? a.from : b.from, below };
}

/** The part of the range that is still to come. */
export function restOf({ range, reverse, resume }: Walk): KeyRange {
  if (resume === undefined) return range;
  const edge = resume.inclusive === reverse ? keyAfter(resume.position) : resume.position;
  return intersect(range, reverse ? { from: '', below: edge } : { from: edge, below: undefined });
}

export function entryStepper(map: OrderedReader, walk: Walk): Stepper {
  const cursor = map.cursor(restOf(walk), walk.reverse, FIRST_PAGE_ENTRIES);
  const rowOf = (found: boolean): Row | undefined =>
    found ? { position: cursor.key, value: cursor.value } : undefined;
  return () => andThen(cursor.next(), rowOf);
}

/** Inclusive bounds on windows or sessions. */
export interface TimelineSpan {
  readonly key: ByteString | undefined;
  readonly startFrom: number;
  readonly startTo: number;
  readonly endFrom: number;
  /** An end must be later than this. */
  readonly endAfter: number;
}

/** `sizeMs` is that of a window, and undefined for sessions. */
export async function timelineStepper(
  map: OrderedReader,
  walk: Walk,
  { key, startTo, endFrom, endAfter, ...span }: TimelineSpan,
  sizeMs: number | undefined,
): Promise<Stepper> {
  const { horizon, greatest } = await readFacts(map);
  // Twice the greatest length leaves room for rounding.
  const reach = 2 * (sizeMs ?? greatest);
  const startFrom = Math.max(
    span.startFrom,
    reach === Infinity ? -reach : Math.max(endFrom, endAfter, horizon) - reach,
  );
  const range = key === undefined ? restOf(walk) : intersect(restOf(walk), spanOf(key, startFrom, startTo));
  const cursor = new TimelineCursor(map, range, startFrom, startTo, walk.reverse);
  const rowOf = (found: boolean): Row | typeof PASSED | undefined => {
    if (!found) return undefined;
    if (!cursor.admit()) return PASSED;
    const { start, entry } = cursor;
    const end = sizeMs === undefined ? cursor.second : start + sizeMs;
    if (end < endFrom || end <= endAfter || (sizeMs === undefined ? end : start) <= horizon) return PASSED;
    return { position: entry.key, value: entry.value, start: { time: start, fine: 0 }, end: { time: end, fine: 0 } };
  };
  return () => andThen(cursor.entry.next(), rowOf);
}
