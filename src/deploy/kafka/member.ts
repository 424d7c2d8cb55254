import { type Cluster, partitionsOf } from '../../connectors/kafka/client/cluster.js';
import type { TopicPartition } from '../../connectors/kafka/client/config.js';
import { Group, type Share } from '../../connectors/kafka/client/group.js';
import { Producer } from '../../connectors/kafka/client/producer.js';
import { scansUnder } from '../../plan/tree.js';
import { kafkaTableOf, transactionalIdOf } from './application.js';
import { AsofError } from '../../types/errors.js';
import { type Assignment, assignTasks, type Holdings } from './assignment.js';
import type { Generation } from './committer.js';
import type { Deployment } from './deployment.js';
import type { InstanceContext } from './instance-context.js';
import type { Role, Standing } from './job/roles.js';
import { shapeOf } from './layout.js';
import type { Claim } from './member-claim.js';

/** What the leader tells a member. */
interface Grant extends Assignment {
  /** For each task, the `url` of the member that has it. */
  readonly owners: readonly (string | null)[];
  /** Set if no member has a task, as all their scripts are outdated. */
  readonly isVacant?: boolean;
  /** Those of the claim that it answers. */
  readonly terms?: string;
}

/** A transaction is open only while it is being sent, so this is reached only if every instance dies at that moment. */
const TRANSACTION_TIMEOUT_MS = 60_000;

/** This process in its application's group. */
export class Member {
  /** Absent while it has no tasks. */
  generation: Generation | undefined;
  /** As of the last join: its own tasks, and for each task of the application where its owner listens. */
  tasks: readonly number[] = [];
  owners: readonly (string | null)[] = [];
  role: Role = 'wait';
  /** Whether no member has a task. */
  isVacant = false;
  /** The tasks of which it keeps standby copies. */
  standbys: readonly number[] = [];
  readonly #url: string | undefined;
  readonly #cluster: Cluster;
  readonly #deployment: Deployment;
  readonly #group: Group;
  #generationId = -1;
  #slot = -1;
  #joins = 0;
  #warmUps: readonly number[] = [];

  constructor(context: InstanceContext, url: string | undefined) {
    const { cluster, deployment, editions } = context;
    const { groupId, lead } = deployment.application;
    this.#url = url;
    this.#cluster = cluster;
    this.#deployment = deployment;
    const { sessionTimeoutMs } = lead;
    // A drain has the script of an instance, whose place it must not take.
    const groupInstanceId = editions.drains ? undefined : lead.groupInstanceId;
    this.#group = new Group({
      cluster,
      groupId,
      groupInstanceId,
      sessionTimeoutMs,
      onRebalance: () => context.wake(),
    });
  }

  get mustJoin(): boolean {
    return this.#group.mustJoin;
  }

  /** Kafka has refused a commit. */
  expel(): void {
    this.#group.mustJoin = true;
  }

  /** Asks for a rebalance once the standby copies of the tasks that it is to take over have all caught up. */
  noteWarm(warm: readonly number[]): void {
    if (this.#warmUps.length > 0 && this.#warmUps.every((task) => warm.includes(task))) this.#group.mustJoin = true;
  }

  async join(holdings: Holdings, standing: Standing): Promise<void> {
    const { application } = this.#deployment;
    this.generation = undefined;
    this.#warmUps = [];
    const {
      tasks,
      slot,
      refused,
      role = 'work',
      owners,
      isVacant = false,
      standbys = [],
      warmUps = [],
    } = await this.#requestGrant(holdings, standing);
    if (refused) {
      await this.#group.leave({ forGood: true });
      const problem = `the group '${application.groupId}' has instances of another application, or of an earlier release with another script`;
      throw new AsofError(
        'state',
        `${problem}; stop them first, or give this script a 'pipeline.name' and a group of its own`,
      );
    }
    const { membership } = this.#group;
    this.#generationId = membership.generationId;
    this.#slot = slot;
    this.role = role;
    this.tasks = tasks;
    this.owners = owners;
    this.isVacant = isVacant;
    this.standbys = standbys;
    this.#warmUps = warmUps;
    if (slot >= 0) this.generation = { membership, producer: await this.#takeSlot(slot) };
  }

  /** It cannot run the tasks that it was given, and tells the group why at the next join. */
  decline(): void {
    this.generation = undefined;
    this.tasks = this.standbys = this.#warmUps = [];
    this.expel();
  }

  leave(): Promise<void> {
    return this.#group.leave({ forGood: this.role === 'stop' });
  }

  async #requestGrant(holdings: Holdings, standing: Standing): Promise<Grant> {
    const { taskCount, changelog, application, plan } = this.#deployment;
    const own = {
      shape: shapeOf(this.#deployment),
      standing,
      url: this.#url,
      standbyReplicas: plan.settings.standbyReplicas,
    };
    const terms = JSON.stringify([own, taskCount, changelog.topic.id]);
    const topics = [...new Set(this.#partitions().map(({ topic }) => topic))];
    const isReturning = application.lead.groupInstanceId !== undefined && this.#joins === 0;
    const joins = this.#joins++;
    const claim: Claim = { generation: this.#generationId, slot: this.#slot, ...holdings, ...own, terms, joins };
    const share = await this.#group.join(topics, JSON.stringify(claim), (claims) =>
      this.#assign(claims.map((text) => JSON.parse(text) as Claim)),
    );
    const grant = JSON.parse(share) as Grant;
    // A static member that comes back is given its predecessor's share, with no leader having seen its claim.
    return isReturning && grant.terms !== terms ? this.#requestGrant(holdings, standing) : grant;
  }

  async #assign(claims: readonly Claim[]): Promise<Share[]> {
    const { taskCount } = this.#deployment;
    const assignments = assignTasks(claims, taskCount);
    // A member that has died may have left a transaction open, which would hold up the restore of its tasks until it
    // timed out. Taking its transactional id aborts that at once, and fences it if it is only paused.
    const numbers = Array.from({ length: taskCount }, (_, number) => number);
    if (numbers.some((task) => !claims.some(({ running }) => running.includes(task)))) {
      const vacant = numbers.filter((number) => !assignments.some(({ slot }) => slot === number));
      await Promise.all(vacant.map((slot) => this.#takeSlot(slot)));
    }
    const partitions = this.#partitions();
    const owners = numbers.map(
      (task) => claims.find((_, index) => assignments[index].tasks.includes(task))?.url ?? null,
    );
    const isVacant = assignments.every(({ tasks }) => tasks.length === 0);
    return assignments.map((assignment, index) => ({
      partitions: partitions.filter(({ partition }) => assignment.tasks.includes(partition % taskCount)),
      data: JSON.stringify({ ...assignment, owners, isVacant, terms: claims[index].terms } satisfies Grant),
    }));
  }

  #takeSlot(slot: number): Promise<Producer> {
    const { application, sinks } = this.#deployment;
    const timeoutMs = [...sinks.keys(), application.lead].find(
      (table) => table.transactionTimeoutMs !== undefined,
    )?.transactionTimeoutMs;
    return Producer.start(this.#cluster, {
      id: transactionalIdOf(application, slot),
      timeoutMs: timeoutMs ?? TRANSACTION_TIMEOUT_MS,
    });
  }

  /** Those that are shared out among the tasks. */
  #partitions(): TopicPartition[] {
    const { plan, sources, routes, changelog } = this.#deployment;
    const tables = scansUnder(plan.sinks.map(({ input }) => input)).flatMap((scan) =>
      plan.whole.has(scan) ? [] : (kafkaTableOf(scan, plan) ?? []),
    );
    const topics = new Map(
      tables.flatMap((table) => sources.get(table)?.topics ?? []).map((topic) => [topic.name, topic]),
    );
    for (const { topic: name } of routes.values()) topics.set(name, { ...changelog.topic, name });
    return [...topics.values()].flatMap(partitionsOf);
  }
}
