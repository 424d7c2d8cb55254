import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import { Closed, Fenced } from '../../connectors/kafka/client/errors.js';
import { Outbox } from '../../connectors/kafka/records/outbox.js';
import { type GuardedTopic, guardedOutput, TopicGuard } from '../../connectors/kafka/topic-guard.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { WorkPace } from '../../runtime/queries/pace.js';
import { commitStatusOf, type Status } from '../../runtime/status.js';
import { type Clock, sleep } from '../../types/clock.js';
import { Wakeup } from '../../types/wakeup.js';
import { Backlog } from './backlog.js';
import { Committer, type Generation } from './committer.js';
import type { Deployment } from './deployment.js';
import { UnknownColumns } from './exchange-format.js';
import { FencingWatch } from './fencing.js';
import type { ForeignWriters } from './foreign-writers.js';
import type { InstanceContext } from './instance-context.js';
import { Editions } from './job/editions.js';
import { getsTasks, noticeOf } from './job/roles.js';
import { Settling } from './job/settling.js';
import { Member } from './member.js';
import { rescale } from './rescale/rescale.js';
import { TaskPool, type Threads } from './task-pool.js';

/** The longest time between two looks at the group, the commits and the tasks. */
const LOOK_MS = 20;
/** Behind its input, a process commits this much less often: nobody gains from the shorter delay. */
const BACKLOG_FACTOR = 40;
/** Once a topic is lost: how long the process tries to end its transaction and to leave the group. */
const LOSS_PARTING_MS = 2000;

export interface InstanceOptions extends Omit<JobOptions, 'threads'> {
  readonly threads: Threads;
  readonly foreignWriters: ForeignWriters;
  /** Where it answers queries. */
  readonly url: string | undefined;
}

/** After `superseded` the application has another number of tasks or edition, and the process goes on with a new deployment. */
export type Ending = 'stopped' | 'drained' | 'superseded';

/**
 * One process of an application, and one member of its group. It has its threads run the tasks that the group gives it,
 * and commits their work together, until it is stopped or fails.
 */
export class Instance {
  readonly pool: TaskPool;
  readonly #context: InstanceContext;
  readonly #clock: Clock;
  readonly #member: Member;
  readonly #committer: Committer;
  readonly #guard: TopicGuard;
  readonly #fencing: FencingWatch;
  readonly #backlog = new Backlog();
  readonly #wakeup: Wakeup;
  /** Present while it has all tasks, to drain or to rescale the application. */
  #settling: Settling | undefined;
  #isStopped = false;
  #committedAt: number;
  #rebalances = 0;

  constructor(
    cluster: Cluster,
    deployment: Deployment,
    { drain = false, foreignWriters, threads, url, ...options }: InstanceOptions,
  ) {
    const { clock } = cluster;
    const wake = (): void => this.#wakeup.notify();
    this.#clock = clock;
    this.#wakeup = new Wakeup(clock);
    this.#committedAt = clock.monotonicMs();
    this.#context = { cluster, deployment, editions: new Editions(cluster, deployment, drain), options, wake };
    const pace = url === undefined ? undefined : new WorkPace();
    this.pool = new TaskPool({ cluster, deployment, options, foreignWriters, pace, onChange: wake }, threads);
    this.#committer = new Committer(this.#context, this.pool);
    this.#member = new Member(this.#context, url);
    this.#fencing = new FencingWatch(deployment.application);
    this.#guard = new TopicGuard(cluster, writtenTopicsOf(this.#context), () => {
      clock.after(LOSS_PARTING_MS, () => cluster.close(), { unref: true });
      wake();
    });
    void this.#backlog.follow(this.#context);
  }

  get ownTasks(): readonly number[] {
    return this.#member.tasks;
  }

  /** For each task, where its owner listens. Empty until this process has joined. */
  get owners(): readonly (string | null)[] {
    return this.#member.owners;
  }

  status(): Pick<Status, 'commits' | 'group'> {
    const { settings } = this.#context.deployment.plan;
    const { committedAt, idleAt, ...counts } = this.#committer.record;
    // To have nothing to commit proves nothing while Kafka does not answer.
    const settledAt = Math.max(committedAt, Math.min(idleAt, this.#guard.answeredAt));
    const backlog = this.#backlog.behind(this.pool.running.flatMap(({ positions }) => positions));
    return {
      commits: commitStatusOf(
        { settledAt, ...counts },
        BACKLOG_FACTOR * settings.commitIntervalMs,
        settings,
        this.#clock.monotonicMs(),
      ),
      group: { rebalances: this.#rebalances, ...this.pool.status(), backlog },
    };
  }

  stop(): void {
    this.#isStopped = true;
    this.#wakeup.notify();
  }

  /** Returns once its work is committed. Call `close` afterwards, whatever happens. */
  async run(): Promise<Ending> {
    for (;;) {
      try {
        const ending = (await this.#work()) ?? (await this.#rejoin());
        if (ending !== undefined) return ending;
      } catch (error) {
        this.#guard.check();
        const { failure } = this.pool;
        if (failure?.isClean && failure.error === error) await this.#commit().catch(() => {});
        const pauseMs = await this.#pauseAfter(error);
        if (this.#isStopped) return 'stopped';
        // Its outcome changes nothing: the tasks open again from what is committed.
        await this.#committer.settle().catch(() => {});
        await this.#drop();
        await sleep(this.#clock, pauseMs);
        this.#guard.check();
        this.#member.expel();
      }
    }
  }

  async close(): Promise<void> {
    const underWay = this.#committer.settle();
    await (this.#member.generation?.producer.abandon(underWay) ?? underWay.catch(() => {}));
    try {
      await this.#member.leave();
    } catch (error) {
      if (!(error instanceof Closed)) throw error;
    } finally {
      this.#context.cluster.close();
      await underWay.catch(() => {});
      await this.pool.close();
    }
  }

  /** How long to wait before joining again, if that is the cure. Any other error is thrown. */
  async #pauseAfter(error: unknown): Promise<number> {
    const { deployment, editions, options } = this.#context;
    if (error instanceof UnknownColumns) {
      // A process that was paused can meet the rows of a script that has come since.
      const known = editions.latest;
      await deployment.jobLog.refresh('stable');
      if (editions.latest !== known) return 0;
    }
    if (!(error instanceof Fenced)) throw error;
    if (this.#isStopped) return 0;
    const pauseMs = this.#fencing.note(error, this.#member.generation?.membership.memberId, this.#clock.monotonicMs());
    options.onWarning?.(
      `Kafka refused a commit (${error.message}), as when this process was paused or cut off; it drops that work and joins again`,
    );
    return pauseMs;
  }

  /** Commits, and takes up the share that the group gives it next, unless it is to end. */
  async #rejoin(): Promise<Ending | undefined> {
    const { cluster, deployment, editions, options } = this.#context;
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
    // To bring the tasks to rest takes one look at all of them.
    const settles = member.tasks.length > 0 && member.role !== 'work';
    await this.pool.own(
      { tasks: member.tasks, standbys: member.standbys },
      { job: editions.latest.job, isVacant: member.isVacant, onMainThread: settles },
    );
    if (settles) {
      const commit = (): Promise<void> => this.#commit();
      this.#settling = new Settling({
        cluster,
        deployment,
        drains: member.role === 'drain',
        now: this.pool.local.context.clock.read(),
        commit,
      });
    }
    return undefined;
  }

  /** Does what the application was brought to rest for. */
  async #conclude(): Promise<Ending> {
    const { deployment, editions } = this.#context;
    await this.#committer.purge();
    if (editions.drains) {
      const outbox = new Outbox();
      deployment.jobLog.addTo(outbox, { isDrained: true });
      await this.#commit(outbox);
      return 'drained';
    }
    await this.#drop();
    await rescale(this.#context, this.#member.generation as Generation, editions.standing.wantedTasks as number);
    return 'superseded';
  }

  /** Until the group wants this member to join again, it is stopped, or it has drained or rescaled the application. */
  async #work(): Promise<Ending | undefined> {
    await this.pool.resume();
    try {
      while (!this.#isStopped && !this.#member.mustJoin) {
        this.#guard.check();
        const { failure, warm } = this.pool;
        if (failure !== undefined) throw failure.error;
        if (this.#committer.hasFailed) await this.#committer.settle();
        this.#member.noteWarm(warm);
        if (await this.#hasSettled()) return await this.#conclude();
        if (!this.#committer.isBusy && this.#msUntilCommit() <= 0) this.#beginCommit();
        await this.#wakeup.wait(
          this.#committer.isBusy ? LOOK_MS : Math.min(LOOK_MS, Math.max(1, this.#msUntilCommit())),
        );
      }
      return undefined;
    } finally {
      await this.pool.pause();
    }
  }

  /** Whether the application has been brought to rest. Its tasks then stay paused. */
  async #hasSettled(): Promise<boolean> {
    if (!this.#settling?.isDue) return false;
    await this.pool.pause();
    if (this.pool.failure === undefined && (await this.#settling.advance(this.pool.local.running))) return true;
    await this.pool.resume();
    return false;
  }

  #msUntilCommit(): number {
    if (this.pool.isFull) return 0;
    const { commitIntervalMs } = this.#context.deployment.plan.settings;
    return this.#committedAt + commitIntervalMs * (this.pool.isBehind ? BACKLOG_FACTOR : 1) - this.#clock.monotonicMs();
  }

  #beginCommit(outbox?: Outbox): void {
    const { generation, isVacant } = this.#member;
    this.#committedAt = this.#clock.monotonicMs();
    if (generation !== undefined) this.#committer.begin(generation, outbox);
    // To stand by is healthy only while others work.
    else if (!isVacant) this.#committer.record.idleAt = this.#committedAt;
  }

  async #commit(outbox?: Outbox): Promise<void> {
    await this.#committer.settle();
    this.#beginCommit(outbox);
    await this.#committer.settle();
  }

  async #drop(): Promise<void> {
    this.#settling = undefined;
    await this.pool.clear();
  }
}

function writtenTopicsOf({ deployment, editions }: InstanceContext): GuardedTopic[] {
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
