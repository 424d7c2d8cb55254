import { loadCodecsOf, type Records } from '../records/decode.js';
import { ErrorCode } from './broker.js';
import type { Cluster } from './cluster.js';
import type { Clock } from '../../../types/clock.js';
import { groupBy } from '../../../types/group-by.js';
import {
  type Address,
  byTopic,
  type ClientConfig,
  formatAddress,
  partitionName,
  type TopicPartition,
} from './config.js';
import { Cursor, type Fetched, OutOfRange } from './cursor.js';
import { check, Retry } from './errors.js';

export interface FetcherOptions {
  readonly cluster: Cluster;
  /** By default, the wall time of the cluster's clock. */
  readonly now?: () => number;
  /** Called when a cursor has news: records, a later look at its end, or a failure. */
  readonly wake?: () => void;
}

/** How long a broker may hold a fetch at the end of the log. It bounds how stale "read to the end" can be. */
const TAIL_WAIT_MS = 50;
/** Between fetches at the end, so that a trickle of records does not cost a request each. */
const TAIL_PAUSE_MS = 10;
const PARTITION_BYTES = 2 ** 20;
const RESPONSE_BYTES = 16 * 2 ** 20;
const REMOTE_WAIT_MS = 10_000;

/**
 * For a fetch that is not to wait for new records. Asking for no bytes has that effect, where a wait of 0 would also be
 * all the time that Kafka 3.6 and 3.7 allow a read from tiered storage.
 */
export function withoutWaiting({ requestTimeoutMs }: ClientConfig): { maxWaitMs: number; minBytes: number } {
  return { maxWaitMs: Math.min(REMOTE_WAIT_MS, Math.ceil(requestTimeoutMs / 2)), minBytes: 0 };
}

/**
 * Keeps the buffers of all cursors filled, reading committed records only. A cursor that nobody takes from is thereby
 * paused. Each broker has one fetch under way for the cursors that lag, and one that waits for those at the end.
 */
export class Fetcher {
  /** When the latest answered fetch was sent: the time of a reader that has no partition to look at. */
  lookedAt = -Infinity;
  readonly clock: Clock;
  readonly #cluster: Cluster;
  readonly #now: () => number;
  readonly #wake: () => void;
  readonly #cursors = new Set<Cursor>();
  readonly #inFlight = new Set<Cursor>();
  readonly #busyLanes = new Set<string>();
  #scheduled = false;

  constructor({ cluster, now = () => cluster.clock.wallMs(), wake = () => {} }: FetcherOptions) {
    this.clock = cluster.clock;
    this.#cluster = cluster;
    this.#now = now;
    this.#wake = wake;
  }

  /** Whether some reader is more than a fetch behind. */
  get hasBacklog(): boolean {
    for (const cursor of this.#cursors) if (cursor.hasBacklog) return true;
    return false;
  }

  open(partition: TopicPartition, from: number, stopAt = Infinity): Cursor {
    const cursor = new Cursor(partition, from, stopAt, () => this.#schedule());
    this.#cursors.add(cursor);
    this.#schedule();
    return cursor;
  }

  /** The records from one offset up to another, for a reader that `wake` does not reach. It ends early if it `givesUp`. */
  async *read(
    partition: TopicPartition,
    { from, stopAt, pollMs }: { from: number; stopAt: number; pollMs: number },
    givesUp?: (cursor: Cursor) => boolean,
  ): AsyncGenerator<Records, void> {
    const cursor = this.open(partition, from, stopAt);
    try {
      while (!cursor.finished && !givesUp?.(cursor)) {
        if (cursor.failure !== undefined) throw cursor.failure;
        if (cursor.hasRecords) yield cursor.take();
        else await this.#cluster.pause(pollMs);
      }
    } finally {
      this.close(cursor);
    }
  }

  close(cursor: Cursor): void {
    this.#cursors.delete(cursor);
  }

  #schedule(): void {
    if (this.#scheduled || this.#cluster.closed) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      const waiting = [...this.#cursors].filter((cursor) => cursor.wantsMore && !this.#inFlight.has(cursor));
      const lanes = groupBy(waiting, (cursor) => {
        const leader = this.#cluster.leaderOf(cursor);
        return `${leader === undefined ? '' : formatAddress(leader)}/${cursor.hasBacklog}`;
      });
      for (const [lane, cursors] of lanes) if (!this.#busyLanes.has(lane)) void this.#fetch(lane, cursors);
    });
  }

  async #fetch(lane: string, candidates: Cursor[]): Promise<void> {
    // A request can name a partition only once.
    const cursors = Array.from(groupBy(candidates, ({ name }) => name).values(), sameOffset).flat();
    const atEnd = !cursors[0].hasBacklog;
    this.#busyLanes.add(lane);
    for (const cursor of cursors) this.#inFlight.add(cursor);
    try {
      await this.#cluster.retrying(async () => {
        const open = cursors.filter((cursor) => this.#cursors.has(cursor) && cursor.wantsMore);
        for (const [leader, led] of await this.#cluster.leadersOf(open)) {
          if (leader === undefined) throw this.#cluster.leaderless(led[0]);
          await this.#request(leader, led, atEnd);
        }
      });
      this.#wake();
      if (atEnd) await this.#cluster.pause(TAIL_PAUSE_MS);
    } catch (error) {
      for (const cursor of cursors) cursor.failure = error;
      this.#wake();
    }
    for (const cursor of cursors) this.#inFlight.delete(cursor);
    this.#busyLanes.delete(lane);
    this.#schedule();
  }

  async #request(leader: Address, cursors: Cursor[], atEnd: boolean): Promise<void> {
    const byName = groupBy(cursors, ({ name }) => name);
    const topics = byTopic(
      Array.from(byName.values(), ([cursor]) => cursor),
      ({ topic, partition, fetchOffset }) => ({
        partitionIndex: partition,
        currentLeaderEpoch: this.#cluster.leaderEpochOf({ topic, partition }),
        fetchOffset: BigInt(fetchOffset),
        partitionMaxBytes: PARTITION_BYTES,
      }),
    ).map(({ name, partitions }) => ({ topic: name, partitions }));
    const request = {
      ...(atEnd ? { maxWaitMs: TAIL_WAIT_MS, minBytes: 1 } : withoutWaiting(this.#cluster.config)),
      maxBytes: RESPONSE_BYTES,
      isolationLevel: 1,
      topics,
    };
    const at = this.#now();
    const response = await this.#cluster.at(leader, (broker) => broker.fetch(request), atEnd ? 'tail' : 'main');
    check(response.errorCode, 'fetch records');
    this.lookedAt = Math.max(this.lookedAt, at);
    let retry: Retry | undefined;
    for (const { topic, partitions } of response.topics) {
      for (const answer of partitions) {
        const readers = byName.get(partitionName({ topic, partition: answer.partitionIndex })) ?? [];
        try {
          if (answer.errorCode === ErrorCode.OffsetOutOfRange) throw new OutOfRange();
          check(answer.errorCode, `read the topic '${topic}'`);
          const { recordsData: data, abortedTransactions: aborted } = answer;
          if (data !== null) await loadCodecsOf(data);
          const fetched = {
            data,
            aborted,
            stable: Number(answer.lastStableOffset),
            end: Number(answer.highWatermark),
            at,
          };
          for (const cursor of readers) this.#deliver(cursor, fetched);
        } catch (error) {
          if (error instanceof Retry) retry = error;
          else for (const cursor of readers) cursor.failure = error;
        }
      }
    }
    if (retry === undefined) return;
    this.#wake();
    throw retry;
  }

  /** A broker fills its answer in the order of the request. Those that were served go to the back, so that none starves. */
  #deliver(cursor: Cursor, fetched: Fetched): void {
    const before = cursor.fetchOffset;
    cursor.receive(fetched);
    if (cursor.fetchOffset > before && this.#cursors.delete(cursor)) this.#cursors.add(cursor);
  }
}

/** Cursors at the same place share an answer, as those of a broadcast table mostly do. */
function sameOffset(cursors: Cursor[]): Cursor[] {
  return cursors.filter(({ fetchOffset }) => fetchOffset === cursors[0].fetchOffset);
}
