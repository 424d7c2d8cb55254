/** Worker threads that run the real task host on this thread, with one seed deciding when each message arrives. */
import type { BlockDecoder } from '../../src/connectors/connector.js';
import type { FromWorker, ToWorker } from '../../src/runtime/stages/messages.js';
import { TaskHost } from '../../src/runtime/stages/task-host.js';
import type { StartWorker } from '../../src/runtime/stages/thread-pool.js';
import type { Random } from '../support/random.js';

export interface WorkerFaults {
  /** The error that a worker dies of before its next request, if it does. */
  death(): Error | undefined;
}

/** Each worker has its own pace, and now and then a long pause, so that their replies overtake each other. */
export function simulatedWorkers(random: Random, decodeBlock: BlockDecoder, faults: WorkerFaults): StartWorker {
  return (listener) => {
    const pace = random.pick([1, 10, 100]);
    const requests: ToWorker[] = [];
    const replies: FromWorker[] = [];
    let isClosed = false;
    let isWorking = false;
    let isDelivering = false;

    // Nothing here waits for a timer, so a seed gives the same interleaving on every machine.
    async function pause() {
      for (let turns = random.below(random.chance(0.03) ? 1000 : pace); turns >= 0; turns--) await Promise.resolve();
    }

    async function deliver() {
      if (isDelivering) return;
      for (isDelivering = true; replies.length > 0; ) {
        await pause();
        const reply = replies.shift();
        if (reply !== undefined && !isClosed) listener.onMessage(reply);
      }
      isDelivering = false;
    }

    const host = new TaskHost(
      {
        send(message) {
          replies.push(structuredClone(message));
          void deliver();
        },
        receive: () => requests.shift(),
      },
      decodeBlock,
    );

    async function work() {
      if (isWorking) return;
      isWorking = true;
      for (let hasWorked = true; !isClosed && (hasWorked || requests.length > 0); hasWorked = await host.step()) {
        await pause();
        const death = faults.death();
        if (death !== undefined) return listener.onFailure(death);
      }
      isWorking = false;
    }

    return {
      send(message) {
        requests.push(structuredClone(message));
        work().catch((error) => listener.onFailure(error));
      },
      receive: () => (replies.length > 0 && random.chance(0.5) ? replies.shift() : undefined),
      close() {
        isClosed = true;
        void host.close();
      },
    };
  };
}
