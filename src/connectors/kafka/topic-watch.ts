import { AsofError } from '../../types/errors.js';
import { topicConfig } from './client/admin.js';
import type { Cluster, TopicInfo } from './client/cluster.js';
import type { BatchConfig } from './client/config.js';
import { Closed } from './client/errors.js';
import type { KafkaTable } from './table.js';

export interface WatchedTopic extends TopicInfo {
  /** Of a topic that is written: its max.message.bytes, if this user may ask for that. */
  readonly batchBytesMax?: number;
}

const INTERNAL_TOPIC = /-(changelog|repartition)$/;
/** A listing that is slow to come, as of all the topics of a large cluster, is asked for less often. */
const SLOW_LISTING = { fromMs: 20, pauseFactor: 3, pauseMsMax: 1000 };

/** What is below a topic's limit however it is compressed, which can add a sixth. */
export function surelyFittingBytes(batchBytesMax: number): number {
  return Math.floor(0.8 * batchBytesMax);
}

export function batchingFor({ batchBytesMax = Infinity }: WatchedTopic, wanted: BatchConfig): BatchConfig {
  return { ...wanted, batchBytes: Math.min(wanted.batchBytes, surelyFittingBytes(batchBytesMax)) };
}

/** The topics of a table as they are now: it follows new partitions, and new topics that match its pattern. */
export class TopicWatch {
  /** By name, with later finds at the end. It is replaced, never changed. */
  topics: readonly WatchedTopic[];
  failure: unknown;
  #source: { readonly cluster: Cluster; list(): Promise<WatchedTopic[]> } | undefined;
  /** Settles when the next listing may be asked for. */
  #rested: Promise<unknown> = Promise.resolve();
  #next: Promise<boolean> | undefined;

  constructor(topics: readonly WatchedTopic[]) {
    this.topics = topics;
  }

  static async ofSource(cluster: Cluster, table: KafkaTable, warn: (message: string) => void): Promise<TopicWatch> {
    const { topics } = table;
    warnOfIgnored(table, warn);
    const list = async (): Promise<TopicInfo[]> =>
      topics instanceof RegExp
        ? (await cluster.topics()).filter(({ name }) => topics.test(name) && !INTERNAL_TOPIC.test(name))
        : cluster.topics(topics);
    const found =
      topics instanceof RegExp ? await list() : await Promise.all(topics.map((name) => cluster.topic(name)));
    if (found.length === 0) {
      const problem = `no topic on Kafka at ${cluster.name} matches the 'topic-pattern' of ${table.name}`;
      if (table.stop !== undefined || table.discoveryMs === 0)
        throw new AsofError('connection', `${problem}; correct it`);
      warn(`${problem} yet`);
    }
    const watch = new TopicWatch(found.toSorted(byName));
    if (table.stop === undefined) void watch.#follow(cluster, table.discoveryMs, list);
    return watch;
  }

  /** A topic to write to. A missing one is made if the broker is set to do that. */
  static async ofSink(
    cluster: Cluster,
    name: string,
    table: KafkaTable,
    warn: (message: string) => void,
  ): Promise<TopicWatch> {
    warnOfIgnored(table, warn);
    let [topic] = await cluster.topics([name]);
    if (topic === undefined) {
      topic = await cluster.topic(name, { create: true, patienceMs: 5000 });
      warn(
        `the topic '${name}' did not exist, so Kafka created it with its default of ${topic.leaders.length} partition(s)`,
      );
    }
    const batchBytesMax = await batchBytesMaxOf(cluster, name);
    const watch = new TopicWatch([{ ...topic, batchBytesMax }]);
    const list = async (): Promise<WatchedTopic[]> =>
      (await cluster.topics([name])).map((each) => ({ ...each, batchBytesMax }));
    void watch.#follow(cluster, table.discoveryMs, list);
    return watch;
  }

  /** Whether it looks for more partitions. */
  get mayGrow(): boolean {
    return this.#source !== undefined;
  }

  /** Resolves once `topics` has all that existed at the call, or with false if that could not be found out. */
  look(): Promise<boolean> {
    const source = this.#source;
    if (source === undefined) return Promise.resolve(true);
    return (this.#next ??= this.#rested.then(() => {
      this.#next = undefined;
      const startedAt = source.cluster.clock.monotonicMs();
      const answered = source.list().then(
        (topics) => (this.#update(topics), true),
        (error: unknown) => {
          if (!(error instanceof Closed)) this.failure = error;
          return false;
        },
      );
      this.#rested = answered.then(() => restAfter(source.cluster, source.cluster.clock.monotonicMs() - startedAt));
      return answered;
    }));
  }

  #update(listed: readonly WatchedTopic[]): void {
    const topics = new Map(this.topics.map((topic) => [topic.name, topic]));
    const changed = listed.filter(({ name, id, leaders }) => {
      const known = topics.get(name);
      return known?.id !== id || leaders.length > known.leaders.length;
    });
    for (const topic of changed.toSorted(byName)) topics.set(topic.name, topic);
    if (changed.length > 0) this.topics = [...topics.values()];
  }

  async #follow(cluster: Cluster, intervalMs: number, list: () => Promise<WatchedTopic[]>): Promise<void> {
    if (intervalMs === 0) return;
    this.#source = { cluster, list };
    try {
      do await cluster.pause(intervalMs);
      while (await this.look());
    } catch (error) {
      if (!(error instanceof Closed)) throw error;
    }
  }
}

async function restAfter(cluster: Cluster, tookMs: number): Promise<void> {
  const { fromMs, pauseFactor, pauseMsMax } = SLOW_LISTING;
  if (tookMs > fromMs) await cluster.pause(Math.min(pauseMsMax, pauseFactor * (tookMs - fromMs))).catch(() => {});
}

/** Writing to a topic does not need the right to describe it. */
async function batchBytesMaxOf(cluster: Cluster, topic: string): Promise<number | undefined> {
  try {
    return Number(await topicConfig(cluster, topic, 'max.message.bytes')) || undefined;
  } catch (error) {
    if (error instanceof AsofError) return undefined;
    throw error;
  }
}

function byName(a: TopicInfo, b: TopicInfo): number {
  return a.name < b.name ? -1 : 1;
}

function warnOfIgnored({ name, ignored }: KafkaTable, warn: (message: string) => void): void {
  if (ignored.length > 0)
    warn(`these options of ${name} have no effect in asof: ${ignored.map((key) => `properties.${key}`).join(', ')}`);
}
