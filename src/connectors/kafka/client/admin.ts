import { ErrorCode } from './broker.js';
import type { Cluster, TopicInfo } from './cluster.js';
import { byTopic, type PartitionOffset } from './config.js';
import { check, Retry } from './errors.js';

export interface NewTopic {
  readonly name: string;
  readonly partitions: number;
  /** By default the broker's. */
  readonly replicas?: number;
  readonly configs?: Configs;
  /** Left out if the cluster refuses them. */
  readonly optionalConfigs?: Configs;
}

type Configs = Readonly<Record<string, string | number>>;

const TIMEOUT_MS = 20_000;
const CONFIG_REFUSALS = new Set([ErrorCode.InvalidConfig, ErrorCode.PolicyViolation, ErrorCode.InvalidRequest]);
const DELETE_RECORDS = { key: 21, version: 1 };
const CREATE_PARTITIONS = { key: 37, version: 1 };
const DESCRIBE_CONFIGS = { key: 32, version: 1, topicResource: 2 };

/** Creates those that are missing, and describes each as it then is. Safe when several processes do it at once. */
export async function ensureTopics(cluster: Cluster, topics: readonly NewTopic[]): Promise<TopicInfo[]> {
  const existing = new Set((await cluster.topics(topics.map(({ name }) => name))).map(({ name }) => name));
  for (const topic of topics) if (!existing.has(topic.name)) await createTopic(cluster, topic);
  return Promise.all(topics.map(({ name }) => cluster.topic(name, { patienceMs: TIMEOUT_MS })));
}

async function createTopic(cluster: Cluster, { optionalConfigs, ...topic }: NewTopic): Promise<void> {
  const { name, partitions, replicas = -1 } = topic;
  const configs = Object.entries({ ...optionalConfigs, ...topic.configs }).map(([key, value]) => ({
    name: key,
    value: String(value),
  }));
  const topics = [{ name, numPartitions: partitions, replicationFactor: replicas, assignments: [], configs }];
  const isMade = await cluster.atController(async (broker) => {
    const [{ errorCode, errorMessage }] = (await broker.createTopics({ topics, timeoutMs: TIMEOUT_MS })).topics;
    if (optionalConfigs !== undefined && CONFIG_REFUSALS.has(errorCode)) return false;
    if (errorCode !== ErrorCode.TopicAlreadyExists) check(errorCode, `create the topic '${name}'`, errorMessage);
    return true;
  });
  if (!isMade) await createTopic(cluster, topic);
}

/** Gives each topic at least so many partitions, and describes it. Safe when several processes do it at once. */
export async function addPartitions(cluster: Cluster, names: readonly string[], count: number): Promise<TopicInfo[]> {
  const grow = async (name: string): Promise<TopicInfo> => {
    const topic = await cluster.topic(name);
    if (topic.leaders.length >= count) return topic;
    await cluster.atController(async (broker) => {
      const response = await broker.request(CREATE_PARTITIONS.key, CREATE_PARTITIONS.version, (encoder) => {
        // The broker chooses the replicas, and the request is no dry run.
        encoder.writeInt32(1).writeString(name).writeInt32(count).writeInt32(-1);
        encoder.writeInt32(TIMEOUT_MS).writeBoolean(false);
      });
      response.skip(4 + 4); // The throttle time and the number of topics.
      response.readString();
      const [errorCode, message] = [response.readInt16(), response.readNullableString()];
      if (errorCode !== ErrorCode.InvalidPartitions) check(errorCode, `add partitions to the topic '${name}'`, message);
    });
    return cluster.retrying(async () => {
      const grown = await cluster.topic(name);
      if (grown.leaders.length < count) throw new Retry(`the topic '${name}' does not show its new partitions yet`);
      return grown;
    });
  };
  return Promise.all(names.map(grow));
}

export async function deleteTopics(cluster: Cluster, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  await cluster.atController(async (broker) => {
    const request = { topics: names.map((name) => ({ name })), timeoutMs: TIMEOUT_MS };
    for (const { name, errorCode } of (await broker.deleteTopics(request)).responses) {
      if (errorCode !== ErrorCode.UnknownTopicOrPartition) check(errorCode, `delete the topic '${name}'`);
    }
  });
  for (
    const deadline = cluster.clock.monotonicMs() + TIMEOUT_MS;
    cluster.clock.monotonicMs() < deadline;
    await cluster.pause(50)
  ) {
    if ((await cluster.topics(names)).length === 0) return;
  }
}

/** Drops the records before each offset. */
export function deleteRecords(cluster: Cluster, before: readonly PartitionOffset[]): Promise<void> {
  return cluster.retrying(() =>
    cluster.atLeaders(before, async (broker, led) => {
      const response = await broker.request(DELETE_RECORDS.key, DELETE_RECORDS.version, (encoder) => {
        const topics = byTopic(led, (entry) => entry);
        encoder.writeInt32(topics.length);
        for (const { name, partitions } of topics) {
          encoder.writeString(name).writeInt32(partitions.length);
          for (const { partition, offset } of partitions) encoder.writeInt32(partition).writeInt64(BigInt(offset));
        }
        encoder.writeInt32(TIMEOUT_MS);
      });
      response.skip(4); // The throttle time.
      response.readArray(() => {
        const topic = response.readString();
        return response.readArray(() => {
          response.skip(4 + 8); // The partition and its new start.
          check(response.readInt16(), `delete old records of the topic '${topic}'`);
        });
      });
    }),
  );
}

export async function topicConfig(cluster: Cluster, topic: string, name: string): Promise<string | null> {
  return (await topicConfigs(cluster, topic, [name])).get(name) ?? null;
}

/** Those of the settings that the cluster shows. */
export function topicConfigs(cluster: Cluster, topic: string, names: readonly string[]): Promise<Map<string, string>> {
  return cluster.retrying(() =>
    cluster.atAny(async (broker) => {
      const response = await broker.request(DESCRIBE_CONFIGS.key, DESCRIBE_CONFIGS.version, (encoder) => {
        encoder.writeInt32(1).writeInt8(DESCRIBE_CONFIGS.topicResource).writeString(topic);
        encoder.writeInt32(names.length);
        for (const name of names) encoder.writeString(name);
        encoder.writeBoolean(false);
      });
      response.skip(4 + 4); // The throttle time and the number of resources.
      check(response.readInt16(), `describe the settings of the topic '${topic}'`, response.readNullableString());
      response.skip(1);
      response.readString();
      const configs = new Map<string, string>();
      response.readArray(() => {
        const [name, value] = [response.readString(), response.readNullableString()];
        response.skip(1 + 1 + 1 + 4); // Whether it is read-only, its source, whether it is secret, and no synonyms.
        if (value !== null) configs.set(name, value);
      });
      return configs;
    }),
  );
}

/** The hosts of a group's members. */
export function groupMembers(cluster: Cluster, groupId: string): Promise<string[]> {
  return cluster.atCoordinator('group', groupId, async (broker) => {
    const [group] = (await broker.describeGroups({ groups: [groupId] })).groups;
    if (group.errorCode !== ErrorCode.GroupIdNotFound) check(group.errorCode, `describe the group '${groupId}'`);
    return group.members.map(({ clientHost }) => clientHost.replace(/^\//, ''));
  });
}

export function deleteGroup(cluster: Cluster, groupId: string): Promise<void> {
  return cluster.atCoordinator('group', groupId, async (broker) => {
    const [{ errorCode }] = (await broker.deleteGroups({ groupsNames: [groupId] })).results;
    if (errorCode !== ErrorCode.GroupIdNotFound) check(errorCode, `delete the group '${groupId}'`);
  });
}
