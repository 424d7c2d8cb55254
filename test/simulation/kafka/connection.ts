import { Encoder } from '../../../src/connectors/kafka/client/broker.js';
import { TransportError } from '../../../src/connectors/kafka/client/connection.js';
import type { BrokerConnection } from '../../../src/connectors/kafka/client/network.js';
import type { AnswerOf, Api, Brokers, RequestOf } from './brokers.js';
import type { Scheduler, Thread } from './scheduler.js';

/** What becomes of one request. */
export interface Fate {
  readonly requestDelayMs: number;
  readonly answerDelayMs: number;
  /** Where its connection breaks. A `late` request arrives all the same, perhaps after its second try. */
  readonly loss?: 'request' | 'answer' | 'late';
}

export interface ConnectionOptions {
  readonly scheduler: Scheduler;
  readonly brokers: Brokers;
  readonly node: number;
  readonly thread: Thread;
  fateOf(api: Api): Fate;
}

/** A socket. It keeps its order both ways, and the broker serves one of its requests at a time. */
class Socket {
  lastRequestAtMs = 0;
  lastAnswerAtMs = 0;
  readonly #queue: (() => void)[] = [];

  enqueue(serve: () => void): void {
    if (this.#queue.push(serve) === 1) serve();
  }

  serveNext(): void {
    this.#queue.shift();
    this.#queue.at(0)?.();
  }
}

/**
 * These name no transaction, so a broker that got one after its second try would take it for part of the producer's
 * next. No client of the first transaction protocol can guard against that, so they are lost with their connection.
 */
const NEVER_LATE = new Set<Api>(['endTxn', 'txnOffsetCommit']);

/** What a thread has in place of its two sockets to a broker. */
export class SimulatedConnection implements BrokerConnection {
  readonly #options: ConnectionOptions;
  readonly #control = new Socket();
  readonly #fetches = new Socket();
  readonly #pending = new Set<(error: Error) => void>();
  #isClosed = false;

  readonly metadata = this.#method('metadata');
  readonly findCoordinator = this.#method('findCoordinator');
  readonly fetch = this.#method('fetch');
  readonly listOffsets = this.#method('listOffsets');
  readonly produce = this.#method('produce');
  readonly initProducerId = this.#method('initProducerId');
  readonly addPartitionsToTxn = this.#method('addPartitionsToTxn');
  readonly addOffsetsToTxn = this.#method('addOffsetsToTxn');
  readonly txnOffsetCommit = this.#method('txnOffsetCommit');
  readonly endTxn = this.#method('endTxn');
  readonly joinGroup = this.#method('joinGroup');
  readonly syncGroup = this.#method('syncGroup');
  readonly heartbeat = this.#method('heartbeat');
  readonly leaveGroup = this.#method('leaveGroup');
  readonly offsetFetch = this.#method('offsetFetch');
  readonly createTopics = this.#method('createTopics');
  readonly describeGroups = notSimulated;
  readonly deleteGroups = notSimulated;
  readonly deleteTopics = notSimulated;

  constructor(options: ConnectionOptions) {
    this.#options = options;
  }

  request(apiKey: number, _version: number, encode: (encoder: Encoder) => void) {
    const encoder = new Encoder();
    encode(encoder);
    return this.#method('request')({ apiKey, body: encoder.toBuffer() });
  }

  close(): void {
    this.#isClosed = true;
    for (const reject of this.#pending) reject(new TransportError('the connection was closed'));
    this.#pending.clear();
  }

  #method<Name extends Api>(api: Name): (request: RequestOf<Name>) => Promise<AnswerOf<Name>> {
    return (request) =>
      new Promise((resolve, reject) => {
        this.#pending.add(reject);
        if (this.#isClosed) return this.close();
        this.#send(api, request, (answer) => this.#pending.delete(reject) && resolve(answer));
      });
  }

  #send<Name extends Api>(api: Name, request: RequestOf<Name>, deliver: (answer: AnswerOf<Name>) => void): void {
    const { scheduler, brokers, node, thread } = this.#options;
    const socket = api === 'fetch' ? this.#fetches : this.#control;
    const { requestDelayMs, answerDelayMs, loss } = this.#options.fateOf(api);
    const answerWith = (action: () => void) => {
      socket.lastAnswerAtMs = Math.max(socket.lastAnswerAtMs, scheduler.nowMs + answerDelayMs);
      scheduler.at(socket.lastAnswerAtMs, () => thread.run(action));
    };
    const serve = () => {
      if (loss === 'request' || (this.#isClosed && NEVER_LATE.has(api))) return;
      const answer = (response: AnswerOf<Name>) => {
        answerWith(() => (loss === undefined ? deliver(response) : this.close()));
        socket.serveNext();
      };
      brokers.handlers[api](request, answer, node);
    };
    if (loss === 'request' || loss === 'late') answerWith(() => this.close());
    socket.lastRequestAtMs = Math.max(socket.lastRequestAtMs, scheduler.nowMs + requestDelayMs);
    scheduler.at(socket.lastRequestAtMs, () => socket.enqueue(serve));
  }
}

function notSimulated(): never {
  throw new Error('the request is not simulated');
}
