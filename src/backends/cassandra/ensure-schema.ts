import { AsofError, scriptError } from '../../types/errors.js';
import {
  keyspaceStatement,
  REPLICAS_USUAL,
  TABLE_ROLES,
  type TableRole,
  tableNameOf,
  tableStatement,
  uuidOf,
} from './schema.js';
import type { CassandraSession } from './session.js';

export async function missingTables(session: CassandraSession): Promise<TableRole[]> {
  const { settings } = session;
  const rows = await session.read<{ table_name: string }>(
    'SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?',
    [settings.keyspace],
  );
  return TABLE_ROLES.filter((role) => rows.every(({ table_name }) => table_name !== tableNameOf(settings, role)));
}

/** The tables that are missing. It throws if they may not be created, and changes nothing. */
export async function checkSchema(session: CassandraSession): Promise<TableRole[]> {
  const { settings } = session;
  const missing = await missingTables(session);
  if (missing.length === 0 || settings.createsSchema) return missing;
  const problem = `Cassandra has no table ${settings.keyspace}.${tableNameOf(settings, missing[0])}, and 'create-schema' is off`;
  throw new AsofError('state', `${problem}; run the statements that \`asof cassandra-schema SCRIPT\` prints`);
}

/** Creates what is missing. Any number of processes may do so at once. */
export async function ensureSchema(session: CassandraSession): Promise<void> {
  const { settings } = session;
  const { keyspace, consistency } = settings;
  const missing = await checkSchema(session);
  // A role that may create tables need not be allowed to create keyspaces.
  if ((await replicaCount(session)) === undefined) {
    const replicas = settings.replicationFactor ?? Math.min(REPLICAS_USUAL, session.localNodeCount);
    await session.define(keyspaceStatement(settings, replicas));
  }
  for (const role of missing) {
    // Two nodes that create a table at the same moment would each give it an id of their own, and then disagree.
    const id = uuidOf(keyspace, tableNameOf(settings, role));
    await session.define(`${tableStatement(settings, role)} AND ID = ${id}`);
  }
  if (consistency.endsWith('one') && (await replicaCount(session)) !== 1) {
    const problem = `at the consistency '${consistency}' a task could miss its own writes, as ${keyspace} has several replicas`;
    throw scriptError(`${problem}; keep 'local_quorum', and lower 'query-consistency' alone`);
  }
}

async function replicaCount(session: CassandraSession): Promise<number | undefined> {
  const rows = await session.read<{ replication: Record<string, string> }>(
    'SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?',
    [session.settings.keyspace],
  );
  if (rows.length === 0) return undefined;
  return Object.values(rows[0].replication).reduce((sum, count) => sum + (Number.parseInt(count, 10) || 0), 0);
}
