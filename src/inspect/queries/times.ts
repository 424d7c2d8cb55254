import { jsonTextOf } from '../../formats/json/value-text.js';
import { fromJavaScript, toJavaScript, Unfit } from '../../formats/objects.js';
import { show } from '../../state/codecs/codec.js';
import { type DataType, formatType, isFloating, isMoment, isNumeric, timestampType } from '../../types/data-type.js';
import { parseExact, rescale, scaleOf } from '../../types/exact.js';
import { parseTimestamp, Unreadable } from '../../types/time-text.js';
import type { TimeZone } from '../../types/time-zone.js';
import { msOf, nanosOf, type Time, toExact, toTime, type Value } from '../../types/value.js';
import { badQuery } from '../../runtime/queries/errors.js';

/** A time as versions are ordered by it: a float, and then a small whole rest such as nanoseconds. */
export interface Moment {
  readonly time: number;
  readonly fine: number;
}

export const EARLIEST: Moment = { time: -Infinity, fine: 0 };
export const LATEST: Moment = { time: Infinity, fine: 0 };

/** A store's times, between what callers give and get and what is stored. */
export interface TimeForm {
  /** `role` names the time in a message. */
  read(given: unknown, role: string): Moment;
  /** Undefined for an open end. */
  decode(moment: Moment): unknown;
  json(moment: Moment): string;
  /** Present if the times are those of a clock. */
  readonly now?: () => Moment;
}

/** Of a table whose time is a column of this type. */
export function tableTimes(type: DataType, zone: TimeZone): TimeForm {
  const isExact = isNumeric(type) && !isFloating(type);
  const valueOf = ({ time, fine }: Moment): Value =>
    isExact ? toExact(BigInt(time) + BigInt(fine)) : toTime(time, fine);
  const read = (given: unknown, role: string): Moment => {
    if (isMoment(type)) return clockMoment(given, role, zone, type.kind !== 'timestamp-ltz');
    return isExact ? exactMoment(given, role, type) : otherMoment(given, role, type, zone);
  };
  return {
    read: (given, role) => (given === Infinity ? LATEST : given === -Infinity ? EARLIEST : read(given, role)),
    decode: (moment) => (Number.isFinite(moment.time) ? toJavaScript(valueOf(moment), type) : undefined),
    json: (moment) => (Number.isFinite(moment.time) ? jsonTextOf(valueOf(moment), type) : 'null'),
    now: isMoment(type) ? () => read(Date.now(), 'time') : undefined,
  };
}

/** Of a key-value store, or a table whose versions are told apart by their order alone. */
export function noTimes(store: string): TimeForm {
  return {
    read(_, role) {
      throw badQuery(`bad ${role}: \`${store}\` has no times and keeps only current values; leave it out`);
    },
    decode: () => undefined,
    json: () => 'null',
  };
}

/** Of a store whose times are epoch milliseconds. */
export function storeTimes(zone: TimeZone): TimeForm {
  return {
    read(given, role) {
      const number = typeof given === 'string' && NUMBER.test(given) ? Number(given) : given;
      if (typeof number === 'number' && !Number.isNaN(number)) return { time: number, fine: 0 };
      return { time: clockMoment(given, role, zone, false).time, fine: 0 };
    },
    decode: ({ time }) => (Number.isFinite(time) ? time : undefined),
    json: ({ time }) => (Number.isFinite(time) ? String(time) : 'null'),
  };
}

const NUMBER = /^-?\d+(\.\d+)?$/;
/** A `+` that was not escaped in a URL arrives as a space. */
const LOST_PLUS = /(\d:\d\d(?:[.,]\d+)?) (\d\d(?::?\d\d)?)$/;
const EPOCH_MS_MAX = 8.64e15;

function clockMoment(given: unknown, role: string, zone: TimeZone, isLocal: boolean): Moment {
  const cure = "write it as '2026-01-31 23:59:00', as '2026-01-31T23:59:00Z' or in epoch milliseconds";
  if (typeof given === 'string' && !NUMBER.test(given.trim())) {
    const type = timestampType(9, isLocal ? 'timestamp' : 'timestamp-ltz');
    const time = parseTimestamp(given.trim().replace(LOST_PLUS, '$1+$2'), type, zone, false);
    if (!(time instanceof Unreadable)) return { time: msOf(time), fine: nanosOf(time) };
    throw badQuery(`bad ${role} ${show(given)}: ${time.reason.startsWith('a timestamp is') ? cure : time.reason}`);
  }
  const isNumber = given instanceof Date || ['string', 'number', 'bigint'].includes(typeof given);
  const ms = isNumber ? Math.floor(Number(given)) : Number.NaN;
  if (!(Math.abs(ms) < EPOCH_MS_MAX)) throw badQuery(`bad ${role} ${show(given)}: ${cure}`);
  return { time: isLocal ? zone.toLocal(ms) : ms, fine: 0 };
}

/** Digits that are kept to round down by. */
const GUARD_DIGITS = 20;
const FINE_MAX = 2 ** 29;

function exactMoment(given: unknown, role: string, type: DataType): Moment {
  const scale = scaleOf(type);
  const parsed = given instanceof Date ? undefined : parseExact(String(given).trim(), scale + GUARD_DIGITS);
  if (parsed === undefined) {
    throw badQuery(`bad ${role} ${show(given)}: this table's times are numbers of type ${formatType(type)}`);
  }
  const exact = BigInt(rescale(parsed.value, scale + GUARD_DIGITS, scale, 'floor'));
  const time = Number(exact);
  const fine = Number.isFinite(time) ? Number(exact - BigInt(time)) : 0;
  return { time, fine: Math.max(-FINE_MAX - 1, Math.min(fine, FINE_MAX)) };
}

function otherMoment(given: unknown, role: string, type: DataType, zone: TimeZone): Moment {
  try {
    const time = fromJavaScript(given, type, zone, role) as Time;
    if (Number.isNaN(time)) throw new Unfit('it is not a number');
    return { time: msOf(time), fine: nanosOf(time) };
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
    throw badQuery(`bad ${role} ${show(given)}: this table's times are of type ${formatType(type)}`);
  }
}
