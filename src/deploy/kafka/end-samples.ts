import { type Cluster, partitionsOf } from '../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../connectors/kafka/client/config.js';
import { Closed } from '../../connectors/kafka/client/errors.js';
import { listOffsets, type Offsets } from '../../connectors/kafka/client/offsets.js';
import type { TopicWatch } from '../../connectors/kafka/topic-watch.js';

/** The ends of the source partitions, which were the same at every look from `knownAt` to `at`. */
export interface Sample {
  readonly ends: Offsets;
  /** After the first of those looks: whoever has caught up with a later time has passed these ends. */
  readonly knownAt: number;
  /** Before the last of them: whoever has passed these ends has caught up with this time. */
  at: number;
}

const INTERVAL_MS = 40;
const KEPT_MAX = 1024;

/**
 * Turns times into source offsets and back. The clocks of two machines cannot be compared, but offsets can, so the
 * marks in a repartition topic speak of offsets, and each instance keeps its own record of when it saw them.
 */
export class EndSamples {
  /** The oldest first. */
  #samples: Sample[] = [];
  failure: unknown;

  get latest(): Sample | undefined {
    return this.#samples.at(-1);
  }

  add(ends: Offsets, at: number, knownAt: number): void {
    const { latest } = this;
    if (latest?.ends.size === ends.size && [...ends].every(([name, end]) => latest.ends.get(name) === end)) {
      latest.at = at;
      return;
    }
    // Thinning the older half only delays a reader that lags far behind.
    if (this.#samples.length >= KEPT_MAX)
      this.#samples = this.#samples.filter((_, index) => index % 2 === 0 || index >= KEPT_MAX / 2);
    this.#samples.push({ ends, at, knownAt });
  }

  /** The latest sample that passes. If one does, so must all before it. */
  last(passes: (sample: Sample) => boolean): Sample | undefined {
    let [low, high] = [0, this.#samples.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (passes(this.#samples[middle])) low = middle + 1;
      else high = middle;
    }
    return this.#samples[low - 1];
  }

  /** Runs until the cluster is closed. */
  async follow(cluster: Cluster, watches: readonly TopicWatch[], now: () => number, wake: () => void): Promise<void> {
    try {
      for (; ; await cluster.pause(INTERVAL_MS)) {
        const at = now();
        await Promise.all(watches.map((watch) => watch.look()));
        const partitions = watches.flatMap(({ topics }) => topics.flatMap(partitionsOf));
        this.failure = watches.find(({ failure }) => failure !== undefined)?.failure;
        if (this.failure !== undefined) return;
        const distinct = new Map(partitions.map((partition) => [partitionName(partition), partition]));
        this.add(await listOffsets(cluster, [...distinct.values()], 'end'), at, now());
        wake();
      }
    } catch (error) {
      if (!(error instanceof Closed)) this.failure = error;
    }
  }
}
