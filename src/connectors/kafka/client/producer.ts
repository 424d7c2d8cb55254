import { sleep } from '../../../types/clock.js';
import { loadCodec } from '../records/compression.js';
import { type Sequence, sealBatch } from '../records/encode.js';
import type { Outbox, PartitionBatches } from '../records/outbox.js';
import { ErrorCode } from './broker.js';
import type { Cluster } from './cluster.js';
import { byTopic, type Membership, type PartitionOffset, partitionName, type TopicPartition } from './config.js';
import { check, Fenced, Retry } from './errors.js';
import type { BrokerConnection } from './network.js';
import type { Offsets } from './offsets.js';

export interface Transactions {
  readonly id: string;
  readonly timeoutMs: number;
}

export interface ProducerIdentity {
  readonly producerId: bigint;
  readonly producerEpoch: number;
}

/** The batches of one partition that have yet to be acknowledged. */
interface Sending extends TopicPartition {
  readonly waiting: PartitionBatches;
  next: number;
  /** Kept from the first try, so that a second one sends the same sequence numbers. */
  sealed?: Buffer;
}

/** The metadata of the offsets that asof commits. */
export const OFFSET_NOTE = 'asof';

const SEQUENCE_LIMIT = 2 ** 31;

/** Writes each batch once, however often it has to be sent. One call at a time. */
export class Producer {
  readonly identity: ProducerIdentity;
  readonly #cluster: Cluster;
  readonly #transactionalId: string | null;
  readonly #sequences = new Map<string, number>();
  readonly #inTransaction = new Set<string>();
  #open = false;

  constructor(cluster: Cluster, identity: ProducerIdentity, transactionalId: string | null) {
    this.#cluster = cluster;
    this.identity = identity;
    this.#transactionalId = transactionalId;
  }

  /** With `transactions`, this fences the id's earlier holder and aborts what that has left open. */
  static async start(cluster: Cluster, transactions?: Transactions): Promise<Producer> {
    const transactionalId = transactions?.id ?? null;
    const initialise = async (broker: BrokerConnection): Promise<ProducerIdentity> => {
      const request = { transactionalId, transactionTimeoutMs: transactions?.timeoutMs ?? 0 };
      const { errorCode, producerId, producerEpoch } = await broker.initProducerId(request);
      check(errorCode, transactions ? `start the transactional id '${transactionalId}'` : 'start a producer');
      return { producerId, producerEpoch };
    };
    const identity = await (transactions
      ? cluster.atCoordinator('transaction', transactions.id, initialise)
      : cluster.retrying(() => cluster.atAny(initialise)));
    return new Producer(cluster, identity, transactionalId);
  }

  /** Resolves, with the offset after the last record of each partition, once all replicas in sync have the records. */
  async send(outbox: Outbox): Promise<Offsets> {
    const ends: Offsets = new Map();
    let rest = outbox
      .partitions()
      .map((waiting): Sending => ({ topic: waiting.topic, partition: waiting.partition, waiting, next: 0 }));
    await Promise.all(rest.map(({ waiting }) => loadCodec(waiting.config.compression)));
    await this.#addPartitions(rest);
    const unsent = (): Sending[] => (rest = rest.filter(({ waiting, next }) => next < waiting.batches.length));
    while (unsent().length > 0) {
      await this.#cluster.retrying(() =>
        this.#cluster.atLeaders(unsent(), (broker, led) => this.#produce(broker, led, ends)),
      );
    }
    outbox.recycle();
    return ends;
  }

  async #produce(broker: BrokerConnection, led: Sending[], ends: Offsets): Promise<void> {
    const response = await broker.produce({
      transactionalId: this.#transactionalId,
      acks: -1,
      timeoutMs: this.#cluster.config.requestTimeoutMs,
      topics: byTopic(led, (sending) => ({
        partitionIndex: sending.partition,
        records: (sending.sealed ??= this.#seal(sending)),
      })),
    });
    const byName = new Map(led.map((sending) => [partitionName(sending), sending]));
    let retry: Retry | undefined;
    for (const { name: topic, partitions } of response.topics) {
      for (const { partitionIndex: partition, errorCode, errorMessage, baseOffset } of partitions) {
        const name = partitionName({ topic, partition });
        const sending = byName.get(name);
        if (sending === undefined) continue;
        try {
          check(errorCode, `write to the topic '${topic}'`, errorMessage);
        } catch (error) {
          if (!(error instanceof Retry)) throw error;
          retry = error;
          continue;
        }
        ends.set(name, Number(baseOffset) + sending.waiting.batches[sending.next++].count);
        sending.sealed = undefined;
      }
    }
    if (retry !== undefined) throw retry;
  }

  #seal({ waiting, next }: Sending): Buffer {
    const name = partitionName(waiting);
    const batch = waiting.batches[next];
    const first = this.#sequences.get(name) ?? 0;
    this.#sequences.set(name, (first + batch.count) % SEQUENCE_LIMIT);
    const sequence: Sequence = { ...this.identity, first, transactional: this.#transactionalId !== null };
    return sealBatch(batch, waiting.config.compression, sequence);
  }

  async #addPartitions(partitions: readonly TopicPartition[]): Promise<void> {
    const transactionalId = this.#transactionalId;
    const added = partitions.filter((partition) => !this.#inTransaction.has(partitionName(partition)));
    if (transactionalId === null || added.length === 0) return;
    this.#open = true;
    await this.#cluster.atCoordinator('transaction', transactionalId, async (broker) => {
      const topics = byTopic(added, ({ partition }) => partition);
      const { results } = await broker.addPartitionsToTxn({ transactionalId, ...this.identity, topics });
      for (const { name, resultsByPartition } of results) {
        for (const { errorCode } of resultsByPartition) {
          // That code says only that another partition of the request failed.
          if (errorCode !== ErrorCode.OperationNotAttempted)
            check(errorCode, `add the topic '${name}' to a transaction`);
        }
      }
    });
    for (const partition of added) this.#inTransaction.add(partitionName(partition));
  }

  /** Adds the group's offsets to the transaction. Throws {@link Fenced} if the member is no longer of its generation. */
  async sendOffsets(member: Membership, offsets: readonly PartitionOffset[]): Promise<void> {
    const transactionalId = this.#transactionalId ?? '';
    const { groupId } = member;
    const action = `commit the offsets of the group '${groupId}'`;
    this.#open = true;
    await this.#cluster.atCoordinator('transaction', transactionalId, async (broker) => {
      check((await broker.addOffsetsToTxn({ transactionalId, ...this.identity, groupId })).errorCode, action);
    });
    const topics = byTopic(offsets, ({ partition, offset }) => ({
      partitionIndex: partition,
      committedOffset: BigInt(offset),
      committedMetadata: OFFSET_NOTE,
    }));
    await this.#cluster.atCoordinator('group', groupId, async (broker) => {
      const response = await broker.txnOffsetCommit({ transactionalId, ...this.identity, ...member, topics });
      for (const { partitions } of response.topics) for (const { errorCode } of partitions) check(errorCode, action);
    });
  }

  /** Ends the open transaction, if there is one. `resumed` ends one that an earlier process of this identity began. */
  async end(outcome: 'commit' | 'abort', { resumed = false } = {}): Promise<void> {
    const transactionalId = this.#transactionalId;
    if (transactionalId === null || !(this.#open || resumed)) return;
    await this.#cluster.atCoordinator('transaction', transactionalId, async (broker) => {
      const { errorCode } = await broker.endTxn({ transactionalId, ...this.identity, committed: outcome === 'commit' });
      check(errorCode, `${outcome} a transaction`);
    });
    this.#open = false;
    this.#inTransaction.clear();
  }

  /** Aborts if that can be done soon. Otherwise the id's next holder does it, or the transaction's timeout. */
  async abandon(underWay: Promise<unknown>, patienceMs = 5000): Promise<void> {
    const done = new AbortController();
    const aborted = Promise.allSettled([underWay]).then(() => this.end('abort'));
    await Promise.race([aborted.catch(() => {}), sleep(this.#cluster.clock, patienceMs, done.signal)]);
    done.abort();
  }
}

/** Writes outside any transaction: at least once, as a broker that has forgotten the producer is sent it all again. */
export class PlainProducer {
  readonly #cluster: Cluster;
  #producer: Producer | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  async send(outbox: Outbox): Promise<void> {
    while (outbox.bytes > 0) {
      this.#producer ??= await Producer.start(this.#cluster);
      try {
        await this.#producer.send(outbox);
        return;
      } catch (error) {
        this.#producer = undefined;
        if (!(error instanceof Fenced)) throw error;
      }
    }
  }
}
