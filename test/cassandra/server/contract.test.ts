import { openGeneration } from '../../../src/backends/cassandra/generations.js';
import { loggedBackend } from '../../../src/backends/cassandra/logged-backend.js';
import { openCassandraBackend } from '../../../src/backends/cassandra/single-task.js';
import { TaskRows } from '../../../src/backends/cassandra/task-rows.js';
import { stateFolders } from '../../../src/backends/registry.js';
import { storageContract } from '../../state/contract/index.js';
import { scratchDir } from '../../state/contract/subject.js';
import { describeCassandra, sharedSession, unique } from '../support/cassandra.js';

describeCassandra('the contract', () => {
  const session = sharedSession();
  storageContract('Cassandra behind a redo log', {
    runs: 4,
    create() {
      const options = { application: unique('contract'), folders: stateFolders, dir: scratchDir() };
      return () => openCassandraBackend(session, options);
    },
  });

  const cramped = sharedSession({ bucketSize: '8 KB' });
  storageContract('Cassandra with small buckets and no cache', {
    runs: 4,
    async create() {
      const { id } = await openGeneration(cramped, { application: unique('contract'), log: 'test', taskCount: 1 });
      return async () => {
        const rows = await TaskRows.open({ session: cramped, generation: id, task: 0 });
        return loggedBackend(rows, { apply: (changes) => rows.commit(changes, rows.mark.offset + 1), close() {} }, 0);
      };
    },
  });
});
