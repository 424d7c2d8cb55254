import type { Cluster } from './cluster.js';
import type { Membership } from './config.js';
import { check, Closed, Fenced } from './errors.js';
import type { HeartbeatOptions, Heartbeats } from './heartbeats.js';

/** Beats on the calling thread. Takes ownership of `cluster`. */
export class HeartbeatLoop implements Heartbeats {
  readonly started = Promise.resolve();
  readonly #cluster: Cluster;
  #membership: Membership | null = null;

  constructor(cluster: Cluster, options: HeartbeatOptions) {
    this.#cluster = cluster;
    this.#run(options).catch((error: unknown) => {
      if (!(error instanceof Closed)) options.onFailure(error);
    });
  }

  follow(membership: Membership | null): void {
    this.#membership = membership;
  }

  async stop(): Promise<void> {
    this.#cluster.close();
  }

  async #run(options: HeartbeatOptions): Promise<never> {
    for (;;) {
      await this.#cluster.pause(options.intervalMs);
      const membership = this.#membership;
      if (membership === null) continue;
      const { groupId } = membership;
      try {
        await this.#cluster.atCoordinator('group', groupId, async (broker) => {
          check((await broker.heartbeat(membership)).errorCode, `keep this process in the group '${groupId}'`);
        });
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
        options.onRefused(membership);
      }
    }
  }
}
