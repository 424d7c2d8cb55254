import type { Cluster } from '../../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../../connectors/kafka/client/config.js';
import { listOffsets, type Offsets } from '../../../connectors/kafka/client/offsets.js';
import type { PlanNode } from '../../../operators/node.js';
import { TemporalJoin } from '../../../operators/temporal-join/temporal-join.js';
import { flowInto } from '../../../plan/tree.js';
import { AsofError } from '../../../types/errors.js';
import type { Feed } from '../../../runtime/feed.js';
import type { NamedNode } from '../../../runtime/state-names.js';
import type { Deployment } from '../deployment.js';
import { ExchangeReader } from '../exchange-reader.js';
import type { PartitionTask } from '../partition-task.js';

export interface SettlingOptions {
  readonly cluster: Cluster;
  readonly deployment: Deployment;
  /** Whether the events that have come by now are read and joined first, and not left to wait. */
  readonly drains: boolean;
  readonly now: number;
  commit(): Promise<void>;
}

/** A join in which too many events wait reads no more of them. */
const STALL_MS = 60_000;
/** How long the tasks work between two looks at them. */
const LOOK_MS = 20;

/** The repartition topics as they were after a commit. */
interface Probe {
  readonly ends: Offsets;
  readonly written: number;
}

/**
 * Brings an application to rest, in a process that runs all its tasks. It stops reading the events, waits until their
 * rows have left the repartition topics, and does the same to the tables that they look up, level by level.
 */
export class Settling {
  readonly #options: SettlingOptions;
  /** 0 for what flows into a sink, 1 for what flows into a table that is looked up on that way, and so on. */
  readonly #levels = new Map<NamedNode, number>();
  #level = -1;
  #probe: Probe | undefined;
  #position = 0;
  #lookedAt = -Infinity;
  /** When a row or a mark was last read from a repartition topic, by the monotonic clock. */
  #movedAt: number;

  constructor(options: SettlingOptions) {
    this.#options = options;
    this.#movedAt = options.cluster.clock.monotonicMs();
    const visit = (root: PlanNode, level: number): void => {
      for (const node of flowInto(root)) {
        this.#levels.set(node, Math.max(level, this.#levels.get(node) ?? 0));
        if (node.kind === 'temporal-join') visit(node.dimension.input, level + 1);
      }
    };
    for (const sink of options.deployment.plan.sinks) visit(sink.input, 0);
  }

  get isDue(): boolean {
    return this.#options.cluster.clock.monotonicMs() >= this.#lookedAt + LOOK_MS;
  }

  /** Call it with the tasks paused. True once all is at rest and committed. */
  async advance(tasks: readonly PartitionTask[]): Promise<boolean> {
    const isAtRest = await this.#advance(tasks);
    this.#lookedAt = this.#options.cluster.clock.monotonicMs();
    return isAtRest;
  }

  async #advance(tasks: readonly PartitionTask[]): Promise<boolean> {
    if (tasks.length < this.#options.deployment.taskCount) {
      this.#movedAt = this.#options.cluster.clock.monotonicMs();
      return false;
    }
    if (this.#options.drains) for (const join of this.#joins(tasks, Infinity)) await join.drain();
    if (!(await (this.#level < 0 ? this.#hasReadEvents(tasks) : this.#isAtRest(tasks)))) return false;
    if (this.#level === Math.max(...this.#levels.values())) {
      await this.#options.commit();
      return true;
    }
    this.#level++;
    for (const [feed, node] of this.#feeds(tasks, this.#level)) {
      if (node.kind === 'scan' && node.connector.log !== undefined) feed.suspend();
    }
    return false;
  }

  #hasReadEvents(tasks: readonly PartitionTask[]): boolean {
    const sources = this.#feeds(tasks, 0).filter(([, node]) => node.kind !== 'exchange');
    return !this.#options.drains || sources.every(([{ progress }]) => progress.current.caughtUpAt > this.#options.now);
  }

  /** Whether all that had been written to the repartition topics has been read, and no more has been written since. */
  async #isAtRest(tasks: readonly PartitionTask[]): Promise<boolean> {
    const feeds = this.#feeds(tasks, this.#level).filter(([{ progress }]) => !progress.current.ended);
    const positions = feeds.flatMap(([{ reader }]) => (reader instanceof ExchangeReader ? reader.positions() : []));
    const position = positions.reduce((sum, { offset }) => sum + offset, 0);
    const nowMs = this.#options.cluster.clock.monotonicMs();
    if (position !== this.#position) [this.#position, this.#movedAt] = [position, nowMs];
    if (this.#probe === undefined) {
      await this.#options.commit();
      this.#probe = { ends: await listOffsets(this.#options.cluster, positions, 'end'), written: this.#written(tasks) };
    }
    const { ends, written } = this.#probe;
    const unread = positions.find((each) => each.offset < (ends.get(partitionName(each)) ?? 0));
    if (unread !== undefined && !this.#options.drains && nowMs - this.#movedAt > STALL_MS) {
      const problem = `the number of tasks cannot change while rows are held up in the topic '${unread.topic}'`;
      throw new AsofError('state', `${problem}; run \`asof drain\` first`);
    }
    if (unread !== undefined) return false;
    this.#probe = undefined;
    // Files that come before a topic's rows are read to their end.
    const isReading = feeds.some(
      ([{ bounded }, node]) => bounded && (node.kind === 'scan' ? !node.connector.log : node.kind === 'values'),
    );
    const waits = this.#options.drains && this.#joins(tasks, this.#level).some(({ waitingRows }) => waitingRows > 0);
    return written === this.#written(tasks) && !isReading && !waits;
  }

  #written(tasks: readonly PartitionTask[]): number {
    const inputs = this.#options.deployment.plan.exchanges.map(({ input }) => input);
    return inputs
      .filter((input) => this.#isUpTo(input, this.#level))
      .flatMap((input) => tasks.map(({ task }) => task.dataflow.outletOf(input).rows))
      .reduce((sum, rows) => sum + rows, 0);
  }

  #isUpTo(node: NamedNode, level: number): boolean {
    return (this.#levels.get(node) ?? 0) <= level;
  }

  #feeds(tasks: readonly PartitionTask[], level: number): [Feed, PlanNode][] {
    return tasks.flatMap(({ task }) =>
      [...task.feeds].flatMap(([feed, [node]]): [Feed, PlanNode][] =>
        this.#isUpTo(node, level) ? [[feed, node]] : [],
      ),
    );
  }

  #joins(tasks: readonly PartitionTask[], level: number): TemporalJoin[] {
    return tasks.flatMap(({ task }) =>
      [...task.dataflow.operators].flatMap(([node, operator]) =>
        operator instanceof TemporalJoin && this.#isUpTo(node, level) ? operator : [],
      ),
    );
  }
}
