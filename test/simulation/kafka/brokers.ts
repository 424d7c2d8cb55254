import { ok } from 'node:assert/strict';
import { ApiKey } from '@kafkats/client';
import { Decoder, Encoder, ErrorCode } from '../../../src/connectors/kafka/client/broker.js';
import { byTopic, partitionName } from '../../../src/connectors/kafka/client/config.js';
import type { BrokerConnection } from '../../../src/connectors/kafka/client/network.js';
import type { Random } from '../../support/random.js';
import { GroupCoordinator, type GroupCoordinatorOptions } from './group-coordinator.js';
import { type Entry, PartitionLog, producerOf } from './partition-log.js';
import { TransactionCoordinator, type TransactionCoordinatorOptions } from './transaction-coordinator.js';

/** The requests that a running application makes. */
export type Api = Exclude<keyof BrokerConnection, 'close' | 'describeGroups' | 'deleteGroups' | 'deleteTopics'>;
/** `request` stands for those that the client encodes itself. */
export type RequestOf<Name extends Api> = Name extends 'request'
  ? { readonly apiKey: ApiKey; readonly body: Buffer }
  : Parameters<BrokerConnection[Name]>[0];
export type AnswerOf<Name extends Api> = Awaited<ReturnType<BrokerConnection[Name]>>;

type Handlers = {
  [Name in Api]: (request: RequestOf<Name>, answer: (answer: AnswerOf<Name>) => void, node: number) => void;
};

interface Topic {
  readonly logs: PartitionLog[];
  readonly configs: Readonly<Record<string, string | null>>;
}

export interface BrokersOptions extends GroupCoordinatorOptions, TransactionCoordinatorOptions {
  readonly random: Random;
  readonly count: number;
}

export const HOST = 'simulated';
/** Brokers are numbered from 1, and listen at the port of their number. */
const COORDINATOR = 1;
const EARLIEST = -2n;
const DEFAULT_CONFIGS = { 'delete.retention.ms': '86400000', 'max.message.bytes': '1048588' };
const OK = { errorCode: ErrorCode.None, throttleTimeMs: 0 };

/** A Kafka cluster with one group, in memory. What a leader has acknowledged is never lost. */
export class Brokers {
  readonly topics = new Map<string, Topic>();
  readonly group: GroupCoordinator;
  readonly transactions: TransactionCoordinator;
  readonly #options: BrokersOptions;

  constructor(options: BrokersOptions) {
    this.#options = options;
    this.group = new GroupCoordinator(options);
    this.transactions = new TransactionCoordinator(options);
  }

  createTopic(name: string, partitions: number, configs: Topic['configs'] = {}): void {
    this.topics.set(name, { logs: [], configs: { ...DEFAULT_CONFIGS, ...configs } });
    this.#grow(name, partitions);
  }

  logsOf(topic: string): PartitionLog[] {
    return this.topics.get(topic)?.logs ?? [];
  }

  /** Holds an election in about half of the partitions. */
  moveLeaders(): void {
    const { random, count } = this.#options;
    for (const log of [...this.topics.values()].flatMap(({ logs }) => logs).filter(() => random.chance(0.5))) {
      log.leader = 1 + (log.leader % count);
      log.leaderEpoch++;
    }
  }

  readonly handlers: Handlers = {
    metadata: ({ topics }, answer) => {
      const nodes = Array.from({ length: this.#options.count }, (_, index) => index + 1);
      answer({
        throttleTimeMs: 0,
        brokers: nodes.map((nodeId) => ({ nodeId, host: HOST, port: nodeId, rack: null })),
        clusterId: HOST,
        controllerId: COORDINATOR,
        clusterAuthorizedOperations: 0,
        topics: (topics?.map(({ name }) => name ?? '') ?? [...this.topics.keys()]).map((name) => ({
          errorCode: this.topics.has(name) ? ErrorCode.None : ErrorCode.UnknownTopicOrPartition,
          name,
          topicId: `id-of-${name}`,
          isInternal: false,
          topicAuthorizedOperations: 0,
          partitions: this.logsOf(name).map(({ partition, leader, leaderEpoch }) => ({
            errorCode: ErrorCode.None,
            partitionIndex: partition,
            leaderId: leader,
            leaderEpoch,
            replicaNodes: nodes,
            isrNodes: nodes,
            offlineReplicas: [],
          })),
        })),
      });
    },

    findCoordinator: (_, answer) =>
      answer({ ...OK, errorMessage: null, nodeId: COORDINATOR, host: HOST, port: COORDINATOR }),

    createTopics: ({ topics }, answer) =>
      answer({
        throttleTimeMs: 0,
        topics: topics.map(({ name, numPartitions, configs }) => {
          const errorCode = this.topics.has(name) ? ErrorCode.TopicAlreadyExists : ErrorCode.None;
          if (errorCode === ErrorCode.None)
            this.createTopic(name, numPartitions, Object.fromEntries(configs.map((each) => [each.name, each.value])));
          return { name, errorCode, errorMessage: null, topicId: '', numPartitions, replicationFactor: 1, configs: [] };
        }),
      }),

    request: ({ apiKey, body }, answer) => {
      const [request, response] = [new Decoder(body), new Encoder().writeInt32(0)];
      if (apiKey === ApiKey.DescribeConfigs) this.#describeConfigs(request, response);
      else if (apiKey === ApiKey.CreatePartitions) this.#createPartitions(request, response);
      else if (apiKey === ApiKey.DeleteRecords) this.#deleteRecords(request, response);
      else throw new Error(`the request ${apiKey} is not simulated`);
      answer(new Decoder(response.toBuffer()));
    },

    listOffsets: ({ topics, isolationLevel }, answer, node) =>
      answer({
        throttleTimeMs: 0,
        topics: topics.map(({ name, partitions }) => ({
          name,
          partitions: partitions.map(({ partitionIndex, currentLeaderEpoch, timestamp }) => {
            ok(timestamp < 0n, 'offsets by time are not simulated');
            const log = this.logsOf(name)[partitionIndex];
            const offset = BigInt(timestamp === EARLIEST ? log.start : isolationLevel === 1 ? log.stable : log.end);
            const errorCode = leadership(log, node, currentLeaderEpoch);
            return { partitionIndex, errorCode, timestamp, offset, leaderEpoch: log.leaderEpoch };
          }),
        })),
      }),

    fetch: (request, answer, node) => {
      ok(request.isolationLevel === 1, 'only committed records are read');
      const wanted = request.topics.flatMap(({ topic, partitions }) =>
        partitions.map((each) => ({ log: this.logsOf(topic)[each.partitionIndex], from: Number(each.fetchOffset) })),
      );
      const hasRecords = () => wanted.some(({ log, from }) => from < log.stable);
      if (request.minBytes === 0 || hasRecords()) return answer(this.#fetch(request, node));
      const finish = () => {
        cancel();
        for (const { log } of wanted) log.waiting.delete(wake);
        answer(this.#fetch(request, node));
      };
      const wake = () => hasRecords() && finish();
      const cancel = this.#options.scheduler.after(request.maxWaitMs, finish);
      for (const { log } of wanted) log.waiting.add(wake);
    },

    produce: ({ transactionalId, topics }, answer, node) =>
      answer({
        throttleTimeMs: 0,
        topics: topics.map(({ name, partitions }) => ({
          name,
          partitions: partitions.map(({ partitionIndex, records }) => {
            const log = this.logsOf(name)[partitionIndex];
            const result = leadership(log, node) || this.#append(log, records, transactionalId);
            const [errorCode, offset] = typeof result === 'number' ? [result, -1] : [ErrorCode.None, result.offset];
            const unused = { logAppendTimeMs: -1n, logStartOffset: -1n, recordErrors: [], errorMessage: null };
            return { partitionIndex, errorCode, baseOffset: BigInt(offset), ...unused };
          }),
        })),
      }),

    initProducerId: ({ transactionalId: id, transactionTimeoutMs }, answer) =>
      answer({
        ...OK,
        ...(id === null ? this.transactions.newProducer() : this.transactions.initProducer(id, transactionTimeoutMs)),
      }),

    addPartitionsToTxn: (request, answer) => {
      const logs = request.topics.flatMap(({ name, partitions }) => partitions.map((each) => this.logsOf(name)[each]));
      const errorCode = this.transactions.add(request, logs);
      const results = request.topics.map(({ name, partitions }) => ({
        name,
        resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, errorCode })),
      }));
      answer({ ...OK, results });
    },

    addOffsetsToTxn: (request, answer) =>
      answer({ throttleTimeMs: 0, errorCode: this.transactions.add(request, [this.group]) }),

    txnOffsetCommit: (request, answer) => {
      const errorCode = this.#commitOffsets(request);
      const topics = request.topics.map(({ name, partitions }) => ({
        name,
        partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, errorCode })),
      }));
      answer({ throttleTimeMs: 0, topics });
    },

    endTxn: (request, answer) =>
      answer({ throttleTimeMs: 0, errorCode: this.transactions.end(request, request.committed ? 'commit' : 'abort') }),

    joinGroup: (request, answer) => {
      const none = { generationId: -1, leader: '', memberId: '', members: [], skipAssignment: false };
      this.group.join(request, (joined) =>
        answer({ ...OK, ...none, protocolType: null, protocolName: null, ...joined }),
      );
    },

    syncGroup: (request, answer) =>
      this.group.sync(request, (synced) => answer({ ...OK, protocolType: null, protocolName: null, ...synced })),

    heartbeat: (request, answer) => answer({ throttleTimeMs: 0, errorCode: this.group.heartbeat(request) }),

    leaveGroup: ({ members = [] }, answer) => {
      for (const member of members) this.group.leave(member);
      answer({ ...OK, members: [] });
    },

    offsetFetch: ({ topics, requireStable }, answer) => {
      const { offsets } = this.group;
      const asked = topics ?? byTopic(offsets.values(), ({ partition }) => ({ partitionIndex: partition }));
      answer({
        ...OK,
        topics: asked.map(({ name: topic, partitions }) => ({
          name: topic,
          partitions: partitions.map(({ partitionIndex }) => {
            const name = partitionName({ topic, partition: partitionIndex });
            const { offset = -1, metadata = null } = offsets.get(name) ?? {};
            const errorCode =
              requireStable && this.group.isPending(name) ? ErrorCode.UnstableOffsetCommit : ErrorCode.None;
            return { partitionIndex, errorCode, committedOffset: BigInt(offset), committedLeaderEpoch: -1, metadata };
          }),
        })),
      });
    },
  };

  #grow(topic: string, count: number): void {
    const logs = this.logsOf(topic);
    while (logs.length < count)
      logs.push(new PartitionLog(topic, logs.length, 1 + this.#options.random.below(this.#options.count)));
  }

  #fetch({ topics }: RequestOf<'fetch'>, node: number): AnswerOf<'fetch'> {
    // As if the batches were so large that only a few fit an answer.
    const batchesMax = this.#options.random.pick([2, 8, Infinity, Infinity]);
    const read = (log: PartitionLog, from: number, leaderEpoch: number | undefined) => {
      const isInRange = from >= log.start && from <= log.end;
      const errorCode = leadership(log, node, leaderEpoch) || (isInRange ? ErrorCode.None : ErrorCode.OffsetOutOfRange);
      const { data, aborted } = log.read(errorCode === ErrorCode.None ? from : Infinity, batchesMax);
      return {
        partitionIndex: log.partition,
        errorCode,
        highWatermark: BigInt(log.end),
        lastStableOffset: BigInt(log.stable),
        logStartOffset: BigInt(log.start),
        abortedTransactions: aborted,
        preferredReadReplica: -1,
        recordsData: data,
      };
    };
    return {
      errorCode: ErrorCode.None,
      throttleTimeMs: 0,
      sessionId: 0,
      topics: topics.map(({ topic, partitions }) => ({
        topic,
        topicId: '',
        partitions: partitions.map(({ partitionIndex, fetchOffset, currentLeaderEpoch }) =>
          read(this.logsOf(topic)[partitionIndex], Number(fetchOffset), currentLeaderEpoch),
        ),
      })),
    };
  }

  /** Once a transaction is open in a partition, only its marker stops a producer that has been fenced. */
  #append(log: PartitionLog, batch: Buffer, transactionalId: string | null | undefined): Entry | ErrorCode {
    if (!transactionalId) return log.append(batch);
    const producer = producerOf(batch);
    const transaction =
      log.openTransactionOf(producer) ?? this.transactions.verify({ transactionalId, ...producer }, log);
    return typeof transaction === 'number' ? transaction : log.append(batch, transaction);
  }

  #commitOffsets(request: RequestOf<'txnOffsetCommit'>): ErrorCode {
    const { groupId, generationId, memberId, groupInstanceId, producerId, topics } = request;
    const transaction = this.transactions.verify(request, this.group);
    if (typeof transaction === 'number') return transaction;
    const errorCode = this.group.validate(request);
    if (errorCode !== ErrorCode.None) {
      this.#options.note('the group refuses a commit');
      return errorCode;
    }
    transaction.member = { groupId, generationId, memberId, groupInstanceId: groupInstanceId ?? undefined };
    const offsets = topics.flatMap(({ name: topic, partitions }) =>
      partitions.map(({ partitionIndex: partition, committedOffset, committedMetadata: metadata = null }) => ({
        topic,
        partition,
        offset: Number(committedOffset),
        metadata,
      })),
    );
    this.group.addOffsets(producerId, offsets);
    return ErrorCode.None;
  }

  #describeConfigs(request: Decoder, response: Encoder): void {
    response.writeInt32(request.readInt32());
    const [kind, topic] = [request.readInt8(), request.readString()];
    const names = request.readArray(() => request.readString());
    response.writeInt16(ErrorCode.None).writeNullableString(null).writeInt8(kind).writeString(topic);
    response.writeInt32(names.length);
    for (const name of names) {
      response.writeString(name).writeNullableString(this.topics.get(topic)?.configs[name] ?? null);
      // Not read-only, set for the topic, not secret, and without synonyms.
      response.writeBoolean(false).writeInt8(1).writeBoolean(false).writeInt32(0);
    }
  }

  #createPartitions(request: Decoder, response: Encoder): void {
    response.writeInt32(request.readInt32());
    const [topic, count] = [request.readString(), request.readInt32()];
    const errorCode = count > this.logsOf(topic).length ? ErrorCode.None : ErrorCode.InvalidPartitions;
    this.#grow(topic, count);
    response.writeString(topic).writeInt16(errorCode).writeNullableString(null);
  }

  #deleteRecords(request: Decoder, response: Encoder): void {
    const topics = request.readArray(() => ({
      name: request.readString(),
      partitions: request.readArray(() => ({ partition: request.readInt32(), before: Number(request.readInt64()) })),
    }));
    response.writeInt32(topics.length);
    for (const { name, partitions } of topics) {
      response.writeString(name).writeInt32(partitions.length);
      for (const { partition, before } of partitions) {
        const log = this.logsOf(name)[partition];
        log.start = Math.max(log.start, before);
        response.writeInt32(partition).writeInt64(BigInt(log.start)).writeInt16(ErrorCode.None);
      }
    }
  }
}

function leadership({ leader, leaderEpoch }: PartitionLog, node: number, knownEpoch = -1): ErrorCode {
  if (knownEpoch >= 0 && knownEpoch < leaderEpoch) return ErrorCode.FencedLeaderEpoch;
  return leader === node ? ErrorCode.None : ErrorCode.NotLeaderOrFollower;
}
