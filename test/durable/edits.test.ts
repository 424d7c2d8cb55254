import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openState } from '../../src/index.js';
import { asofInProcess } from '../support/command.js';
import { at, Nights } from './nights.js';

const on = (path: string, more = '') =>
  `WITH ('connector' = 'filesystem', 'path' = '${path}', 'format' = 'csv' ${more})`;
const FOLLOWS = ", 'source.monitor-interval' = '10 ms'";

const tables = (more = '', columns = '') => `
  SET 'table.exec.source.idle-timeout' = '200 ms';
  CREATE TABLE orders (id INT, cur STRING, ts TIMESTAMP(3), ${columns} WATERMARK FOR ts AS ts) ${on('orders', more)};
  CREATE TABLE rates (cur STRING, rate INT, ts TIMESTAMP(3), PRIMARY KEY (cur) NOT ENFORCED, WATERMARK FOR ts AS ts)
  ${on('rates', more && `${more}, 'asof.wait' = 'watermark'`)};`;
const PRICED = 'SELECT o.id, r.rate FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.cur = r.cur';
const into = (name: string, query: string, path = `${name}.csv`) =>
  `CREATE TABLE ${name} (a BIGINT, b BIGINT) ${on(path)}; INSERT INTO ${name} ${query};`;

function withDays(...days: number[]): Nights {
  const nights = new Nights();
  addDays(nights, ...days);
  return nights;
}

function addDays(nights: Nights, ...days: number[]): void {
  for (const day of days) {
    nights.put(`orders/${day}.csv`, `id,cur,ts,qty\n${day},EUR,${at(day)},${100 * day}\n`);
    nights.put(`rates/${day}.csv`, `cur,rate,ts\nEUR,${10 * day},${at(day)}\n`);
  }
}

const written = (nights: Nights, path: string) => nights.read(path).trim().split('\n').slice(1).sort();

/** Follows the files until the script has printed so many rows. */
async function follow(nights: Nights, script: string, count: number) {
  const rows = [];
  const result = nights.session({ state: join(nights.dir, 'state') }).sql(script);
  for await (const row of result) if (rows.push(row) === count) break;
  return rows;
}

function check(nights: Nights, script: string) {
  nights.put('job.sql', script);
  return asofInProcess(['check', join(nights.dir, 'job.sql'), '--state', join(nights.dir, 'state')]);
}

test('`asof check` finds that a join fits its own state, which has columns that the query does not read', async () => {
  const nights = withDays(1);
  const script = tables() + into('priced', PRICED);
  await nights.run(script);
  expect(await check(nights, script)).toMatchObject({ status: 0, stdout: expect.stringMatching(/ok +state/) });
});

describe('a rename changes nothing', () => {
  test('of a versioned table, which queries find by its new name', async () => {
    const nights = withDays(1, 2);
    const script = tables() + into('priced', PRICED);
    await nights.run(script);
    for (const day of [1, 2]) for (const folder of ['orders', 'rates']) nights.remove(`${folder}/${day}.csv`);
    nights.put('orders/3.csv', `id,cur,ts\n3,EUR,${at(1.5)}\n`);
    await nights.run(script.replace(/(TABLE|JOIN) rates/g, '$1 prices'));
    expect(written(nights, 'priced.csv')).toEqual(['1,10', '2,20', '3,10']);
    const state = await openState({ dir: join(nights.dir, 'state') });
    try {
      expect((await state.stores()).map(({ name }) => name)).toEqual(['prices']);
      expect(await state.store('prices', 'table').get('EUR', at(2))).toMatchObject({ value: { rate: 20 } });
    } finally {
      await state.close();
    }
  });

  test('of the views and aliases around an aggregation', async () => {
    const nights = withDays(1, 2);
    const script = (view: string, alias: string) => `${tables()}
      CREATE VIEW ${view} AS SELECT o.id + 1 AS ${alias}, ${alias}.rate FROM orders o
      JOIN rates FOR SYSTEM_TIME AS OF o.ts AS ${alias} ON o.cur = ${alias}.cur;
      ${into('sums', `SELECT SUM(${alias}) AS ${alias}_sum, SUM(rate) FROM ${view}`)}`;
    await nights.run(script('v', 'x'));
    nights.remove('orders/1.csv');
    addDays(nights, 3);
    await nights.run(script('w', 'y'));
    expect(written(nights, 'sums.csv')).toEqual(['9,60']);
    await expect(nights.run(script('w', 'y').replace('+ 1', '+ 2'))).rejects.toThrow(
      /aggregation on the way to sums .* its aggregates were SUM\(\(id \+ 1\) INT\).* and are now SUM\(\(id \+ 2\) INT\)/,
    );
  });

  test('of a column of events that wait, beside a new one that they lack', async () => {
    const nights = withDays(1, 2);
    const script = (columns: string, more = '', declared = '') => `${tables(FOLLOWS, declared)}
      SELECT o.*, r.rate FROM (SELECT ${columns}, cur, ts ${more} FROM orders) o
      JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON o.cur = r.cur`;
    expect(await follow(nights, script('id AS n'), 1)).toMatchObject([{ n: 1 }]);
    addDays(nights, 3, 4);
    await expect(follow(nights, script('id AS n', ', id * 2 AS twice'), 1)).rejects.toThrow(
      'without the column `twice`',
    );
    expect(await follow(nights, script('id AS m', ', qty', 'qty INT,'), 2)).toMatchObject([
      { m: 2, qty: null, rate: 20 },
      { m: 3, qty: 300, rate: 30 },
    ]);
  });
});

test('events that are kept for corrections get a new column', async () => {
  const nights = withDays(1, 2);
  const script = (declared = '') =>
    `SET 'asof.corrections.horizon' = '9 d'; ${tables('', declared)} ${into('priced', PRICED)}`;
  await nights.run(script());
  for (const day of [1, 2]) nights.remove(`orders/${day}.csv`);
  nights.put('rates/3.csv', `cur,rate,ts\nEUR,11,${at(1)}\n`);
  await nights.run(script('qty INT,'));
  expect(written(nights, 'priced.csv')).toEqual(['1,11', '2,20']);
});

test('a new INSERT before another into the same table does not take its position', async () => {
  const nights = withDays(1, 2);
  const [odd, even] = [1, 0].map((rest) => `SELECT id, 0 FROM orders WHERE MOD(id, 2) = ${rest}`);
  await nights.run(tables() + into('ids', odd));
  addDays(nights, 3, 4);
  await nights.run(`${tables()} ${into('ids', even)} INSERT INTO ids ${odd};`);
  expect(written(nights, 'ids.csv')).toEqual(['1,0', '2,0', '3,0', '4,0']);
});

describe('a new step that combines rows', () => {
  const PLAIN = tables() + into('out', 'SELECT 0, id FROM orders');
  const SUMMED = tables() + into('out', 'SELECT 0, SUM(id) FROM orders');

  test.each([
    ['SELECT 0, SUM(id) FROM orders', ['0,6']],
    ['SELECT DISTINCT 0, MOD(id, 2) FROM orders', ['0,0', '0,1']],
    ['SELECT id, SUM(id) OVER (ORDER BY ts) FROM orders', ['1,1', '2,3', '3,6']],
    ['SELECT 0, id FROM orders ORDER BY id LIMIT 1', ['0,1']],
    ['SELECT r.rate, o.id FROM rates r LEFT JOIN orders o ON o.ts = r.ts', ['10,1', '20,2', '30,3']],
    ['SELECT r.rate, o.id FROM orders o FULL JOIN rates r ON o.ts = r.ts', ['10,1', '20,2', '30,3']],
    ['SELECT 0, rate FROM rates r WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.ts = r.ts)', []],
  ])('gets the earlier rows too, once: %s', async (query, rows) => {
    const nights = withDays(1, 2);
    await nights.run(PLAIN);
    addDays(nights, 3);
    const edited = tables() + into('out', query);
    expect((await nights.run(edited)).redone).toMatchObject([{ cause: expect.stringContaining('a new step') }]);
    expect((await nights.run(edited)).redone).toEqual([]);
    expect(written(nights, 'out.csv')).toEqual(rows);
  });

  test('is refused if those are gone, unless the past is to be kept', async () => {
    const nights = withDays(1, 2);
    await nights.run(PLAIN);
    nights.remove('orders/1.csv');
    addDays(nights, 3);
    await expect(nights.run(SUMMED)).rejects.toThrow(/a new step.* input which is gone: .*1.csv.*--keep-past/);
    expect(written(nights, 'out.csv')).toEqual(['0,1', '0,2']);
    await nights.run(SUMMED, { keepPast: true });
    addDays(nights, 4);
    await nights.run(SUMMED);
    expect(written(nights, 'out.csv')).toEqual(['0,1', '0,2', '0,7']);
  });

  test.each(['csv', 'debezium-json'])('may be the corrections of a join, written as %s', async (format) => {
    const nights = withDays(1, 2);
    const script = tables() + into('priced', PRICED, 'priced.txt').replace("'csv'", `'${format}'`);
    await nights.run(script);
    addDays(nights, 3);
    const corrected = `SET 'asof.corrections.horizon' = '9 d'; ${script}`;
    await nights.run(corrected);
    nights.put('rates/4.csv', `cur,rate,ts\nEUR,11,${at(1)}\n`);
    expect((await nights.run(corrected)).redone).toEqual([]);
    expect(nights.read('priced.txt')).toMatch(/1,11|"a":1,"b":11/);
  });

  test('is not a join with a table that is read from its start', async () => {
    const nights = withDays(1);
    await nights.run(PLAIN);
    nights.remove('orders/1.csv');
    addDays(nights, 2);
    await nights.run(tables() + into('out', 'SELECT r.rate, o.id FROM orders o LEFT JOIN rates r ON o.ts = r.ts'));
    expect(written(nights, 'out.csv')).toEqual(['0,1', '20,2']);
  });
});

describe('a sink that comes back when its earlier input is gone', () => {
  const WITHOUT = tables() + into('priced', PRICED);
  const WITH = WITHOUT + into('sums', `SELECT 0, SUM(rate) FROM (${PRICED})`);

  async function afterAbsence(rates: string): Promise<Nights> {
    const nights = withDays(1, 2);
    await nights.run(WITH);
    nights.put('rates/3.csv', `cur,rate,ts\n${rates}`);
    await nights.run(WITHOUT);
    nights.move('orders/1.csv', 'archive/1.csv');
    return nights;
  }

  test('goes on if no version has changed', async () => {
    const nights = await afterAbsence('');
    await nights.run(WITH);
    expect(written(nights, 'sums.csv')).toEqual(['0,30']);
  });

  test('is refused if one has, until that input is back', async () => {
    const nights = await afterAbsence(`EUR,11,${at(1)}\n`);
    await expect(nights.run(WITH)).rejects.toThrow(/rates changed while the script left out.* rows of sums.*1.csv/);
    nights.move('archive/1.csv', 'orders/1.csv');
    await nights.run(WITH);
    expect(written(nights, 'sums.csv')).toEqual(['0,31']);
    expect((await nights.run(WITH)).redone).toEqual([]);
  });

  test('keeps its past if it is told to, once', async () => {
    const nights = await afterAbsence(`EUR,11,${at(1)}\n`);
    await nights.run(WITH, { keepPast: true });
    await nights.run(WITH);
    expect(written(nights, 'sums.csv')).toEqual(['0,30']);
  });
});

test('one of two INSERTs into a table comes back to the versions that changed without it', async () => {
  const nights = withDays(1, 2);
  nights.put('returns.csv', `id,cur,ts\n9,USD,${at(2)}\n`);
  const without = `${tables()} ${into('priced', PRICED)}
    CREATE TABLE refunds (id INT, cur STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) ${on('returns.csv')};`;
  const script = `${without} INSERT INTO priced ${PRICED.replace('orders', 'refunds')};`;
  await nights.run(script);
  nights.put('rates/3.csv', `cur,rate,ts\nUSD,7,${at(1)}\n`);
  expect((await nights.run(without)).redone).toEqual([]);
  await nights.run(script);
  expect(written(nights, 'priced.csv')).toEqual(['1,10', '2,20', '9,7']);
  expect((await nights.run(script)).redone).toEqual([]);
});

test('a table that is renamed and rebuilt in one run is compared with what it was', async () => {
  const nights = withDays(1, 2);
  const script = tables() + into('priced', PRICED);
  await nights.run(script);
  nights.put('rates/3.csv', `cur,rate,ts\nEUR,11,${at(1)}\n`);
  await nights.run(script.replace(/(TABLE|JOIN) rates/g, '$1 prices'), { rebuild: ['prices'] });
  expect(written(nights, 'priced.csv')).toEqual(['1,11', '2,20']);
});

test.each(['BIGINT', 'DECIMAL(12, 2)'])('a rebuild compares the values of a column that is now %s', async (type) => {
  const script = tables() + into('priced', PRICED.replace('r.rate', 'CAST(r.rate AS BIGINT)'));
  for (const rate of [10, 11]) {
    const nights = withDays(1, 2);
    await nights.run(script);
    nights.put('rates/1.csv', `cur,rate,ts\nEUR,${rate},${at(1)}\n`);
    const { redone } = await nights.run(script.replace('rate INT', `rate ${type}`), { rebuild: ['rates'] });
    expect(redone).toHaveLength(rate === 10 ? 0 : 1);
    expect(written(nights, 'priced.csv')).toEqual([`1,${rate}`, '2,20']);
  }
});

describe('a redo after the sink has got another path', () => {
  const script = (path: string) => tables() + into('priced', PRICED, path);

  async function overTwoPaths(): Promise<Nights> {
    const nights = withDays(1, 2);
    await nights.run(script('old.csv'));
    addDays(nights, 3);
    await nights.run(script('new.csv'));
    return nights;
  }

  test('is refused while the rows are at the earlier one', async () => {
    const nights = await overTwoPaths();
    nights.put('rates/4.csv', `cur,rate,ts\nEUR,11,${at(1)}\n`);
    await expect(nights.run(script('new.csv'))).rejects.toThrow(
      /another path, and would stay in \S*old.csv too.*move that output/,
    );
    expect(written(nights, 'new.csv')).toEqual(['3,30']);
    nights.remove('old.csv');
    await nights.run(script('new.csv'));
    expect(written(nights, 'new.csv')).toEqual(['1,11', '2,20', '3,30']);
  });

  test('goes on if it reaches only the present one', async () => {
    const nights = await overTwoPaths();
    nights.put('rates/4.csv', `cur,rate,ts\nEUR,31,${at(3)}\n`);
    await nights.run(script('new.csv'));
    expect([written(nights, 'old.csv'), written(nights, 'new.csv')]).toEqual([['1,10', '2,20'], ['3,31']]);
  });
});

describe('the start is refused', () => {
  test("on another job's state", async () => {
    const nights = withDays(1);
    const named = (name: string) => `SET 'pipeline.name' = '${name}'; ${tables()} ${into('priced', PRICED)}`;
    await nights.run(named('one'));
    await expect(nights.run(named('two'))).rejects.toThrow("is that of the job 'one'");
    nights.put('other.csv', 'a,b\n1,2\n');
    const stranger = `CREATE TABLE t (a INT, b INT) ${on('other.csv')}; ${into('copy', 'SELECT * FROM t')}`;
    await expect(nights.run(stranger)).rejects.toThrow('is that of a job that writes priced.csv');
    expect(nights.has('copy.csv')).toBe(false);
  });

  test('if a step whose source goes on is gone, until its state is dropped', async () => {
    const nights = withDays(1);
    await nights.run(tables() + into('out', 'SELECT COUNT(*), SUM(id) FROM orders'));
    const plain = tables() + into('out', 'SELECT id, 0 FROM orders', 'plain.csv');
    const refusal = /no step claims the state of\s+the aggregation[^]*'asof.state.drop' = 'aggregate/;
    await expect(nights.run(plain)).rejects.toThrow(refusal);
    expect(await check(nights, plain)).toMatchObject({ status: 1, stdout: expect.stringMatching(refusal) });
    const dropping = `SET 'asof.state.drop' = 'aggregate;changes'; ${plain}`;
    expect(await check(nights, dropping)).toMatchObject({ status: 0 });
    await expect(nights.run(plain)).rejects.toThrow(refusal);
    addDays(nights, 2);
    await nights.run(dropping);
    await nights.run(plain);
    expect(written(nights, 'plain.csv')).toEqual(['2,0']);
  });

  test.each([
    ['aggregate', "SELECT COUNT(*), SUM(id) FROM orders GROUP BY TUMBLE(ts, INTERVAL '1' DAY)"],
    ['over', 'SELECT id, SUM(id) OVER (ORDER BY ts) FROM orders'],
  ])('if an endless run has a new step that would lack the earlier rows: %s', async (step, query) => {
    const nights = withDays(1);
    const plain = into('out', 'SELECT id, 0 FROM orders');
    await nights.run(tables() + plain);
    const edited = tables(FOLLOWS) + into('out', query);
    const refusal = new RegExp(`is new, and would lack the rows .*'asof.state.drop' = '${step}'`);
    await expect(nights.run(edited)).rejects.toThrow(refusal);
    expect(await check(nights, edited)).toMatchObject({ status: 1, stdout: expect.stringMatching(refusal) });
    expect(await check(nights, tables(FOLLOWS) + plain + into('other', query))).toMatchObject({ status: 0 });
    expect(await check(nights, `SET 'asof.state.drop' = '${step}'; ${edited}`)).toMatchObject({ status: 0 });
  });

  test('if a source has both another name and another path, as its rows might be read twice', async () => {
    const nights = withDays(1);
    const script = tables() + into('out', 'SELECT id, 0 FROM orders');
    await nights.run(script);
    addDays(nights, 2);
    const moved = script.replace("'orders'", "'orders/*.csv'");
    const renamed = moved.replace(/(TABLE|FROM) orders/g, '$1 sales');
    await expect(nights.run(renamed)).rejects.toThrow(/the source orders[^]*change one of them in each of two runs/);
    await nights.run(moved);
    await nights.run(renamed);
    expect(written(nights, 'out.csv')).toEqual(['1,0', '2,0']);
  });

  test('if a versioned table has both another name and another column, until it is rebuilt', async () => {
    const nights = withDays(1, 2);
    const script = tables() + into('priced', PRICED);
    await nights.run(script);
    nights.put('rates/3.csv', `cur,rate,ts\nEUR,11,${at(1)}\n`);
    const edited = script.replace(/(TABLE|JOIN) rates/g, '$1 fx').replace('rate INT,', 'rate INT, twice AS 2 * rate,');
    await expect(nights.run(edited)).rejects.toThrow(/fx has changed.*--rebuild fx/);
    await nights.run(edited, { rebuild: ['fx'] });
    expect(written(nights, 'priced.csv')).toEqual(['1,11', '2,20']);
  });

  test('if an endless run leaves a sink out', async () => {
    const nights = withDays(1);
    await nights.run(tables() + into('ids', 'SELECT id, 0 FROM orders'));
    await expect(follow(nights, `${tables(FOLLOWS)} SELECT id FROM orders`, 1)).rejects.toThrow(
      /the sink ids \(ids.csv \(csv\)\)[^]*'asof.state.drop' = 'ids'/,
    );
  });
});
