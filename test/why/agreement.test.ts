import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MISS_REASONS, type MissReason } from '../../src/state/versions/miss-reasons.js';
import { asofInProcess, jsonLines } from '../support/command.js';
import { AS_OF, clicks, csv, day, onFile, project, USER_COLUMNS, users } from './support.js';

const HISTORY = csv('id,tier,ts', ['42', 'free', day(4)], ['42', 'gold', day(10)], ['42', 'banned', day(20)]);
const change = (op: string, time: string) => {
  const row = { id: '42', tier: 'free', ts: time };
  const [before, after] = op === 'd' ? [row, null] : [null, row];
  const ts_ms = Date.parse(`${time}Z`);
  return `${JSON.stringify({ op, before, after, source: { ts_ms }, ts_ms })}\n`;
};

interface Scene {
  key?: string;
  at: string;
  says: string;
  table?: string;
  file?: string;
  join?: string;
  flags?: string[];
}

const SCENES: Record<MissReason, Scene> = {
  'null-key': { key: '', at: day(5), says: 'a NULL key matches nothing' },
  'unknown-key': { key: '042', at: day(5), says: "no key '042', but '42' exists: they differ in leading zeros" },
  'before-first': { at: day(1), says: 'the first version is 3 days later: `OR EARLIEST` would take it' },
  deleted: {
    at: day(9),
    table: users(", 'format' = 'debezium-json'"),
    file: change('c', day(4)) + change('d', day(8)),
    says: `the key was deleted at ${day(8)} (1 day earlier)`,
  },
  gap: {
    at: day(6),
    table: `CREATE TABLE users (${USER_COLUMNS}, till TIMESTAMP(3), PERIOD FOR SYSTEM_TIME (ts, till)) ${onFile('users.csv')};`,
    file: csv('id,tier,ts,till', ['42', 'free', day(1), day(5)], ['42', 'gold', day(8), '']),
    says: `ends at ${day(5)} (1 day earlier), and the next starts 2 days later`,
  },
  stale: {
    at: day(7),
    join: `${AS_OF} WITHIN INTERVAL '1' DAY AS u ON c.id = u.id`,
    says: "starts 3 days earlier, and WITHIN allows 1 day: `WITHIN INTERVAL '3' DAY` would reach it",
  },
  condition: {
    at: day(21),
    join: `${AS_OF} AS u ON c.id = u.id AND u.tier <> 'banned'`,
    says: "fails `u.tier <> 'banned'`",
  },
  expired: {
    at: day(5),
    table: users(", 'asof.history.max-versions' = '1'"),
    flags: ['--mode', 'stream'],
    says: `history is whole only from ${day(20)}`,
  },
};

async function joined(table: string, join: string, files: Record<string, string>, flags: string[] = []) {
  const select = 'SELECT c.id, c.wanted, c.ts, u.tier, MATCH_REASON(u) AS reason FROM clicks c';
  const subject = project(`${table} ${clicks()} ${select} ${join};`, files);
  const [stats, state] = [subject.path('stats.json'), subject.path('state')];
  const run = await asofInProcess([
    'run',
    subject.script,
    '--threads',
    '1',
    '--stats',
    stats,
    '--state',
    state,
    ...flags,
  ]);
  expect(run.status, run.stderr).toBe(0);
  return { ...subject, state, rows: jsonLines(run.stdout), counts: JSON.parse(readFileSync(stats, 'utf8')).joins[0] };
}

test.each(MISS_REASONS)('why, MATCH_REASON and the counters agree on %s', async (reason) => {
  const { key = '42', at, says, table = users(), file = HISTORY, flags = [], ...scene } = SCENES[reason];
  const files = { 'users.csv': file, 'clicks.csv': csv('id,wanted,ts', [key, '', at]) };
  const { rows, counts, state, why, whyJson } = await joined(
    table,
    scene.join ?? `${AS_OF} AS u ON c.id = u.id`,
    files,
    flags,
  );
  expect(rows).toMatchObject([{ tier: null, reason }]);
  expect([counts.matched, counts.unmatched]).toEqual([0, { [reason]: 1 }]);
  for (const from of [flags, ['--state', state]]) {
    expect(await whyJson(key || 'NULL', at, ...from)).toMatchObject({ match: null, reason });
    const { stdout } = await why(key || 'NULL', at, ...from);
    expect(stdout).toContain(`no match: ${reason}`);
    expect(stdout).toContain(says);
  }
});

test.each([
  `${AS_OF} WITHIN INTERVAL '2' DAY OR EARLIEST AS u ON c.id = u.id AND u.tier <> c.wanted`,
  'ASOF LEFT JOIN users u ON c.id = u.id AND c.ts > u.ts AND u.tier <> c.wanted',
  'ASOF LEFT JOIN users u ON c.id = u.id AND c.ts <= u.ts AND u.tier <> c.wanted',
  "ASOF LEFT JOIN users u ON c.id = u.id AND c.ts >= u.ts AND c.ts >= u.ts + INTERVAL '2' DAY",
])('they agree on random events with %s', async (join) => {
  const row = (...ids: string[]) =>
    fc.tuple(fc.constantFrom(...ids), fc.constantFrom('x', 'y', 'z'), fc.integer({ min: 1, max: 14 }).map(day));
  const files = {
    'users.csv': csv('id,tier,ts', ...fc.sample(row('a', 'b'), { seed: 3, numRuns: 12 })),
    'clicks.csv': csv('id,wanted,ts', ...fc.sample(row('a', 'b', 'c'), { seed: 4, numRuns: 30 })),
  };
  const { rows, whyJson } = await joined(users(), join, files);
  expect(new Set(rows.map(({ reason }) => reason)).size).toBeGreaterThan(2);
  for (const { id, wanted, ts, tier, reason } of rows) {
    const answer = await whyJson(id, ts, '--event', `wanted=${wanted}`);
    expect([answer.match?.tier ?? null, answer.reason], `${id} at ${ts}`).toEqual([tier, reason]);
  }
});
