import { describe, expect, test } from 'vitest';
import { sinkCapabilities } from '../../src/connectors/capabilities.js';
import { startJob } from '../../src/deploy/start-job.js';
import { rowAt } from '../../src/types/batch.js';
import { planOf } from './planning.js';

const nothing = async () => {};

async function rowsOf(script, mode) {
  const rows = [];
  const printTo = (_, fields) => {
    const types = fields.map(({ type }) => type);
    const write = async (batch) => {
      for (let row = 0; row < batch.length; row++) rows.push(rowAt(batch, types, row));
    };
    const writer = { write, flush: nothing, prepare: nothing, finish: nothing, abort: nothing };
    return { capabilities: sinkCapabilities('test', false), write: async () => writer };
  };
  await startJob(planOf(script, { printTo, singleRun: true }), { mode, threads: 1 }).done;
  return rows.toSorted((a, b) => a[0] - b[0]);
}

const DATA = `
CREATE TABLE events (id INT, k BIGINT, ts TIMESTAMP(6), pt AS PROCTIME(), WATERMARK FOR ts AS ts);
INSERT INTO events (id, k, ts) VALUES (1, 7, '2020-01-01 12:00:00'), (2, 7, '2020-01-02 12:00:00'), (3, 7, '2020-01-03 12:00:00');
CREATE TABLE changes (k INT, n INT, since DATE);
INSERT INTO changes VALUES (7, 2, '2020-01-03'), (7, 5, '2020-01-01'), (7, 0, '2020-01-02');
latest := DISTINCT changes ON k ORDER BY since DESC;
`;
const join = (table, time = 'e.ts') =>
  `SELECT e.id, d.n FROM events e LEFT JOIN ${table} FOR SYSTEM_TIME AS OF ${time} d USING (k);`;

describe.each(['batch', 'stream'])('in %s mode', (mode) => {
  test.each([
    ['keys and times of other types match', join('latest'), [5, 0, 2]],
    [
      'a filter over versions hides one, and guards the columns',
      `v := SELECT k, 10 / n AS n FROM latest WHERE n <> 0; ${join('v')}`,
      [2, null, 5],
    ],
    [
      'a filter under DISTINCT ON removes a version',
      `kept := SELECT * FROM changes WHERE n <> 0; v := DISTINCT kept ON k ORDER BY since DESC; ${join('v')}`,
      [5, 5, 2],
    ],
    [
      'the later branch of a union wins a tie',
      `all_ := VALUES (7, 8, DATE '2020-01-01') UNION ALL SELECT * FROM changes UNION ALL VALUES (7, 9, DATE '2020-01-02');
       CREATE VIEW named (k, n, since) AS SELECT * FROM all_; v := DISTINCT named ON k ORDER BY since DESC; ${join('v')}`,
      [5, 9, 2],
    ],
    ['PROCTIME() takes the newest version, not the last to arrive', join('latest', 'e.pt'), [2, 2, 2]],
    [
      'rows that a SELECT inserts come after those that were there',
      `INSERT INTO changes SELECT k, n + 100, since FROM changes WHERE n = 0; ${join('latest')}`,
      [5, 100, 2],
    ],
    [
      'local times meet instants in the time zone',
      `SET 'table.local-time-zone' = '-08:00';
       CREATE TABLE v (k INT PRIMARY KEY NOT ENFORCED, n INT, t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t);
       INSERT INTO v VALUES (7, 1, '2020-01-01T20:00:00Z'), (7, 2, '2020-01-02T20:00:01Z'); ${join('v')}`,
      [1, 1, 2],
    ],
    [
      'ASOF JOIN falls back',
      'SELECT id, n FROM events e ASOF LEFT JOIN changes d ON e.k = d.k AND e.ts >= d.since AND n <> 0',
      [5, 5, 2],
    ],
  ])('%s', async (_, script, values) => {
    expect(await rowsOf(DATA + script, mode)).toEqual(values.map((value, index) => [index + 1, value]));
  });

  test('rows of which no column is read still count', async () => {
    expect(await rowsOf(`${DATA} SELECT 1 FROM (SELECT n FROM changes UNION ALL SELECT 4) OFFSET 1`, mode)).toEqual([
      [1],
      [1],
      [1],
    ]);
  });

  test('a NULL for a NOT NULL column stops the run', async () => {
    const script = `${DATA} CREATE TABLE t (n INT NOT NULL); INSERT INTO t SELECT NULLIF(n, 0) FROM changes; SELECT 1`;
    await expect(rowsOf(script, mode)).rejects.toThrow('`n` of t is NOT NULL');
  });
});
