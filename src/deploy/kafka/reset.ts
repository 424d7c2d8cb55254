import { rm, rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { deleteGroup, deleteTopics, groupMembers } from '../../connectors/kafka/client/admin.js';
import { Cluster } from '../../connectors/kafka/client/cluster.js';
import { groupOffsets } from '../../connectors/kafka/client/offsets.js';
import { Producer } from '../../connectors/kafka/client/producer.js';
import { type Application, changelogTopicOf, isInternalTopicOf, transactionalIdOf } from './application.js';
import { AsofError } from '../../types/errors.js';
import type { Removable } from '../../backends/provider.js';
import { taskFolders } from '../../backends/task-folders.js';

/** What a reset would remove. */
export interface Remains {
  /** The topics of which the group has offsets. */
  readonly offsetsOf: readonly string[];
  readonly topics: readonly string[];
  readonly folders: readonly string[];
}

export interface ResetOptions {
  /** The folder that was given to `--state`. */
  readonly state?: string;
  /** What the back end holds. */
  readonly stored?: Removable;
  /** Nothing is removed unless it answers true. It is not asked if there is nothing. */
  confirm(remains: Remains): Promise<boolean>;
  warn(message: string): void;
}

/** Removes what a stopped application keeps, so that its next run starts afresh. */
export async function resetApplication(
  application: Application,
  options: ResetOptions,
): Promise<'reset' | 'declined' | 'nothing'> {
  const { groupId } = application;
  const cluster = await new Cluster(application.lead.client, (message) => options.warn(message)).connect();
  try {
    await waitUntilStopped(cluster, application, options);
    const topics = (await cluster.topics()).filter(({ name }) => isInternalTopicOf(application, name));
    const offsets = await groupOffsets(cluster, groupId, { stable: false });
    const dir = options.state === undefined ? undefined : resolve(options.state, application.id);
    const remains: Remains = {
      offsetsOf: [...new Set(Array.from(offsets.keys(), (name) => name.split(':')[0]))].sort(),
      topics: topics.map(({ name }) => name).sort(),
      folders: (await taskFolders(dir)).map((name) => join(dir ?? '', name)),
    };
    if (offsets.size + topics.length + remains.folders.length + (options.stored?.items.length ?? 0) === 0)
      return 'nothing';
    if (!(await options.confirm(remains))) return 'declined';

    await waitUntilStopped(cluster, application, options);
    // Aborts what a killed instance has left open in the output topics.
    const slots = topics.find(({ name }) => name === changelogTopicOf(application))?.leaders.keys() ?? [];
    await Promise.all(
      Array.from(slots, (slot) =>
        Producer.start(cluster, { id: transactionalIdOf(application, slot), timeoutMs: 1000 }),
      ),
    );
    await deleteGroup(cluster, groupId);
    // The changelog goes first: without it no instance goes on from state whose repartition topics are gone.
    await deleteTopics(
      cluster,
      remains.topics.filter((name) => name === changelogTopicOf(application)),
    );
    await deleteTopics(cluster, remains.topics);
    for (const folder of remains.folders) await rm(folder, { recursive: true, force: true });
    if (dir !== undefined) await rmdir(dir).catch(() => {});
    await options.stored?.remove();
    return 'reset';
  } finally {
    cluster.close();
  }
}

/** An instance that was killed stays in the group for the rest of its session. */
export async function waitUntilStopped(
  cluster: Cluster,
  { id, groupId, lead }: Application,
  options: Pick<ResetOptions, 'warn'>,
  action = 'reset it',
): Promise<void> {
  const deadline = cluster.clock.monotonicMs() + lead.sessionTimeoutMs + 1000;
  for (let round = 0; ; round++) {
    const isLate = cluster.clock.monotonicMs() > deadline;
    const hosts = await groupMembers(cluster, groupId);
    if (hosts.length === 0) return;
    if (isLate)
      throw new AsofError(
        'state',
        `${id} is still running, on ${hosts.join(', ')}; stop every instance, and then ${action}`,
      );
    if (round === 0) options.warn(`the group '${groupId}' has members; waiting to see whether they are alive`);
    await cluster.pause(250);
  }
}
