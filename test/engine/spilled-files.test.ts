// What only real files, queries and the command show of joins that spill.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { event, lines, onFile, run, textAt } from '../change-capture/support.js';
import { collect, finished } from '../queries/support.js';
import { asofInProcess, jsonLines } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { seededRandom } from '../support/random.js';

const TIGHT = "SET 'asof.memory' = '8 KB';";
const random = seededRandom(1);
const rowsOf = (length: number) =>
  Array.from({ length }, (_, v) => ({
    k: random.chance(0.5) ? 0 : random.below(200),
    v,
    ts: textAt(random.below(900)),
  }));
const FILES = { 'd.jsonl': lines(rowsOf(900)), 'e.jsonl': `\n${lines(rowsOf(200))}` };
const COLUMNS = 'k INT, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts';

function tablesIn(dir: string, options = '') {
  return `CREATE TABLE e (${COLUMNS}) ${onFile(join(dir, 'e.jsonl'), '', 'json')};
    CREATE TABLE d (${COLUMNS}, PRIMARY KEY (k) NOT ENFORCED) ${onFile(join(dir, 'd.jsonl'), options, 'json')};`;
}

const AS_OF = 'SELECT e.v, d.v AS w FROM e LEFT JOIN d FOR SYSTEM_TIME AS OF e.ts ON e.k = d.k';

test.each([
  ['a temporal join', `${AS_OF} AND 100 / (d.v % 7) > e.v % 30`],
  ['an ordinary join', 'SELECT e.v, d.v AS w FROM e LEFT JOIN d ON e.ts = d.ts AND 100 / (d.v % 7) > e.v % 30'],
  ['a step after the join', AS_OF.replace('d.v AS w', '100 / (d.v % 7) AS w')],
])('the rows that fail in %s that spills are rejected with their lines', async (_, query) => {
  const dir = folderWith(FILES);
  const outcomeWith = async (setting: string) => {
    const path = join(dir, `rejects-${setting.length}.jsonl`);
    const { rows, stats } = await run(setting + tablesIn(dir) + query, {}, '--rejects', path);
    expect(stats().counters.spilledBytes > 0).toBe(setting === TIGHT);
    return {
      rows,
      rejects: jsonLines(readFileSync(path, 'utf8')).map(({ origin, line, reason }) => [
        origin,
        line,
        reason.replace(/^\S+/, ''),
      ]),
    };
  };
  const free = await outcomeWith('');
  expect(free.rejects.length).toBeGreaterThan(5);
  expect(await outcomeWith(TIGHT)).toEqual(free);
});

test.each([
  ['its key', 'users', 'id'],
  ['another column', 'by_team', 'team'],
])('captured changes that spill keep the order of their log, looked up by %s', async (_, table, key) => {
  const held = new Map<number, object>();
  const changes = Array.from({ length: 600 }, (_, lsn) => {
    const id = random.below(30);
    const before = held.get(id) ?? null;
    const after = before && random.chance(0.1) ? null : { id, team: random.below(20), tier: lsn };
    if (after) held.set(id, after);
    else held.delete(id);
    return event(after ? (before ? 'u' : 'c') : 'd', lsn + random.below(200), before, after, { lsn });
  });
  const script = `CREATE TABLE e (${COLUMNS}) ${onFile('e.jsonl', '', 'json')};
    CREATE TABLE users (id INT, team INT, tier INT, changed TIMESTAMP(3) METADATA FROM 'source.timestamp' VIRTUAL,
      PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR changed AS changed) ${onFile('users.jsonl')};
    CREATE VIEW by_team AS SELECT team, tier, changed FROM
      (SELECT *, ROW_NUMBER() OVER (PARTITION BY team ORDER BY changed DESC) AS n FROM users) WHERE n = 1;
    SELECT e.v, u.tier, MATCH_REASON(u) AS reason FROM e LEFT JOIN ${table} FOR SYSTEM_TIME AS OF e.ts AS u ON u.${key} = e.k`;
  const files = { ...FILES, 'users.jsonl': lines(changes) };
  const [free, limited] = [await run(script, files), await run(TIGHT + script, files)];
  expect(free.rows, free.stderr).toHaveLength(200);
  expect(limited.rows).toEqual(free.rows);
  expect(limited.stats().counters.spilledBytes).toBeGreaterThan(0);
});

test.each([
  ['to partitions', ''],
  ['behind a cache', ", 'asof.wait' = 'watermark'"],
])('a table that has spilled %s answers queries and why, also after the run', async (_, options) => {
  const dir = folderWith(FILES);
  const answersWith = async (setting: string) => {
    const script = `${setting} SET 'execution.runtime-mode' = 'streaming'; ${tablesIn(dir, options)} ${AS_OF}`;
    const pipeline = await finished(script);
    expect((await pipeline.done).counters.spilledBytes > 0).toBe(setting === TIGHT);
    const table = pipeline.store('d', 'table');
    const path = join(folderWith({ 'script.sql': script }), 'script.sql');
    const why = (key: string) => asofInProcess(['why', path, '--dimension', 'd', '--key', key, '--at', textAt(400)]);
    return [
      await table.get(0, textAt(450)),
      await collect(table.history(0)),
      await collect(table.all()),
      await collect(table.reverseRange(3, 30, textAt(100))),
      await table.count(),
      (await why('0')).stdout,
      (await why('400')).stdout,
    ];
  };
  const free = await answersWith('');
  expect(free[5]).toContain('match');
  expect(await answersWith(TIGHT)).toEqual(free);
});
