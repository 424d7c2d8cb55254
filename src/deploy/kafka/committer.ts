import { deleteRecords } from '../../connectors/kafka/client/admin.js';
import { groupBy } from '../../types/group-by.js';
import { type Membership, type PartitionOffset, partitionName } from '../../connectors/kafka/client/config.js';
import { Closed } from '../../connectors/kafka/client/errors.js';
import { PlainProducer, type Producer } from '../../connectors/kafka/client/producer.js';
import { Outbox } from '../../connectors/kafka/records/outbox.js';
import { messageOf } from '../../types/errors.js';
import type { InstanceContext } from './instance-context.js';
import type { PreparedWork } from './runner.js';
import type { TaskPool } from './task-pool.js';

/** What lets a member commit until the next rebalance: its producer's epoch, and its place in the group's generation. */
export interface Generation {
  readonly producer: Producer;
  readonly membership: Membership;
}

const PURGE_INTERVAL_MS = 30_000;

/** Commits the work of all tasks of a process in one transaction, while they go on with the next. */
export class Committer {
  /** Whether a commit is under way, or has failed and `settle` has yet to say so. */
  isBusy = false;
  hasFailed = false;
  /** By the monotonic clock: the last transaction, and the last time that there was nothing to commit. */
  readonly record: { committedAt: number; idleAt: number; succeeded: number; failed: number };
  readonly #context: InstanceContext;
  readonly #pool: TaskPool;
  readonly #plain: PlainProducer;
  /** How far the repartition topics have been read, by committed work. */
  readonly #purgeable = new Map<string, PartitionOffset>();
  #underWay = Promise.resolve();
  #purgedAt: number;

  constructor(context: InstanceContext, pool: TaskPool) {
    this.#context = context;
    this.#pool = pool;
    this.#plain = new PlainProducer(context.cluster);
    this.#purgedAt = context.cluster.clock.monotonicMs();
    this.record = { committedAt: -Infinity, idleAt: this.#purgedAt, succeeded: 0, failed: 0 };
  }

  /** Waits for the commit under way, and throws its failure once. */
  async settle(): Promise<void> {
    const underWay = this.#underWay;
    this.#underWay = Promise.resolve();
    try {
      await underWay;
    } finally {
      this.isBusy = this.hasFailed = false;
    }
  }

  /** Call it when no commit is under way. The transaction also holds what is in `outbox`. */
  begin(generation: Generation, outbox = new Outbox()): void {
    this.isBusy = true;
    this.#underWay = this.#commit(generation, outbox);
    void this.#underWay
      .then(
        () => (this.isBusy = false),
        () => {
          this.hasFailed = true;
          this.record.failed++;
        },
      )
      .finally(this.#context.wake);
  }

  async #commit({ producer, membership }: Generation, outbox: Outbox): Promise<void> {
    const { cluster, deployment } = this.#context;
    const prepared = await this.#pool.prepare();
    const plain = new Outbox();
    for (const work of prepared) {
      outbox.absorb(work.transactional);
      plain.absorb(work.plain);
    }
    await this.#plain.send(plain);
    const ends = await producer.send(outbox);
    if (outbox.bytes > 0) {
      // The offsets come last. If the group accepts them, whoever has these tasks next finds the changelog records
      // already in the log, and waits for the end of this transaction.
      await producer.sendOffsets(membership, offsetsOf(prepared));
      await producer.end('commit');
      this.record.succeeded++;
    }
    this.record[outbox.bytes > 0 ? 'committedAt' : 'idleAt'] = cluster.clock.monotonicMs();
    await this.#pool.complete(ends);

    const internal = new Set(Array.from(deployment.routes.values(), ({ topic }) => topic));
    for (const position of prepared.flatMap(({ positions }) => positions)) {
      if (outbox.bytes > 0 && internal.has(position.topic)) this.#purgeable.set(partitionName(position), position);
    }
    if (cluster.clock.monotonicMs() - this.#purgedAt > PURGE_INTERVAL_MS) void this.purge();
  }

  /** Frees the disk that the repartition topics take. Work goes on if Kafka refuses. */
  async purge(): Promise<void> {
    const { cluster, editions, options } = this.#context;
    const positions = [...this.#purgeable.values()].filter(({ topic }) => !editions.isRetired(topic));
    this.#purgeable.clear();
    this.#purgedAt = cluster.clock.monotonicMs();
    try {
      await deleteRecords(cluster, positions);
    } catch (error) {
      if (!(error instanceof Closed)) options.onWarning?.(`the repartition topics keep growing: ${messageOf(error)}`);
    }
  }
}

/** The least position in each partition. There must be one, for the group to check that this member is still its owner. */
function offsetsOf(prepared: readonly PreparedWork[]): PartitionOffset[] {
  const byPartition = groupBy(
    prepared.flatMap(({ positions }) => positions),
    partitionName,
  );
  const offsets = Array.from(byPartition.values(), (all) => all.reduce((a, b) => (b.offset < a.offset ? b : a)));
  return offsets.length > 0 ? offsets : prepared.flatMap(({ changelogPositions }) => changelogPositions);
}
