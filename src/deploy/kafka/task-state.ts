import type { SharedTasks, TaskLog } from '../../backends/provider.js';
import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import { partitionName, type TopicPartition } from '../../connectors/kafka/client/config.js';
import { listOffsets } from '../../connectors/kafka/client/offsets.js';
import type { Outbox } from '../../connectors/kafka/records/outbox.js';
import type { Backend, ChangeSet } from '../../state/backends/backend.js';
import type { ByteString } from '../../state/byte-string.js';
import { ValueParts } from '../../state/changelog-parts.js';
import { changeRecords } from '../../state/changelog.js';
import { Storage, type StorageOptions } from '../../state/storage.js';
import { rowRange } from '../../types/batch.js';
import { type BytesColumn, bytesColumn } from '../../types/column.js';
import type { Changelog } from './deployment.js';
import type { LocalCopy } from './local-copy.js';
import { reconcile } from './reconcile.js';
import {
  APPLIED,
  type Applied,
  appliedOf,
  isFresh,
  isValidAt,
  lacksNothing,
  noteOf,
  partitionOf,
  type RestoreOptions,
  restore,
} from './restore.js';

export interface TaskStateOptions extends RestoreOptions {
  readonly cluster: Cluster;
  readonly copy: LocalCopy;
  /** In place of the copy. */
  readonly shared?: SharedTasks;
  readonly cacheBytes: number;
}

/** What a shared back end knows a changelog by. A topic that is made anew has a new id. */
export function taskLogOf({ topic }: Changelog, taskCount: number): TaskLog {
  return { id: `kafka:${topic.id}`, taskCount };
}

/**
 * A task's storage, and its partition of the changelog. Kafka commits first and the back end after it, so the back end
 * is never ahead of the log, and whatever it holds is a valid place to go on from.
 */
export class TaskState {
  readonly storage: Storage;
  readonly partition: TopicPartition;
  readonly #options: TaskStateOptions;
  readonly #parts: ValueParts;
  #applied: Applied;
  /** Where the changelog ends unless someone else has written to it. */
  #expectedEnd: number;

  constructor(options: TaskStateOptions, backend: Backend, applied: Applied, storageOptions?: StorageOptions) {
    const peers = { task: options.task, count: options.changelog.topic.leaders.length };
    this.storage = new Storage(backend, { cacheBytes: options.cacheBytes, peers, ...storageOptions });
    this.partition = partitionOf(options);
    this.#options = options;
    this.#parts = new ValueParts(applied.parts);
    this.#applied = applied;
    this.#expectedEnd = applied.offset;
  }

  /** Opens the back end and brings it up to the end of the changelog. */
  static async open(options: TaskStateOptions): Promise<TaskState> {
    const { cluster, changelog, task } = options;
    const end = await endOf(cluster, partitionOf(options));
    const isValid = (applied: Applied): boolean => isValidAt(changelog, applied, end, cluster.clock.wallMs());
    if (options.shared !== undefined) {
      const shared = await options.shared.task(task, APPLIED.map, options.cacheBytes);
      const before = appliedOf(shared.note);
      const applied =
        before === undefined || lacksNothing(before, end) || isValid(before)
          ? await restore(options, shared.backend, before)
          : await reconcile(shared, (target) => restore(options, target, undefined));
      await shared.own();
      return new TaskState(options, shared.backend, applied, { cacheBytes: shared.cacheBytes, peers: shared.peers });
    }
    const { backend, applied } = await options.copy.open(isValid, () => options.checkWanted());
    try {
      return new TaskState(options, backend, await restore(options, backend, applied));
    } catch (error) {
      await backend.close();
      throw error;
    }
  }

  get offset(): number {
    return this.#applied.offset;
  }

  /** Whether no other instance has run the task since this one last committed. */
  async isCurrent(): Promise<boolean> {
    return (await endOf(this.#options.cluster, this.partition)) <= this.#expectedEnd;
  }

  async log(changes: ChangeSet, outbox: Outbox): Promise<void> {
    for await (const whole of changeRecords(changes, this.storage.committed)) {
      for (const records of this.#parts.split(whole)) {
        const [keys, values] = [records.map(({ key }) => key), records.map(({ value }) => value)].map(
          columnOfByteStrings,
        );
        outbox.add(this.partition, { keys, values }, rowRange(0, records.length));
      }
    }
  }

  /** After the commit. `end` is the offset after the records that `log` gave, if there were any. */
  async apply(changes: ChangeSet, end: number | undefined): Promise<void> {
    const nowMs = this.#options.cluster.clock.wallMs();
    if (end === undefined && isFresh(this.#options.changelog, this.#applied, nowMs)) return this.storage.apply(changes);
    if (end !== undefined) this.#expectedEnd = end + 1;
    this.#applied = {
      ...this.#applied,
      offset: end ?? this.#applied.offset,
      at: nowMs,
      parts: this.#parts.counts,
    };
    await this.storage.apply(changes, noteOf(this.#applied));
  }
}

function columnOfByteStrings(texts: readonly (ByteString | null)[]): BytesColumn {
  const [nulls, starts, ends] = [
    new Uint8Array(texts.length),
    new Uint32Array(texts.length),
    new Uint32Array(texts.length),
  ];
  for (let row = 0, at = 0; row < texts.length; row++) {
    nulls[row] = texts[row] === null ? 1 : 0;
    starts[row] = at;
    ends[row] = at += texts[row]?.length ?? 0;
  }
  return bytesColumn(nulls, Buffer.from(texts.join(''), 'latin1'), starts, ends);
}

export async function endOf(cluster: Cluster, partition: TopicPartition): Promise<number> {
  return (await listOffsets(cluster, [partition], 'end')).get(partitionName(partition)) ?? 0;
}
