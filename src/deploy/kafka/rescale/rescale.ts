import { join } from 'node:path';
import { addPartitions } from '../../../connectors/kafka/client/admin.js';
import { partitionName } from '../../../connectors/kafka/client/config.js';
import { listOffsets } from '../../../connectors/kafka/client/offsets.js';
import { Producer } from '../../../connectors/kafka/client/producer.js';
import { Outbox } from '../../../connectors/kafka/records/outbox.js';
import { Dealer, Immovable } from '../../../operators/passes/dealer.js';
import { transactionalIdOf } from '../application.js';
import { isMapOf } from '../../../runtime/claim/adopt.js';
import { JOB_MAP, type StateRecord } from '../../../runtime/claim/job-record.js';
import { environmentOf } from '../../../runtime/environment.js';
import { readManifest, writeManifest } from '../../../runtime/manifest/manifest.js';
import { ALL_KEYS } from '../../../state/byte-string.js';
import type { Storage } from '../../../state/storage.js';
import { DEFINITIONS_MAP, mapNameOf } from '../../../state/stores/definition.js';
import type { Generation } from '../committer.js';
import { withTaskCount } from '../deployment.js';
import type { InstanceContext } from '../instance-context.js';
import { noteTaskCount } from '../layout.js';
import { LocalCopy } from '../local-copy.js';
import { unattended } from '../restore.js';
import { TaskState } from '../task-state.js';
import { dealStep } from './steps.js';

/** The most that a broker allows by default. */
const TRANSACTION_TIMEOUT_MS = 900_000;

/**
 * Deals the state of an application that is at rest out to another number of tasks. One transaction holds all that
 * moves and the new number, so a failure leaves it as it was, with at most some partitions more than it uses.
 */
export async function rescale(context: InstanceContext, { membership }: Generation, count: number): Promise<void> {
  const { cluster, deployment, options } = context;
  const reading = unattended(cluster);
  const { application, routes, plan, taskCount, jobLog } = deployment;
  const routeTopics = Array.from(routes.values(), ({ topic }) => topic);
  const width = Math.max(count, taskCount);
  const [topic] = await addPartitions(cluster, [deployment.changelog.topic.name, ...routeTopics], width);
  const changelog = withTaskCount({ ...deployment.changelog, topic }, width);
  const states: TaskState[] = [];
  try {
    for (let task = 0; task < width; task++) {
      // A shared back end's rows are made anew from the changelog afterwards.
      const copy = new LocalCopy(options.state && join(options.state, application.id), task);
      const cacheBytes = plan.settings.cacheBytes / width;
      states.push(await TaskState.open({ ...reading, cluster, changelog, task, copy, cacheBytes }));
    }
    const storages = states.map(({ storage }) => storage);
    await dealState(new Dealer(storages, taskCount, count), context, routeTopics);

    // The member has all tasks, and so holds or has fenced every id.
    const timeoutMs = application.lead.transactionTimeoutMs ?? TRANSACTION_TIMEOUT_MS;
    const producer = await Producer.start(cluster, { id: transactionalIdOf(application, 0), timeoutMs });
    const applications: (() => Promise<void>)[] = [];
    const send = async (): Promise<void> => {
      for (const state of states) {
        const [changes, outbox] = [state.storage.takeChanges(), new Outbox()];
        await state.log(changes, outbox);
        const ends = await producer.send(outbox);
        applications.push(() => state.apply(changes, ends.get(partitionName(state.partition))));
      }
      const outbox = new Outbox();
      jobLog.addTo(outbox, { taskCount: count });
      await producer.send(outbox);
      // As in any commit, the group refuses these if another member may have had a task since.
      await producer.sendOffsets(membership, [{ topic: jobLog.topic.name, partition: 0, offset: 0 }]);
      await producer.end('commit');
    };
    const sending = send();
    await sending.catch(async (error: unknown) => {
      await producer.abandon(sending);
      throw error;
    });
    for (const apply of applications) await apply();
  } finally {
    for (const { storage } of states) await storage.close();
  }
}

async function dealState(dealer: Dealer, { cluster, deployment }: InstanceContext, topics: string[]): Promise<void> {
  const { plan, claim, edition } = deployment;
  const partitions = topics.flatMap((topic) => dealer.later.map((_, partition) => ({ topic, partition })));
  const dealing = {
    dealer,
    deployment,
    env: environmentOf(plan, () => cluster.clock.wallMs()),
    ends: await listOffsets(cluster, partitions, 'end'),
  };
  const manifests = await Promise.all(dealer.earlier.map(readManifest));
  const maps = new Set(manifests.flatMap((manifest) => manifest?.maps ?? []));
  const mapsOf = (record: StateRecord): string[] =>
    [...maps].filter((map) => isMapOf(map, record) || (record.published && map === mapNameOf(record.published)));
  for (const { node, now } of claim.steps) {
    if (node.kind === 'sink') continue;
    if (plan.whole.has(node)) for (const map of mapsOf(now)) await dealer.copy(map);
    else await dealStep(node, { ...dealing, name: now.name });
  }
  for (const record of edition.job.states) {
    for (const map of dealer.dealt.has(record.name) ? [] : mapsOf(record)) {
      if (dealer.dealt.has(map) || !(await hasEntries(dealer.earlier, map))) continue;
      throw new Immovable(`the keys of ${map} do not tell their task`, dealer.from);
    }
  }
  for (const map of [JOB_MAP, DEFINITIONS_MAP]) await dealer.copy(map);
  const [manifest] = manifests;
  for (const storage of dealer.later) if (manifest) writeManifest(storage, { ...manifest, maps: [...maps] });
  for (const storage of dealer.storages.slice(dealer.to)) for (const map of [...maps, JOB_MAP]) storage.drop(map);
  for (const storage of dealer.later) await noteTaskCount(storage, dealer.to);
}

async function hasEntries(storages: readonly Storage[], map: string): Promise<boolean> {
  for (const storage of storages) if (await storage.committed.map(map).raw.cursor(ALL_KEYS).next()) return true;
  return false;
}
