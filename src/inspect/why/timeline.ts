import { reasonOf } from '../../state/versions/miss-reasons.js';
import type { Moment } from '../queries/times.js';
import { counted, shortened } from '../../runtime/words.js';
import type { Case } from './advice.js';
import { spellMoment } from './history.js';

/** How many versions are drawn on each side of the moment. */
const NEIGHBOURS = 5;
const ROW_CHARS_MAX = { usual: 160, matched: 2000 };

/** The key's versions from top to bottom, with the moment among them. One that the join took is drawn however far away. */
export function drawTimeline({ history, trial, matched, nearest }: Case): string[] {
  const { first, end, loss, dimension } = history;
  const { at } = trial.event;
  const spell = (moment: Moment): string =>
    dimension.time === undefined ? 'current' : spellMoment(moment, dimension.time.type);
  const place = at === null ? end : history.after(at);
  const shown = new Set([matched, nearest].filter((entry) => entry >= 0));
  for (let entry = Math.max(first, place - NEIGHBOURS); entry < Math.min(end, place + NEIGHBOURS); entry++)
    shown.add(entry);

  const lines: (readonly [sign: string, time: string, text: string])[] = [];
  if (loss !== undefined && !dimension.rules.currentOnly) lines.push(['┊', '', 'older history has been pruned']);
  let next = first;
  const skipTo = (entry: number): void => {
    if (entry > next) lines.push(['┊', '', counted(entry - next, next < place ? 'earlier version' : 'later version')]);
    next = entry + 1;
  };
  const markMoment = (): void => {
    if (at !== null && Number.isFinite(at.time)) lines.push(['▶', spell(at), 'the event']);
  };
  for (const entry of [...shown].sort((a, b) => a - b)) {
    skipTo(entry);
    if (entry === place) markMoment();
    const until = history.endOf(entry);
    const isBounded = dimension.end !== undefined && until.time < Infinity && !history.isDelete(entry);
    const time = spell(history.startOf(entry)) + (isBounded ? ` to ${spell(until)}` : '');
    if (history.isDelete(entry)) {
      lines.push(['✕', time, 'deleted']);
      continue;
    }
    const row = shortened(history.spellRow(entry), entry === matched ? ROW_CHARS_MAX.matched : ROW_CHARS_MAX.usual);
    const turnedDown = matched < 0 ? reasonOf(matched) : 'condition';
    const note = entry === matched ? '  ◀ match' : entry === nearest ? `  ◀ ${turnedDown}` : '';
    lines.push([entry === matched ? '●' : '○', time, row + note]);
  }
  if (history.count === 0) lines.push(['┊', '', 'no versions']);
  skipTo(end);
  if (place === end) markMoment();
  const width = Math.max(...lines.map(([, time]) => time.length));
  return lines.map(([sign, time, text]) => `${sign} ${time.padEnd(width)}  ${text}`);
}
