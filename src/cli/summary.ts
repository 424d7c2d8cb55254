import type { JoinStats, Redone, SinkStats, SourceStats, Stats } from '../runtime/stats.js';
import { counted, formatCount } from '../runtime/words.js';
import { REPLACED_FILES } from '../runtime/write-request.js';
import { SPILLED_BYTES } from '../state/memory/budget.js';
import { LATE_ROWS, NULL_TIME_ROWS } from '../operators/rows/late-rows.js';
import { ENDS_BEFORE_STARTS } from '../operators/temporal-join/rules.js';

/** The engine's own counters in words. `cure` says where rows that were left out can be found. */
const SENTENCES = new Map<string, (count: number, cure: string) => string>([
  [LATE_ROWS, (count, cure) => `left out ${counted(count, 'row')} too late for a window; ${cure}`],
  [NULL_TIME_ROWS, (count, cure) => `left out ${counted(count, 'row')} with a NULL time; ${cure}`],
  [
    ENDS_BEFORE_STARTS,
    (count) =>
      `${counted(count, 'version')} with an end before the start, which no event can match; \`asof check\` shows the first, and an open end is NULL, infinity or 9999-12-31`,
  ],
  ['lateProcessorRows', (count) => `${counted(count, 'row')} reached a processor late`],
  ['redeliveredChanges', (count) => `passed over ${counted(count, 'change')} that came a second time`],
  ['rewrittenFiles', (count) => `gave ${counted(count, 'earlier file')} the new columns`],
  ['restoredOffsets', (count) => `restored the state from ${counted(count, 'changelog offset')}`],
  [
    SPILLED_BYTES,
    (count) => `spilled ${formatCount(Math.ceil(count / 2 ** 20))} MB to disk to stay within 'asof.memory'`,
  ],
  [
    'escapedFormulas',
    (count) =>
      `put a ' before ${counted(count, 'cell')} that a spreadsheet would run as a formula; 'csv.escape-formulas' = 'false' turns that off`,
  ],
]);

export function unmatchedCount({ unmatched }: JoinStats): number {
  return Object.values(unmatched).reduce((sum, count) => sum + count, 0);
}

/** Where every row of a run went. A figure that is zero is left out, unless it is the point of its line. */
export function summaryOf(stats: Stats, rejectsPath?: string, replaced: readonly string[] = []): string {
  const lines = [
    ...stats.sources.map((source) => ['read', source.table, sourceAccount(source)]),
    ...stats.joins.flatMap((join) => [
      ['joined', join.alias === join.table ? join.table : `${join.table} AS ${join.alias}`, joinAccount(join)],
      ...sampleLines(join).map((line) => ['', '', line]),
    ]),
    ...stats.sinks.map((sink) => ['wrote', sink.name, counted(sink.rows, 'row')]),
    ...Object.entries(stats.counters).flatMap(([name, count]) =>
      count === 0 || SENTENCES.has(name) || name === REPLACED_FILES ? [] : [['', name, formatCount(count)]],
    ),
  ];
  const width = Math.max(0, ...lines.map(([, subject]) => subject.length));
  const cure = rejectsPath === undefined ? '--rejects FILE keeps such rows' : `see ${rejectsPath}`;
  const place = rejectsPath === undefined ? 'were set aside' : `are in ${rejectsPath}`;
  return [
    ...lines.map(([verb, subject, account]) => `${verb.padEnd(6)} ${subject.padEnd(width)}  ${account}`),
    ...replaced,
    ...[...SENTENCES].flatMap(([name, say]) => (stats.counters[name] > 0 ? say(stats.counters[name], cure) : [])),
    ...(stats.redone ?? []).map(redoneLine),
    ...stats.sinks.flatMap(provisionalLines),
    ...(stats.rejected > 0 ? [`the rejected rows ${place}`] : []),
    `${stats.mode} mode, ${counted(stats.threads, 'thread')}, ${(stats.elapsedMs / 1000).toFixed(2)} s`,
  ].join('\n');
}

function redoneLine({ table, since, cause }: Redone): string {
  const rows =
    since === undefined ? `all of ${table}` : `the rows of ${table} since ${since.slice(0, 19).replace('T', ' ')} UTC`;
  return `redid ${rows}, as ${cause}`;
}

function provisionalLines({ name, provisional, withheld }: SinkStats): string[] {
  if (withheld !== undefined) {
    return [
      `held ${counted(withheld, 'provisional row')} back from ${name}, which cannot take rows back; --drain makes them final`,
    ];
  }
  if (provisional === undefined) return [];
  return [`${name} ends in ${counted(provisional, 'provisional row')}, which the next run on this state gives anew`];
}

const SAMPLE_CHARS_MAX = 40;

/** Keys are shown as JSON, in which a stray space can be seen. */
function sampleLines({ sampleKeys }: JoinStats): string[] {
  const spell = (key: unknown): string => {
    const text = JSON.stringify(key);
    return text.length > SAMPLE_CHARS_MAX ? `${text.slice(0, SAMPLE_CHARS_MAX)}...` : text;
  };
  return Object.entries(sampleKeys)
    .filter(([, keys]) => keys.length > 0 && spell(keys[0]) !== '[]')
    .map(([reason, keys]) => `${reason}, such as ${keys.map(spell).join(', ')}`);
}

function sourceAccount({ rows, rejected, futureRows }: SourceStats): string {
  return [
    counted(rows, 'row'),
    rejected > 0 && `${formatCount(rejected)} rejected`,
    futureRows > 0 && `${formatCount(futureRows)} dated too far ahead to move the watermark`,
  ]
    .filter(Boolean)
    .join(', ');
}

function joinAccount(join: JoinStats): string {
  const reasons = Object.entries(join.unmatched).map(([reason, count]) => `${formatCount(count)} ${reason}`);
  return [
    `${formatCount(join.matched)} matched`,
    `${formatCount(unmatchedCount(join))} unmatched${reasons.length > 0 ? ` (${reasons.join(', ')})` : ''}`,
    join.waiting > 0 && `${formatCount(join.waiting)} still waiting`,
    join.lateEvents > 0 && counted(join.lateEvents, 'late event'),
    join.lateVersions > 0 && counted(join.lateVersions, 'late version'),
    join.corrected > 0 && counted(join.corrected, 'correction'),
    join.releasedByWait > 0 && `${formatCount(join.releasedByWait)} joined after waiting out the delay`,
    join.unusableVersions > 0 && `${counted(join.unusableVersions, 'version')} with a NULL key or time`,
  ]
    .filter(Boolean)
    .join(', ');
}
