import { partitionsOf } from '../../connectors/kafka/client/cluster.js';
import { type PartitionOffset, partitionName } from '../../connectors/kafka/client/config.js';
import { listOffsets, type Offsets } from '../../connectors/kafka/client/offsets.js';
import { groupBy } from '../../types/group-by.js';
import type { GroupStatus } from '../../runtime/status.js';
import type { InstanceContext } from './instance-context.js';

const LOOK_MS = 1000;

/** How far committed work is behind the topics. A reader that is paused fetches nothing, so their ends are asked for apart. */
export class Backlog {
  #ends: Offsets = new Map();

  /** Runs until the cluster is closed. Any other failure is one that the readers meet too, and report. */
  async follow({ cluster, deployment, editions }: InstanceContext): Promise<void> {
    const { sources, routes, changelog } = deployment;
    const internal = Array.from(routes.values(), ({ topic: name }) => ({ ...changelog.topic, name }));
    while (!cluster.closed) {
      const used = internal.filter(({ name }) => !editions.isRetired(name));
      const topics = [...[...sources.values()].flatMap((watch) => watch.topics), ...used];
      const partitions = [...new Map(topics.map((topic) => [topic.name, topic])).values()].flatMap(partitionsOf);
      this.#ends = await listOffsets(cluster, partitions, 'stable').catch(() => this.#ends);
      await cluster.pause(LOOK_MS).catch(() => {});
    }
  }

  /** A partition that is read more than once counts by its slowest reader. */
  behind(positions: readonly PartitionOffset[]): GroupStatus['backlog'] {
    const records = new Map<string, number>();
    for (const [name, readers] of groupBy(positions, partitionName)) {
      const least = Math.min(...readers.map(({ offset }) => offset));
      const [{ topic }] = readers;
      records.set(topic, (records.get(topic) ?? 0) + Math.max(0, (this.#ends.get(name) ?? 0) - least));
    }
    return Object.fromEntries(records);
  }
}
