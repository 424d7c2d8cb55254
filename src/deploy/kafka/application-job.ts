import { setMaxListeners } from 'node:events';
import { availableParallelism } from 'node:os';
import type { StateProvider } from '../../backends/provider.js';
import { providerOf } from '../../backends/registry.js';
import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import { isLocal } from '../../plan/logs.js';
import type { JobOptions } from '../../runtime/job-options.js';
import type { Application } from './application.js';
import type { Plan } from '../../plan/plan.js';
import { dimensionsUnder } from '../../plan/tree.js';
import type { Job, Serving } from '../../runtime/job.js';
import type { StateSource } from '../../runtime/queries/source.js';
import { Rejects } from '../../runtime/rejects.js';
import type { Stats } from '../../runtime/stats.js';
import type { RunPhase, Status } from '../../runtime/status.js';
import { ForeignWriters } from './foreign-writers.js';
import type { Ending, Instance, InstanceOptions } from './instance.js';
import { InstanceSource } from './instance-source.js';
import { SharedSource } from './shared-source.js';
import type { Threads } from './task-pool.js';
import { canLeaveMainThread } from './threads/setup.js';

/** How long a process that is ending waits for Kafka. What it could not commit by then is done again by the next owner. */
const PARTING_MS = 10_000;

/** Runs one instance of a Kafka application. The client is loaded only now. */
export class ApplicationJob implements Job {
  readonly done: Promise<Stats>;
  readonly state: StateSource | undefined;
  readonly #source: InstanceSource | undefined;
  readonly #provider: Promise<StateProvider>;
  readonly #stopping = new AbortController();
  readonly #startedAt = performance.now();
  #ending: Ending | undefined;
  #cluster: Cluster | undefined;
  #instance: Instance | undefined;
  #final: Stats | undefined;
  #endedAs: RunPhase | undefined;
  #isStopped = false;

  constructor(application: Application, plan: Plan, options: JobOptions, serving?: Serving) {
    // Each thread listens, and Node would warn of a leak at the eleventh.
    setMaxListeners(0, this.#stopping.signal);
    this.#source = serving && new InstanceSource(application.id, serving);
    const location = { name: application.id, dir: options.state, warn: options.onWarning };
    this.#provider = providerOf(plan.settings, { ...location, stopping: this.#stopping.signal });
    this.state = this.#source && stateOf(this.#source, this.#provider, plan);
    this.done = this.#run(application, plan, options, serving?.url);
  }

  /** Whether it was asked to `drain` the application, and has. */
  get isDrained(): boolean {
    return this.#ending === 'drained';
  }

  stats(): Stats {
    return (
      this.#final ?? {
        mode: 'stream',
        elapsedMs: Math.round(performance.now() - this.#startedAt),
        ...(this.#instance?.pool.stats() ?? {
          threads: 1,
          sources: [],
          joins: [],
          sinks: [],
          rejected: 0,
          counters: {},
        }),
      }
    );
  }

  status(): Status {
    const { pool, owners = [], ownTasks = [] } = this.#instance ?? {};
    const running = pool?.running ?? [];
    const isRestoring = ownTasks.some((number) => running.every(({ task }) => task !== number));
    const phase = this.#endedAs ?? (owners.length === 0 ? 'starting' : isRestoring ? 'restoring' : 'running');
    return {
      phase,
      stats: this.stats(),
      steps: pool?.steps() ?? [],
      ...(this.#endedAs === undefined && this.#instance?.status()),
    };
  }

  fractionRead(): undefined {
    return undefined;
  }

  stop(): void {
    this.#isStopped = true;
    this.#instance?.stop();
    this.#stopping.abort();
    this.#closeAfter(this.#instance === undefined ? 0 : PARTING_MS);
  }

  #closeAfter(ms: number): void {
    setTimeout(() => this.#cluster?.close(), ms).unref();
  }

  async #run(application: Application, plan: Plan, options: JobOptions, url: string | undefined): Promise<Stats> {
    const provider = await this.#provider;
    const { Closed } = await import('../../connectors/kafka/client/errors.js');
    const rejects = appendingRejects(options);
    const foreignWriters = new ForeignWriters();
    const onWarning = once((message) => options.onWarning?.(message));
    const threads = await this.#threadsFor(plan, options.threads);
    const own = { ...options, ...rejects.options, state: provider.localDir(), onWarning, foreignWriters, threads, url };
    try {
      while ((this.#ending = await this.#runInstance(application, plan, own)) === 'superseded')
        await this.#closeInstance();
    } catch (error) {
      if (!(error instanceof Closed)) {
        this.#endedAs = 'failed';
        this.#source?.noteEnd(error);
        throw error;
      }
    } finally {
      this.#endedAs ??= 'stopped';
      this.#source?.noteEnd();
      this.#final = this.stats();
      this.#closeAfter(PARTING_MS);
      this.#stopping.abort();
      try {
        await this.#closeInstance();
        await foreignWriters.finish();
      } finally {
        await provider.close();
        rejects.close();
      }
    }
    return this.#final;
  }

  async #runInstance(application: Application, plan: Plan, options: InstanceOptions): Promise<Ending> {
    const [{ Cluster }, { deploy }, { Instance }, { taskLogOf }] = await Promise.all([
      import('../../connectors/kafka/client/cluster.js'),
      import('./deploy.js'),
      import('./instance.js'),
      import('./task-state.js'),
    ]);
    if (this.#isStopped) return 'stopped';
    const warn = (message: string): void => options.onWarning?.(message);
    const cluster = (this.#cluster = new Cluster(application.lead.client, warn));
    const deployment = await deploy(await cluster.connect(), application, plan, warn);
    const shared = await (await this.#provider).openTasks?.(taskLogOf(deployment.changelog, deployment.taskCount));
    if (this.#isStopped) return 'stopped';
    this.#instance = new Instance(cluster, { ...deployment, shared }, options);
    this.#source?.attach(this.#instance);
    return this.#instance.run();
  }

  async #threadsFor(plan: Plan, count = availableParallelism()): Promise<Threads> {
    const { RunnerThread } = await import('./threads/runner-thread.js');
    const countMax = canLeaveMainThread(plan) ? count : 1;
    return { countMax, start: (options) => new RunnerThread(options, this.#stopping.signal) };
  }

  async #closeInstance(): Promise<void> {
    const instance = this.#instance;
    this.#instance = undefined;
    try {
      await instance?.close();
    } finally {
      this.#cluster?.close();
    }
  }
}

function stateOf(source: InstanceSource, provider: Promise<StateProvider>, { settings, sinks }: Plan): StateSource {
  if (!settings.backend.isShared) return source;
  const fileTables = dimensionsUnder(sinks.map(({ input }) => input)).filter(isLocal);
  const stores = fileTables.map(({ store }) => store);
  return new SharedSource(
    provider.then((loaded) => loaded.read()),
    source,
    stores,
  );
}

/** Each task would give the same warning. One that comes again much later is news. */
function once(warn: (message: string) => void, forMs = 60_000): (message: string) => void {
  const givenAt = new Map<string, number>();
  return (message) => {
    if (performance.now() - (givenAt.get(message) ?? -Infinity) < forMs) return;
    for (const [old, at] of givenAt) {
      if (performance.now() - at < forMs) break;
      givenAt.delete(old);
    }
    givenAt.set(message, performance.now());
    warn(message);
  };
}

/** All tasks add to one file, which no transaction covers: it is never cut back, and may hold a row twice. */
function appendingRejects(options: JobOptions): { options: JobOptions; close(): void } {
  const file = new Rejects(options, { durable: false, get: () => Infinity, set() {}, delete() {}, names: () => [] });
  const onReject: JobOptions['onReject'] = (reject) => {
    file.add(reject);
    file.flush();
  };
  return { options: { rejects: undefined, onReject: file.isWanted ? onReject : undefined }, close: () => file.close() };
}
