import { describe, expect, test } from 'vitest';
import { type ConnectorFixture, type CustomConnector, checkConnector } from '../../../src/index.js';
import type { RowWriter, SourceRequest, SplitReader, TwoPhaseWriter } from '../../../src/index.js';
import { type Row, Store } from './store.js';

type Flaw = (store: Store) => Partial<CustomConnector>;

function check(flaw: Flaw, more: Partial<ConnectorFixture> = {}): Promise<string[]> {
  let store = new Store();
  return checkConnector({
    connector: (table) => store.connector(flaw(store))(table),
    schema: { id: 'BIGINT', name: 'STRING' },
    primaryKey: ['id'],
    rows: ['ada', 'bo', 'cy', null].map((name, id) => ({ id, name })),
    setUp() {
      store = new Store();
      return {
        options: {},
        add: (rows) => rows.forEach((row) => store.add(Number(row.id) < 3 ? 'a' : 'b', row)),
        stored: () => store.visible,
      };
    },
    ...more,
  });
}

const reading =
  (change: (store: Store, request: SourceRequest) => Partial<SplitReader<number>>, bounded = true): Flaw =>
  (store) => ({ source: { bounded, open: (request) => ({ ...store.reader(), ...change(store, request) }) } });

const committing =
  (change: (store: Store, sound: TwoPhaseWriter<string>, id: string) => Partial<TwoPhaseWriter<string>>): Flaw =>
  (store) => ({
    sink: {
      twoPhase: true,
      open({ id }) {
        const sound = store.writer(id);
        return { ...sound, ...change(store, sound, id) };
      },
    },
  });

const writing =
  (open: (store: Store) => RowWriter, changes = false): Flaw =>
  (store) => ({ changes, sink: { open: () => open(store) } });

const keeping = (store: Store, keeps: (row: Row) => boolean): Partial<SplitReader<number>> => ({
  read: (split, done) => [...store.read(split, done)].filter(({ rows }) => keeps(rows[0] as Row)),
});

const upserting = ({ visible }: Store): RowWriter => ({
  write(rows, kinds) {
    for (const [index, row] of rows.entries()) {
      const at = visible.findIndex(({ id }) => id === row.id);
      if (at >= 0) visible.splice(at, 1);
      if (kinds[index] !== 'delete') visible.push(row);
    }
  },
});

const FLAWS: [rule: string, flaw: string, Flaw][] = [
  [
    'a source gives each row once, and returns at its end',
    'drops a row',
    reading((store) => keeping(store, ({ name }) => name !== null)),
  ],
  [
    'a new reader goes on exactly from any position',
    'cannot start in the middle of a split',
    reading((store) => ({
      read: (split, done = 0) =>
        done + 1 < (store.logs.get(split)?.length ?? 0) && done > 0 ? [] : store.read(split, done),
    })),
  ],
  [
    'a later run finds just the rows that were added',
    'takes the end of a split for final',
    reading((store) => ({
      read: (split, done) => (done === undefined ? [{ rows: store.logs.get(split) ?? [], position: 1 }] : []),
    })),
  ],
  [
    'an open reader of an endless source finds the rows that are added',
    'lists its splits once',
    reading((store) => {
      const splits = [...store.logs.keys()];
      return { splits: () => splits };
    }, false),
  ],
  [
    'splits keep their order, and new ones come last',
    'lists the newest first',
    reading((store) => ({ splits: () => [...store.logs.keys()].reverse() })),
  ],
  [
    'a source gives all its rows, whichever columns are wanted',
    'drops rows with a NULL where a column is not wanted',
    reading((store, { columns }) => keeping(store, ({ name }) => columns.includes('name') || name !== null)),
  ],
  [
    'a filter leaves out no row that passes it',
    'takes >= for >',
    reading((store, { filters }) =>
      keeping(store, (row) =>
        filters.every(({ column, operator, value }) => operator !== '>=' || row[column] !== value),
      ),
    ),
  ],
  [
    'a sink adds to what earlier runs wrote',
    'empties its table when it opens',
    writing(({ visible }) => {
      visible.length = 0;
      return { write: (rows) => void visible.push(...rows) };
    }),
  ],
  [
    'a sink has stored its rows when flush returns',
    'stores only when it closes',
    writing(({ visible }) => {
      const held: Row[] = [];
      return { write: (rows) => void held.push(...rows), close: () => void visible.push(...held) };
    }),
  ],
  [
    'a sink of changes applies updates and deletes',
    'ignores kinds',
    writing(({ visible }) => ({ write: (rows) => void visible.push(...rows) }), true),
  ],
  [
    'a commit shows the rows of its transaction, and no others',
    'commits all that is prepared',
    committing((store, sound) => ({
      commit(transaction) {
        if (store.staged.has(transaction)) for (const each of store.staged.keys()) void sound.commit(each);
      },
    })),
  ],
  [
    'a prepared transaction can be committed after a restart',
    'rolls back when it closes',
    committing((_, sound) => ({ close: () => sound.rollback() })),
  ],
  [
    'a second commit of a transaction changes nothing',
    'keeps a transaction that it has committed',
    committing(({ visible, staged }) => ({
      commit: (transaction) => void visible.push(...(staged.get(transaction) ?? [])),
    })),
  ],
  [
    'a rollback discards what was not committed',
    'leaves staged rows for the next transaction',
    committing(({ staged }, sound, id) => ({
      write: (rows) => void staged.set(`open/${id}`, [...(staged.get(`open/${id}`) ?? []), ...rows]),
      async prepare() {
        await sound.write(staged.get(`open/${id}`) ?? [], []);
        staged.delete(`open/${id}`);
        return sound.prepare();
      },
    })),
  ],
  [
    'a rollback spares the transactions of other writers',
    'ignores its id',
    committing(({ staged }) => ({ rollback: () => staged.clear() })),
  ],
];

test('sound connectors keep every rule, and each rule has a flaw that it is tried on', async () => {
  const kept = [...(await check(reading(() => ({}), false))), ...(await check(writing(upserting, true)))];
  expect(new Set(kept)).toEqual(new Set(FLAWS.map(([rule]) => rule)));
});

test.each(FLAWS)('only "%s" fails a connector that %s', async (rule, _, flaw) => {
  const { errors } = await check(flaw).then(
    () => new AggregateError([]),
    (error: AggregateError) => error,
  );
  const broken = errors.map(({ message }: Error) => message.split(':')[0]);
  expect(broken).toContain(rule);
  // A row that is never given is missed by the other rules too.
  if (rule !== FLAWS[0][0]) expect(broken).toEqual([rule]);
});

describe('it also fails', () => {
  test('a read that never returns', async () => {
    const endless = reading(() => ({
      *read() {
        for (let position = 1; ; position++) yield { rows: [], position };
      },
    }));
    await expect(check(endless, { timeoutMs: 20 })).rejects.toThrow(/returns at its end: it took over 20 ms/);
  });

  test('a transaction that is not JSON', async () => {
    const flaw = committing(() => ({ prepare: () => 1n as never }));
    await expect(check(flaw)).rejects.toThrow(/gave the transaction 1n, which is not JSON/);
  });

  test.each([
    [{ rows: [{ id: 1 }] }, 'at least 4 rows'],
    [{ setUp: () => ({ options: {} }) }, 'setUp must give `add`'],
    [{ setUp: () => ({ options: { att: 'x' } }) }, "unknown option 'att'"],
  ])('a fixture that cannot try it', async (more, message) => {
    await expect(check(() => ({}), more)).rejects.toThrow(message);
  });
});
