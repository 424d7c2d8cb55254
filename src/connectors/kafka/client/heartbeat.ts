// The entry of `HeartbeatThread`. It posts null once it has started, and then each membership that is refused.
import { parentPort, workerData } from 'node:worker_threads';
import { Cluster } from './cluster.js';
import type { Membership } from './config.js';
import { HeartbeatLoop } from './heartbeat-loop.js';
import type { HeartbeatSetup } from './heartbeats.js';
import { borrowedConfig } from './thread-config.js';

const { client, intervalMs } = workerData as HeartbeatSetup;
const loop = new HeartbeatLoop(new Cluster(borrowedConfig(client), () => {}), {
  intervalMs,
  onRefused: (membership) => parentPort?.postMessage(membership),
  onFailure(error) {
    throw error;
  },
});
parentPort?.on('message', (membership: Membership | null) => loop.follow(membership));
parentPort?.postMessage(null);
