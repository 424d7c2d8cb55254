import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { MemoryConnector } from '../../src/connectors/memory/table.js';
import { formatExpression } from '../../src/expr/print.js';
import { parseScript } from '../../src/sql/parse.js';
import { rowAt } from '../../src/types/batch.js';
import { INT, timestampType } from '../../src/types/data-type.js';
import { catalogOf, mistakeIn, nodesOf, planOf, printTo, TABLES } from './planning.js';

const baseDir = mkdtempSync(join(tmpdir(), 'asof-plan-'));
writeFileSync(join(baseDir, 'in.csv'), 'a\n1\n');
afterAll(() => rmSync(baseDir, { recursive: true }));
afterEach(() => vi.unstubAllEnvs());

const file = (name, path, more = '') =>
  `CREATE TABLE ${name} (a INT) WITH ('connector' = 'filesystem', 'path' = '${path}', 'format' = 'csv'${more});`;
const sinkNames = (script, options) => planOf(script, options).sinks.map(({ name }) => name);

async function rowsIn(catalog, name) {
  const { connector, fields } = catalog.table(name);
  const reader = await connector.read({ wanted: [...fields.keys()], metadata: [], bookmarks: new Map() });
  const types = fields.map(({ type }) => type);
  const rows = [];
  for (let event = await reader.read(); event.kind !== 'end'; event = await reader.read()) {
    for (let row = 0; row < (event.batch?.length ?? 0); row++) rows.push(rowAt(event.batch, types, row));
  }
  return rows;
}

describe('what is printed', () => {
  const script = `${TABLES} ${file('out_', 'out.csv')} v := SELECT id FROM clicks;`;
  const insert = 'INSERT INTO out_ SELECT * FROM v;';

  test.each([
    ['the last definition', '', {}, ['v']],
    ['the last definition, where only memory is filled', "INSERT INTO changes (tier) VALUES ('a');", {}, ['v']],
    ['nothing beside an INSERT', insert, {}, ['out_']],
    ['the last SELECT', `SELECT 1; ${insert}`, {}, ['out_', 'result']],
    ['what is asked for', 'SELECT 1;', { print: 'USERS' }, ['users']],
  ])('%s', (_, more, options, names) => {
    expect(sinkNames(script + more, options)).toEqual(names);
  });

  test('a plan takes the statements that wait', () => {
    const catalog = catalogOf(script + insert);
    expect([catalog.plan({ printTo }).sinks.length, catalog.plan({ printTo }).sinks.length]).toEqual([1, 0]);
  });
});

describe('INSERT', () => {
  test('VALUES fill a table in memory, by column list and with casts', async () => {
    const catalog = catalogOf(`SET 'table.local-time-zone' = '+01:00';
      CREATE TABLE t (a DECIMAL(5, 2), b TIMESTAMP_LTZ(3), c STRING, d AS a + 1);
      INSERT INTO t (b, a) VALUES ('1970-01-01 01:00:01', 1), (NULL, 2.5 + 1);`);
    expect(await rowsIn(catalog, 't')).toEqual([
      [100, 1000, null],
      [350, null, null],
    ]);
  });

  test('later statements read what a SELECT inserts, and earlier ones do not', () => {
    const insert = 'INSERT INTO t SELECT id FROM clicks;';
    const tablesRead = (script) =>
      nodesOf(planOf(`${TABLES} CREATE TABLE t (a INT); ${script}`, { singleRun: true }), 'scan').map(
        ({ table }) => table,
      );
    expect(tablesRead(`${insert} SELECT * FROM t;`)).toEqual(['t', 'clicks']);
    expect(tablesRead(`SELECT * FROM t; ${insert}`)).toEqual(['t']);
  });

  test('a session keeps what is inserted into memory', () => {
    expect(sinkNames(`${TABLES} CREATE TABLE t (a INT); INSERT INTO t SELECT id FROM clicks; SELECT * FROM t`)).toEqual(
      ['t', 'result'],
    );
  });

  test('two into one table make one sink', () => {
    const { sinks } = planOf(
      `${TABLES} ${file('t', 'out.csv')} INSERT INTO t SELECT id FROM clicks; INSERT INTO t VALUES (1);`,
    );
    expect(sinks.map(({ input }) => input.kind)).toEqual(['union']);
  });

  test('NOT NULL is checked as rows are written', () => {
    const plan = planOf(`${TABLES} CREATE TABLE t (a BIGINT NOT NULL); INSERT INTO t SELECT id FROM clicks`, {
      printTo: undefined,
    });
    expect(formatExpression(plan.sinks[0].input.exprs[0])).toContain('NOT_NULL(CAST(id AS BIGINT)');
  });

  test("a run does not overwrite its input, nor another sink's file", () => {
    const source = file('s', 'in.csv');
    expect(mistakeIn(`${source} ${file('t', './in.csv')} INSERT INTO t SELECT * FROM s`, { baseDir }).problem).toMatch(
      /t would overwrite .*in\.csv, which this run reads as s/,
    );
    const twice = `${file('t', 'out.csv')} ${file('u', 'out.csv')} INSERT INTO t VALUES (1); INSERT INTO u VALUES (1);`;
    expect(mistakeIn(twice, { baseDir }).problem).toMatch(/t and u both write/);
  });

  test('a statement that is refused changes nothing', async () => {
    const catalog = catalogOf('CREATE TABLE t (a INT);');
    const [set, create] = parseScript({
      name: 'more.sql',
      text: `EXECUTE STATEMENT SET BEGIN INSERT INTO t VALUES (1); INSERT INTO t VALUES (1, 2); END;
        CREATE TABLE u (a INT NOT NULL) AS SELECT 1 AS b;`,
    });
    expect(() => catalog.apply(set)).toThrow('takes 1 column');
    expect(() => catalog.apply(create)).toThrow('NOT NULL');
    expect(await rowsIn(catalog, 't')).toEqual([]);
    expect(() => catalog.table('u')).toThrow('no table or view');
  });
});

describe('options', () => {
  const description = (script, options) => catalogOf(script, options).table('t').connector.capabilities.description;

  test('a variable comes from the call, and then from the environment', () => {
    vi.stubEnv('ASOF_TEST_NAME', 'second');
    const script = file('t', '${ASOF_TEST_NAME}.csv');
    expect(description(script, { variables: new Map([['ASOF_TEST_NAME', 'first']]) })).toContain('first.csv');
    expect(description(script)).toContain('second.csv');
    expect(mistakeIn(file('t', '${constructor}')).problem).toContain('pass --var constructor=');
  });

  test('a secret does not show in a message', () => {
    const { problem } = mistakeIn("SET 'asof.history.retention' = '${DB_PASSWORD}'", {
      variables: new Map([['DB_PASSWORD', 'hunter2']]),
    });
    expect(problem).toContain("not '${DB_PASSWORD}'");
  });

  test('an input replaces the connector, its variables and its metadata', () => {
    const catalog = catalogOf(
      `CREATE TABLE t (a INT, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp')
        WITH ('connector' = 'kafka', 'properties.bootstrap.servers' = '\${ASOF_TEST_UNSET}')`,
      { inputs: new Map([['t', join(baseDir, 'in.csv')]]) },
    );
    expect(catalog.table('t').connector.capabilities.description).toContain('in.csv');
    expect(catalog.table('t').fields.map(({ name }) => name)).toEqual(['a', 'ts']);
  });

  test('an input for no table is refused', () => {
    expect(mistakeIn(TABLES, { inputs: new Map([['clikcs', 'c.csv']]) }).problem).toContain('did you mean `clicks`?');
  });

  test('an OPTIONS hint changes one read', () => {
    const plan = planOf(
      `${file('t', 'a.csv')} SELECT * FROM t /*+ OPTIONS('path' = 'b.csv') */ UNION ALL SELECT * FROM t`,
    );
    expect(nodesOf(plan, 'scan').map(({ connector }) => /\w\.csv/.exec(connector.description)[0])).toEqual([
      'b.csv',
      'a.csv',
    ]);
  });

  test('the last SET holds, until RESET', () => {
    const script = "SET 'asof.history.retention' = '1 h'; SET 'asof.history.retention' = 'forever';";
    expect(catalogOf(script).settings.retentionMs).toBe(Infinity);
    expect(catalogOf(`${script} RESET 'asof.history.retention';`).settings.retentionMs).toBe(Infinity);
  });
});

test('a registered table takes an event time and a key for one query', () => {
  const catalog = catalogOf(TABLES);
  const fields = [
    { name: 'k', type: INT },
    { name: 't', type: timestampType(3) },
  ];
  catalog.register({ name: 'd', fields, connector: new MemoryConnector() });
  const [{ query }] = parseScript({
    name: 'q',
    text: 'SELECT * FROM clicks JOIN d FOR SYSTEM_TIME AS OF ts ON k = id',
  });
  const amended = catalog.amended('d', { eventTime: { column: 't', delayMs: 7 }, primaryKey: ['k'] });
  expect(nodesOf(amended.plan({ print: query, printTo }), 'temporal-join')[0].dimension.rules.delayMs).toBe(7);
  expect(() => catalog.plan({ print: query, printTo })).toThrow('d is not versioned');
});
