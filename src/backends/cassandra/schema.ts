import { createHash } from 'node:crypto';
import type { CassandraSettings } from './settings.js';

/** See docs/cassandra.md. */
export const CASSANDRA_FORMAT = 1;
export const REPLICAS_USUAL = 3;

const COLUMNS = {
  applications: [
    'application text',
    'log text',
    'current text STATIC',
    'generation uuid',
    'tasks int',
    'format int',
    'removing boolean',
    'PRIMARY KEY (application, log)',
  ],
  marks: [
    'generation uuid',
    'task int',
    'applied bigint',
    'note text',
    'whole boolean',
    'maps set<text>',
    'PRIMARY KEY ((generation, task))',
  ],
  buckets: [
    'generation uuid',
    'task int',
    'owner uuid STATIC',
    'version uuid STATIC',
    'spare frozen<set<uuid>> STATIC',
    'map text',
    'first_key blob',
    'bucket uuid',
    'PRIMARY KEY ((generation, task), map, first_key)',
  ],
  entries: ['bucket uuid', 'key blob', 'value blob', 'PRIMARY KEY (bucket, key)'],
  global_keys: ['generation uuid', 'map text', 'key blob', 'task int', 'PRIMARY KEY ((generation, map, key), task)'],
} as const;

export type TableRole = keyof typeof COLUMNS;
/** As a statement spells them. */
export type Tables = Readonly<Record<TableRole, string>>;

export const TABLE_ROLES = Object.keys(COLUMNS) as readonly TableRole[];

export function tableNameOf({ tablePrefix }: CassandraSettings, role: TableRole): string {
  return `${tablePrefix}_${role}`;
}

export function tablesOf(settings: CassandraSettings): Tables {
  return Object.fromEntries(
    TABLE_ROLES.map((role) => [role, `"${settings.keyspace}".${tableNameOf(settings, role)}`]),
  ) as Tables;
}

export function keyspaceStatement({ keyspace, localDatacenter }: CassandraSettings, replicas: number): string {
  const replication = `{'class': 'NetworkTopologyStrategy', '${localDatacenter}': ${replicas}}`;
  return `CREATE KEYSPACE IF NOT EXISTS "${keyspace}"\n  WITH replication = ${replication}`;
}

export function tableStatement(settings: CassandraSettings, role: TableRole): string {
  const table = `CREATE TABLE IF NOT EXISTS ${tablesOf(settings)[role]} (\n  ${COLUMNS[role].join(',\n  ')}\n)`;
  return `${table} WITH compaction = {'class': 'LeveledCompactionStrategy'}`;
}

/** What an administrator runs, once. */
export function schemaScript(settings: CassandraSettings): string {
  const keyspace = keyspaceStatement(settings, settings.replicationFactor ?? REPLICAS_USUAL);
  return [keyspace, ...TABLE_ROLES.map((role) => tableStatement(settings, role))]
    .map((each) => `${each};`)
    .join('\n\n');
}

/** The same id for the same parts, in whichever process. */
export function uuidOf(...parts: readonly (string | number)[]): string {
  const hex = createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}
