import { type MessagePort, receiveMessageOnPort, workerData } from 'node:worker_threads';
import { decodeBlock } from '../../connectors/filesystem/decode-block.js';
import type { ToWorker } from '../../runtime/stages/messages.js';
import { TaskHost } from '../../runtime/stages/task-host.js';

const port = workerData as MessagePort;
const host = new TaskHost(
  {
    send: (message) => port.postMessage(message),
    receive: () => receiveMessageOnPort(port)?.message as ToWorker | undefined,
  },
  decodeBlock,
);

async function work(message: ToWorker): Promise<void> {
  host.accept(message);
  while (await host.step());
}

// A step awaits nothing but its own promises, so the host has done all before the next event comes.
port.on('message', (message: ToWorker) => void work(message));
