import type { BackendDefinition } from '../provider.js';
import { type CassandraSettings, cassandraSettingsOf, readCassandraSettings } from './settings.js';

export const cassandra: BackendDefinition<CassandraSettings> = {
  name: 'cassandra',
  isShared: true,
  readSettings: readCassandraSettings,
  settingsOf: cassandraSettingsOf,
  schema: {
    description: "print the keyspace and tables that a script's state needs in Cassandra",
    script: async (settings) => (await import('./schema.js')).schemaScript(settings),
  },
  provide: async (location, settings, folders) =>
    new (await import('./provider.js')).CassandraProvider(location, settings, folders),
};
