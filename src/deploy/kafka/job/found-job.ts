import { topicConfig } from '../../../connectors/kafka/client/admin.js';
import { type Cluster, partitionsOf, type TopicInfo } from '../../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../../connectors/kafka/client/config.js';
import { groupOffsets, listOffsets } from '../../../connectors/kafka/client/offsets.js';
import { OFFSET_NOTE } from '../../../connectors/kafka/client/producer.js';
import { type Application, changelogTopicOf, jobTopicOf } from '../application.js';
import { AsofError } from '../../../types/errors.js';
import { type JobRecord, readJobRecord } from '../../../runtime/claim/job-record.js';
import type { Changelog } from '../deployment.js';
import { readFirstTask, type Traces } from './first-task.js';
import { JobLog, type JobState } from './job-log.js';

export interface FoundChangelog extends Changelog {
  /**
   * The partitions that had records before the job log was looked for. An instance writes the job log
   * first, so if that is then empty they are of format version 1, and not of an instance that has just started.
   */
  readonly used: readonly number[];
}

/** Those of an application's topics that exist. */
export interface FoundJob {
  /** With all its partitions. */
  readonly changelog?: FoundChangelog;
  /** Not read yet. */
  readonly log?: JobLog;
}

/** What an application's state was made by. All is absent if it has none. */
export interface StoredJob {
  readonly record?: JobRecord;
  readonly taskCount?: number;
  /** Present if the job log does not tell. */
  readonly traces?: Traces;
}

export async function changelogOf(cluster: Cluster, topic: TopicInfo): Promise<Changelog> {
  return { topic, deleteRetentionMs: Number(await topicConfig(cluster, topic.name, 'delete.retention.ms')) };
}

export async function findJob(cluster: Cluster, application: Application): Promise<FoundJob> {
  const names = [changelogTopicOf(application), jobTopicOf(application)];
  const topics = await cluster.topics(names);
  const [changelog, listed] = names.map((name) => topics.find((topic) => topic.name === name));
  const used = changelog === undefined ? [] : await usedPartitionsOf(cluster, changelog);
  const log = listed ?? (used.length > 0 ? (await cluster.topics([jobTopicOf(application)])).at(0) : undefined);
  return {
    changelog: changelog && { ...(await changelogOf(cluster, changelog)), used },
    log: log && new JobLog(cluster, log),
  };
}

async function usedPartitionsOf(cluster: Cluster, topic: TopicInfo): Promise<number[]> {
  const partitions = partitionsOf(topic);
  const ends = await listOffsets(cluster, partitions, 'end');
  return partitions.filter((each) => ends.get(partitionName(each)) !== 0).map(({ partition }) => partition);
}

export async function storedJobOf(
  cluster: Cluster,
  application: Application,
  changelog: FoundChangelog | undefined,
  { edition, taskCount }: JobState,
): Promise<StoredJob> {
  if (edition !== undefined) return { record: edition.job, taskCount };
  const traces = changelog && (await readFirstTask(cluster, application, changelog, changelog.used));
  return { record: traces && (await readJobRecord(traces.storage)), taskCount: traces?.taskCount, traces };
}

/** To start afresh would repeat the output, or take the positions of another application. */
export async function refuseLostChangelog(cluster: Cluster, application: Application, found: FoundJob): Promise<void> {
  if (found.changelog !== undefined) return;
  const { groupId } = application;
  const name = changelogTopicOf(application);
  const committed = await groupOffsets(cluster, groupId, { stable: false, note: OFFSET_NOTE });
  if (committed.size === 0 && found.log === undefined) return;
  // Another instance that starts at the same time may have made it since.
  if ((await cluster.topics([name])).length > 0) return;
  const sign = committed.size > 0 ? `the group '${groupId}' has offsets from asof` : `${application.id} has run before`;
  const cure =
    found.log === undefined
      ? "if the group is another application's, give this one a group of its own; only if it is not, start afresh with `asof reset`, which deletes the group"
      : 'start afresh with `asof reset`, or give this application a name and a group of its own';
  throw new AsofError('state', `${sign}, but the topic '${name}' with the state does not exist; ${cure}`);
}
