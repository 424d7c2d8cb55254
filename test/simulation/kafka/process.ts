import { Cluster } from '../../../src/connectors/kafka/client/cluster.js';
import { Closed } from '../../../src/connectors/kafka/client/errors.js';
import { HeartbeatLoop } from '../../../src/connectors/kafka/client/heartbeat-loop.js';
import type { Network } from '../../../src/connectors/kafka/client/network.js';
import { type Application, applicationOf } from '../../../src/deploy/kafka/application.js';
import { deploy } from '../../../src/deploy/kafka/deploy.js';
import { ForeignWriters } from '../../../src/deploy/kafka/foreign-writers.js';
import { type Ending, Instance } from '../../../src/deploy/kafka/instance.js';
import { type RunnerOptions, TaskRunner } from '../../../src/deploy/kafka/task-runner.js';
import type { Plan } from '../../../src/plan/plan.js';
import type { Api, Brokers } from './brokers.js';
import { type Fate, SimulatedConnection } from './connection.js';
import { type Scheduler, Thread, type ThreadOptions } from './scheduler.js';

export interface ProcessOptions extends ThreadOptions {
  readonly name: string;
  readonly scheduler: Scheduler;
  readonly brokers: Brokers;
  readonly plan: Plan;
  /** Among how many runners it shares its tasks. They take turns on its main thread. */
  readonly runnersMax: number;
  fateOf(this: void, api: Api): Fate;
  log(this: void, message: string): void;
  /** Not called after a kill. */
  onExit(error?: unknown): void;
}

/** A process that runs an instance of the application, with a second thread for its heartbeats. */
export class Process {
  readonly name: string;
  /** All that it has had. Those that are closed have no tasks. */
  readonly runners: TaskRunner[] = [];
  isStopping = false;
  readonly #options: ProcessOptions;
  readonly #main: Thread;
  readonly #heartbeats: Thread;
  #instance: Instance | undefined;

  constructor(options: ProcessOptions) {
    this.name = options.name;
    this.#options = options;
    this.#main = new Thread(options.scheduler, options);
    this.#heartbeats = new Thread(options.scheduler, options);
    const exit = (error?: unknown) => {
      this.kill();
      options.onExit(error instanceof Closed ? undefined : error);
    };
    this.#main.after(0, () => void this.#run().then(exit, exit));
  }

  /** As by SIGTERM. */
  stop(): void {
    this.isStopping = true;
    this.#main.run(() => this.#instance?.stop());
  }

  /** As by SIGKILL. The requests that it has sent still arrive. */
  kill(): void {
    this.#main.kill();
    this.#heartbeats.kill();
  }

  /** As by SIGSTOP. */
  pause(forMs: number): void {
    this.stall(forMs);
    this.#heartbeats.pause(forMs);
  }

  /** As by a long step, during which its heartbeats go on. */
  stall(forMs: number): void {
    this.#main.pause(forMs);
  }

  async #run(): Promise<void> {
    let ending: Ending = 'superseded';
    while (ending === 'superseded' && !this.isStopping) ending = await this.#runInstance();
  }

  async #runInstance(): Promise<Ending> {
    const { plan, runnersMax, log } = this.#options;
    const application = applicationOf(plan) as Application;
    const cluster = new Cluster(application.lead.client, log, this.#networkOf(this.#main));
    const deployment = await deploy(await cluster.connect(), application, plan, log);
    if (this.isStopping) return 'stopped';
    const threads = { countMax: runnersMax, start: (options: RunnerOptions) => this.#startRunner(options) };
    const options = { threads, foreignWriters: new ForeignWriters(), url: undefined, onWarning: log, onNotice: log };
    const instance = (this.#instance = new Instance(cluster, deployment, options));
    this.runners.push(instance.pool.local);
    try {
      return await instance.run();
    } finally {
      await instance.close();
    }
  }

  #startRunner(options: RunnerOptions): TaskRunner {
    const runner = new TaskRunner(options);
    this.runners.push(runner);
    return runner;
  }

  #networkOf(thread: Thread): Network {
    const { scheduler, brokers, fateOf } = this.#options;
    return {
      clock: thread,
      connect: async ({ port }) => new SimulatedConnection({ scheduler, brokers, node: port, thread, fateOf }),
      startHeartbeats: (config, options) =>
        new HeartbeatLoop(new Cluster(config, () => {}, this.#networkOf(this.#heartbeats)), {
          ...options,
          onRefused: (membership) => this.#main.run(() => options.onRefused(membership)),
        }),
    };
  }
}
