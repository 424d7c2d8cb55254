import { randomUUID } from 'node:crypto';
import { AsofError } from '../../types/errors.js';
import { dropBucket } from './bucket-rows.js';
import { Directory, type Id, NOBODY } from './directory.js';
import { ensureSchema, missingTables } from './ensure-schema.js';
import { DROP_TIMESTAMP, dropMark, readMark } from './marks.js';
import { CASSANDRA_FORMAT } from './schema.js';
import type { CassandraSession } from './session.js';
import { clearMap } from './task-rows.js';

/** All that an application has made of one log. A new log starts its offsets again, and so gets new rows. */
export interface Generation {
  readonly application: string;
  /** `kafka:`, `folder:` or `run:`, and an id. */
  readonly log: string;
  readonly id: string;
  readonly taskCount: number;
  /** Whether queries by the application's name find it. */
  readonly isCurrent: boolean;
  readonly isRemoving: boolean;
}

interface ApplicationRow {
  readonly log: string | null;
  readonly current: string | null;
  readonly generation: Id;
  readonly tasks: number;
  readonly format: number;
  readonly removing: boolean | null;
}

/** Begins the log of a run that has no state folder, and so cannot be resumed. */
export const SINGLE_RUN = 'run:';
const WHERE = 'WHERE application = ? AND log = ?';

/** As in the names of its topics. */
function idOf(application: string): string {
  return application.replaceAll(' ', '_');
}

export async function generationsOf(session: CassandraSession, name: string): Promise<Generation[]> {
  const application = idOf(name);
  if ((await missingTables(session)).length > 0) return [];
  const query = `SELECT log, current, generation, tasks, format, removing FROM ${session.tables.applications} WHERE application = ?`;
  return (await session.read<ApplicationRow>(query, [application])).flatMap(
    ({ log, current, generation, tasks, format, removing }) => {
      if (log === null) return [];
      if (format > CASSANDRA_FORMAT) {
        const versions = `format version ${format}; this release reads up to ${CASSANDRA_FORMAT}`;
        throw new AsofError(
          'state',
          `a newer asof wrote the state of ${application} in Cassandra (${versions}); upgrade asof`,
        );
      }
      return {
        application,
        log,
        id: generation.toString(),
        taskCount: tasks,
        isCurrent: log === current,
        isRemoving: removing === true,
      };
    },
  );
}

export interface GenerationRequest {
  readonly application: string;
  readonly log: string;
  readonly taskCount: number;
  readonly warn?: (message: string) => void;
}

/** Finds or makes the generation of a log, and the schema with it, and has queries find it. */
export async function openGeneration(session: CassandraSession, request: GenerationRequest): Promise<Generation> {
  const { log, taskCount, warn } = request;
  const application = idOf(request.application);
  const table = session.tables.applications;
  await ensureSchema(session);
  for (;;) {
    const all = await generationsOf(session, application);
    const own = all.find((each) => each.log === log);
    // Rows that were dealt out to another number of tasks are made anew from the log.
    const spent = all.find(
      (each) => each.isRemoving || (each === own ? each.taskCount !== taskCount : each.log.startsWith(SINGLE_RUN)),
    );
    if (spent !== undefined) {
      await removeGeneration(session, spent);
    } else if (own === undefined) {
      const query = `INSERT INTO ${table} (application, log, generation, tasks, format) VALUES (?, ?, ?, ?, ?) IF NOT EXISTS`;
      await session.writeIf({ query, params: [application, log, randomUUID(), taskCount, CASSANDRA_FORMAT] });
    } else {
      if (own.isCurrent) return own;
      const query = `UPDATE ${table} SET current = ? WHERE application = ? IF current != ?`;
      await session.writeIf({ query, params: [log, application, log] });
      if (all.length > 1) {
        warn?.(
          `Cassandra also holds state of ${application} from another changelog or state folder; queries no longer see that, and \`asof reset\` removes all of it`,
        );
      }
      return { ...own, isCurrent: true };
    }
  }
}

/** Readers and owners learn of it before a row goes. If it is cut short, the next start or reset finishes it. */
export async function removeGeneration(session: CassandraSession, generation: Generation): Promise<void> {
  const { application, log, id, taskCount } = generation;
  const { applications, buckets } = session.tables;
  const params = [application, log, id];
  await session.writeIf({ query: `UPDATE ${applications} SET removing = true ${WHERE} IF generation = ?`, params });
  const removeTask = async (_: unknown, task: number): Promise<void> => {
    const place = { session, generation: id, task };
    const directory = await Directory.claim(place, NOBODY);
    await Promise.all(directory.spare.map((spare) => dropBucket(session, spare)));
    for (const map of (await readMark(place)).maps) await clearMap(place, directory, map, DROP_TIMESTAMP);
    await dropMark(place);
    // A condition allows no delete of a whole partition. Nothing writes to this one again.
    const query = `DELETE FROM ${buckets} WHERE generation = ? AND task = ?`;
    await session.write([{ query, params: [id, task] }], Number.MAX_SAFE_INTEGER);
  };
  await Promise.all(Array.from({ length: taskCount }, removeTask));
  await session.writeIf({ query: `DELETE FROM ${applications} ${WHERE} IF generation = ?`, params });
}
