import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { timestamp } from '../words.js';

/**
 * A store's times along an axis. A time stays the text that the server wrote or the user typed, with all its digits;
 * a position is a float, and only for drawing and dragging.
 */
export interface Scale {
  readonly hint: string;
  /** The room around a single time. */
  readonly margin: number;
  /** Where to look before anything is known. */
  readonly origin: number;
  /** NaN for text that only the server can read. */
  positionOf(time: string): number;
  timeAt(position: number): string;
  /** A time of the server's, for people. The server reads that too. */
  show(time: string): string;
  /** The least round step that is no less than `least`. */
  stepOf(least: number): number;
}

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 15, 30].map((n) => n * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((n) => n * MINUTE),
  ...[1, 2, 3, 6, 12].map((n) => n * HOUR),
];
const NUMBER = /^-?\d+(\.\d+)?$/;
const CLOCK = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?)(\.\d+)?)? ?(Z|[+-]\d\d:\d\d)?$/;

/** Undefined if the store has no times. */
export function scaleOf({ kind, time, columns }: StoreInfo): Scale | undefined {
  if (kind === 'keyValue') return undefined;
  if (kind !== 'table') return clockScale(columns === undefined ? 'Z' : '', 1);
  if (time === undefined) return undefined;
  if (time.startsWith('DATE')) return clockScale('', DAY);
  if (time.startsWith('TIMESTAMP'))
    return clockScale(/LTZ|LOCAL/.test(time) ? 'Z' : '', time.includes('(0)') ? SECOND : 1);
  if (time.startsWith('TIME')) return timeOfDayScale();
  return numberScale(/^(FLOAT|DOUBLE)/.test(time) ? 0 : 10 ** -Number(/, ?(\d+)\)/.exec(time)?.[1] ?? 0));
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** A time without a zone is placed as if it were in UTC, and comes back as it was. */
function clockScale(zone: '' | 'Z', unit: number): Scale {
  const timeAt = (ms: number): string => (unit === DAY ? timestamp(ms).slice(0, 10) : timestamp(ms) + zone);
  return {
    hint: '2026-03-01 10:00:00',
    margin: unit === DAY ? 7 * DAY : DAY,
    origin: Math.floor(Date.now() / DAY) * DAY,
    positionOf(time) {
      if (NUMBER.test(time)) return Number(time);
      const [, day, clock = '00:00', fraction = '0', offset = 'Z'] = CLOCK.exec(time.trim()) ?? [];
      return day === undefined ? Number.NaN : Date.parse(`${day}T${clock}${offset}`) + Number(fraction) * SECOND;
    },
    timeAt,
    show: (time) => (/^-?\d{1,14}$/.test(time) ? timeAt(Number(time)) : time),
    stepOf(wanted) {
      const least = Math.max(wanted, unit);
      if (least <= SECOND / 2) return roundStep(least);
      return CLOCK_STEPS.find((step) => step >= least) ?? DAY * roundStep(Math.max(1, least / DAY));
    },
  };
}

function timeOfDayScale(): Scale {
  const clock = clockScale('', SECOND);
  return {
    ...clock,
    hint: '10:00:00',
    margin: HOUR,
    origin: 0,
    positionOf: (time) => clock.positionOf(`1970-01-01 ${time}`),
    timeAt: (ms) => timestamp(Math.max(0, Math.min(ms, DAY - SECOND))).slice(11),
  };
}

function numberScale(unit: number): Scale {
  return {
    hint: 'a number',
    margin: 10,
    origin: 0,
    positionOf: Number,
    timeAt: (position) => (unit === 1 ? BigInt(Math.round(position)) : Number(position.toPrecision(15))).toString(),
    show: (time) => time,
    stepOf: (least) => roundStep(Math.max(least, unit)),
  };
}
