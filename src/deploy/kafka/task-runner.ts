import { join } from 'node:path';
import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../connectors/kafka/client/config.js';
import { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import type { Offsets } from '../../connectors/kafka/client/offsets.js';
import { Outbox } from '../../connectors/kafka/records/outbox.js';
import { DriveLoop, type Pace } from '../../runtime/drive-loop.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { notReady } from '../../runtime/queries/errors.js';
import type { PeerRead } from '../../runtime/queries/peer.js';
import { type StepStatus, stepsOf } from '../../runtime/status.js';
import { StepClock } from '../../runtime/step-clock.js';
import type { ChangeSet } from '../../state/backends/backend.js';
import type { MaybePromise } from '../../types/value.js';
import type { TaskDeployment } from './deployment.js';
import { EndSamples } from './end-samples.js';
import { learnShapes } from './exchange-route.js';
import type { ForeignWriters } from './foreign-writers.js';
import { LocalCopy } from './local-copy.js';
import { answerFrom, checkStoresOf } from './own-tasks.js';
import { PartitionTask, type TaskContext } from './partition-task.js';
import type { OpenRequest, PreparedWork, Runner, RunnerFailure, RunnerState, TaskShare, WorkDone } from './runner.js';
import { Standbys } from './standbys.js';
import { addStats, type TaskStats, withoutGauges } from './stats.js';
import { TaskState } from './task-state.js';

export interface RunnerOptions {
  readonly cluster: Cluster;
  readonly deployment: TaskDeployment;
  readonly options: JobOptions;
  readonly foreignWriters: ForeignWriters;
  readonly pace?: Pace | undefined;
  /** Called when its `state` has changed by itself. */
  onChange(this: void): void;
}

interface Opening {
  isWanted: boolean;
  done: number;
  total: number;
  finished: Promise<void>;
}

interface PreparedTask {
  readonly task: PartitionTask;
  readonly changes: ChangeSet;
  readonly work: WorkDone;
}

/** How long the tasks work before the sockets get a turn. A commit takes several round trips. */
const SLICE_MS = 4;
/** For a process. A commit rewrites each page of state that it touches, so few large ones cost less than many small ones. */
const UNCOMMITTED_BYTES_MAX = 64 * 2 ** 20;

class NotWanted extends Error {}

/** Runs tasks on the thread that made it. Those that are running go on while others restore. */
export class TaskRunner implements Runner {
  running: readonly PartitionTask[] = [];
  readonly context: TaskContext;
  readonly #onChange: () => void;
  readonly #loop: DriveLoop;
  readonly #standbys: Standbys;
  readonly #openings = new Map<number, Opening>();
  readonly #copies = new Map<number, LocalCopy>();
  /** The drive loop and the commands that need the tasks between two steps, one after another. */
  #queue: Promise<unknown> = Promise.resolve();
  #queuedCommands = 0;
  #prepared: readonly PreparedTask[] = [];
  #uncommittedBytesMax = UNCOMMITTED_BYTES_MAX;
  #isPaused = true;
  #isBehind = false;
  #isFull = false;
  /** Of a step. It goes with the tasks. */
  #stepFailure: RunnerFailure | undefined;
  #restoreFailure: RunnerFailure | undefined;
  #past: TaskStats | undefined;
  #restores = 0;
  #restoredRecords = 0;

  constructor({ cluster, deployment, options, foreignWriters, pace, onChange }: RunnerOptions) {
    const clock = new StepClock(deployment.plan.settings.futureToleranceMs, () => cluster.clock.wallMs());
    const now = (): number => clock.read();
    const wake = (): void => {
      for (const { task } of this.running) task.wake();
      this.#loop.wake();
    };
    const fetcher = new Fetcher({ cluster, now, wake });
    const samples = new EndSamples();
    const outboxes = { transactional: new Outbox(), plain: new Outbox() };
    this.context = { deployment, cluster, fetcher, samples, clock, options, outboxes, foreignWriters, wake };
    this.#onChange = onChange;
    this.#loop = new DriveLoop({ clock: cluster.clock, sliceMs: SLICE_MS, flushesOnTick: true, pace });
    this.#standbys = new Standbys({
      cluster,
      changelog: deployment.changelog,
      onWarm: onChange,
      onFailure: (error) => this.#failRestore(error),
    });
    const watches = [...deployment.routes.values()].flatMap(({ sources }) => sources.map(({ watch }) => watch));
    if (deployment.routes.size > 0) void samples.follow(cluster, watches, now, wake);
  }

  get state(): RunnerState {
    return {
      running: this.running.map(({ committed }) => committed),
      restoring: Array.from(this.#openings, ([task, { done, total }]) => ({ task, done, total })),
      standbys: this.#standbys.tasks,
      warm: this.#standbys.warm,
      copies: [...this.#copies.keys()],
      totals: {
        past: this.#past ? [this.#past] : [],
        restores: this.#restores,
        restoredRecords: this.#restoredRecords,
      },
      isBehind: this.#isBehind,
      isFull: this.#isFull,
      failure: this.#stepFailure ?? this.#restoreFailure,
    };
  }

  steps(): StepStatus[][] {
    return this.running.map(({ task }) => stepsOf(task));
  }

  async keepOnly({ tasks, standbys }: TaskShare): Promise<void> {
    const isKept = await Promise.all(
      this.running.map(async ({ number, state }) => tasks.includes(number) && (await state.isCurrent())),
    );
    await this.#closeTasks(this.running.filter((_, index) => !isKept[index]));
    await this.#standbys.keepOnly(standbys);
    for (const number of this.#copies.keys())
      if (!tasks.includes(number) && !standbys.includes(number)) this.#copies.delete(number);
  }

  async open(request: OpenRequest): Promise<void> {
    const { tasks, standbys, processTaskCount, job } = request;
    const { routes, claim } = this.context.deployment;
    learnShapes(routes, claim, job);
    this.#uncommittedBytesMax = UNCOMMITTED_BYTES_MAX * (tasks.length / processTaskCount || 1);
    for (const number of standbys) this.#standbys.follow(number, this.#copyOf(number));
    for (const number of tasks) if (this.taskNumbered(number) === undefined) this.#beginOpening(number, request);
  }

  async stopOpening(): Promise<void> {
    const openings = [...this.#openings.values()];
    for (const opening of openings) opening.isWanted = false;
    this.#loop.wake();
    await Promise.all(openings.map(({ finished }) => finished));
  }

  resume(): Promise<void> {
    return this.#betweenSteps(() => void (this.#isPaused = false));
  }

  pause(): Promise<void> {
    return this.#betweenSteps(() => void (this.#isPaused = true));
  }

  async prepare(): Promise<PreparedWork> {
    const { transactional, plain, positions } = await this.#betweenSteps(() => this.#cutWork());
    // The tasks are at work again by now.
    for (const { task, changes } of this.#prepared) await task.state.log(changes, transactional);
    return {
      transactional: transactional.partitions(),
      plain: plain.partitions(),
      positions,
      changelogPositions: this.#prepared.map(({ task: { state } }) => ({ ...state.partition, offset: state.offset })),
    };
  }

  async complete(ends: Offsets): Promise<void> {
    const prepared = this.#prepared;
    this.#prepared = [];
    for (const { task, work } of prepared) task.committed = work;
    for (const { task, changes } of prepared)
      await task.state.apply(changes, ends.get(partitionName(task.state.partition)));
  }

  async clear(): Promise<void> {
    await this.stopOpening();
    await this.#betweenSteps(async () => {
      await this.#closeTasks(this.running);
      for (const outbox of Object.values(this.context.outboxes)) outbox.take();
      [this.#prepared, this.#stepFailure, this.#isFull] = [[], undefined, false];
    });
  }

  async answer(number: number, read: PeerRead): Promise<unknown> {
    const own = this.taskNumbered(number);
    if (own === undefined) throw notReady(`task ${number} has moved`);
    return answerFrom(own.task, read);
  }

  async checkStores(): Promise<void> {
    for (const { task } of this.running) await checkStoresOf(task);
  }

  async close(): Promise<void> {
    await this.pause();
    await this.clear();
    await this.#standbys.close();
  }

  taskNumbered(number: number): PartitionTask | undefined {
    return this.running.find((task) => task.number === number);
  }

  /** Interrupts the drive loop for the command, and then starts it again. */
  #betweenSteps<T>(command: () => MaybePromise<T>): Promise<T> {
    this.#queuedCommands++;
    this.#loop.wake();
    const result = this.#queue.then(command).finally(() => this.#queuedCommands--);
    const drive = (): Promise<void> => this.#drive();
    this.#queue = result.then(drive, drive);
    return result;
  }

  async #drive(): Promise<void> {
    try {
      await this.#loop.run({
        tasks: () => this.running.map(({ task }) => task),
        isOver: () => this.#queuedCommands > 0 || this.#isPaused || this.#isFull || this.#stepFailure !== undefined,
        afterStep: (isBusy) => this.#noteLoad(isBusy),
      });
    } catch (error) {
      this.#stepFailure = { error, isClean: this.running.some((task) => task.stoppedCleanlyAt(error)) };
      this.#onChange();
    }
  }

  #noteLoad(isBusy: boolean): void {
    const { fetcher, outboxes } = this.context;
    const outboxBytes = outboxes.transactional.bytes + outboxes.plain.bytes;
    const bytes = this.running.reduce((sum, { state }) => sum + state.storage.uncommittedBytes, outboxBytes);
    const wasBehind = this.#isBehind;
    this.#isBehind = isBusy && fetcher.hasBacklog;
    this.#isFull = bytes > this.#uncommittedBytesMax;
    if (this.#isFull || this.#isBehind !== wasBehind) this.#onChange();
  }

  async #cutWork(): Promise<TaskContext['outboxes'] & Pick<PreparedWork, 'positions'>> {
    if (this.#stepFailure?.isClean === false) throw this.#stepFailure.error;
    const prepared: PreparedTask[] = [];
    for (const task of this.running) prepared.push({ task, changes: await task.prepare(), work: task.workDone() });
    [this.#prepared, this.#isFull] = [prepared, false];
    const { transactional, plain } = this.context.outboxes;
    const positions = prepared.flatMap(({ task }) => task.positions());
    return { transactional: transactional.take(), plain: plain.take(), positions };
  }

  async #closeTasks(tasks: readonly PartitionTask[]): Promise<void> {
    this.running = this.running.filter((task) => !tasks.includes(task));
    const { plan } = this.context.deployment;
    for (const { committed } of tasks) this.#past = addStats(this.#past, withoutGauges(committed.stats), plan);
    await Promise.all(tasks.map((task) => task.close()));
  }

  #copyOf(number: number): LocalCopy {
    const { options, deployment } = this.context;
    const copy =
      this.#copies.get(number) ??
      new LocalCopy(options.state && join(options.state, deployment.application.id), number);
    this.#copies.set(number, copy);
    return copy;
  }

  #failRestore(error: unknown): void {
    this.#restoreFailure ??= { error, isClean: false };
    this.#onChange();
  }

  #beginOpening(number: number, request: OpenRequest): void {
    const opening: Opening = { isWanted: true, done: 0, total: 0, finished: Promise.resolve() };
    this.#openings.set(number, opening);
    opening.finished = this.#restore(number, request, opening)
      .catch((error: unknown) => {
        if (!(error instanceof NotWanted)) this.#failRestore(error);
      })
      .finally(() => {
        this.#restoredRecords += opening.done;
        this.#openings.delete(number);
        this.#loop.wake();
        this.#onChange();
      });
  }

  async #restore(number: number, request: OpenRequest, opening: Opening): Promise<void> {
    const { cluster, fetcher, deployment } = this.context;
    const state = await TaskState.open({
      cluster,
      fetcher,
      changelog: deployment.changelog,
      task: number,
      copy: this.#copyOf(number),
      shared: deployment.shared,
      cacheBytes: deployment.plan.settings.cacheBytes / request.processTaskCount,
      checkWanted() {
        if (!opening.isWanted) throw new NotWanted();
      },
      news: () => this.#loop.woken(),
      onProgress: (done, total) => {
        Object.assign(opening, { done, total });
        this.#onChange();
      },
    });
    try {
      const task = await PartitionTask.open(number, state, this.context, request);
      this.running = [...this.running, task];
      if (opening.done > 0) this.#restores++;
    } catch (error) {
      await state.storage.close();
      throw error;
    }
  }
}
