import { applicationOf } from '../../plan/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import { scriptError } from '../../types/errors.js';
import { openFolderSource } from '../queries/folder-source.js';
import type { StateSource } from '../queries/source.js';
import { cassandraNameOf } from '../../deploy/run-storage.js';

/** What the runs of a plan have committed, in their folder or in Cassandra. */
export async function openStateOf(plan: Plan, dir: string | undefined): Promise<StateSource> {
  const { settings } = plan;
  if (settings.backend === 'cassandra') {
    const { CassandraSource } = await import('../../backends/cassandra/source.js');
    return new CassandraSource(settings.cassandra, applicationOf(plan)?.id ?? cassandraNameOf(settings, dir));
  }
  if (!dir) throw scriptError('--state needs the path of a folder, unless the state is in Cassandra');
  return openFolderSource(dir);
}
