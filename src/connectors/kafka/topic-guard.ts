import { AsofError } from '../../types/errors.js';
import type { Cluster, TopicInfo } from './client/cluster.js';
import { Closed } from './client/errors.js';

/** A topic that a run writes to, and what to do if it is lost. */
export interface GuardedTopic {
  readonly name: string;
  /** By default the one that it has at the first look. */
  readonly id?: string;
  readonly cure: string;
  /** Whether the run has no more use for it. */
  isRetired?(this: void): boolean;
}

const LOOK_MS = 1000;
/** A broker that has just started may not know a topic yet. */
const MISSING_LOOKS_MAX = 6;

export function guardedOutput({ name, id }: TopicInfo): GuardedTopic {
  return {
    name,
    id,
    cure: 'the rows that it held are gone. See that it exists, and start again to go on from the last commit',
  };
}

/** Notices that a topic was deleted or made again. Writes to it would be refused, or tried again, for ever. */
export class TopicGuard {
  failure: unknown;
  /** When Kafka last answered, by the monotonic clock. */
  answeredAt: number;

  /** It looks until the cluster is closed. `onFailure` is to end the run, and in the end to close the cluster. */
  constructor(cluster: Cluster, topics: readonly GuardedTopic[], onFailure: () => void) {
    this.answeredAt = cluster.clock.monotonicMs();
    this.#follow(cluster, topics).catch((error: unknown) => {
      if (error instanceof Closed) return;
      this.failure = error;
      onFailure();
    });
  }

  check(): void {
    if (this.failure !== undefined) throw this.failure;
  }

  async #follow(cluster: Cluster, topics: readonly GuardedTopic[]): Promise<void> {
    const names = [...new Set(topics.map(({ name }) => name))];
    const known = new Map(topics.map(({ name, id }) => [name, id]));
    for (let missingLooks = 0; ; await cluster.pause(LOOK_MS)) {
      const ids = new Map((await cluster.topics(names)).map(({ name, id }) => [name, id]));
      this.answeredAt = cluster.clock.monotonicMs();
      for (const [name, id] of ids) known.set(name, known.get(name) ?? id);
      const used = topics.filter(({ isRetired }) => !isRetired?.());
      const remade = used.find(({ name }) => ids.has(name) && ids.get(name) !== known.get(name));
      if (remade !== undefined) throw lossOf(remade, 'deleted and made again');
      const missing = used.find(({ name }) => !ids.has(name));
      missingLooks = missing === undefined ? 0 : missingLooks + 1;
      if (missing !== undefined && missingLooks > MISSING_LOOKS_MAX) throw lossOf(missing, 'deleted');
    }
  }
}

function lossOf({ name, cure }: GuardedTopic, fate: string): AsofError {
  return new AsofError('output', `the topic '${name}' was ${fate} while this run wrote to it; ${cure}`);
}
