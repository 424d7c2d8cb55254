import { once } from 'node:events';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { type ConnectorFactory, Session, type SessionOptions, type SourceRequest } from '../../../src/index.js';
import { folderWith } from '../../support/files.js';
import { type Row, Store } from './store.js';

function sessionWith(connectors: Record<string, ConnectorFactory>, options: SessionOptions = {}): Session {
  const session = Session.embedded(options);
  for (const [name, factory] of Object.entries(connectors)) session.registerConnector(name, factory);
  onTestFinished(() => session.close());
  return session;
}

const table = (name: string, columns: string, more = '') =>
  `CREATE TABLE ${name} (${columns}) WITH ('connector' = 'mine'${more});`;
const COPY = `${table('a', 'n INT')} ${table('b', 'n INT')} INSERT INTO b SELECT n FROM a`;
const numbered = (...numbers: number[]): Row[] => numbers.map((n) => ({ n }));
const until = (assertion: () => void) => vi.waitFor(assertion, { timeout: 20_000, interval: 10 });
const at = (second: number) => `2026-01-01 00:00:${String(second).padStart(2, '0')}`;

const RATES = 'k STRING, rate INT, ts TIMESTAMP(0), WATERMARK FOR ts AS ts, PRIMARY KEY (k) NOT ENFORCED';
const JOIN = `CREATE TABLE rates (${RATES}) WITH ('connector' = 'rates');
  ${table('e', 'k STRING, ts TIMESTAMP(0), WATERMARK FOR ts AS ts')}
  CREATE VIEW priced AS SELECT rate FROM e LEFT JOIN rates FOR SYSTEM_TIME AS OF e.ts r ON e.k = r.k;`;

describe('a source', () => {
  test('is told its table, and serves the builder with exact values', async () => {
    const store = new Store();
    store.add('x', { id: 2n ** 62n + 1n, amount: '0.10' });
    const factory = vi.fn(store.connector());
    const schema = { id: 'BIGINT', amount: 'DECIMAL(5, 2)' } as const;
    const rows = sessionWith({ Mine: factory }).createTable('t', schema, {
      primaryKey: 'id',
      with: { connector: 'mine' },
    });
    expect(await rows.execute()).toEqual([{ id: 2n ** 62n + 1n, amount: '0.10' }]);
    expect(factory.mock.calls[0][0]).toMatchObject({
      name: 't',
      primaryKey: ['id'],
      columns: [
        { name: 'id', type: 'BIGINT', nullable: false },
        { name: 'amount', type: 'DECIMAL(5, 2)', nullable: true },
      ],
    });
  });

  test('goes on from its positions under another name, but not at another location', async () => {
    const [store, state] = [new Store(), folderWith()];
    const run = (name: string, location: string) =>
      sessionWith({ mine: store.connector() }, { state }).sql(
        `${table(name, 'n INT', `, 'at' = '${location}'`)} SELECT n FROM ${name}`,
      );
    store.add('x', ...numbered(1, 2));
    expect(await run('a', 'here')).toEqual(numbered(1, 2));
    store.add('x', ...numbered(3));
    store.add('y', ...numbered(4));
    expect(await run('renamed', 'here')).toEqual(numbered(3, 4));
    expect(await run('renamed', 'here')).toEqual([]);
    expect(await run('renamed', 'there')).toEqual(numbered(1, 2, 3, 4));
  });

  test.each([
    ['SELECT s FROM t WHERE 5 < n AND s = s', 'batch', ['n', 's'], [['n', '>', 5n]]],
    [
      "SELECT m FROM (SELECT n AS m, s FROM t WHERE s <> 'x') WHERE m BETWEEN 1 AND 2",
      'batch',
      ['n', 's'],
      [
        ['s', '<>', 'x'],
        ['n', '>=', 1n],
        ['n', '<=', 2n],
      ],
    ],
    [`SELECT s FROM t WHERE ts >= TIMESTAMP '${at(1)}'`, 'batch', ['s'], [['ts', '>=', at(1)]]],
    ['SELECT s FROM t WHERE n = 1 OR n = 2', 'batch', ['n', 's'], []],
    ['SELECT s FROM t WHERE n + 1 = 2 AND n > 0.5', 'batch', ['n', 's'], []],
    ['SELECT s FROM (SELECT * FROM t LIMIT 3) WHERE n = 1', 'batch', ['n', 's'], []],
    ['SELECT s FROM t WHERE n = 1', 'stream', ['n', 's'], []],
  ] as const)('is offered the columns and filters of %s in %s mode', async (query, mode, columns, filters) => {
    const open = vi.fn((_request: SourceRequest) => new Store().reader());
    const session = sessionWith({ mine: () => ({ location: 'x', source: { bounded: true, open } }) }, { mode });
    await session.sql(
      `${table('t', 'n BIGINT, s STRING, unused INT, ts TIMESTAMP(0), WATERMARK FOR ts AS ts')} ${query}`,
    );
    const [[request]] = open.mock.calls;
    expect(request.columns).toEqual([...columns, 'ts']);
    expect(request.filters.map(({ column, operator, value }) => [column, operator, value])).toEqual(filters);
    expect(request.signal.aborted).toBe(true);
  });

  test('of changes versions a table: the later split wins a tie, and a delete ends its key', async () => {
    const [events, rates] = [new Store(), new Store()];
    rates.add('x', { k: 'a', rate: 1, ts: at(1) }, { k: 'a', ts: at(5), $kind: 'delete' });
    rates.add('y', { k: 'a', rate: 2, ts: at(1), $kind: 'update' });
    events.add('', { k: 'a', ts: at(2) }, { k: 'a', ts: at(6) });
    const session = sessionWith({ mine: events.connector(), rates: rates.connector({ changes: true }) });
    expect(await session.sql(`${JOIN} SELECT * FROM priced`)).toEqual([{ rate: 2 }, { rate: null }]);
  });

  test.each([
    ['with a key', 'n INT, s STRING, PRIMARY KEY (n) NOT ENFORCED', [{ n: 1, s: 'c' }]],
    [
      'with no key',
      'n INT, s STRING',
      [
        { n: 1, s: 'b' },
        { n: 1, s: 'c' },
      ],
    ],
  ])('of changes %s gives the rows that they leave', async (_, columns, left) => {
    const store = new Store();
    store.add(
      '',
      { n: 1, s: 'a' },
      { n: 2, s: 'a' },
      { n: 1, s: 'a', $kind: 'retract' },
      { n: 1, s: 'b', $kind: 'update' },
    );
    store.add('', { n: 2, s: 'a', $kind: 'delete' }, { n: 1, s: 'c' });
    const session = sessionWith({ mine: store.connector({ changes: true }) });
    expect(await session.sql(`${table('t', columns)} SELECT * FROM t ORDER BY s`)).toEqual(left);
  });

  test.each([true, false])('is read again for a redo only if it keeps its history: %s', async (keepsHistory) => {
    const [events, rates, baseDir] = [new Store(), new Store(), folderWith()];
    const mine = events.connector({ source: { bounded: true, keepsHistory, open: () => events.reader() } });
    const night = async () => {
      const session = sessionWith({ mine, rates: rates.connector() }, { baseDir });
      const out = `CREATE TABLE o (rate INT) WITH ('connector' = 'filesystem', 'path' = 'o.jsonl');`;
      await session.sql(`${JOIN} ${out} INSERT INTO o SELECT * FROM priced`, { state: `${baseDir}/state` });
      return session.sql('SELECT * FROM o');
    };
    rates.add('', { k: 'a', rate: 1, ts: at(1) });
    events.add('', { k: 'a', ts: at(3) });
    expect(await night()).toEqual([{ rate: 1 }]);
    rates.add('', { k: 'a', rate: 2, ts: at(2) });
    if (keepsHistory) expect(await night()).toEqual([{ rate: 2 }]);
    else await expect(night()).rejects.toThrow('the rows of e cannot be read again');
  });
});

describe('an endless source', () => {
  const following = (store: Store) =>
    store.connector({ source: { bounded: false, pollIntervalMs: 0, open: () => store.reader() } });

  test.each(['with', 'without'])(
    'is followed into new splits %s state, and each row is committed once',
    async (how) => {
      const store = new Store();
      const settings = { 'execution.checkpointing.interval': '10 ms' };
      const options = { settings, state: how === 'with' ? folderWith() : undefined };
      store.add('x', ...numbered(1));
      const pipeline = await sessionWith({ mine: following(store) }, options)
        .sql(COPY)
        .start();
      await until(() => expect(store.visible).toEqual(numbered(1)));
      store.add('x', ...numbered(2));
      store.add('y', ...numbered(3));
      await until(() => expect(store.visible).toEqual(numbered(1, 2, 3)));
      await pipeline.close();
      if (how === 'without') return;
      store.add('y', ...numbered(4));
      await sessionWith({ mine: following(store) }, options)
        .sql(COPY)
        .start();
      await until(() => expect(store.visible).toEqual(numbered(1, 2, 3, 4)));
    },
  );

  test('releases the events of a join once it is read to its end', async () => {
    const [events, rates] = [new Store(), new Store()];
    rates.add('x', { k: 'a', rate: 1, ts: at(1) });
    rates.add('empty');
    events.add('', { k: 'a', ts: at(9) });
    const settings = { 'table.exec.source.idle-timeout': '10 ms' };
    const session = sessionWith({ mine: following(events), rates: following(rates) }, { settings });
    const rows = session.sql(`${JOIN} SELECT * FROM priced LIMIT 1`);
    expect(await rows).toEqual([{ rate: 1 }]);
  });

  test('keeps no split waiting for a busy one', async () => {
    const store = new Store();
    function* read(split: string, done = 0) {
      if (split !== 'busy') return yield* store.read(split, done);
      store.add('new', ...numbered(7));
      for (let position = done + 1; ; position++) yield { rows: numbered(0), position };
    }
    const open = () => ({ splits: () => ['busy', ...store.logs.keys()], read });
    const session = sessionWith({ mine: store.connector({ source: { bounded: false, pollIntervalMs: 0, open } }) });
    expect(await session.sql(`${table('a', 'n INT')} SELECT n FROM a WHERE n > 0 LIMIT 1`)).toEqual(numbered(7));
  });

  test('may fill one array again for each chunk of each split', async () => {
    const rows: Row[] = [];
    function* read(split: string, done = 0) {
      for (let n = done + 1; n <= 2; n++) yield { rows: Object.assign(rows, numbered(Number(split) + n)), position: n };
    }
    const open = () => ({ splits: () => ['10', '20'], read });
    const session = sessionWith({ mine: () => ({ location: 'x', source: { bounded: false, open } }) });
    expect(await session.sql(`${table('a', 'n INT')} SELECT n FROM a LIMIT 4`)).toEqual(numbered(11, 21, 12, 22));
  });

  test('that ignores its position is stopped, and does not repeat its rows for ever', async () => {
    const open = () => ({ read: () => [1, 2].map((n) => ({ rows: numbered(n), position: n })) });
    const session = sessionWith({
      mine: () => ({ location: 'x', source: { bounded: false, pollIntervalMs: 0, open } }),
    });
    const rows = session.sql(`${table('a', 'n INT')} SELECT n FROM a LIMIT 9`);
    await expect(rows.toArray()).rejects.toThrow('gave the rows up to the position 2 again');
  });

  test('can be stopped while it connects, and is then only closed', async () => {
    const [read, close] = [vi.fn(() => []), vi.fn()];
    const open = vi.fn(({ signal }: SourceRequest) => once(signal, 'abort').then(() => ({ read, close })));
    const pipeline = await sessionWith({ mine: new Store().connector({ source: { bounded: false, open } }) })
      .sql(COPY)
      .start();
    await until(() => expect(open).toHaveBeenCalled());
    await pipeline.close();
    await until(() => expect(close).toHaveBeenCalledOnce());
    expect(read).not.toHaveBeenCalled();
  });

  test('does not hold up a stop while its read hangs', async () => {
    const [close, hang] = [vi.fn(), vi.fn(() => new Promise<never>(() => {}))];
    async function* read() {
      yield await hang();
    }
    const mine = new Store().connector({ source: { bounded: false, open: () => ({ read, close }) } });
    const pipeline = await sessionWith({ mine }).sql(COPY).start();
    await until(() => expect(hang).toHaveBeenCalled());
    await pipeline.close();
    expect(close).toHaveBeenCalledOnce();
  });
});

describe('a sink', () => {
  test('is written, flushed and closed', async () => {
    const calls: unknown[] = [];
    const writer = {
      write: (...args: unknown[]) => calls.push(args),
      flush: () => void calls.push('flush'),
      close: () => void calls.push('close'),
    };
    const session = sessionWith({ mine: () => ({ location: 'x', sink: { open: () => writer } }) });
    await session.sql(`${table('b', 'n INT')} INSERT INTO b VALUES (1), (2)`);
    expect([calls[0], ...calls.slice(-2)]).toEqual([[numbered(1, 2), ['insert', 'insert']], 'flush', 'close']);
  });

  test('of changes is given upserts by its key', async () => {
    const [store, totals] = [new Store(), new Map()];
    store.add('', ...numbered(1, 1, 2));
    const write = (rows: Row[], kinds: string[]) => rows.forEach(({ n, c }, index) => totals.set(n, [kinds[index], c]));
    const out: ConnectorFactory = () => ({ location: 'x', changes: true, sink: { open: () => ({ write }) } });
    await sessionWith({ mine: store.connector(), out }, { mode: 'stream' }).sql(`${table('a', 'n INT')}
      CREATE TABLE b (n INT, c BIGINT, PRIMARY KEY (n) NOT ENFORCED) WITH ('connector' = 'out');
      INSERT INTO b SELECT n, COUNT(*) FROM a GROUP BY n`);
    expect(Array.from(totals, ([n, [, count]]) => [n, count])).toEqual([
      [1, 2n],
      [2, 1n],
    ]);
    for (const [kind] of totals.values()) expect(kind).toMatch(/insert|update/);
  });

  test('in two phases shows nothing of a run with no state that fails', async () => {
    const store = new Store();
    store.add('', ...numbered(1), { n: 'x' });
    await expect(sessionWith({ mine: store.connector() }).sql(COPY)).rejects.toThrow('row 2');
    expect([store.visible, store.staged.size]).toEqual([[], 0]);
  });

  test('in two phases has each row once, whichever call fails, and whether or not it took effect', async () => {
    for (const takesEffect of [false, true]) {
      for (let fatal = 1, hasFailed = true; hasFailed; fatal++) {
        const [store, state] = [new Store(), folderWith()];
        let callsLeft = fatal;
        const failing = <T extends object>(sound: T): T =>
          new Proxy(sound, {
            get: (target, name) =>
              target[name] &&
              ((...args: unknown[]) => {
                // After the failure the process counts as dead, so no call gets through.
                const result = --callsLeft > 0 || (callsLeft === 0 && takesEffect) ? target[name](...args) : undefined;
                if (callsLeft <= 0) throw new Error('crash');
                return result;
              }),
          });
        const mine = store.connector({ sink: { twoPhase: true, open: ({ id }) => failing(store.writer(id)) } });
        const run = async () => sessionWith({ mine }, { state }).sql(COPY);
        hasFailed = false;
        for (const rows of [numbered(1, 2), numbered(3)]) {
          store.add('', ...rows);
          await run().catch((error) => {
            expect(error.message).toContain('crash');
            [hasFailed, callsLeft] = [true, Infinity];
            return run();
          });
        }
        expect(store.visible, `call ${fatal}`).toEqual(numbered(1, 2, 3));
      }
    }
  });
});

describe('a secret', () => {
  const TOKEN = 'a-long-random-token';
  const leaky =
    (store: Store, open = () => store.reader()): ConnectorFactory =>
    ({ options }) => {
      options.text('apiKey');
      return { location: options.required('url', ''), source: { bounded: true, open } };
    };
  const select = (options: string) => `${table('a', 'n INT', `, ${options}`)} SELECT n FROM a`;

  test.each(['db://me:$@host/x', 'host=x password=$ user=me'])(
    'in the location %s is neither shown nor stored, and may change',
    async (form) => {
      const [store, state] = [new Store(), folderWith()];
      const run = (password: string) =>
        sessionWith({ mine: leaky(store) }, { state }).sql(select(`'url' = '${form.replace('$', password)}'`));
      expect(run('hunter2').explain()).toContain(form.replace('$', '***'));
      store.add('', ...numbered(1));
      expect(await run('hunter2')).toEqual(numbered(1));
      store.add('', ...numbered(2));
      expect(await run('hunter3')).toEqual(numbered(2));
    },
  );

  test('elsewhere in the location is refused', () => {
    const session = sessionWith({ mine: leaky(new Store()) }, { variables: { HOOK_TOKEN: TOKEN } });
    expect(() => session.sql(select(`'url' = 'https://hooks/\${HOOK_TOKEN}'`))).toThrow(
      "has the value of 'HOOK_TOKEN' in its location",
    );
  });

  test('is hidden in what the connector throws, and in the quoted script', async () => {
    const open = () => {
      throw new Error(`db://me:hunter2@host refused hunter2, ${TOKEN} and tiger`);
    };
    const session = () => sessionWith({ mine: leaky(new Store(), open) }, { variables: { DB_PASS: 'tiger' } });
    const options = `'url' = 'db://me:hunter2@host?p=\${DB_PASS}', 'apiKey' = '${TOKEN}'`;
    await expect(session().sql(select(options)).toArray()).rejects.toThrow(
      'failed in open: db://me:***@host refused ***, *** and ***',
    );
    expect(() => session().sql(select(`'url' = 'db://me:hunter2@host', 'apiKey' = 'abc', 'x' = ''`))).toThrow(
      "'db://me:*******@host', 'apiKey' = '***'",
    );
  });
});

describe('the error for', () => {
  const giving = (...chunks: unknown[]) => ({ source: { bounded: true, open: () => ({ read: () => chunks }) } });
  const opening = (reader: unknown) => ({ source: { bounded: true, open: () => reader } });
  const throwing = (error: unknown) => () => {
    throw error;
  };
  const fail = throwing(new Error('it broke'));
  function* returning() {
    yield { rows: numbered(1), position: 1 };
    return { rows: numbered(2), position: 2 };
  }

  test.each([
    ['a bad row', giving({ rows: [{ n: 1 }, { n: 'x' }], position: 1 }), 'a, row 2: column `n` is INT'],
    [
      'bare rows',
      giving({ n: 1 }),
      "the connector 'mine' of table a gave { n: 1 } from read; yield { rows, position }",
    ],
    ['a bigint position', giving({ rows: [], position: 1n }), 'the position 1n, which is not JSON'],
    ['a Date in a position', giving({ rows: [], position: { at: new Date(0) } }), 'which is not JSON'],
    ['a position of NaN', giving({ rows: [], position: Number.NaN }), 'the position NaN, which is not JSON'],
    [
      'a position that stays',
      giving({ rows: [{}], position: 1 }, { rows: [{}], position: 1 }),
      'stayed at the position 1',
    ],
    ['undeclared changes', giving({ rows: [{}], kinds: ['delete'], position: 1 }), 'declare it with changes: true'],
    ['unknown kinds', giving({ rows: [{}], kinds: ['upsert'], position: 1 }), "gave the kinds [ 'upsert' ]"],
    ['a read that is no generator', opening({ read: async () => fail() }), 'gave no iterable from read'],
    ['a read that throws', opening({ splits: () => ['s'], read: fail }), "failed in read of the split 's': it broke"],
    ['repeated splits', opening({ splits: () => ['s', 's'], read: fail }), 'an array of strings that all differ'],
    ['no reader', opening(undefined), 'gave undefined from open; return an object with the method read'],
    ['a write that throws', { sink: { open: () => ({ write: fail }) } }, 'of table b failed in write: it broke'],
    ['half a two-phase writer', { sink: { twoPhase: true, open: () => ({ write: fail }) } }, 'with the method prepare'],
    ['a chunk that is returned', opening({ read: returning }), 'returned rows from read; yield them'],
    ['rows that are not awaited', giving({ rows: [Promise.resolve({ n: 1 })], position: 1 }), 'the row is a promise'],
    ['misplaced splits', { source: { ...giving().source, splits: () => ['s'] } }, 'has splits beside open'],
    ['a misplaced flush', { sink: { open: () => ({ write() {} }), flush() {} } }, 'has flush beside open'],
    [
      'an undeclared two-phase writer',
      { sink: { open: () => new Store().writer('x') } },
      'declare its sink with twoPhase: true',
    ],
    ['an open that throws', { source: { bounded: true, open: fail } }, 'of table a failed in open: it broke'],
    [
      'a reason in a cause',
      opening({ read: throwing(new Error('fetch failed', { cause: new AggregateError([new Error('refused')]) })) }),
      'failed in read: fetch failed: refused',
    ],
    ['a thrown object', opening({ read: throwing({ code: 5, message: 'not found' }) }), 'failed in read: not found'],
    ['no source', { source: undefined }, 'table a cannot be read'],
    ['no sink', { sink: undefined }, 'table b cannot be written'],
    ['neither', { source: undefined, sink: undefined }, 'return an object with a source, a sink or both'],
    ['no location', { location: undefined }, 'has no location'],
    ['no word on its end', { source: { open: fail } }, 'set bounded to true or false'],
  ])('%s says what to do', async (_, overrides, message) => {
    const store = new Store();
    store.add('', ...numbered(1));
    const run = async () => sessionWith({ mine: store.connector(overrides as never) }).sql(COPY);
    await expect(run()).rejects.toMatchObject({ name: 'AsofError', message: expect.stringContaining(message) });
  });

  test('a bad row can be had by onReject, and the position passes it', async () => {
    const [store, state, onReject] = [new Store(), folderWith(), vi.fn()];
    store.add('s', { n: 'x' }, { n: 2 });
    for (let run = 0; run < 2; run++) await sessionWith({ mine: store.connector() }, { state, onReject }).sql(COPY);
    expect(onReject.mock.calls).toMatchObject([[{ table: 'a', origin: "a, split 's'", line: 1 }]]);
    expect(store.visible).toEqual(numbered(2));
  });

  test('a mistake in registering or naming one comes at once', async () => {
    const mine = new Store().connector();
    const session = sessionWith({ mine, throws: fail, late: (async () => ({})) as never });
    const create = (options: Record<string, string>) => () => session.createTable('t', { n: 'INT' }, { with: options });
    for (const name of ['MINE', 'kafka'])
      expect(() => session.registerConnector(name, mine)).toThrow('there is already a connector');
    expect(() => session.registerConnector('a.js', mine)).toThrow("a connector's name is");
    expect(() => session.registerConnector('other', {} as never)).toThrow('must be a function');
    expect(create({ connector: 'mien' })).toThrow('did you mean `mine`');
    expect(create({ connector: 'mine', att: 'x' })).toThrow("unknown option 'att'");
    expect(create({ connector: 'throws' })).toThrow(
      "the connector 'throws' of table t failed in its factory: it broke",
    );
    expect(create({ connector: 'late' })).toThrow('has an async factory');
    expect(create({ connector: './absent.js' })).toThrow('there is no file');
    await expect(session.sql(`${table('b', 'n INT')} INSERT OVERWRITE b VALUES (1)`)).rejects.toThrow(
      'write INSERT INTO',
    );
  });
});
