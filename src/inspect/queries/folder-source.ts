import { openLocalReader } from '../../state/storage.js';
import { AsofError } from '../../types/errors.js';
import { storedTasks } from '../../deploy/kafka/task-folders.js';
import type { StateSource } from './source.js';
import { readSpreads, storedSource } from './stored-source.js';

/** What is committed in the state folder of a run of one process, whether or not that is running. */
export async function openFolderSource(dir: string): Promise<StateSource> {
  if ((await storedTasks(dir)).length > 0) throw onlyAShare(dir);
  const reader = await openLocalReader(dir);
  if ((await readSpreads(reader)) === undefined) return storedSource([reader], () => reader.close());
  await reader.close();
  throw onlyAShare(dir);
}

function onlyAShare(dir: string): AsofError {
  const problem = `${dir} holds only this machine's share of a Kafka application, which may be behind`;
  return new AsofError('state', `${problem}; ask a running instance, or keep the state in Cassandra`);
}
