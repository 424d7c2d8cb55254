import type { Cluster } from '../../../connectors/kafka/client/cluster.js';
import { type Application, isRepartitionTopicOf } from '../application.js';
import type { ChangeSet } from '../../../state/backends/backend.js';
import { MemoryBackend } from '../../../state/backends/memory.js';
import { Storage } from '../../../state/storage.js';
import { readManifest } from '../../../runtime/manifest/manifest.js';
import type { Changelog } from '../deployment.js';
import { storedTaskCount } from '../layout.js';
import { restore, unattended } from '../restore.js';

/** What the changelog tells of an application that has no job log, as one of format version 1. */
export interface Traces {
  /** The maps in which one task describes itself, and the positions of its sources. Changes to it go nowhere. */
  readonly storage: Storage;
  readonly taskCount: number;
}

/** Reads the first of the `used` partitions that has something committed, if there is one. */
export async function readFirstTask(
  cluster: Cluster,
  application: Application,
  changelog: Changelog,
  used: readonly number[],
): Promise<Traces | undefined> {
  const reading = unattended(cluster);
  for (const task of used) {
    const backend = new MemoryBackend();
    const apply = (changes: ChangeSet): void =>
      backend.apply(changes.filter(({ map }) => map.startsWith('pipeline/') || map.endsWith('/positions')));
    await restore({ ...reading, changelog, task }, { apply }, undefined);
    const storage = new Storage(backend);
    if ((await readManifest(storage)) === undefined) continue;
    // Someone may have added partitions to the changelog since.
    const routes = (await cluster.topics()).filter(({ name }) => isRepartitionTopicOf(application, name));
    const counts = routes.length > 0 ? routes.map(({ leaders }) => leaders.length) : [Math.max(...used) + 1];
    return {
      storage,
      taskCount: (await storedTaskCount(storage)) ?? Math.min(...counts, changelog.topic.leaders.length),
    };
  }
  return undefined;
}
