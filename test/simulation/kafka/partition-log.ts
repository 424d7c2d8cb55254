import { crc32c } from '@node-rs/crc32';
import { ErrorCode } from '../../../src/connectors/kafka/client/broker.js';
import type { Membership, TopicPartition } from '../../../src/connectors/kafka/client/config.js';
import type { ProducerIdentity } from '../../../src/connectors/kafka/client/producer.js';
import { type AbortedTransaction, bytesAt, decodeRecords } from '../../../src/connectors/kafka/records/decode.js';
import { sealBatch } from '../../../src/connectors/kafka/records/encode.js';
import { Attribute, Header } from '../../../src/connectors/kafka/records/layout.js';
import { Outbox, type SingleRecord } from '../../../src/connectors/kafka/records/outbox.js';
import type { ChangeRecord } from '../../../src/state/changelog.js';
import { EPOCH_MS } from './scheduler.js';

export type Outcome = 'commit' | 'abort';

export interface Transaction {
  /** Set when the coordinator decides it, which is before the markers are written. */
  outcome?: Outcome;
  /** The member whose offsets the group has accepted for it. */
  member?: Membership;
}

/** A record batch, or a transaction's marker. */
export class Entry {
  readonly bytes: Buffer;
  readonly offset: number;
  readonly next: number;
  readonly transaction: Transaction | undefined;
  #records: ChangeRecord[] | undefined;

  constructor(batch: Buffer, offset: number, transaction?: Transaction) {
    this.bytes = Buffer.from(batch);
    this.bytes.writeBigInt64BE(BigInt(offset), Header.baseOffset);
    this.offset = offset;
    this.next = offset + batch.readInt32BE(Header.recordCount);
    this.transaction = transaction;
  }

  get isCommitted(): boolean {
    const isMarker = (this.bytes[Header.attributes + 1] & Attribute.control) !== 0;
    return !isMarker && (this.transaction === undefined || this.transaction.outcome === 'commit');
  }

  get records(): ChangeRecord[] {
    if (this.#records !== undefined) return this.#records;
    const { length, keys, values } = decodeRecords([this], Infinity, 0, Infinity).records;
    return (this.#records = Array.from({ length }, (_, row) => ({
      key: bytesAt(keys, row)?.toString('latin1') ?? '',
      value: bytesAt(values, row)?.toString('latin1') ?? null,
    })));
  }
}

interface ProducerState {
  readonly epoch: number;
  /** The latest batches, by which a broker knows one that is sent again. */
  readonly recent: { readonly sequence: number; readonly entry: Entry }[];
}

const RECENT_BATCHES = 5;

export function batchOfRecord(record: SingleRecord, producer?: ProducerIdentity): Buffer {
  const outbox = new Outbox();
  outbox.addRecords({ topic: '', partition: 0 }, [{ ...record, timestamp: EPOCH_MS }]);
  const sequence = { producerId: -1n, producerEpoch: 0, ...producer, first: 0, transactional: producer !== undefined };
  return sealBatch(outbox.partitions()[0].batches[0], 'none', sequence);
}

export function producerOf(batch: Buffer): ProducerIdentity {
  return {
    producerId: batch.readBigInt64BE(Header.producerId),
    producerEpoch: batch.readInt16BE(Header.producerEpoch),
  };
}

/** The key of a marker is a version and its type. */
const MARKERS = {
  abort: batchOfRecord({ key: Buffer.of(0, 0, 0, 0), value: Buffer.alloc(6) }),
  commit: batchOfRecord({ key: Buffer.of(0, 0, 0, 1), value: Buffer.alloc(6) }),
};

function markerOf({ producerId, producerEpoch }: ProducerIdentity, outcome: Outcome): Buffer {
  const bytes = Buffer.from(MARKERS[outcome]);
  bytes.writeInt16BE(Attribute.transactional | Attribute.control, Header.attributes);
  bytes.writeBigInt64BE(producerId, Header.producerId);
  bytes.writeInt16BE(producerEpoch, Header.producerEpoch);
  bytes.writeUInt32BE(crc32c(bytes.subarray(Header.attributes)), Header.crc);
  return bytes;
}

/** One partition, as its leader keeps it. */
export class PartitionLog implements TopicPartition {
  readonly topic: string;
  readonly partition: number;
  readonly entries: Entry[] = [];
  /** Fetches that wait for the last stable offset to move. */
  readonly waiting = new Set<() => void>();
  leader: number;
  leaderEpoch = 0;
  start = 0;
  end = 0;
  readonly #producers = new Map<bigint, ProducerState>();
  /** The first batch of each open transaction, the oldest first. */
  readonly #open = new Map<bigint, Entry>();
  readonly #aborted: (AbortedTransaction & { readonly markerOffset: number })[] = [];

  constructor(topic: string, partition: number, leader: number) {
    this.topic = topic;
    this.partition = partition;
    this.leader = leader;
  }

  /** The last stable offset: where the oldest open transaction begins. */
  get stable(): number {
    for (const { offset } of this.#open.values()) return offset;
    return this.end;
  }

  openTransactionOf({ producerId, producerEpoch }: ProducerIdentity): Transaction | undefined {
    const isCurrent = this.#producers.get(producerId)?.epoch === producerEpoch;
    return isCurrent ? this.#open.get(producerId)?.transaction : undefined;
  }

  /** Refuses a batch of an old epoch or out of sequence, and gives the first copy of one that comes twice. */
  append(batch: Buffer, transaction?: Transaction): Entry | ErrorCode {
    const { producerId, producerEpoch } = producerOf(batch);
    if (producerId < 0n) return this.#add(batch);
    const sequence = batch.readInt32BE(Header.baseSequence);
    const known = this.#producers.get(producerId);
    if (known !== undefined && producerEpoch < known.epoch) return ErrorCode.InvalidProducerEpoch;
    const recent = known?.epoch === producerEpoch ? known.recent : [];
    const original = recent.find((each) => each.sequence === sequence);
    if (original !== undefined) return original.entry;
    const last = recent.at(-1);
    const expected = last === undefined ? 0 : last.sequence + last.entry.next - last.entry.offset;
    if (known !== undefined && sequence !== expected) return ErrorCode.OutOfOrderSequenceNumber;
    const entry = this.#add(batch, transaction);
    if (transaction !== undefined && !this.#open.has(producerId)) this.#open.set(producerId, entry);
    this.#producers.set(producerId, {
      epoch: producerEpoch,
      recent: [...recent.slice(1 - RECENT_BATCHES), { sequence, entry }],
    });
    return entry;
  }

  /** A marker of a later epoch fences the producer in this partition. */
  writeMarker(producer: ProducerIdentity, outcome: Outcome): void {
    const { producerId, producerEpoch: epoch } = producer;
    if (this.#producers.get(producerId)?.epoch !== epoch) this.#producers.set(producerId, { epoch, recent: [] });
    const first = this.#open.get(producerId);
    this.#open.delete(producerId);
    if (first !== undefined && outcome === 'abort')
      this.#aborted.push({ producerId, firstOffset: BigInt(first.offset), markerOffset: this.end });
    this.#add(markerOf(producer, outcome));
  }

  /** What a read-committed fetch gets: batches below the last stable offset, and the aborted transactions among them. */
  read(from: number, batchesMax: number): { data: Buffer | null; aborted: AbortedTransaction[] } {
    const { stable } = this;
    if (from >= stable) return { data: null, aborted: [] };
    const entries = this.entries.filter(({ next }) => next > from && next <= stable).slice(0, batchesMax);
    const { next } = entries[entries.length - 1];
    return {
      data: Buffer.concat(entries.map(({ bytes }) => bytes)),
      aborted: this.#aborted.filter(({ firstOffset, markerOffset }) => markerOffset >= from && firstOffset < next),
    };
  }

  #add(batch: Buffer, transaction?: Transaction): Entry {
    const entry = new Entry(batch, this.end, transaction);
    this.entries.push(entry);
    this.end = entry.next;
    if (transaction === undefined) for (const wake of this.waiting) wake();
    return entry;
  }
}
