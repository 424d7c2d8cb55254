import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Cluster } from '../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../connectors/kafka/client/config.js';
import { Producer } from '../../connectors/kafka/client/producer.js';
import { Outbox } from '../../connectors/kafka/records/outbox.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import { TopicWatch } from '../../connectors/kafka/topic-watch.js';
import { type Application, kafkaTableOf, transactionalIdOf } from './application.js';
import type { Plan } from '../../plan/plan.js';
import { allNodes } from '../../plan/tree.js';
import type { Claim } from '../../runtime/claim/claim.js';
import type { Storage } from '../../state/storage.js';
import type { Eraser } from '../../backends/provider.js';
import { stateFolders } from '../../backends/registry.js';
import { claimTaskState } from './job/fit-script.js';
import { findJob, storedJobOf } from './job/found-job.js';
import { withTaskCount } from './deployment.js';
import { LocalCopy } from './local-copy.js';
import { waitUntilStopped } from './reset.js';
import { taskFolderName, taskFolders } from '../../backends/task-folders.js';
import { unattended } from './restore.js';
import { TaskState, taskLogOf } from './task-state.js';

const TRANSACTION_TIMEOUT_MS = 60_000;

export interface RewriteOptions {
  /** The folder of the local copies. */
  readonly state?: string;
  warn(message: string): void;
  /** Called with the restored state of each task. */
  change(task: { readonly storage: Storage; readonly claim: Claim; readonly isAlone: boolean }): Promise<void>;
}

/**
 * Changes the state of a stopped application, for an erasure. It does to each task what its owner would: restores it,
 * changes it, and commits, first to Kafka and then to the back end. Gives the folders that were written anew.
 */
export async function rewriteState(
  application: Application,
  plan: Plan,
  eraser: Eraser,
  options: RewriteOptions,
): Promise<{ folders: string[]; changelog?: string }> {
  const { cacheBytes } = plan.settings;
  const cluster = await new Cluster(application.lead.client, (message) => options.warn(message)).connect();
  try {
    await waitUntilStopped(cluster, application, options, 'erase');
    const { changelog: found, log } = await findJob(cluster, application);
    if (found === undefined) return { folders: [] };
    // This also aborts what a killed instance has left open.
    const producers = await Promise.all(
      found.topic.leaders.map((_, slot) =>
        Producer.start(cluster, {
          id: transactionalIdOf(application, slot),
          timeoutMs: TRANSACTION_TIMEOUT_MS,
        }),
      ),
    );
    const job = await storedJobOf(cluster, application, found, (await log?.refresh()) ?? {});
    const taskCount = job.taskCount ?? found.topic.leaders.length;
    const changelog = withTaskCount(found, taskCount);
    const shared = await eraser.openTasks?.(taskLogOf(changelog, taskCount));
    const dir = options.state === undefined ? undefined : resolve(options.state, application.id);
    const stored = await taskFolders(dir);
    const reading = unattended(cluster);
    const { claim } = claimTaskState({ plan, sources: await placedSourcesOf(cluster, plan, options) }, job.record);
    const folders: string[] = [];
    for (const [task, producer] of producers.slice(0, taskCount).entries()) {
      const own = shared === undefined && stored.includes(taskFolderName(task)) ? dir : undefined;
      const copy = new LocalCopy(own, task);
      const state = await TaskState.open({ ...reading, cluster, changelog, task, copy, shared, cacheBytes });
      try {
        await options.change({ storage: state.storage, claim, isAlone: taskCount === 1 });
        await waitUntilStopped(cluster, application, options, 'erase');
        await commit(state, producer);
      } finally {
        await state.storage.close();
      }
      if (own !== undefined) folders.push(join(own, taskFolderName(task)));
    }
    for (const folder of folders) await stateFolders.compact(folder);
    // Second copies, and those from before a move to a shared back end, are restored from the changelog if they are needed.
    for (const each of stored.map((folder) => join(dir ?? '', folder))) {
      if (!folders.includes(each)) await rm(each, { recursive: true, force: true });
    }
    return { folders: dir !== undefined && stored.length > 0 ? [dir] : [], changelog: changelog.topic.name };
  } finally {
    cluster.close();
  }
}

/** The steps that a task has depend on the partitions of the topics that are declared to be placed by key. */
async function placedSourcesOf(
  cluster: Cluster,
  plan: Plan,
  options: RewriteOptions,
): Promise<Map<KafkaTable, TopicWatch>> {
  const sources = new Map<KafkaTable, TopicWatch>();
  for (const node of allNodes(plan.sinks.map(({ input }) => input))) {
    const table = node.kind === 'scan' ? kafkaTableOf(node, plan) : undefined;
    if (!table?.isPlacedByKey) continue;
    sources.set(table, await TopicWatch.ofSource(cluster, table, (message) => options.warn(message)));
  }
  return sources;
}

async function commit(state: TaskState, producer: Producer): Promise<void> {
  const changes = state.storage.takeChanges();
  const outbox = new Outbox();
  await state.log(changes, outbox);
  if (outbox.bytes === 0) return;
  const ends = await producer.send(outbox);
  await producer.end('commit');
  await state.apply(changes, ends.get(partitionName(state.partition)));
}
