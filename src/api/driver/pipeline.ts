import type { Connector } from '../../connectors/connector.js';
import { objectsOf, type PlainRow } from '../../formats/objects.js';
import type { Catalog } from '../../plan/catalog.js';
import { Variables } from '../../plan/catalog/variables.js';
import type { Plan } from '../../plan/plan.js';
import { openBookmarks } from '../../runtime/bookmarks.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { parseScript } from '../../sql/parse.js';
import { memoryStorage } from '../../state/storage.js';
import type { Field } from '../../types/data-type.js';
import { AsofError, scriptError } from '../../types/errors.js';
import { LAUNCH } from '../result.js';
import { Session, type SessionOptions } from '../session.js';
import { Table } from '../table.js';

/**
 * A SQL script, or a function that declares what it needs on a session and then returns a table, or returns or awaits
 * one run.
 */
export type PipelineUnderTest = string | ((session: Session) => unknown);

/** @internal */
export interface Planned {
  readonly plan: Plan;
  readonly options: JobOptions;
  readonly catalog: Catalog;
}

/** @internal Plans the pipeline as a durable run of it would be planned, with its real connectors, and starts nothing. */
export async function planPipeline(pipeline: PipelineUnderTest, options: SessionOptions): Promise<Planned> {
  if (typeof pipeline !== 'string' && typeof pipeline !== 'function') {
    throw scriptError('the test driver takes a SQL script as a string, or a function that is given a session');
  }
  const runs: Planned[] = [];
  const session = Session.embedded({ ...options, [LAUNCH]: (run) => void runs.push(run) });
  const made: unknown = await (typeof pipeline === 'string' ? session.sql(pipeline) : pipeline(session));
  if (made instanceof Table) await made.execute();
  if (runs.length === 0 && typeof pipeline === 'string') await runLastDefinition(session, pipeline, options);
  if (runs.length === 1) return runs[0];
  throw scriptError(
    runs.length === 0
      ? 'the pipeline runs nothing; end it with a SELECT or an INSERT, or return a table'
      : `the pipeline starts ${runs.length} runs, and a test driver drives one; put its INSERTs into one call of sql`,
  );
}

/** As the command does. */
async function runLastDefinition(session: Session, text: string, { variables = {} }: SessionOptions): Promise<void> {
  const names = parseScript({ name: 'sql', text }, new Variables(new Map(Object.entries(variables))).fill).flatMap(
    (statement) => {
      const { kind } = statement;
      if (kind === 'add-column') return [statement.table.text];
      return kind === 'create-table' || kind === 'create-view' || kind === 'distinct' ? [statement.name.text] : [];
    },
  );
  if (names.length > 0) await session.table(names[names.length - 1]).execute();
}

/** @internal The rows that a table in memory, or one from an iterable with an end, starts with. */
export async function ownRowsOf(connector: Connector, fields: readonly Field[], timeZone: string): Promise<PlainRow[]> {
  const reader = await connector.read?.({
    wanted: [...fields.keys()],
    metadata: [],
    timeZone,
    bookmarks: await openBookmarks(memoryStorage(), ''),
    notes: await openBookmarks(memoryStorage(), ''),
    quietAfterMs: Infinity,
    now: () => 0,
    wake() {},
    warn() {},
    reject({ origin, line, reason }) {
      throw new AsofError('input', `${origin}, row ${line}: ${reason}`);
    },
  });
  if (reader === undefined) return [];
  const batches: PlainRow[][] = [];
  try {
    for (let event = await reader.read(); event.kind !== 'end'; event = await reader.read()) {
      if (event.kind === 'rows') batches.push(objectsOf(event.batch, fields));
    }
  } finally {
    await reader.close();
  }
  return batches.flat();
}
