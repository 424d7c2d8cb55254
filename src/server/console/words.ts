import type { MissReason } from '../../state/versions/miss-reasons.js';
import type { StoreInfo } from '../../inspect/queries/forms.js';

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

export const MEANINGS: Readonly<Record<MissReason, string>> = {
  'null-key': 'The key or the time is NULL',
  'unknown-key': 'The key has no version',
  'before-first': "The time is before the key's first version",
  deleted: 'The key was deleted at that time',
  gap: 'No version covers the time',
  stale: 'The version is outside WITHIN',
  condition: 'The version fails the rest of ON',
  expired: 'The history is no longer kept',
};

export const KINDS: Readonly<Record<StoreInfo['kind'], string>> = {
  table: 'versioned table',
  versioned: 'versioned store',
  keyValue: 'key-value store',
  window: 'window store',
  session: 'session store',
};

export function count(value: number): string {
  return WHOLE.format(value);
}

export function counted(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function rate(perSecond: number): string {
  return `${SHORT.format(perSecond)}/s`;
}

/** Never rounds a part up to all, or down to none. */
export function share(part: number, whole: number): string {
  if (part === 0 || part === whole) return part === 0 ? '0%' : '100%';
  const percent = (100 * part) / whole;
  return percent < 0.1 ? '<0.1%' : percent > 99.9 ? '>99.9%' : `${percent.toFixed(1)}%`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 120_000) return `${Math.round(ms / 1000)} s`;
  return ms < 7_200_000 ? `${Math.round(ms / 60_000)} min` : `${count(ms / 3_600_000)} h`;
}

/** As in JSON output, without a zone. */
export function timestamp(ms: number): string {
  const date = new Date(ms);
  if (Number.isNaN(date.getTime())) return String(ms);
  return date
    .toISOString()
    .replace('T', ' ')
    .replace(/\.?0*Z$/, '');
}

/** The server's messages start in lower case and have no full stop. A name at the start keeps its case. */
export function sentence(message: string): string {
  return `${message.replace(/^(an?|bad|no|raise|the|there|this) /, (word) => word[0].toUpperCase() + word.slice(1))}.`;
}
