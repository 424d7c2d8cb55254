import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { compactFolder } from '../lmdb/lmdb.js';
import { generationsOf, removeGeneration } from './generations.js';
import { RedoLog } from './redo-log.js';
import { CassandraSession } from './session.js';
import type { CassandraSettings } from './settings.js';

/** Something beside Kafka that a reset removes. */
export interface Removable {
  /** Empty if there is nothing. */
  readonly items: readonly string[];
  remove(): Promise<void>;
}

/** Calls `use` with all that an application has in Cassandra, and in the folder of its redo log, which it holds meanwhile. */
export async function withCassandraRemains<T>(
  settings: CassandraSettings,
  application: string,
  dir: string | undefined,
  use: (remains: Removable) => Promise<T>,
): Promise<T> {
  const session = new CassandraSession(settings, { role: 'command' });
  let log: RedoLog | undefined;
  try {
    log = dir !== undefined && existsSync(dir) ? await RedoLog.open(dir, application) : undefined;
    const isStored = (await generationsOf(session, application)).length > 0;
    return await use({
      items: [
        ...(isStored ? [`its state in the Cassandra keyspace ${settings.keyspace}`] : []),
        ...(dir !== undefined && log?.number ? [`the redo log in ${resolve(dir)}`] : []),
      ],
      async remove() {
        for (const generation of await generationsOf(session, application)) await removeGeneration(session, generation);
        if (dir === undefined || log === undefined) return;
        await log.discard();
        log = undefined;
        await compactFolder(dir);
      },
    });
  } finally {
    await log?.close();
    await session.close();
  }
}
