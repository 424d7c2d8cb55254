import { ensureTopics, topicConfigs } from '../../connectors/kafka/client/admin.js';
import type { Cluster, TopicInfo } from '../../connectors/kafka/client/cluster.js';
import type { Settings } from '../../plan/settings.js';
import { AsofError } from '../../types/errors.js';

export type TopicRole = 'changelog' | 'repartition';

export interface InternalTopics {
  readonly role: TopicRole;
  readonly names: readonly string[];
  readonly partitions: number;
  readonly settings: Settings['internalTopics'];
  readonly warn: (message: string) => void;
}

const SHARED_CONFIGS = { 'max.message.bytes': 8 * 2 ** 20, 'message.timestamp.type': 'CreateTime' };
const ROLE_CONFIGS = {
  changelog: { 'cleanup.policy': 'compact' },
  // The tasks delete what they have read. Nothing else may.
  repartition: { 'cleanup.policy': 'delete', 'retention.ms': -1, 'retention.bytes': -1 },
};
/** Kafka compacts and frees whole segments only. MSK Serverless and Express refuse to have their size set. */
const OPTIONAL_CONFIGS = { 'segment.bytes': 64 * 2 ** 20 };
const RETENTION_LIMITS = ['retention.ms', 'retention.bytes'];

/** Makes those that are missing, and checks all, as an administrator may have made or changed them. */
export async function ensureInternalTopics(cluster: Cluster, request: InternalTopics): Promise<TopicInfo[]> {
  const { role, names, partitions, settings, warn } = request;
  const configs = { ...SHARED_CONFIGS, ...ROLE_CONFIGS[role], ...settings.configs };
  const topics = await ensureTopics(
    cluster,
    names.map((name) => ({
      name,
      partitions,
      replicas: settings.replicas,
      configs,
      optionalConfigs: OPTIONAL_CONFIGS,
    })),
  );
  for (const { name, replicaCount } of topics) {
    await checkInternalTopic(cluster, name, role, warn);
    if (replicaCount === 1 && cluster.brokerCount > 1 && settings.replicas === undefined) {
      const cure = "add replicas to it, and SET 'asof.kafka.replication-factor' for new topics";
      warn(`the internal topic '${name}' has one replica, so it is lost with its broker; ${cure}`);
    }
  }
  return topics;
}

/** Throws if Kafka would drop records that the application still needs. */
export async function checkInternalTopic(
  cluster: Cluster,
  name: string,
  role: TopicRole,
  warn: (message: string) => void,
): Promise<void> {
  const configs = await topicConfigs(cluster, name, ['cleanup.policy', ...RETENTION_LIMITS]);
  const policy = configs.get('cleanup.policy') ?? '';
  const limits = RETENTION_LIMITS.filter((limit) => policy.includes('delete') && Number(configs.get(limit)) >= 0);
  const found = ['cleanup.policy', ...limits].map((key) => `${key}=${configs.get(key)}`).join(' and ');
  const wanted = Object.entries(ROLE_CONFIGS[role]).map(([key, value]) => `${key}=${value}`);
  const cure = `give it ${wanted.join(',')}, as by \`kafka-configs.sh --alter --add-config\``;
  if (limits.length > 0 || (role === 'repartition' && policy.includes('compact'))) {
    const loss = role === 'changelog' ? 'state' : 'rows that have yet to be read';
    throw new AsofError('state', `the internal topic '${name}' has ${found}, so Kafka would drop ${loss}; ${cure}`);
  }
  if (role === 'changelog' && !policy.includes('compact'))
    warn(`the internal topic '${name}' has ${found}, so it grows for ever and keeps what was erased; ${cure}`);
}
