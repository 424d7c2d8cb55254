import { ErrorCode } from '../../../src/connectors/kafka/client/broker.js';
import type { ProducerIdentity } from '../../../src/connectors/kafka/client/producer.js';
import type { Outcome, Transaction } from './partition-log.js';
import type { Scheduler } from './scheduler.js';

/** A partition, or a group's offsets. */
export interface Participant {
  writeMarker(producer: ProducerIdentity, outcome: Outcome): void;
}

export interface CoordinatedTransaction extends Transaction {
  readonly participants: Set<Participant>;
  readonly cancelTimeout: () => void;
}

interface TransactionalId {
  readonly producerId: bigint;
  producerEpoch: number;
  timeoutMs: number;
  /** The latest of this epoch. */
  transaction?: CoordinatedTransaction;
  markersLeft: number;
}

type Request = ProducerIdentity & { readonly transactionalId: string };

export interface TransactionCoordinatorOptions {
  readonly scheduler: Scheduler;
  markerDelayMs(): number;
  onCommit(transaction: CoordinatedTransaction): void;
  note(event: string): void;
}

/** Kafka's first transaction protocol, which is the one that asof speaks: only fencing raises a producer's epoch. */
export class TransactionCoordinator {
  readonly #options: TransactionCoordinatorOptions;
  readonly #ids = new Map<string, TransactionalId>();
  #producers = 0n;

  constructor(options: TransactionCoordinatorOptions) {
    this.#options = options;
  }

  newProducer(): ProducerIdentity {
    return { producerId: this.#producers++, producerEpoch: 0 };
  }

  /** An open transaction of the id is aborted first, and until that is done the caller is told to try again. */
  initProducer(transactionalId: string, timeoutMs: number): ProducerIdentity & { errorCode: ErrorCode } {
    const id = this.#ids.get(transactionalId) ?? {
      ...this.newProducer(),
      producerEpoch: -1,
      timeoutMs,
      markersLeft: 0,
    };
    this.#ids.set(transactionalId, id);
    this.#fence(id, 'a new producer aborts a transaction');
    if (id.markersLeft > 0) return { errorCode: ErrorCode.ConcurrentTransactions, producerId: -1n, producerEpoch: -1 };
    id.timeoutMs = timeoutMs;
    id.transaction = undefined;
    return { errorCode: ErrorCode.None, producerId: id.producerId, producerEpoch: ++id.producerEpoch };
  }

  /** Begins a transaction if none is open. */
  add(request: Request, participants: readonly Participant[]): ErrorCode {
    const id = this.#heldBy(request);
    if (id === undefined) return ErrorCode.ProducerFenced;
    if (id.markersLeft > 0) return ErrorCode.ConcurrentTransactions;
    if (id.transaction === undefined || id.transaction.outcome !== undefined) {
      const cancelTimeout = this.#options.scheduler.after(id.timeoutMs, () =>
        this.#fence(id, 'a transaction times out'),
      );
      id.transaction = { participants: new Set(), cancelTimeout };
    }
    for (const participant of participants) id.transaction.participants.add(participant);
    return ErrorCode.None;
  }

  /** What a broker asks before the first write of a transaction to a partition. */
  verify(request: Request, participant: Participant): Transaction | ErrorCode {
    const id = this.#heldBy(request);
    if (id === undefined) return ErrorCode.InvalidProducerEpoch;
    const { transaction } = id;
    const isOpen = transaction?.participants.has(participant) && transaction.outcome === undefined;
    return isOpen ? transaction : ErrorCode.InvalidTxnState;
  }

  /** Answers before the markers are written. A request that comes again gets the same answer once they are. */
  end(request: Request, outcome: Outcome): ErrorCode {
    const id = this.#heldBy(request);
    if (id === undefined) return ErrorCode.ProducerFenced;
    const { transaction } = id;
    if (transaction === undefined || (transaction.outcome ?? outcome) !== outcome) return ErrorCode.InvalidTxnState;
    if (id.markersLeft > 0) return ErrorCode.ConcurrentTransactions;
    if (transaction.outcome === undefined) this.#decide(id, transaction, outcome);
    return ErrorCode.None;
  }

  #heldBy({ transactionalId, producerId, producerEpoch }: Request): TransactionalId | undefined {
    const id = this.#ids.get(transactionalId);
    if (id?.producerId === producerId && id.producerEpoch === producerEpoch) return id;
    this.#options.note('a fenced producer is refused');
    return undefined;
  }

  #fence(id: TransactionalId, event: string): void {
    if (id.transaction === undefined || id.transaction.outcome !== undefined) return;
    this.#options.note(event);
    id.producerEpoch++;
    this.#decide(id, id.transaction, 'abort');
  }

  #decide(id: TransactionalId, transaction: CoordinatedTransaction, outcome: Outcome): void {
    transaction.outcome = outcome;
    transaction.cancelTimeout();
    if (outcome === 'commit') this.#options.onCommit(transaction);
    id.markersLeft = transaction.participants.size;
    for (const participant of transaction.participants) {
      this.#options.scheduler.after(this.#options.markerDelayMs(), () => {
        id.markersLeft--;
        participant.writeMarker(id, outcome);
      });
    }
  }
}
