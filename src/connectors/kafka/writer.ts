import { randomUUID } from 'node:crypto';
import type { Batch } from '../../types/batch.js';
import { AsofError } from '../../types/errors.js';
import type { SinkWriter, WriteRequest } from '../connector.js';
import { Cluster } from './client/cluster.js';
import { type PartitionOffset, partitionName } from './client/config.js';
import { Fenced } from './client/errors.js';
import { wasAborted } from './client/offsets.js';
import { PlainProducer, Producer, type Transactions } from './client/producer.js';
import { Outbox } from './records/outbox.js';
import { RowEncoder } from './row-encoder.js';
import { type KafkaTable, sinkTopicOf } from './table.js';
import { guardedOutput, TopicGuard } from './topic-guard.js';
import { TopicWatch } from './topic-watch.js';

/** A transaction that a checkpoint has promised, and one of its records. */
type Promised = {
  id: string;
  producerId: string;
  producerEpoch: number;
  record: { topic: string; partition: number; offset: number };
};

const SEND_BYTES = 4 * 2 ** 20;
/** The most that a broker allows by default. A bounded run is one transaction, and a crashed run must resume in time. */
const LONG_TIMEOUT_MS = 900_000;
const SHORT_TIMEOUT_MS = 60_000;
const ENDLESS_COMMIT_MS = 1000;
const PROMISED = 'transaction';

/**
 * Writes a topic from a run in one process. With checkpoints, a transaction is filled before each and committed after
 * it, by the next run if this one dies between the two. Without, a bounded run commits once, at its end.
 */
export class TopicWriter implements SinkWriter {
  readonly #cluster: Cluster;
  readonly #watch: TopicWatch;
  readonly #guard: TopicGuard;
  readonly #request: WriteRequest;
  readonly #encoder: RowEncoder;
  readonly #outbox = new Outbox();
  readonly #plain: PlainProducer;
  /** Absent for at least once. */
  readonly #transactions: Transactions | undefined;
  #producer: Producer | undefined;
  #sending = Promise.resolve();
  /** A record of the open transaction. */
  #written: PartitionOffset | undefined;
  #isPromised = false;
  #committedAt = performance.now();

  constructor(cluster: Cluster, watch: TopicWatch, table: KafkaTable, request: WriteRequest) {
    const { metadata, timeZone, endless, bookmarks, runName } = request;
    this.#cluster = cluster;
    this.#watch = watch;
    this.#guard = new TopicGuard(cluster, watch.topics.map(guardedOutput), () => cluster.close());
    this.#request = request;
    this.#encoder = new RowEncoder({ table, metadata, timeZone, task: 0 });
    this.#plain = new PlainProducer(cluster);
    const id = `${table.transactionalIdPrefix ?? runName ?? `asof-${randomUUID()}`}-to-${watch.topics[0].name}-${table.name}`;
    const timeoutMs =
      table.transactionTimeoutMs ?? (endless && !bookmarks.durable ? SHORT_TIMEOUT_MS : LONG_TIMEOUT_MS);
    this.#transactions = table.isExactlyOnce ? { id, timeoutMs } : undefined;
  }

  static async open(table: KafkaTable, request: WriteRequest): Promise<TopicWriter> {
    const topic = sinkTopicOf(table, request.metadata);
    const warn = (message: string): void => request.warn?.(message);
    const cluster = await new Cluster(table.client, warn).connect();
    try {
      const writer = new TopicWriter(cluster, await TopicWatch.ofSink(cluster, topic, table, warn), table, request);
      await writer.#recover();
      return writer;
    } catch (error) {
      cluster.close();
      throw error;
    }
  }

  async write(batch: Batch): Promise<void> {
    await this.#encoder.ready();
    this.#encoder.write(batch, this.#watch.topics[0], this.#outbox);
    if (this.#outbox.bytes >= SEND_BYTES) await this.#startSending();
    if (performance.now() - this.#committedAt > ENDLESS_COMMIT_MS) await this.flush();
  }

  async flush(): Promise<void> {
    const { endless, bookmarks } = this.#request;
    if (endless && !(bookmarks.durable && this.#transactions)) await this.#commit();
  }

  async prepare(): Promise<void> {
    await this.#sendAll();
    const { bookmarks } = this.#request;
    if (!bookmarks.durable || !this.#transactions || !this.#producer || !this.#written) return;
    const { producerId, producerEpoch } = this.#producer.identity;
    const promised: Promised = {
      id: this.#transactions.id,
      producerId: String(producerId),
      producerEpoch,
      record: { ...this.#written },
    };
    bookmarks.set(PROMISED, promised);
    this.#isPromised = true;
  }

  async committed(): Promise<void> {
    if (!this.#isPromised) return;
    await this.#commit();
    this.#isPromised = false;
    this.#request.bookmarks.delete(PROMISED);
    // The next transaction gets a new epoch, so that a recovery cannot mistake it for the promised one.
    this.#producer = undefined;
  }

  async finish(): Promise<void> {
    await this.#commit();
    this.#cluster.close();
  }

  async abort(): Promise<void> {
    // Whether its checkpoint was made is for the next run to see.
    if (!this.#isPromised) await this.#producer?.abandon(this.#sending);
    this.#cluster.close();
  }

  async #recover(): Promise<void> {
    const { bookmarks } = this.#request;
    const promised = bookmarks.get(PROMISED) as Promised | undefined;
    if (promised !== undefined) {
      const { id, producerEpoch, record } = promised;
      const producerId = BigInt(promised.producerId);
      try {
        await new Producer(this.#cluster, { producerId, producerEpoch }, id).end('commit', { resumed: true });
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
        if (await wasAborted(this.#cluster, record, producerId)) {
          const problem = `the rows that the last run wrote to '${record.topic}' just before it died were dropped by Kafka, as their transaction timed out`;
          throw new AsofError('output', `${problem}; remove the state folder and the topic's rows, and run again`);
        }
      }
      bookmarks.delete(PROMISED);
    }
    if (this.#transactions) this.#producer = await Producer.start(this.#cluster, this.#transactions);
  }

  /** The run goes on while one outbox is under way. */
  async #startSending(): Promise<void> {
    await this.#sending;
    this.#sending = this.#explained(this.#send(this.#outbox.take()));
    this.#sending.catch(() => {});
  }

  async #sendAll(): Promise<void> {
    this.#guard.check();
    await this.#startSending();
    await this.#sending;
  }

  async #send(outbox: Outbox): Promise<void> {
    if (outbox.bytes === 0) return;
    if (this.#transactions === undefined) return this.#plain.send(outbox);
    this.#producer ??= await Producer.start(this.#cluster, this.#transactions);
    const ends = await this.#producer.send(outbox);
    const [{ topic, partition }] = outbox.partitions();
    this.#written = { topic, partition, offset: (ends.get(partitionName({ topic, partition })) ?? 0) - 1 };
  }

  async #commit(): Promise<void> {
    await this.#sendAll();
    if (this.#producer) await this.#explained(this.#producer.end('commit'));
    this.#written = undefined;
    this.#committedAt = performance.now();
  }

  async #explained(work: Promise<void>): Promise<void> {
    try {
      await work;
    } catch (error) {
      this.#guard.check();
      if (!(error instanceof Fenced)) throw error;
      const causes = `another run uses the transactional id '${this.#transactions?.id}', or the transaction was open for more than ${this.#transactions?.timeoutMs} ms`;
      const cure =
        "for a long run add --state DIR, which commits as it goes, or set 'sink.delivery-guarantee' = 'at-least-once'";
      throw new AsofError(
        'output',
        `Kafka dropped the uncommitted rows for '${this.#watch.topics[0].name}' (${error.message}): ${causes}; ${cure}`,
      );
    }
  }
}
