import type { RowWriter, Sink, TwoPhaseSink, TwoPhaseWriter } from '../../connectors/custom/types.js';
import type { PlainRow } from '../../formats/objects.js';
import type { ChangeKind } from '../../types/batch.js';
import type { Json } from '../../types/value.js';
import type { Rule, Trial } from './trial.js';

const [ID, OTHER_ID] = ['a1', 'b2'];

function openPlain(trial: Trial): Promise<RowWriter> {
  return trial.open((guard) => guard.openWriter(trial.connect().sink as Sink, { id: ID }));
}

/** As a run starts: it commits what its last checkpoint holds, and rolls back the rest. */
async function start(trial: Trial, id = ID, recovered: readonly Json[] = []): Promise<TwoPhaseWriter> {
  const sink = trial.connect().sink as TwoPhaseSink;
  const writer = await trial.open((guard) => guard.openTwoPhaseWriter(sink, { id }));
  for (const transaction of recovered) await writer.commit(transaction);
  await writer.rollback();
  return writer;
}

async function write(writer: RowWriter, rows: readonly PlainRow[], kind: ChangeKind = 'insert'): Promise<void> {
  const copies = rows.map((row) => ({ ...row }));
  await writer.write(copies, new Array<ChangeKind>(rows.length).fill(kind));
}

async function prepare(
  trial: Trial,
  writer: TwoPhaseWriter,
  rows: readonly PlainRow[],
  kind?: ChangeKind,
): Promise<Json> {
  await write(writer, rows, kind);
  return trial.guard.json('transaction', await writer.prepare());
}

/** One run of either kind of sink. */
async function store(trial: Trial, rows: readonly PlainRow[], kind?: ChangeKind): Promise<void> {
  if (trial.connect().sink?.twoPhase) {
    const writer = await start(trial);
    await writer.commit(await prepare(trial, writer, rows, kind));
    return trial.close(writer);
  }
  const writer = await openPlain(trial);
  await write(writer, rows, kind);
  await writer.flush?.();
  return trial.close(writer);
}

function twoPhaseRule(name: string, test: Rule['test']): Rule {
  return { name, appliesTo: ({ sink }) => sink?.twoPhase === true, test };
}

export const SINK_RULES: readonly Rule[] = [
  {
    name: 'a sink adds to what earlier runs wrote',
    appliesTo: ({ sink }) => sink !== undefined,
    async test(trial) {
      await store(trial, trial.rows.slice(0, 2));
      await store(trial, trial.rows.slice(2));
      await trial.expectStored('after two runs', trial.rows);
    },
  },

  {
    name: 'a sink has stored its rows when flush returns',
    appliesTo: ({ sink }) => sink !== undefined && !sink.twoPhase,
    async test(trial) {
      const writer = await openPlain(trial);
      for (const [index, row] of trial.rows.entries()) {
        await write(writer, [row]);
        await writer.flush?.();
        await trial.expectStored('after flush', trial.rows.slice(0, index + 1));
      }
    },
  },

  {
    name: 'a sink of changes applies updates and deletes',
    appliesTo: ({ sink, changes }) => sink !== undefined && changes === true,
    async test(trial) {
      const [first, second, ...others] = trial.rows;
      const key = Object.fromEntries(trial.primaryKey.map((name) => [name, first[name]]));
      const updated = { ...second, ...key };
      await store(trial, trial.rows);
      await store(trial, [second], 'delete');
      await trial.expectStored('after a delete', [first, ...others]);
      await store(trial, [updated], 'update');
      await trial.expectStored('after an update', [updated, ...others]);
    },
  },

  twoPhaseRule('a commit shows the rows of its transaction, and no others', async (trial) => {
    const [first, second, third] = trial.rows;
    const writer = await start(trial);
    const transactions = [await prepare(trial, writer, [first]), await prepare(trial, writer, [second])];
    await write(writer, [third]);
    await trial.expectStored('before any commit', []);
    await writer.commit(transactions[0]);
    await trial.expectStored('after the first commit', [first]);
    await writer.commit(transactions[1]);
    await trial.expectStored('after the second commit', [first, second]);
  }),

  twoPhaseRule('a prepared transaction can be committed after a restart', async (trial) => {
    const writer = await start(trial);
    const transaction = await prepare(trial, writer, trial.rows);
    await trial.close(writer);
    await start(trial, ID, [transaction]);
    await trial.expectStored('after the restart', trial.rows);
  }),

  twoPhaseRule('a second commit of a transaction changes nothing', async (trial) => {
    const [first, second] = trial.rows;
    const writer = await start(trial);
    const transaction = await prepare(trial, writer, [first]);
    await writer.commit(transaction);
    await prepare(trial, writer, [second]);
    await trial.close(writer);
    await start(trial, ID, [transaction]);
    await trial.expectStored('after the second commit', [first]);
  }),

  twoPhaseRule('a rollback discards what was not committed', async (trial) => {
    const [first, second, third] = trial.rows;
    const writer = await start(trial);
    await prepare(trial, writer, [first]);
    await write(writer, [second]);
    await trial.close(writer);
    await store(trial, [third]);
    await trial.expectStored('after a rollback and a commit of other rows', [third]);
  }),

  twoPhaseRule('a rollback spares the transactions of other writers', async (trial) => {
    const writer = await start(trial);
    const transaction = await prepare(trial, writer, trial.rows);
    await start(trial, OTHER_ID);
    await writer.commit(transaction);
    await trial.expectStored("after another writer's rollback, and the commit,", trial.rows);
  }),
];
