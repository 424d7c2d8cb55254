import {
  type ReadRequest,
  type SinkWriter,
  type SourceReader,
  unbufferedWriter,
  type WriteRequest,
} from '../../connectors/connector.js';
import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import type { PartitionOffset } from '../../connectors/kafka/client/config.js';
import type { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import { TopicReader } from '../../connectors/kafka/reader.js';
import type { Outbox } from '../../connectors/kafka/records/outbox.js';
import { RowEncoder } from '../../connectors/kafka/row-encoder.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import type { TopicWatch } from '../../connectors/kafka/topic-watch.js';
import type { ExchangeNode } from '../../operators/exchange/node.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { kafkaTableOf } from './application.js';
import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import type { ChangeSet } from '../../state/backends/backend.js';
import type { SourceNode } from '../../runtime/create-operator.js';
import type { ExchangeTransport } from '../../runtime/exchange-transport.js';
import { StepClock } from '../../runtime/step-clock.js';
import { writeDistributions } from '../../runtime/queries/stored-source.js';
import { Task } from '../../runtime/task.js';
import { shareOf } from '../../state/memory/budget.js';
import type { TaskDeployment } from './deployment.js';
import type { EndSamples } from './end-samples.js';
import { ExchangeReader } from './exchange-reader.js';
import type { ExchangeRoute } from './exchange-route.js';
import { ExchangeWriter } from './exchange-writer.js';
import type { ForeignWriters } from './foreign-writers.js';
import { noteTaskCount } from './layout.js';
import type { OpenRequest, WorkDone } from './runner.js';
import { distributionsOf } from './distributions.js';
import type { TaskState } from './task-state.js';

/** What the tasks of one thread share. */
export interface TaskContext {
  readonly deployment: TaskDeployment;
  readonly cluster: Cluster;
  readonly fetcher: Fetcher;
  readonly samples: EndSamples;
  readonly clock: StepClock;
  readonly options: JobOptions;
  /** What the next transaction writes, and what is written before it and outside it. */
  readonly outboxes: { readonly transactional: Outbox; readonly plain: Outbox };
  readonly foreignWriters: ForeignWriters;
  wake(): void;
}

const NOTHING: SourceReader = {
  read: () => Promise.resolve({ kind: 'end' }),
  extent: () => ({ done: 0 }),
  close: () => Promise.resolve(),
};

/** The plan over one share of the topics: partition `number` of the internal ones, and every n-th of the user's. */
export class PartitionTask {
  readonly number: number;
  readonly state: TaskState;
  /** Set by `open`. */
  task!: Task;
  /** As of the last commit. Later work may yet be dropped, and done again. */
  committed!: WorkDone;
  readonly #context: TaskContext;
  readonly #topicReaders = new Map<ScanNode, TopicReader>();
  readonly #exchangeReaders: ExchangeReader[] = [];
  readonly #sendsDeadLetters = new Set<KafkaTable>();

  private constructor(number: number, state: TaskState, context: TaskContext) {
    this.number = number;
    this.state = state;
    this.#context = context;
  }

  static async open(
    number: number,
    state: TaskState,
    context: TaskContext,
    { job, processTaskCount }: OpenRequest,
  ): Promise<PartitionTask> {
    const { deployment, clock, options } = context;
    await noteTaskCount(state.storage, deployment.taskCount);
    writeDistributions(state.storage, distributionsOf(deployment));
    const opened = new PartitionTask(number, state, context);
    const { plan } = deployment;
    const settings = { ...plan.settings, memory: shareOf(plan.settings.memory, processTaskCount) };
    opened.task = await Task.open(
      { ...plan, settings },
      {
        ...options,
        mode: 'stream',
        endless: true,
        storage: state.storage,
        claim: deployment.claim,
        job,
        // Restored rows begin to wait at this clock's first reading, which must come after the restore.
        clock: new StepClock(settings.futureToleranceMs, () => clock.read()),
        wake: () => context.wake(),
        endpoints: {
          isVolatile: (node) => node.kind !== 'sink' && plan.volatile.has(node),
          read: (node, request) => opened.#read(node, request),
          write: (sink, request) => opened.#write(sink, request),
          exchanges: opened.#repartitionTopics(),
        },
      },
    );
    opened.committed = opened.workDone();
    return opened;
  }

  workDone(): WorkDone {
    const readers = [...this.#topicReaders.values(), ...this.#exchangeReaders];
    return { task: this.number, stats: this.task.stats(), positions: readers.flatMap((reader) => reader.positions()) };
  }

  /** Whether the error is an unreadable record, all before which has been processed and may be committed. */
  stoppedCleanlyAt(error: unknown): boolean {
    return [...this.#topicReaders.values()].some(({ failure }) => failure !== undefined && failure === error);
  }

  /** Ends the current transaction's share of the work: marks go into the outbox, and the state's changes are returned. */
  async prepare(): Promise<ChangeSet> {
    await this.task.prepare();
    return this.state.storage.takeChanges();
  }

  /** For Kafka's own tools. The positions that count are in the state, as a topic may be read more than once. */
  positions(): PartitionOffset[] {
    const { whole } = this.#context.deployment.plan;
    const shared = [...this.#topicReaders].flatMap(([scan, reader]) => (whole.has(scan) ? [] : reader.positions()));
    return [...shared, ...this.#exchangeReaders.flatMap((reader) => reader.positions())];
  }

  /** Drops all that is not committed. */
  async close(): Promise<void> {
    try {
      await this.task.close();
    } finally {
      await this.state.storage.close();
    }
  }

  #repartitionTopics(): ExchangeTransport {
    const { deployment, fetcher, samples, outboxes } = this.#context;
    const routeOf = (node: ExchangeNode): ExchangeRoute => deployment.routes.get(node) as ExchangeRoute;
    const task = this.number;
    return {
      writer: (node, context) =>
        new ExchangeWriter({ route: routeOf(node), task, outbox: outboxes.transactional, samples, context }),
      reader: async (node, request) => {
        const reader = new ExchangeReader({ route: routeOf(node), task, fetcher, samples, request });
        this.#exchangeReaders.push(reader);
        return reader;
      },
    };
  }

  #read(node: SourceNode, request: ReadRequest): Promise<SourceReader> | undefined {
    const { deployment } = this.#context;
    const table = node.kind === 'scan' ? kafkaTableOf(node, deployment.plan) : undefined;
    if (node.kind === 'scan' && table !== undefined) return this.#readTopics(node, table, request);
    // Rows from files that flow on with those of topics enter through the first task.
    return this.number === 0 || deployment.plan.whole.has(node) ? undefined : Promise.resolve(NOTHING);
  }

  #readTopics(scan: ScanNode, table: KafkaTable, request: ReadRequest): Promise<TopicReader> {
    const { deployment, cluster, fetcher, outboxes } = this.#context;
    const { plan, application, taskCount } = deployment;
    const isWhole = plan.whole.has(scan);
    const watch = deployment.sources.get(table) as TopicWatch;
    const topic = deployment.deadLetters.get(table);
    const sendsDeadLetters =
      topic !== undefined && !this.#sendsDeadLetters.has(table) && (!isWhole || this.number === 0);
    if (sendsDeadLetters) this.#sendsDeadLetters.add(table);
    const reader = new TopicReader({
      table,
      request,
      cluster,
      fetcher,
      watch,
      // The group's offsets move as other tasks work, and a table that is read whole needs its history.
      groupId: isWhole ? undefined : (table.groupId ?? application.groupId),
      isAdded: deployment.claim.steps.some(({ node, now }) => node === scan && now.since !== undefined),
      keepsItsEnd: !isWhole,
      owns: (partition) => isWhole || partition % taskCount === this.number,
      deadLetters: sendsDeadLetters ? { topic, outbox: outboxes.transactional } : undefined,
      placedAmong: plan.trusted.has(scan) ? watch.topics[0].leaders.length : undefined,
    });
    this.#topicReaders.set(scan, reader);
    return reader.open();
  }

  async #write(sink: SinkNode, request: WriteRequest): Promise<SinkWriter> {
    const { deployment, outboxes } = this.#context;
    const table = kafkaTableOf(sink, deployment.plan);
    if (table === undefined) {
      const writer = await this.#context.foreignWriters.of(sink, deployment.plan, request);
      return {
        ...unbufferedWriter((batch) => writer.write(batch)),
        flush: () => writer.flush(),
        prepare: () => writer.flush(),
      };
    }
    const encoder = new RowEncoder({
      table,
      metadata: request.metadata,
      timeZone: request.timeZone,
      task: this.number,
    });
    const watch = deployment.sinks.get(table) as TopicWatch;
    return unbufferedWriter(async (batch) => {
      await encoder.ready();
      encoder.write(batch, watch.topics[0], table.isExactlyOnce ? outboxes.transactional : outboxes.plain);
    });
  }
}
