import type { Cluster, TopicInfo } from '../../connectors/kafka/client/cluster.js';
import { type KafkaTable, sinkTopicOf } from '../../connectors/kafka/table.js';
import { TopicWatch } from '../../connectors/kafka/topic-watch.js';
import type { Plan } from '../../plan/plan.js';
import { scansUnder } from '../../plan/tree.js';
import { kafkaTableOf } from './application.js';

/** The user's topics, as they are now. */
export interface WatchedTopics {
  readonly sources: ReadonlyMap<KafkaTable, TopicWatch>;
  readonly sinks: ReadonlyMap<KafkaTable, TopicWatch>;
  readonly deadLetters: ReadonlyMap<KafkaTable, TopicInfo>;
}

export async function watchTopics(
  cluster: Cluster,
  plan: Plan,
  warn: (message: string) => void,
): Promise<WatchedTopics> {
  const sources = await watchSources(cluster, plan, warn);
  const sinks = new Map<KafkaTable, TopicWatch>();
  for (const { table, topic } of tablesWrittenBy(plan))
    sinks.set(table, await TopicWatch.ofSink(cluster, topic, table, warn));
  const deadLetters = new Map<KafkaTable, TopicInfo>();
  for (const table of sources.keys()) {
    if (table.deadLetterTopic === undefined) continue;
    deadLetters.set(table, (await TopicWatch.ofSink(cluster, table.deadLetterTopic, table, warn)).topics[0]);
  }
  return { sources, sinks, deadLetters };
}

export async function watchSources(
  cluster: Cluster,
  plan: Plan,
  warn: (message: string) => void,
): Promise<WatchedTopics['sources']> {
  const sources = new Map<KafkaTable, TopicWatch>();
  for (const table of tablesReadBy(plan)) sources.set(table, await TopicWatch.ofSource(cluster, table, warn));
  return sources;
}

export function tablesReadBy(plan: Plan): Set<KafkaTable> {
  return new Set(scansUnder(plan.sinks.map(({ input }) => input)).flatMap((scan) => kafkaTableOf(scan, plan) ?? []));
}

export function tablesWrittenBy(plan: Plan): { table: KafkaTable; topic: string }[] {
  return plan.sinks.flatMap((sink) => {
    const table = kafkaTableOf(sink, plan);
    return table === undefined ? [] : [{ table, topic: sinkTopicOf(table, sink.metadata) }];
  });
}
