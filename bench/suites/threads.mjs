import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { asofContender, duckdbAnswer, duckdbScan } from '../support/contenders.mjs';
import { CLICKS, fileTable, joinJob, scaledWorkload, USERS, workloadFolder } from '../support/join-job.mjs';
import { race } from '../support/measure.mjs';
import { heading, target, threadCount, timesTable } from '../support/report.mjs';

export const about = 'two threads beside one: the stream join, a large GROUP BY, and a join to most of the input';

function groupJob(folder) {
  const clicks = join(folder, 'clicks.jsonl');
  const select = 'SELECT user_id, CAST(event_time AS DATE) AS d, COUNT(*) AS clicks, SUM(amount) AS total';
  const groups = 'GROUP BY user_id, CAST(event_time AS DATE)';
  return {
    tables: joinJob(folder).tables,
    query: `${select} FROM clicks ${groups}`,
    duckdb: `${select} FROM ${duckdbScan(clicks, CLICKS)} ${groups}`,
    result: { user_id: 'BIGINT', d: 'DATE', clicks: 'BIGINT', total: 'DECIMAL(38,2)' },
  };
}

/** The workload the other way round: each change of a user with that user's last click before it. */
function lastClickJob(folder) {
  const [clicks, users] = ['clicks', 'users'].map((name) => join(folder, `${name}.jsonl`));
  const select = 'SELECT u.user_id, u.updated_at, c.url, c.amount';
  const on = 'ON u.user_id = c.user_id AND u.updated_at >= c.event_time';
  return {
    tables: `${fileTable('clicks', CLICKS, 'WATERMARK FOR event_time AS event_time', clicks)}
      ${fileTable('users', USERS, 'WATERMARK FOR updated_at AS updated_at', users)}`,
    query: `${select} FROM users u ASOF LEFT JOIN clicks c ${on}`,
    duckdb: `${select} FROM ${duckdbScan(users, USERS)} u ASOF LEFT JOIN ${duckdbScan(clicks, CLICKS)} c ${on}`,
    result: { user_id: 'BIGINT', updated_at: 'TIMESTAMP(3)', url: 'STRING', amount: CLICKS.amount },
  };
}

/** Cores may share their caches or their execution units. No division of the work can beat two runs that share nothing. */
function sideBySide(job, scratch, mode) {
  const both = ['a', 'b'].map((name) => {
    mkdirSync(join(scratch, name), { recursive: true });
    return asofContender(name, job, join(scratch, name), { flags: ['--mode', mode, '--threads', '1'] });
  });
  return {
    name: 'two runs at once, of 1 thread each',
    async run() {
      const [a, b] = await Promise.all(both.map((contender) => contender.run()));
      const seconds = Math.max(a.seconds, b.seconds);
      return { seconds, cpuSeconds: a.cpuSeconds + b.cpuSeconds, peakMb: a.peakMb + b.peakMb };
    },
  };
}

export async function run({ cache, scratch, runs, scale }) {
  const folder = await workloadFolder(cache, scaledWorkload(scale));
  const cases = [
    ['The join in stream mode', joinJob(folder), 'stream'],
    ['A GROUP BY of the clicks by user and day', groupJob(folder), 'batch'],
    ['A join whose dimension is five sixths of the input', lastClickJob(folder), 'batch'],
  ];
  for (const [title, job, mode] of cases) {
    heading(title);
    const contenders = [1, 2].map((threads) =>
      asofContender(threadCount(threads), job, scratch, { flags: ['--mode', mode, '--threads', String(threads)] }),
    );
    contenders.push(sideBySide(job, scratch, mode));
    const [one, two, both] = await race(contenders, runs, await duckdbAnswer(job, scratch));
    timesTable([one, two, both]);
    console.log(`- the machine's own limit, from the two runs at once: ${(both.seconds / 2 / one.seconds).toFixed(2)}`);
    target("two threads' time, as a share of one's", two.seconds / one.seconds, { atMost: 0.65 });
  }
}
