import { addPartitions } from '../../connectors/kafka/client/admin.js';
import { Cluster, type TopicInfo } from '../../connectors/kafka/client/cluster.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import { type Application, changelogTopicOf, jobTopicOf } from './application.js';
import type { TaskPlan } from '../../plan/distribute.js';
import type { Plan } from '../../plan/plan.js';
import { scansUnder } from '../../plan/tree.js';
import { scriptError } from '../../types/errors.js';
import { type Deployment, withTaskCount } from './deployment.js';
import { routesOf } from './exchange-route.js';
import { ensureInternalTopics } from './internal-topics.js';
import { type FittedScript, fitScript, partitionCountIn, type Script } from './job/fit-script.js';
import { changelogOf, findJob, type FoundJob, refuseLostChangelog, storedJobOf } from './job/found-job.js';
import { JobLog } from './job/job-log.js';
import { refuseImmovable } from './rescale/steps.js';
import { waitUntilStopped } from './reset.js';
import { tablesReadBy, tablesWrittenBy, watchSources, watchTopics } from './watched-topics.js';

/** Refuses a script that does not fit the application's state. It writes nothing. */
export async function tryScript(application: Application, plan: Plan, warn: (message: string) => void): Promise<void> {
  const cluster = await new Cluster(application.lead.client, warn).connect();
  try {
    const script = { cluster, application, plan, sources: await watchSources(cluster, plan, warn) };
    const found = await findJob(cluster, application);
    const { edition, reread, taskCount } = await fit(script, found);
    const before = found.log?.state.edition;
    for (const table of reread) warn(`the stored versions of ${table} will be dropped, and its source read again`);
    if (before !== undefined && edition.floor > before.floor)
      warn('instances of the earlier script cannot work beside this one: they will stand aside once it starts');
    const wanted = plan.settings.taskCount ?? taskCount;
    if (taskCount !== undefined && wanted !== taskCount)
      warn(`the state will be dealt out from ${taskCount} to ${wanted} tasks, once all instances ask for that`);
  } finally {
    cluster.close();
  }
}

/** Checks the user's topics and the state, notes the script in the job log, and makes the internal topics that are missing. */
export async function deploy(
  cluster: Cluster,
  application: Application,
  plan: Plan,
  warn: (message: string) => void,
): Promise<Deployment> {
  for (const table of [...tablesReadBy(plan), ...tablesWrittenBy(plan).map(({ table }) => table)])
    await checkSameCluster(cluster, application.lead, table);
  const topics = await watchTopics(cluster, plan, warn);
  const enrolled = await enrol({ cluster, application, plan, sources: topics.sources }, warn);
  const deployment = { ...topics, ...enrolled, application, written: plan };
  const { taskCount } = deployment;
  const routes = routesOf(deployment);
  const names = Array.from(routes.values(), ({ topic }) => topic);
  const internal = { settings: plan.settings.internalTopics, warn };
  await ensureInternalTopics(cluster, { ...internal, role: 'repartition', names, partitions: taskCount });
  await addPartitions(cluster, names, taskCount);
  return { ...deployment, routes };
}

/** `taskCount` is undefined for an application that has not run yet. */
async function fit(script: Script, found: FoundJob): Promise<FittedScript & { taskCount: number | undefined }> {
  const { cluster, application } = script;
  await refuseLostChangelog(cluster, application, found);
  // A transaction that a killed instance has left open would hold up a read to the end.
  const state = (await found.log?.refresh('stable')) ?? {};
  const stored = await storedJobOf(cluster, application, found.changelog, state);
  const fitted = await fitScript(script, state, stored);
  const { taskCount } = stored;
  // Were it left to the rescaling, a rolling restart would end with no instance that can work.
  if (taskCount !== undefined && (script.plan.settings.taskCount ?? taskCount) !== taskCount)
    refuseImmovable({ ...fitted, sources: script.sources }, taskCount);
  return { ...fitted, taskCount };
}

/** Makes the script the application's latest edition, unless it is that already. */
async function enrol(
  script: Script,
  warn: (message: string) => void,
): Promise<Pick<Deployment, 'plan' | 'claim' | 'edition' | 'jobLog' | 'taskCount' | 'changelog'>> {
  const { cluster, application } = script;
  const { settings } = script.plan;
  const ensure = async (name: string, partitions: number): Promise<TopicInfo> => {
    const request = { role: 'changelog', names: [name], partitions, settings: settings.internalTopics, warn } as const;
    return (await ensureInternalTopics(cluster, request))[0];
  };
  for (;;) {
    const found = await findJob(cluster, application);
    const { plan, claim, edition, reread, ...stored } = await fit(script, found);
    const taskCount =
      stored.taskCount ?? settings.taskCount ?? found.changelog?.topic.leaders.length ?? widthOf(plan, script);
    // In this order, so that a job log without a changelog means a loss.
    const { name } = await ensure(changelogTopicOf(application), taskCount);
    const jobTopic = await ensure(jobTopicOf(application), 1);
    const jobLog = found.log ?? new JobLog(cluster, jobTopic);
    const before = jobLog.state.edition;
    if (before !== undefined && before.groupId !== edition.groupId)
      await waitUntilStopped(cluster, { ...application, groupId: before.groupId }, { warn }, 'change its group');
    if (edition !== before && !(await jobLog.propose({ edition, taskCount }))) continue;
    for (const table of reread)
      warn(`${table} has changed, so its stored versions are dropped and its source is read again`);
    const [topic] = await addPartitions(cluster, [name], taskCount);
    const changelog = withTaskCount(await changelogOf(cluster, topic), taskCount);
    return { plan, claim, edition, jobLog, taskCount, changelog };
  }
}

/** The most partitions of any topic that the tasks share. */
function widthOf(plan: TaskPlan, { sources }: Script): number {
  const { sinks, whole } = plan;
  const shared = scansUnder(sinks.map(({ input }) => input)).filter((scan) => !whole.has(scan));
  return Math.max(1, ...shared.map(partitionCountIn(sources, plan)));
}

async function checkSameCluster(cluster: Cluster, lead: KafkaTable, table: KafkaTable): Promise<void> {
  const other = new Cluster(table.client, () => {}, cluster.network);
  if (other.name === cluster.name) return;
  (await other.connect()).close();
  if (other.id === cluster.id) return;
  const problem = `${lead.name} is on Kafka at ${cluster.name} and ${table.name} on another cluster, at ${other.name}`;
  throw scriptError(`${problem}; a transaction spans one cluster, so mirror the topic into it`);
}
