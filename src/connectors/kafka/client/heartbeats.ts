import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { ClientConfig, Membership } from './config.js';
import { lendConfig, type LentConfig } from './thread-config.js';

export interface HeartbeatOptions {
  readonly intervalMs: number;
  /** The coordinator wants that member to join again. */
  onRefused(membership: Membership): void;
  onFailure(error: unknown): void;
}

/** Keeps a member in its group. */
export interface Heartbeats {
  readonly started: Promise<unknown>;
  /** Null while there is no membership to keep. */
  follow(membership: Membership | null): void;
  stop(): Promise<unknown>;
}

export interface HeartbeatSetup {
  readonly client: LentConfig;
  readonly intervalMs: number;
}

/** Beats on a thread of its own, so that no step, however long, loses the membership, and a stopped process does. */
export class HeartbeatThread implements Heartbeats {
  readonly started: Promise<unknown>;
  readonly #worker: Worker;

  constructor(config: ClientConfig, options: HeartbeatOptions) {
    const workerData: HeartbeatSetup = { client: lendConfig(config), intervalMs: options.intervalMs };
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#heartbeat'), {
      workerData,
      transferList: workerData.client.ports,
      execArgv: [],
    })
      .on('message', (refused: Membership | null) => refused && options.onRefused(refused))
      .on('error', (error) => options.onFailure(error));
    this.started = once(this.#worker, 'message').catch(() => {});
  }

  follow(membership: Membership | null): void {
    this.#worker.postMessage(membership);
  }

  stop(): Promise<unknown> {
    return this.#worker.terminate();
  }
}
