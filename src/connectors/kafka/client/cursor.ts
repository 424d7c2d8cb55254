import { AsofError, messageOf } from '../../../types/errors.js';
import {
  type AbortedTransaction,
  committedBatches,
  decodeRecords,
  type RawBatch,
  type Records,
} from '../records/decode.js';
import { partitionName, type TopicPartition } from './config.js';

/** What a broker answered for one partition. */
export interface Fetched {
  readonly data: Buffer | null;
  readonly aborted: readonly AbortedTransaction[];
  /** How far committed records could be read. */
  readonly stable: number;
  readonly end: number;
  /** A time before the broker was asked. */
  readonly at: number;
}

/** The cursor's place is not in the log: retention has removed it, or the log is shorter than it was. */
export class OutOfRange extends Error {}

const BUFFER_BYTES = 2 ** 20;
/**
 * What `take` decodes at least: small enough for the processor's cache, and to keep each step short. It is well below a
 * full batch, which is then read in place and not joined to the next.
 */
const TAKE_BYTES = 192 * 1024;

/** A place in one partition, and the committed records that have been fetched beyond it. */
export class Cursor implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly name: string;
  /** Where the next fetch starts. */
  fetchOffset: number;
  /** The end of the log at the last look, and the time of that look. */
  end = Infinity;
  lookedAt = -Infinity;
  /** Compaction has removed some of the records that it was to read before this offset. */
  lostUpTo = 0;
  /** The time of the look that brought records into an empty buffer. */
  receivedAt = -Infinity;
  failure: unknown;
  readonly #stopAt: number;
  readonly #onRoom: () => void;
  readonly #batches: RawBatch[] = [];
  /** Ends of the log that the position has yet to reach, with when each was seen. */
  readonly #ends: { end: number; at: number }[] = [];
  #position: number;
  #stable = 0;
  #bytes = 0;
  #caughtUpAt = -Infinity;

  constructor({ topic, partition }: TopicPartition, from: number, stopAt: number, onRoom: () => void) {
    this.topic = topic;
    this.partition = partition;
    this.name = partitionName(this);
    this.fetchOffset = this.#position = from;
    this.#stopAt = stopAt;
    this.#onRoom = onRoom;
  }

  /** The next offset to process. It passes transaction markers, aborted records and gaps left by compaction. */
  get position(): number {
    return this.#batches.length > 0
      ? this.#position
      : Math.max(this.#position, Math.min(this.fetchOffset, this.#stopAt));
  }

  get finished(): boolean {
    return this.position >= this.#stopAt;
  }

  get hasRecords(): boolean {
    return this.#batches.length > 0 && !this.finished;
  }

  get wantsMore(): boolean {
    return this.#bytes < BUFFER_BYTES && this.fetchOffset < this.#stopAt && this.failure === undefined;
  }

  /** Whether a fetch would be answered at once. */
  get hasBacklog(): boolean {
    return this.fetchOffset < this.#stable || this.end === Infinity;
  }

  /**
   * The latest time at which all that the log held has since been taken. The end counts open transactions: records
   * that are committed can lie behind one.
   */
  get caughtUpAt(): number {
    const { position } = this;
    while (this.#ends.length > 0 && this.#ends[0].end <= position) this.#caughtUpAt = this.#ends.splice(0, 1)[0].at;
    return this.#caughtUpAt;
  }

  receive({ data, aborted, stable, end, at }: Fetched): void {
    if (data !== null && data.length > 0) {
      const { batches, next, lostUpTo } = this.#reading(() => committedBatches(data, aborted, this.fetchOffset));
      if (this.#batches.length === 0) {
        // It stays past the markers and aborted records that it has passed.
        this.#position = this.position;
        this.receivedAt = at;
      }
      for (const batch of batches) {
        this.#batches.push(batch);
        this.#bytes += batch.bytes.length;
      }
      this.fetchOffset = next;
      this.lostUpTo = Math.max(this.lostUpTo, lostUpTo);
    }
    this.#stable = stable;
    this.end = end;
    this.lookedAt = at;
    const last = this.#ends.at(-1);
    if (last?.end === end) last.at = at;
    else this.#ends.push({ end, at });
  }

  /** The next records, if `hasRecords`. There may be none after all. It stops at the first batch that ends after `limit`. */
  take(limit = Infinity): Records {
    const batches = this.#batches.filter(({ next }, index) => index === 0 || next <= limit);
    const { records, batchCount } = this.#reading(() =>
      decodeRecords(batches, TAKE_BYTES, this.#position, this.#stopAt),
    );
    const taken = this.#batches.splice(0, batchCount);
    for (const { bytes } of taken) this.#bytes -= bytes.length;
    this.#position = Math.min(taken[batchCount - 1].next, this.#stopAt);
    this.#onRoom();
    return records;
  }

  /** Goes on from a later place after {@link OutOfRange}, once all that was fetched has been taken. */
  skipTo(offset: number): void {
    this.fetchOffset = this.#position = offset;
    this.failure = undefined;
    this.#onRoom();
  }

  #reading<T>(read: () => T): T {
    try {
      return read();
    } catch (error) {
      const place = `topic '${this.topic}', partition ${this.partition}, after offset ${this.position}`;
      throw new AsofError('input', `${place}: a record batch cannot be read: ${messageOf(error)}`, { cause: error });
    }
  }
}
