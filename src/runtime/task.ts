import type { ReadRequest, RejectedRecord, SinkWriter, SourceReader, WriteRequest } from '../connectors/connector.js';
import { Demand, type DroppedRow, type FailedRow, type OperatorContext, type Pause } from '../operators/operator.js';
import type { ValuesNode } from '../operators/values/node.js';
import type { ScanNode, SinkNode } from '../plan/nodes.js';
import { openWriter, type Plan } from '../plan/plan.js';
import { comesAtEnd } from '../plan/rewrite/later-runs.js';
import type { Mode } from '../plan/settings.js';
import { MemoryBudget, SPILLED_BYTES } from '../state/memory/budget.js';
import { memoryStorage, type Storage } from '../state/storage.js';
import { Account, joinStatsOf } from './account.js';
import { openBookmarks } from './bookmarks.js';
import { type OpenedState, openTaskState, type StateOptions } from './claim/open.js';
import type { SourceNode } from './create-operator.js';
import { ALL_NODES, Dataflow, type NodeTest } from './dataflow.js';
import { environmentOf } from './environment.js';
import { failureError, nameFailure } from './failed-rows.js';
import type { Feed } from './feed.js';
import { figuresOf, type StepFigures, sumOfFigures } from './figures.js';
import type { JobOptions } from './job-options.js';
import { groupSources, openFeed } from './open-feeds.js';
import { Completeness } from './completeness.js';
import type { ExchangeTransport } from './exchange-transport.js';
import { Rejects } from './rejects.js';
import { nextFeed } from './scheduler.js';
import { SinkEnd } from './sink-end.js';
import type { Workers } from './stages/context.js';
import { Stages } from './stages/stages.js';
import type { NamedNode } from './state-names.js';
import type { Stats } from './stats.js';
import type { StepClock } from './step-clock.js';
import { writeRequestFor } from './write-request.js';

/** What makes a task one of several: it reads and writes only its share. */
export interface Endpoints {
  /** Whether the node's state is built anew at each start, and not stored. */
  isVolatile(node: NamedNode): boolean;
  /** Undefined leaves the source to its own reader. */
  read(node: ScanNode | ValuesNode, request: ReadRequest): Promise<SourceReader> | undefined;
  write(sink: SinkNode, request: WriteRequest): Promise<SinkWriter>;
  readonly exchanges?: ExchangeTransport;
}

export interface TaskOptions extends JobOptions, Pick<StateOptions, 'claim' | 'job'> {
  readonly mode: Mode;
  /** Whether some source has no end. */
  readonly endless: boolean;
  readonly storage: Storage;
  readonly clock: StepClock;
  /** A quiet source has more. */
  readonly wake: () => void;
  readonly endpoints?: Endpoints;
  /** Without them, it does all its work itself. */
  readonly workers?: Workers;
  /** Given where the end of the input is a pause. */
  readonly pauseOf?: (node: NamedNode) => Pause;
}

/**
 * A whole plan in one process: its sources, operators, sinks and state. It takes one step at a time when told to, and
 * neither sleeps nor sets timers, so that a test can drive it as well as a job can.
 */
export class Task {
  readonly dataflow: Dataflow;
  readonly context: OperatorContext;
  readonly feeds = new Map<Feed, readonly SourceNode[]>();
  readonly sinks = new Map<SinkNode, SinkEnd>();
  readonly account = new Account();
  readonly completeness: Completeness;
  readonly #plan: Plan;
  readonly #options: TaskOptions;
  readonly #fitted: OpenedState | undefined;
  readonly #stages: Stages | undefined;
  readonly #warned = new Set<string>();
  #rejects: Rejects | undefined;
  #volatileStorage: Storage | undefined;

  /** Opens the sources before the sinks, so that a missing input touches no output. */
  static async open(plan: Plan, options: TaskOptions): Promise<Task> {
    const isVolatile = (node: NamedNode): boolean => options.endpoints?.isVolatile(node) ?? false;
    const fitted = options.storage.hasBackend ? await openTaskState(plan, options, isVolatile) : undefined;
    const task = new Task(plan, options, fitted);
    try {
      await task.#open();
      fitted?.noteOpened();
      return task;
    } catch (error) {
      await task.abandon();
      throw error;
    }
  }

  private constructor(plan: Plan, options: TaskOptions, fitted: OpenedState | undefined) {
    const { clock, storage, mode, endless, rejects, onReject } = options;
    const setAside = (row: DroppedRow): void => this.#rejects?.add({ ...row, origin: row.table });
    const reject = (row: DroppedRow): void => {
      this.account.countRejected(row.table);
      setAside(row);
    };
    this.#plan = plan;
    this.#options = options;
    this.#fitted = fitted;
    this.context = {
      streaming: mode === 'stream',
      env: environmentOf(plan, () => clock.wholeMs()),
      storage,
      memory: new MemoryBudget(plan.settings.memory),
      now: () => clock.now,
      believableUpTo: () => (endless ? clock.believableUpTo() : Infinity),
      count: (name, amount) => this.account.count(name, amount),
      ...((rejects ?? onReject) !== undefined && { setAside, reject }),
    };
    this.dataflow = new Dataflow({
      sinks: plan.sinks,
      context: this.context,
      names: fitted?.names,
      transport: options.endpoints?.exchanges,
      contextOf: (node) => this.#contextOf(node),
      onFailedRow: (row, node) => this.#fail(row, node),
      sinkOperator: (sink: SinkNode, name, context) => {
        const end = new SinkEnd(sink, name, context);
        this.sinks.set(sink, end);
        return end;
      },
    });
    this.#stages = options.workers && new Stages(options.workers, this.dataflow, this.context, this.sinks);
    this.completeness = new Completeness(
      plan,
      this.dataflow,
      storage,
      (node) => this.storageOf(node),
      mode === 'batch',
    );
  }

  storageOf(node: NamedNode): Storage {
    return this.#contextOf(node).storage;
  }

  /**
   * Closes a part of the plan, lets `change` alter its state, and opens it again. A source that cannot go back stays
   * open; with `closesSinks`, the sinks stay closed.
   */
  async reopen(nodes: ReadonlySet<NamedNode>, change: () => Promise<void>, closesSinks = false): Promise<void> {
    await this.#stages?.drain();
    const feeds = [...this.feeds].filter(([{ reader }, [node]]) => nodes.has(node) && reader.past !== undefined);
    const sinks = [...this.sinks.keys()].filter((sink) => nodes.has(sink));
    for (const sink of sinks) await this.sinks.get(sink)?.abort();
    for (const [feed] of feeds) await feed.reader.close();
    await this.dataflow.renew(nodes, async () => {
      await change();
      await this.#fitted?.reshapeRows();
    });
    this.#rejects?.noteRedo();
    // Their order is the order in which they are read.
    const all = [...this.feeds];
    for (const [feed, sources] of all) {
      const renewed = feeds.some(([closed]) => closed === feed) ? await this.#openFeed(sources) : feed;
      this.feeds.delete(feed);
      this.feeds.set(renewed, sources);
    }
    for (const sink of closesSinks ? [] : sinks) await this.#openSink(sink);
  }

  async #open(): Promise<void> {
    const { storage, pauseOf } = this.#options;
    await this.dataflow.restore();
    for (const nodes of groupSources(this.dataflow.sources)) this.feeds.set(await this.#openFeed(nodes), nodes);
    this.#rejects = new Rejects(this.#options, await openBookmarks(storage, 'pipeline/rejects'), pauseOf !== undefined);
    for (const sink of this.sinks.keys()) await this.#openSink(sink);
  }

  #openFeed(nodes: readonly SourceNode[]): Promise<Feed> {
    const { clock, wake, endpoints, skipRecords, drain } = this.#options;
    return openFeed(nodes, {
      dataflow: this.dataflow,
      context: this.dataflow.contextOf(nodes[0]),
      skipRecords,
      drain,
      read: (node, request) =>
        node.kind === 'exchange' ? endpoints?.exchanges?.reader(node, request) : endpoints?.read(node, request),
      plan: this.#plan,
      clock,
      wake,
      stageOf: (reader) => this.#stages?.blockStageFor(nodes, reader),
      reject: (table, record) => this.#reject(table, record),
      warn: (message) => this.#warn(message),
    });
  }

  async #openSink(sink: SinkNode): Promise<void> {
    const { endpoints, pauseOf, drain } = this.#options;
    const request = await writeRequestFor(sink, {
      plan: this.#plan,
      options: this.#options,
      name: this.dataflow.nameOf(sink),
      fitted: this.#fitted,
      isWhole: pauseOf !== undefined && !drain && comesAtEnd(sink.input),
      count: (name, amount) => this.account.count(name, amount),
      warn: (message) => this.#warn(message),
    });
    (this.sinks.get(sink) as SinkEnd).writer = await (endpoints?.write(sink, request) ??
      openWriter(sink, this.#plan, request));
  }

  #contextOf(node: NamedNode): OperatorContext {
    const { endpoints, pauseOf } = this.#options;
    const isVolatile = ('startsAfresh' in node && node.startsAfresh) || endpoints?.isVolatile(node);
    const context = this.#fitted?.contextOf(node, this.context) ?? this.context;
    if (!isVolatile && pauseOf === undefined) return context;
    const storage = isVolatile ? (this.#volatileStorage ??= memoryStorage()) : context.storage;
    return { ...context, storage, pause: pauseOf?.(node) };
  }

  /** Every sink has all its rows. A bounded dimension is still read to its end, so that all its rows are accounted for. */
  get isDone(): boolean {
    for (const end of this.sinks.values()) if (!end.isDone) return false;
    for (const feed of this.feeds.keys()) if (feed.bounded && feed.demand() !== Demand.none) return false;
    return true;
  }

  /** Reads once from the source that is wanted most. False if none has anything now. */
  step(): Promise<boolean> {
    return this.asStep(async () => {
      if (await this.dataflow.resume()) return true;
      const feed = nextFeed([...this.feeds.keys()], this.#options.clock.now);
      await feed?.step();
      return feed !== undefined;
    });
  }

  /** All that moves rows or progress into the dataflow goes through this, so that other threads keep in step. */
  asStep<T>(act: () => Promise<T>): Promise<T> {
    return this.#stages?.step(act) ?? act();
  }

  /** Has the quiet sources asked again. */
  wake(): void {
    for (const feed of this.feeds.keys()) feed.wake();
  }

  /** Lets the clock act: timers fire, partitions fall idle, and quiet sources will be asked again. */
  tick(isActive: NodeTest = ALL_NODES): Promise<void> {
    return this.asStep(async () => {
      this.#options.clock.advance();
      for (const [feed, [node]] of this.feeds) {
        if (!isActive(node)) continue;
        if (feed.demand() === Demand.needed) feed.reader.hurry?.();
        await feed.tick();
      }
      await this.dataflow.tick(isActive);
    });
  }

  async flush(): Promise<void> {
    await this.#stages?.drain();
    for (const end of this.sinks.values()) await end.flush();
    await this.#flushSetAside();
    this.#rejects?.flush();
  }

  /** Output becomes durable first; then one commit holds its length, the positions and the state. */
  async checkpoint(): Promise<void> {
    if (!this.#options.storage.hasBackend) return;
    await this.prepare();
    await this.commit();
  }

  /** Commits what `prepare` has written. */
  async commit(): Promise<void> {
    await this.#options.storage.commit();
    for (const { writer } of this.sinks.values()) await writer?.committed?.();
  }

  /** Writes all that the next commit must hold into the storage. */
  async prepare(): Promise<void> {
    await this.#stages?.drain();
    for (const end of this.sinks.values()) await end.prepare();
    await this.#flushSetAside();
    this.#rejects?.prepare();
    this.dataflow.snapshot();
    this.completeness.mark(this.isDone);
  }

  /** Commits, and puts the output in its place. */
  async finish(): Promise<void> {
    await this.#stages?.drain();
    await this.#flushSetAside();
    await this.checkpoint();
    for (const end of this.sinks.values()) await end.finish();
  }

  /** Lets go of everything but the storage. Output that was not finished is taken back. */
  async close(): Promise<void> {
    const closings = [
      ...Array.from(this.sinks.values(), (end) => end.abort()),
      ...Array.from(this.feeds.keys(), ({ reader }) => reader.close()),
      this.dataflow.close(),
      ...(this.#stages ? [this.#stages.close()] : []),
    ];
    const failure = (await Promise.allSettled(closings)).find((result) => result.status === 'rejected');
    this.#rejects?.close();
    this.context.memory.close();
    if (failure !== undefined) throw failure.reason;
  }

  /** Closes after a failure, which stays the one to report. */
  async abandon(): Promise<void> {
    await this.close().catch(() => undefined);
  }

  fractionRead(): number | undefined {
    const extents = Array.from(this.feeds.keys(), ({ reader }) => reader.extent());
    const total = extents.reduce((sum, extent) => sum + (extent.total ?? Number.NaN), 0);
    return total > 0 ? extents.reduce((sum, { done }) => sum + done, 0) / total : undefined;
  }

  /** Of all the step's instances, on whichever thread. */
  figuresOf(node: NamedNode): StepFigures {
    return sumOfFigures([figuresOf(this.dataflow, node), ...(this.#stages?.figuresOf(node) ?? [])]);
  }

  stats(): Omit<Stats, 'threads' | 'elapsedMs'> {
    const spilled = this.context.memory.spilledBytes + (this.account.counters.get(SPILLED_BYTES) ?? 0);
    return {
      mode: this.#options.mode,
      sources: this.account.sourceStats([...this.feeds.keys()]),
      joins: joinStatsOf(this.dataflow.operators.keys(), (node) => this.figuresOf(node)),
      sinks: Array.from(this.sinks, ([{ name }, end]) => ({ name, ...end.stats() })),
      rejected: this.account.rejected,
      counters: { ...Object.fromEntries(this.account.counters), ...(spilled > 0 && { [SPILLED_BYTES]: spilled }) },
    };
  }

  #reject(table: string, record: RejectedRecord): void {
    const isReadTwice = [...this.feeds.keys()].filter((feed) => feed.table === table).length > 1;
    if (isReadTwice && !this.account.isFirstSight(table, record)) return;
    this.#rejects?.unreadable(table, record);
    this.account.countRejected(table);
  }

  #fail(row: FailedRow, node: NamedNode): void {
    const named = nameFailure(row, node);
    const { reject, scan, address } = named;
    const record = row.place?.source.unit === 'offset' ? address : undefined;
    // A table that is read twice has one reader that sends its dead letters.
    const readers = [...this.feeds].flatMap(([{ reader, table }]) => (table === scan?.table ? reader : []));
    const isTaken = readers.map((reader) => reader.setAside?.({ ...reject, record })).includes(true);
    if (!(isTaken || this.#rejects?.isWanted || this.#rejects?.skips(address))) throw failureError(row, named);
    this.#rejects?.add(reject, named.isKnownByPlace);
    this.account.countRejected(reject.table);
  }

  async #flushSetAside(): Promise<void> {
    for (const { reader } of this.feeds.keys()) await reader.flushSetAside?.();
  }

  #warn(message: string): void {
    if (!this.#warned.has(message)) this.#options.onWarning?.(message);
    this.#warned.add(message);
  }
}
