import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import { Closed, Fenced } from '../../connectors/kafka/client/errors.js';
import { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import { Outbox } from '../../connectors/kafka/records/outbox.js';
import { type GuardedTopic, guardedOutput, TopicGuard } from '../../connectors/kafka/topic-guard.js';
import { DriveLoop } from '../../runtime/drive-loop.js';
import type { JobOptions } from '../../runtime/job.js';
import { WorkPace } from '../../runtime/queries/pace.js';
import { commitStatusOf, type Status } from '../../runtime/status.js';
import { StepClock } from '../../runtime/step-clock.js';
import { type Clock, sleep } from '../../types/clock.js';
import { Backlog } from './backlog.js';
import { Committer, type Licence } from './committer.js';
import type { Deployment } from './deployment.js';
import { EndSamples } from './end-samples.js';
import { UnknownColumns } from './exchange-format.js';
import { FencingWatch } from './fencing.js';
import type { ForeignWriters } from './foreign-writers.js';
import { Editions } from './job/editions.js';
import { getsTasks, noticeOf } from './job/roles.js';
import { Settling } from './job/settling.js';
import { Member } from './member.js';
import type { Surroundings } from './partition-task.js';
import { rescale } from './rescale/rescale.js';
import { TaskPool } from './task-pool.js';

/** How long the tasks work before the sockets get a turn. A commit takes several round trips. */
const SLICE_MS = 4;
/** Behind its input, a process commits this much less often: nobody gains from the shorter delay. */
const BACKLOG_FACTOR = 40;
/** A commit rewrites each page of state that it touches, so few large ones cost less than many small ones. */
const UNCOMMITTED_BYTES_MAX = 64 * 2 ** 20;
/** Once a topic is lost: how long the process tries to end its transaction and to leave the group. */
const LOSS_PARTING_MS = 2000;

export interface InstanceOptions extends JobOptions {
  readonly foreignWriters: ForeignWriters;
  /** Where it answers queries. */
  readonly url: string | undefined;
}

/** After `superseded` the application has another number of tasks or edition, and the process goes on with a new deployment. */
export type Ending = 'stopped' | 'drained' | 'superseded';

/** One process of an application: it runs the tasks that the group gives it, until it is stopped or fails. */
export class Instance {
  readonly pool: TaskPool;
  readonly #surroundings: Surroundings;
  readonly #clock: Clock;
  readonly #member: Member;
  readonly #committer: Committer;
  readonly #guard: TopicGuard;
  readonly #fencing: FencingWatch;
  readonly #backlog = new Backlog();
  readonly #loop: DriveLoop;
  /** Present while it has all tasks, to drain or to rescale the application. */
  #settling: Settling | undefined;
  #isStopped = false;
  #committedAt: number;
  #rebalances = 0;

  constructor(
    cluster: Cluster,
    deployment: Deployment,
    { drain = false, foreignWriters, url, ...options }: InstanceOptions,
  ) {
    this.#clock = cluster.clock;
    this.#committedAt = cluster.clock.monotonicMs();
    const clock = new StepClock(deployment.plan.settings.futureToleranceMs, () => cluster.clock.wallMs());
    const now = (): number => clock.read();
    const wake = (): void => this.#wake();
    const samples = new EndSamples();
    this.#surroundings = {
      deployment,
      editions: new Editions(cluster, deployment, drain),
      cluster,
      fetcher: new Fetcher({ cluster, now, wake }),
      samples,
      clock,
      options,
      outboxes: { transactional: new Outbox(), plain: new Outbox() },
      foreignWriters,
      wake,
    };
    this.pool = new TaskPool(this.#surroundings, () => this.#loop.woken());
    this.#committer = new Committer(this.#surroundings);
    const pace = url === undefined ? undefined : new WorkPace();
    this.#loop = new DriveLoop({ clock: cluster.clock, sliceMs: SLICE_MS, flushesOnTick: true, pace });
    this.#member = new Member(this.#surroundings, url);
    this.#fencing = new FencingWatch(deployment.application);
    this.#guard = new TopicGuard(cluster, writtenTopicsOf(this.#surroundings), () => {
      cluster.clock.after(LOSS_PARTING_MS, () => cluster.close(), { unref: true });
      wake();
    });
    void this.#backlog.follow(this.#surroundings);
    const watches = [...deployment.routes.values()].flatMap(({ sources }) => sources.map(({ watch }) => watch));
    if (deployment.routes.size > 0) void samples.follow(cluster, watches, now, wake);
  }

  get ownTasks(): readonly number[] {
    return this.#member.tasks;
  }

  /** For each task, where its owner listens. Empty until this process has joined. */
  get owners(): readonly (string | null)[] {
    return this.#member.owners;
  }

  status(): Pick<Status, 'commits' | 'group'> {
    const { settings } = this.#surroundings.deployment.plan;
    const { committedAt, idleAt, ...counts } = this.#committer.record;
    // To have nothing to commit proves nothing while Kafka does not answer.
    const settledAt = Math.max(committedAt, Math.min(idleAt, this.#guard.answeredAt));
    const backlog = this.#backlog.behind(this.pool.running.flatMap(({ committed }) => committed.positions));
    return {
      commits: commitStatusOf({ settledAt, ...counts }, BACKLOG_FACTOR * settings.commitIntervalMs, settings),
      group: { rebalances: this.#rebalances, ...this.pool.status(), backlog },
    };
  }

  stop(): void {
    this.#isStopped = true;
    this.#wake();
  }

  /** Returns once its work is committed. Call `close` afterwards, whatever happens. */
  async run(): Promise<Ending> {
    for (;;) {
      try {
        const ending = (await this.#work()) ?? (await this.#rejoin());
        if (ending !== undefined) return ending;
      } catch (error) {
        this.#guard.check();
        if (this.pool.running.some((task) => task.stoppedCleanlyAt(error))) await this.#commit().catch(() => {});
        const pauseMs = await this.#pauseAfter(error);
        if (this.#isStopped) return 'stopped';
        await this.#drop();
        await sleep(this.#clock, pauseMs);
        this.#guard.check();
        this.#member.expel();
      }
    }
  }

  async close(): Promise<void> {
    const underWay = this.#committer.settle();
    await (this.#member.licence?.producer.abandon(underWay) ?? underWay.catch(() => {}));
    await this.#member.leave().catch((error: unknown) => {
      if (!(error instanceof Closed)) throw error;
    });
    this.#surroundings.cluster.close();
    await underWay.catch(() => {});
    await this.#drop();
    await this.pool.standbys.close();
  }

  /** How long to wait before joining again, if that is the cure. Any other error is thrown. */
  async #pauseAfter(error: unknown): Promise<number> {
    const { deployment, editions, options } = this.#surroundings;
    if (error instanceof UnknownColumns) {
      // A process that was paused can meet the rows of a script that has come since.
      const known = editions.latest;
      await deployment.jobLog.refresh('stable');
      if (editions.latest !== known) return 0;
    }
    if (!(error instanceof Fenced)) throw error;
    if (this.#isStopped) return 0;
    const pauseMs = this.#fencing.note(error, this.#member.licence?.membership.memberId, this.#clock.monotonicMs());
    options.onWarning?.(
      `Kafka refused a commit (${error.message}), as when this process was paused or cut off; it drops that work and joins again`,
    );
    return pauseMs;
  }

  /** Commits, and takes up the share that the group gives it next, unless it is to end. */
  async #rejoin(): Promise<Ending | undefined> {
    const { cluster, deployment, editions, options, clock } = this.#surroundings;
    const member = this.#member;
    const { numbers } = this.pool;
    await this.pool.stopOpening();
    await this.#commit();
    if (this.#isStopped) return this.#committer.purge().then(() => 'stopped');
    // Tasks that were being brought to rest no longer read their sources.
    if (this.#settling !== undefined) await this.#drop();
    // A member that died may have left a transaction open, which only the join aborts.
    await deployment.jobLog.refresh('stable');
    if (editions.isRescaled) return 'superseded';
    const { standing } = editions;
    await member.join({ running: numbers, ...(await this.pool.copies()) }, standing);
    this.#rebalances++;
    if (member.role === 'outdated' && (await editions.hasReturnedSince(standing))) return 'superseded';
    const notice = noticeOf(member.role, editions.standing);
    if (notice !== undefined) options.onNotice?.(`${deployment.application.id}: ${notice}`);
    if (member.role === 'stop') return 'stopped';
    if (member.isVacant)
      options.onWarning?.(`no task of ${deployment.application.id} runs, as no instance has its latest script`);
    if (getsTasks(member.role)) {
      await deployment.jobLog.refresh('end');
      if (editions.isRescaled) return 'superseded';
      // The leader may not have heard yet of a new number of tasks.
      if (member.owners.length !== deployment.taskCount || !(await editions.beginWork())) member.decline();
    }
    await this.pool.own(member.tasks, member.standbys, member.isVacant);
    if (member.tasks.length > 0 && member.role !== 'work') {
      const commit = (): Promise<void> => this.#commit();
      this.#settling = new Settling({
        cluster,
        deployment,
        drains: member.role === 'drain',
        now: clock.read(),
        commit,
      });
    }
    return undefined;
  }

  /** Does what the application was brought to rest for. */
  async #conclude(): Promise<Ending> {
    const { deployment, editions, outboxes } = this.#surroundings;
    await this.#committer.purge();
    if (editions.drains) {
      deployment.jobLog.addTo(outboxes.transactional, { isDrained: true });
      await this.#commit();
      return 'drained';
    }
    await this.#drop();
    await rescale(this.#surroundings, this.#member.licence as Licence, editions.standing.wantedTasks as number);
    return 'superseded';
  }

  /** Until the group wants this member to join again, it is stopped, or it has drained or rescaled the application. */
  async #work(): Promise<Ending | undefined> {
    let isAtRest = false;
    await this.#loop.run({
      tasks: () => this.pool.running.map(({ task }) => task),
      isOver: () => isAtRest || this.#isStopped || this.#member.mustJoin,
      afterStep: (isBusy) => this.#commitIfDue(isBusy),
      afterTick: async () => {
        this.#member.noteWarm(this.pool.standbys.warm);
        isAtRest = (await this.#settling?.advance(this.pool.running)) ?? false;
      },
    });
    return isAtRest ? this.#conclude() : undefined;
  }

  async #commitIfDue(isBusy: boolean): Promise<void> {
    const { deployment, fetcher } = this.#surroundings;
    this.#guard.check();
    if (this.pool.failure !== undefined) throw this.pool.failure;
    if (this.#committer.hasFailed) await this.#committer.settle();
    const intervalMs = deployment.plan.settings.commitIntervalMs * (isBusy && fetcher.hasBacklog ? BACKLOG_FACTOR : 1);
    const isDue = this.#clock.monotonicMs() >= this.#committedAt + intervalMs && !this.#committer.isBusy;
    if (isDue || this.#uncommittedBytes() > UNCOMMITTED_BYTES_MAX) await this.#beginCommit();
  }

  #uncommittedBytes(): number {
    const { transactional, plain } = this.#surroundings.outboxes;
    return this.pool.running.reduce(
      (sum, { state }) => sum + state.storage.uncommittedBytes,
      transactional.bytes + plain.bytes,
    );
  }

  async #beginCommit(): Promise<void> {
    const { licence } = this.#member;
    if (licence !== undefined) await this.#committer.begin(this.pool.running, licence);
    // To stand by is healthy only while others work.
    else if (!this.#member.isVacant) this.#committer.record.idleAt = this.#clock.monotonicMs();
    this.#committedAt = this.#clock.monotonicMs();
  }

  async #commit(): Promise<void> {
    await this.#beginCommit();
    await this.#committer.settle();
  }

  async #drop(): Promise<void> {
    this.#settling = undefined;
    await this.pool.clear();
    for (const outbox of Object.values(this.#surroundings.outboxes)) outbox.take();
  }

  #wake(): void {
    for (const { task } of this.pool.running) task.wake();
    this.#loop.wake();
  }
}

function writtenTopicsOf({ deployment, editions }: Surroundings): GuardedTopic[] {
  const { sinks, deadLetters, changelog, jobLog, routes } = deployment;
  const outputs = [...[...sinks.values()].flatMap(({ topics }) => topics), ...deadLetters.values()];
  const cure = 'the state that it held is gone, so start afresh with `asof reset`';
  const repartitions = Array.from(routes.values(), ({ topic: name }) => ({
    name,
    isRetired: () => editions.isRetired(name),
  }));
  const internal = [changelog.topic, jobLog.topic, ...repartitions];
  return [...outputs.map(guardedOutput), ...internal.map((topic) => ({ ...topic, cure }))];
}
