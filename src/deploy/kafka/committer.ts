import { deleteRecords } from '../../connectors/kafka/client/admin.js';
import { groupBy } from '../../types/group-by.js';
import { type Membership, type PartitionOffset, partitionName } from '../../connectors/kafka/client/config.js';
import { Closed } from '../../connectors/kafka/client/errors.js';
import { PlainProducer, type Producer } from '../../connectors/kafka/client/producer.js';
import type { Outbox } from '../../connectors/kafka/records/outbox.js';
import type { ChangeSet } from '../../state/backends/backend.js';
import type { Clock } from '../../types/clock.js';
import { messageOf } from '../../types/errors.js';
import type { PartitionTask, Surroundings, WorkDone } from './partition-task.js';

/** What lets a process commit, until the next rebalance. */
export interface Licence {
  readonly producer: Producer;
  readonly membership: Membership;
}

interface Prepared {
  readonly task: PartitionTask;
  readonly changes: ChangeSet;
  readonly positions: readonly PartitionOffset[];
  readonly work: WorkDone;
}

const PURGE_INTERVAL_MS = 30_000;

/** Commits the work of all tasks of a process in one transaction, while they go on with the next. */
export class Committer {
  /** Whether a commit is under way, or has failed and `settle` has yet to say so. */
  isBusy = false;
  hasFailed = false;
  /** By the monotonic clock: the last transaction, and the last time that there was nothing to commit. */
  readonly record = { committedAt: -Infinity, idleAt: 0, succeeded: 0, failed: 0 };
  readonly #surroundings: Surroundings;
  readonly #clock: Clock;
  readonly #plain: PlainProducer;
  /** How far the repartition topics have been read, by committed work. */
  readonly #purgeable = new Map<string, PartitionOffset>();
  #underWay = Promise.resolve();
  #purgedAt: number;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
    this.#clock = surroundings.cluster.clock;
    this.#purgedAt = this.record.idleAt = this.#clock.monotonicMs();
    this.#plain = new PlainProducer(surroundings.cluster);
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

  /** Call it between steps. It returns once the tasks may go on. */
  async begin(tasks: readonly PartitionTask[], licence: Licence): Promise<void> {
    await this.settle();
    const prepared: Prepared[] = [];
    for (const task of tasks)
      prepared.push({ task, changes: await task.prepare(), positions: task.positions(), work: task.workDone() });
    const { transactional, plain } = this.#surroundings.outboxes;
    this.isBusy = true;
    this.#underWay = this.#commit(prepared, transactional.take(), plain.take(), licence);
    this.#underWay
      .then(
        () => (this.isBusy = false),
        () => {
          this.hasFailed = true;
          this.record.failed++;
        },
      )
      .finally(() => this.#surroundings.wake())
      .catch(() => {});
  }

  async #commit(
    prepared: readonly Prepared[],
    outbox: Outbox,
    plain: Outbox,
    { producer, membership }: Licence,
  ): Promise<void> {
    for (const { task, changes } of prepared) await task.state.log(changes, outbox);
    await this.#plain.send(plain);
    const ends = await producer.send(outbox);
    if (outbox.bytes > 0) {
      // The offsets come last. If the group accepts them, whoever has these tasks next finds the changelog records
      // already in the log, and waits for the end of this transaction.
      await producer.sendOffsets(membership, offsetsOf(prepared));
      await producer.end('commit');
      this.record.succeeded++;
    }
    this.record[outbox.bytes > 0 ? 'committedAt' : 'idleAt'] = this.#clock.monotonicMs();
    for (const { task, work } of prepared) task.committed = work;
    for (const { task, changes } of prepared)
      await task.state.apply(changes, ends.get(partitionName(task.state.partition)));

    const internal = new Set(Array.from(this.#surroundings.deployment.routes.values(), ({ topic }) => topic));
    for (const position of prepared.flatMap(({ positions }) => positions)) {
      if (outbox.bytes > 0 && internal.has(position.topic)) this.#purgeable.set(partitionName(position), position);
    }
    if (this.#clock.monotonicMs() - this.#purgedAt > PURGE_INTERVAL_MS) void this.purge();
  }

  /** Frees the disk that the repartition topics take. Work goes on if Kafka refuses. */
  async purge(): Promise<void> {
    const { cluster, editions, options } = this.#surroundings;
    const positions = [...this.#purgeable.values()].filter(({ topic }) => !editions.isRetired(topic));
    this.#purgeable.clear();
    this.#purgedAt = this.#clock.monotonicMs();
    try {
      await deleteRecords(cluster, positions);
    } catch (error) {
      if (!(error instanceof Closed)) options.onWarning?.(`the repartition topics keep growing: ${messageOf(error)}`);
    }
  }
}

/** The least position in each partition. There must be one, for the group to check that this member is still its owner. */
function offsetsOf(prepared: readonly Prepared[]): PartitionOffset[] {
  const byPartition = groupBy(
    prepared.flatMap(({ positions }) => positions),
    partitionName,
  );
  const offsets = Array.from(byPartition.values(), (all) => all.reduce((a, b) => (b.offset < a.offset ? b : a)));
  return offsets.length > 0
    ? offsets
    : prepared.map(({ task: { state } }) => ({ ...state.partition, offset: state.offset }));
}
