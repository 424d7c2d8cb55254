import { setMaxListeners } from 'node:events';
import { type Clock, sleep } from '../../../types/clock.js';
import { AsofError, messageOf } from '../../../types/errors.js';
import { didYouMean } from '../../../types/suggest.js';
import { ErrorCode, isLoginRefusal, isTransportError, refusal } from './broker.js';
import { groupBy } from '../../../types/group-by.js';
import { type Address, type ClientConfig, formatAddress, NO_TOKEN, type TopicPartition } from './config.js';
import { Closed, check, Retry } from './errors.js';
import { type BrokerConnection, type Network, SYSTEM_NETWORK } from './network.js';

export interface TopicInfo {
  readonly name: string;
  /** Differs from that of an earlier topic of the same name. */
  readonly id: string;
  /** The leading node of each partition, or -1. */
  readonly leaders: readonly number[];
  /** Each counts the changes of its partition's leader. */
  readonly leaderEpochs: readonly number[];
  /** Of the partition that has fewest. */
  readonly replicaCount: number;
}

/** A broker answers one request at a time on a connection, so those that wait get their own. */
export type Lane = 'main' | 'tail' | 'group';

const BACKOFF_MS = { least: 2, busyMost: 20, most: 500 };
const LASTING_MS = 10_000;
const OUTAGE_WARNING_MS = { first: 3000, again: 60_000 };

/** Connections to the brokers of one cluster, who leads what, and trying again when that changes. */
export class Cluster {
  readonly config: ClientConfig;
  readonly network: Network;
  readonly clock: Clock;
  /** For messages. */
  readonly name: string;
  id = '';
  readonly #warn: (message: string) => void;
  readonly #closing = new AbortController();
  readonly #connections = new Map<string, Promise<BrokerConnection>>();
  readonly #nodes = new Map<number, Address>();
  readonly #topics = new Map<string, TopicInfo>();
  /** The same, but never forgotten. */
  readonly #latest = new Map<string, TopicInfo>();
  readonly #coordinators = new Map<string, Address>();
  #controllerId = -1;
  #lastReached: Address | undefined;
  #warnedAt = -Infinity;

  constructor(config: ClientConfig, warn: (message: string) => void, network = SYSTEM_NETWORK) {
    this.config = config;
    this.network = network;
    this.clock = network.clock;
    this.name = config.servers.map(formatAddress).join(',');
    this.#warn = warn;
    setMaxListeners(0, this.#closing.signal);
  }

  get brokerCount(): number {
    return this.#nodes.size;
  }

  /** Aborted by `close`. */
  get closing(): AbortSignal {
    return this.#closing.signal;
  }

  get closed(): boolean {
    return this.#closing.signal.aborted;
  }

  /** The first contact, which unlike later calls gives up. It closes the cluster if it fails. */
  async connect(): Promise<this> {
    let cause = 'no answer';
    const cancelTimer = this.clock.after(this.config.connectTimeoutMs, () => this.close());
    const deadline = this.clock.monotonicMs() + this.config.connectTimeoutMs;
    try {
      for (;;) {
        try {
          await this.#metadata([]);
          return this;
        } catch (error) {
          if (!(error instanceof Retry)) throw error;
          if (!this.closed) cause = error.message;
          await this.pause(BACKOFF_MS.most / 2);
        }
      }
    } catch (error) {
      this.close();
      if (!(error instanceof Closed) || this.clock.monotonicMs() < deadline - BACKOFF_MS.busyMost) throw error;
      if (cause.startsWith(NO_TOKEN)) throw new AsofError('connection', `for Kafka at ${this.name}, asof ${cause}`);
      const cure = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|timed? ?out|no answer/i.test(cause)
        ? "check that the broker is running, and 'properties.bootstrap.servers'"
        : "it closed the connection, so check 'properties.security.protocol', and whether it wants a client certificate";
      throw new AsofError('connection', `cannot reach Kafka at ${this.name} (${cause}); ${cure}`);
    } finally {
      cancelTimer();
    }
  }

  /** Calls `action` until it throws something other than a {@link Retry}, or returns. */
  async retrying<T>(action: () => Promise<T>): Promise<T> {
    const start = this.clock.monotonicMs();
    let lastingSince = Infinity;
    for (let backoffMs = BACKOFF_MS.least; ; backoffMs *= 2) {
      try {
        return await action();
      } catch (error) {
        if (!(error instanceof Retry)) throw error;
        const now = this.clock.monotonicMs();
        lastingSince = error.lasting === undefined ? Infinity : Math.min(lastingSince, now);
        if (now - lastingSince > LASTING_MS) throw error.lasting;
        if (error.moved) {
          this.#topics.clear();
          this.#coordinators.clear();
        }
        if (!this.closed && now - start > OUTAGE_WARNING_MS.first && now - this.#warnedAt > OUTAGE_WARNING_MS.again) {
          this.#warnedAt = now;
          this.#warn(`waiting for Kafka at ${this.name} (${error.message}); nothing is lost`);
        }
        await this.pause(Math.min(backoffMs, error.moved ? BACKOFF_MS.most : BACKOFF_MS.busyMost));
      }
    }
  }

  async pause(ms: number): Promise<void> {
    await sleep(this.clock, ms, this.#closing.signal).catch(() => {
      throw new Closed();
    });
  }

  /** One try of a request. */
  async at<T>(address: Address, request: (broker: BrokerConnection) => Promise<T>, lane: Lane = 'main'): Promise<T> {
    if (this.closed) throw new Closed();
    const key = `${formatAddress(address)}/${lane}`;
    let opening = this.#connections.get(key);
    if (opening === undefined) this.#connections.set(key, (opening = this.network.connect(address, this.config)));
    let broker: BrokerConnection | undefined;
    try {
      broker = await opening;
      return await request(broker);
    } catch (error) {
      // A connection signs in again before its token ends, so a request can fail as a login does.
      const isLost = isTransportError(error) || isLoginRefusal(error) || messageOf(error).startsWith(NO_TOKEN);
      const refused = refusal(error, address, this.config);
      if (broker !== undefined && !isLost) throw refused ?? error;
      if (this.#connections.get(key) === opening) this.#connections.delete(key);
      broker?.close();
      // A token that was good may have ended on its way.
      const mayPass =
        isLoginRefusal(error) && this.config.sasl?.mechanism === 'OAUTHBEARER' && this.#lastReached !== undefined;
      throw refused === undefined || mayPass ? new Retry(messageOf(error), { lasting: refused }) : refused;
    }
  }

  /** One try of a request that any broker can answer. */
  async atAny<T>(request: (broker: BrokerConnection) => Promise<T>): Promise<T> {
    let failure: unknown;
    for (const address of new Set([this.#lastReached, ...this.#nodes.values(), ...this.config.servers])) {
      if (address === undefined) continue;
      try {
        const response = await this.at(address, request);
        this.#lastReached = address;
        return response;
      } catch (error) {
        if (!(error instanceof Retry)) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  /** Tries until the controller has answered. With ZooKeeper no other broker makes or deletes a topic. */
  atController<T>(request: (broker: BrokerConnection) => Promise<T>): Promise<T> {
    return this.retrying(async () => {
      await this.#metadata([]);
      const address = this.#nodes.get(this.#controllerId);
      if (address === undefined) throw new Retry('the cluster has no controller');
      return this.at(address, request);
    });
  }

  /** Tries until the coordinator of a group or a transactional id has answered. */
  atCoordinator<T>(
    kind: 'group' | 'transaction',
    id: string,
    request: (broker: BrokerConnection) => Promise<T>,
    lane?: Lane,
  ): Promise<T> {
    return this.retrying(async () => {
      const key = `${kind}/${id}`;
      let address = this.#coordinators.get(key);
      if (address === undefined) {
        const query = { key: id, keyType: kind === 'group' ? 0 : 1, coordinatorKeys: [id] };
        const response = await this.atAny((broker) => broker.findCoordinator(query));
        const { errorCode, host, port } = response.coordinators?.[0] ?? response;
        check(errorCode, `name the coordinator of the ${kind} '${id}'`);
        this.#coordinators.set(key, (address = { host, port }));
      }
      return this.at(address, request, lane);
    });
  }

  /** One try of a request to the leader of each partition. All have settled when it does. */
  async atLeaders<Item extends TopicPartition>(
    items: readonly Item[],
    request: (broker: BrokerConnection, items: Item[]) => Promise<void>,
  ): Promise<void> {
    const leaders = await this.leadersOf(items);
    const outcomes = await Promise.allSettled(
      Array.from(leaders, async ([address, led]) => {
        if (address === undefined) throw this.leaderless(led[0]);
        await this.at(address, (broker) => request(broker, led));
      }),
    );
    const failures = outcomes.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason as unknown] : []));
    if (failures.length > 0) throw failures.find((failure) => !(failure instanceof Retry)) ?? failures[0];
  }

  async leadersOf<Item extends TopicPartition>(items: readonly Item[]): Promise<Map<Address | undefined, Item[]>> {
    const unknown = new Set(items.map(({ topic }) => topic).filter((topic) => !this.#topics.has(topic)));
    if (unknown.size > 0) await this.#metadata([...unknown]);
    return groupBy(items, (item) => this.leaderOf(item));
  }

  /** As far as is known without asking. */
  leaderOf({ topic, partition }: TopicPartition): Address | undefined {
    return this.#nodes.get(this.#topics.get(topic)?.leaders[partition] ?? -1);
  }

  /** Sent with a read, it makes a broker refuse that has not heard of the latest leader, and whose log may end early. */
  leaderEpochOf({ topic, partition }: TopicPartition): number {
    return this.#latest.get(topic)?.leaderEpochs[partition] ?? -1;
  }

  leaderless({ topic, partition }: TopicPartition): Retry {
    const exists = partition < (this.#topics.get(topic)?.leaders.length ?? 0);
    const gone = `partition ${partition} of topic '${topic}' no longer exists on ${this.name}; was the topic deleted?`;
    return new Retry(`partition ${partition} of '${topic}' has no leader`, {
      lasting: exists ? undefined : new AsofError('connection', gone),
    });
  }

  /** Those of the topics that exist now; without names, all but Kafka's own. */
  topics(names?: readonly string[], { create = false } = {}): Promise<TopicInfo[]> {
    return this.retrying(() => this.#metadata(names, create));
  }

  /** A topic that must exist. One that was made a moment ago may take `patienceMs` to show. */
  async topic(name: string, { create = false, patienceMs = 1000 } = {}): Promise<TopicInfo> {
    for (const deadline = this.clock.monotonicMs() + patienceMs; ; await this.pause(50)) {
      const late = this.clock.monotonicMs() > deadline;
      const [topic] = await this.topics([name], { create });
      if (topic !== undefined) return topic;
      if (late) break;
    }
    const hint = didYouMean(
      name,
      (await this.topics()).map((topic) => topic.name),
    );
    const cure = hint.includes('did you mean') ? hint : '; create it, or correct the name';
    throw new AsofError('connection', `the topic '${name}' does not exist on Kafka at ${this.name}${cure}`);
  }

  async #metadata(names: readonly string[] | undefined, create = false): Promise<TopicInfo[]> {
    const request = { topics: names?.map((name) => ({ name })) ?? null, allowAutoTopicCreation: create };
    const response = await this.atAny((broker) => broker.metadata(request));
    this.id = response.clusterId ?? '';
    this.#controllerId = response.controllerId;
    for (const { nodeId, host, port } of response.brokers) {
      const known = this.#nodes.get(nodeId);
      if (known?.host !== host || known.port !== port) this.#nodes.set(nodeId, { host, port });
    }
    return response.topics.flatMap(({ name, topicId, errorCode, partitions, isInternal }) => {
      if (name === null || (isInternal && names === undefined)) return [];
      this.#topics.delete(name);
      if (errorCode === ErrorCode.UnknownTopicOrPartition) return [];
      check(errorCode, `describe the topic '${name}'`);
      // The broker that answered may lag behind one that answered before. Only its id tells a topic that was made anew.
      const latest = this.#latest.get(name);
      const known = latest?.id === topicId && /[^0-]/.test(topicId) ? latest : undefined;
      const led = partitions
        .toSorted((a, b) => a.partitionIndex - b.partitionIndex)
        .map(({ leaderId, leaderEpoch }, index) =>
          known !== undefined && leaderEpoch >= 0 && known.leaderEpochs[index] > leaderEpoch
            ? { leaderId: known.leaders[index], leaderEpoch: known.leaderEpochs[index] }
            : { leaderId, leaderEpoch },
        );
      const topic = {
        name,
        id: topicId,
        leaders: led.map(({ leaderId }) => leaderId),
        leaderEpochs: led.map(({ leaderEpoch }) => leaderEpoch),
        replicaCount: Math.min(...partitions.map(({ replicaNodes }) => replicaNodes.length)),
      };
      this.#topics.set(name, topic);
      this.#latest.set(name, topic);
      return [topic];
    });
  }

  /** Calls that are waiting then throw {@link Closed}. */
  close(): void {
    this.#closing.abort();
    for (const opening of this.#connections.values()) {
      opening.then(
        (broker) => broker.close(),
        () => {},
      );
    }
    this.#connections.clear();
  }
}

export function partitionsOf({ name, leaders }: TopicInfo): TopicPartition[] {
  return leaders.map((_, partition) => ({ topic: name, partition }));
}
