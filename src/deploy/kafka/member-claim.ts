import type { Standing } from './job/roles.js';

/** What a member tells the leader. Instances of different releases read each other's, so fields are only ever added. */
export interface Claim {
  /** The generation in which it last had a share, or -1. */
  readonly generation: number;
  readonly slot: number;
  readonly running: readonly number[];
  /** Tasks of which it has state on disk. */
  readonly stored: readonly number[];
  /** Equal for scripts that can share the work. It counts only beside a member that has no `standing`. */
  readonly shape: string;
  readonly standing?: Standing;
  /** Where it answers queries, if it listens. */
  readonly url?: string;
  /** How many standby copies of each task its script asks for. */
  readonly standbyReplicas?: number;
  /** The tasks of which it keeps a standby copy, and those of them that have caught up. */
  readonly standbys?: readonly number[];
  readonly warm?: readonly number[];
  /** All of its script and its flags that its share depends on. The share repeats it. */
  readonly terms?: string;
  /** Kafka starts a rebalance for a member only if its claim differs from its last, as this count makes it. */
  readonly joins?: number;
}
