import type { BlockDecoder } from '../../connectors/connector.js';
import { versionsOfShared } from '../../operators/temporal-join/shared-dimension.js';
import { assert } from '../../types/errors.js';
import type { FromWorker, ToWorker } from './messages.js';
import { StageTask } from './stage-task.js';

/** A worker's end of its channel. */
export interface HostPort {
  send(message: FromWorker): void;
  /** The next message that has come, if any has. */
  receive(): ToWorker | undefined;
}

/** Runs the tasks of one worker thread, one request at a time. */
export class TaskHost {
  readonly #port: HostPort;
  readonly #decodeBlock: BlockDecoder;
  readonly #tasks = new Map<number, StageTask>();
  readonly #urgent: ToWorker[] = [];
  readonly #others: ToWorker[] = [];

  constructor(port: HostPort, decodeBlock: BlockDecoder) {
    this.#port = port;
    this.#decodeBlock = decodeBlock;
    port.send('ready');
  }

  accept(message: ToWorker): void {
    (message.isUrgent ? this.#urgent : this.#others).push(message);
  }

  /** Answers one request. False if there is none. */
  async step(): Promise<boolean> {
    for (let next = this.#port.receive(); next !== undefined; next = this.#port.receive()) this.accept(next);
    const message = this.#urgent.shift() ?? this.#others.shift();
    if (message === undefined) return false;
    const { stage } = message;
    if (message.kind === 'open') {
      const task = new StageTask({
        spec: message.spec,
        dimensions: new Map(Array.from(message.dimensions, ([store, shared]) => [store, versionsOfShared(shared)])),
        decodeBlock: this.#decodeBlock,
        onReply: (reply) => this.#port.send({ stage, reply }),
      });
      this.#tasks.set(stage, task);
    } else {
      const task = this.#tasks.get(stage);
      assert(task !== undefined, 'a task is opened before it is run');
      await task.handle(message);
    }
    return true;
  }

  async close(): Promise<void> {
    for (const task of this.#tasks.values()) await task.close();
  }
}
