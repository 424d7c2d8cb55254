import { closeSync, createReadStream, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { asofContender, withOptions } from '../support/contenders.mjs';
import { cachedFolder } from '../support/join-job.mjs';
import { race } from '../support/measure.mjs';
import { heading, target, timesTable } from '../support/report.mjs';

export const about = "a sort, a COUNT(DISTINCT) and a join that outgrow 'asof.memory'";

const ROWS = 50_000_000;
const BUDGET_MB = 256;
/** What the process may take beyond its budget. */
const OVERHEAD_MB = 256;
const VERSIONS_PER_KEY = 10;

/** A different 32-bit number for each, in no order. */
function scrambled(index) {
  const mixed = Math.imul(index ^ (index >>> 15), 0x2c1b3c6d);
  return Math.imul(mixed ^ (mixed >>> 13), 0x297a2d39) >>> 0;
}

/**
 * Each case has its tables as `[columns, rows, lineAt]`, a query of two whole numbers, the number of rows that it must
 * give, and a test of each, which also sees the second number of the row before.
 */
export function casesOf(rows) {
  const values = ['id BIGINT, v BIGINT', rows, (id) => `${id},${scrambled(id)}`];
  const keys = rows / VERSIONS_PER_KEY;
  const timed = 'ms BIGINT, ts AS TO_TIMESTAMP_LTZ(ms, 3), WATERMARK FOR ts AS ts';
  const [keyOfEvent, roundOfEvent] = [(id) => scrambled(id) % keys, (id) => id % VERSIONS_PER_KEY];
  return [
    {
      title: `A sort of ${rows.toLocaleString('en-US')} rows`,
      tables: { numbers: values },
      query: 'SELECT id, v FROM numbers ORDER BY v',
      rows,
      isRight: (id, v, before) => v === scrambled(id) && v > before,
    },
    {
      title: `A COUNT(DISTINCT) of ${rows.toLocaleString('en-US')} values`,
      tables: { numbers: values },
      query: 'SELECT COUNT(*), COUNT(DISTINCT v) FROM numbers',
      rows: 1,
      isRight: (all, distinct) => all === rows && distinct === rows,
    },
    {
      title: `A join to ${rows.toLocaleString('en-US')} versions`,
      tables: {
        versions: [
          `k BIGINT PRIMARY KEY NOT ENFORCED, price BIGINT, ${timed}`,
          rows,
          (at) => `${scrambled(at % keys)},${at},${Math.floor(at / keys) * 10}`,
        ],
        events: [
          `id BIGINT, k BIGINT, ${timed}`,
          keys,
          (id) => `${id},${scrambled(keyOfEvent(id))},${roundOfEvent(id) * 10 + 5}`,
        ],
      },
      query: 'SELECT e.id, d.price FROM events e JOIN versions FOR SYSTEM_TIME AS OF e.ts AS d ON d.k = e.k',
      rows: keys,
      isRight: (id, price) => price === roundOfEvent(id) * keys + keyOfEvent(id),
    },
  ];
}

export async function run(options) {
  const rows = Math.ceil((ROWS * options.scale) / VERSIONS_PER_KEY) * VERSIONS_PER_KEY;
  for (const each of casesOf(rows)) await runCase(each, options);
}

export async function runCase({ title, tables, query, rows, isRight }, { cache, scratch, runs, scale }) {
  const declarations = [];
  for (const [name, [columns, count, lineAt]] of Object.entries(tables)) {
    const folder = await cachedFolder(join(cache, `memory-${name}-${count}`), (path) =>
      writeLines(path, count, lineAt),
    );
    const options = { connector: 'filesystem', path: join(folder, 'rows.csv'), format: 'csv', 'csv.header': 'false' };
    declarations.push(`CREATE TABLE ${name} (${columns}) ${withOptions(options)};`);
  }
  const contender = (name, memory) => {
    const settings = `SET 'asof.memory' = '${memory}';`;
    const job = { tables: [settings, ...declarations].join('\n'), query, result: { a: 'BIGINT', b: 'BIGINT' } };
    return { ...asofContender(name, job, scratch), answer: () => tally(join(scratch, 'out.jsonl'), isRight) };
  };
  heading(title);
  const budgetMb = Math.ceil(BUDGET_MB * scale);
  const results = await race(
    [contender('no limit', '1024 GB'), contender(`within ${budgetMb} MB`, `${budgetMb} MB`)],
    runs,
    { rows, wrong: 0 },
  );
  const [free, tight] = results;
  timesTable(results);
  console.log(`- spilled: ${Math.round((tight.stats.counters.spilledBytes ?? 0) / 2 ** 20)} MB`);
  target('peak memory', tight.peakMb, { atMost: budgetMb + OVERHEAD_MB }, ' MB');
  target('time', tight.seconds / free.seconds, { atMost: 3 }, 'x');
}

function writeLines(folder, count, lineAt) {
  mkdirSync(folder, { recursive: true });
  const file = openSync(join(folder, 'rows.csv'), 'w');
  for (let at = 0; at < count; ) {
    let text = '';
    for (const end = Math.min(count, at + 4096); at < end; at++) text += `${lineAt(at)}\n`;
    writeFileSync(file, text);
  }
  closeSync(file);
}

const [NEWLINE, COMMA, ZERO, NINE] = Buffer.from('\n,09');

/** Reads the two numbers of each line straight from its bytes, as parsing it as JSON would take longer than the job. */
async function tally(path, isRight) {
  const counts = { rows: 0, wrong: 0 };
  const numbers = Float64Array.of(0, 0, -1);
  const take = (bytes, firstColumn) => {
    let column = firstColumn;
    for (let at = 0; at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte >= ZERO && byte <= NINE) numbers[column] = numbers[column] * 10 + byte - ZERO;
      else if (byte === COMMA) column = 1;
      else if (byte === NEWLINE) {
        counts.rows++;
        if (!isRight(numbers[0], numbers[1], numbers[2])) counts.wrong++;
        numbers[2] = numbers[1];
        numbers[0] = numbers[1] = column = 0;
      }
    }
    return column;
  };
  let column = 0;
  for await (const bytes of createReadStream(path, { highWaterMark: 2 ** 20 })) column = take(bytes, column);
  return counts;
}
