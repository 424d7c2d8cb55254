// Fills and reads topics for the tests, the soak run and the benchmark.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { addPartitions, deleteTopics, ensureTopics } from '../../../src/connectors/kafka/client/admin.js';
import { Cluster, partitionsOf } from '../../../src/connectors/kafka/client/cluster.js';
import { groupBy } from '../../../src/types/group-by.js';
import { Fetcher } from '../../../src/connectors/kafka/client/fetcher.js';
import { groupOffsets, listOffsets } from '../../../src/connectors/kafka/client/offsets.js';
import { PlainProducer, Producer } from '../../../src/connectors/kafka/client/producer.js';
import { bytesAt, headersAt } from '../../../src/connectors/kafka/records/decode.js';
import { partitionOfKey } from '../../../src/operators/exchange/partition.js';
import { Outbox } from '../../../src/connectors/kafka/records/outbox.js';

export interface Message {
  key?: string | number | null;
  /** An object other than bytes is sent as JSON. */
  value: unknown;
  /** By default that of the key, or 0. */
  partition?: number;
  timestamp?: number;
  headers?: Record<string, string>;
}

export interface Received {
  partition: number;
  offset: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  headers: Record<string, string>;
}

/** Polls until `check` returns something truthy. `describe` adds to the error if it never does. */
export async function until<T>(
  check: () => T | Promise<T>,
  describe = () => '',
  limitMs = 180_000,
): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(50)) {
    const result = await check();
    if (result) return result;
  }
  throw new Error(`Gave up waiting for ${check.toString()}\n${describe()}`);
}

export class TestClient {
  readonly servers: string;
  readonly cluster: Cluster;
  readonly producer: PlainProducer;
  readonly #fetcher: Fetcher;
  readonly #partitionCounts = new Map<string, number>();
  #wake = () => {};

  constructor(servers: string) {
    const addresses = servers.split(',').map((server) => server.split(':'));
    const config = {
      servers: addresses.map(([host, port]) => ({ host, port: Number(port) })),
      clientId: 'test',
      requestTimeoutMs: 60_000,
      connectTimeoutMs: 60_000,
    };
    this.servers = servers;
    this.cluster = new Cluster(config, () => {});
    this.producer = new PlainProducer(this.cluster);
    this.#fetcher = new Fetcher({ cluster: this.cluster, now: Date.now, wake: () => this.#wake() });
  }

  /** A name that no other test uses. */
  name(stem: string): string {
    return `${stem}-${randomBytes(4).toString('hex')}`;
  }

  async topic(stem: string, partitions = 1, configs = {}): Promise<string> {
    const name = this.name(stem);
    await ensureTopics(this.cluster, [{ name, partitions, configs }]);
    return name;
  }

  async addPartition(topic: string): Promise<void> {
    await addPartitions(this.cluster, [topic], (await this.cluster.topic(topic)).leaders.length + 1);
    this.#partitionCounts.delete(topic);
  }

  async topicNames(): Promise<string[]> {
    return (await this.cluster.topics()).map(({ name }) => name);
  }

  async send(topic: string, messages: Message[]): Promise<void> {
    await this.producer.send(await this.outboxOf(topic, messages));
  }

  /** Sends the messages in a transaction, and leaves it open. */
  async begin(topic: string, messages: Message[], id = this.name('transaction')): Promise<Producer> {
    const producer = await Producer.start(this.cluster, { id, timeoutMs: 600_000 });
    await producer.send(await this.outboxOf(topic, messages));
    return producer;
  }

  /** Hands over the committed records, until `isDone`; by default, up to the first open transaction. */
  async follow(topic: string, onRecords: (records, partition: number) => void, isDone?: () => boolean): Promise<void> {
    const partitions = partitionsOf(await this.cluster.topic(topic));
    const [starts, ends] = await Promise.all(
      (['start', 'stable'] as const).map((place) => listOffsets(this.cluster, partitions, place)),
    );
    const cursors = partitions.map((each) => {
      const name = `${topic}:${each.partition}`;
      return this.#fetcher.open(each, starts.get(name), isDone ? Infinity : ends.get(name));
    });
    while (!(isDone?.() ?? cursors.every((cursor) => cursor.finished))) {
      for (const cursor of cursors) {
        if (cursor.failure) throw cursor.failure;
        while (cursor.hasRecords) onRecords(cursor.take(), cursor.partition);
      }
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, 20);
      });
    }
    for (const cursor of cursors) this.#fetcher.close(cursor);
  }

  async read(topic: string): Promise<Received[]> {
    const received: Received[] = [];
    await this.follow(topic, (records, partition) => {
      for (let row = 0; row < records.length; row++) {
        const [key, value] = [records.keys, records.values].map((column) => bytesAt(column, row)?.toString() ?? null);
        const headers = Object.fromEntries(headersAt(records, row).map(([name, bytes]) => [name, String(bytes)]));
        received.push({
          partition,
          offset: records.offsets[row],
          timestamp: records.timestamps[row],
          key,
          value,
          headers,
        });
      }
    });
    return received.sort((a, b) => a.partition - b.partition || a.offset - b.offset);
  }

  async rows(topic: string) {
    return (await this.read(topic)).map(({ value }) => JSON.parse(value));
  }

  /** Waits until no transaction is open in the topic. One counts as open for a moment after its commit. */
  async settle(topic: string): Promise<void> {
    const partitions = partitionsOf(await this.cluster.topic(topic));
    const list = async (place) =>
      JSON.stringify(
        [...(await listOffsets(this.cluster, partitions, place))].sort((a, b) => a[0].localeCompare(b[0])),
      );
    await until(async () => (await list('end')) === (await list('stable')));
  }

  /** The offsets that committed records and their markers take. */
  async offsetCount(topic: string): Promise<number> {
    const offsets = await listOffsets(this.cluster, partitionsOf(await this.cluster.topic(topic)), 'stable');
    return [...offsets.values()].reduce((sum, offset) => sum + offset, 0);
  }

  deleteTopic(topic: string): Promise<void> {
    return deleteTopics(this.cluster, [topic]);
  }

  async committed(groupId: string): Promise<Record<string, number>> {
    return Object.fromEntries(await groupOffsets(this.cluster, groupId, { stable: true }));
  }

  close(): void {
    this.cluster.close();
  }

  async outboxOf(topic: string, messages: Message[]): Promise<Outbox> {
    const count = this.#partitionCounts.get(topic) ?? (await this.cluster.topic(topic)).leaders.length;
    this.#partitionCounts.set(topic, count);
    const records = messages.map(({ key: given = null, value, partition, timestamp, headers }) => {
      const key = given === null ? null : Buffer.from(String(given));
      return {
        partition: partition ?? (key === null ? 0 : partitionOfKey(key, 0, key.length, count)),
        key,
        value:
          value === null
            ? null
            : Buffer.from(typeof value === 'string' || value instanceof Uint8Array ? value : JSON.stringify(value)),
        timestamp,
        headers: headers && Object.entries(headers).map(([name, each]) => [name, Buffer.from(each)] as const),
      };
    });
    const outbox = new Outbox();
    for (const [partition, own] of groupBy(records, (record) => record.partition))
      outbox.addRecords({ topic, partition }, own);
    return outbox;
  }
}
