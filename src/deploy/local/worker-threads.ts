import { createRequire } from 'node:module';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { decodeBlock } from '../../connectors/filesystem/decode-block.js';
import { type Workers, TUNING } from '../../runtime/stages/context.js';
import type { FromWorker } from '../../runtime/stages/messages.js';
import { ThreadPool, type WorkerListener, type WorkerPort } from '../../runtime/stages/thread-pool.js';

/** A worker makes few objects. A small nursery frees its batches' arrays soon, and so spares it full collections. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 4 };

/** `count` includes this thread. */
export function workerThreads(count: number, isStateRead: boolean): Workers {
  return { pool: new ThreadPool(count - 1, startWorker), decodeBlock, tuning: TUNING, isStateRead };
}

function startWorker(listener: WorkerListener): WorkerPort {
  const { port1: port, port2 } = new MessageChannel();
  // The flags of the program that embeds us, such as a loader or `--input-type`, are not for our worker.
  const thread = new Worker(createRequire(import.meta.url).resolve('#worker'), {
    workerData: port2,
    transferList: [port2],
    execArgv: [],
    resourceLimits: RESOURCE_LIMITS,
  });
  thread.on('error', (error) => listener.onFailure(error));
  port.on('message', (message: FromWorker) => listener.onMessage(message));
  return {
    send: (message) => port.postMessage(message),
    receive: () => receiveMessageOnPort(port)?.message as FromWorker | undefined,
    close() {
      port.close();
      void thread.terminate();
    },
  };
}
