import { deleteTopics } from '../../../connectors/kafka/client/admin.js';
import type { Cluster } from '../../../connectors/kafka/client/cluster.js';
import { repartitionTopicOf } from '../application.js';
import { AsofError } from '../../../types/errors.js';
import type { Deployment } from '../deployment.js';
import { canWorkBeside, fitScript } from './fit-script.js';
import type { Edition } from './job-log.js';
import type { Standing } from './roles.js';

/** How this process's script stands to the latest, which other instances may have brought since it started. */
export class Editions {
  /** Whether this process is to drain the application. */
  readonly drains: boolean;
  readonly #cluster: Cluster;
  readonly #deployment: Deployment;

  constructor(cluster: Cluster, deployment: Deployment, drains: boolean) {
    this.#cluster = cluster;
    this.#deployment = deployment;
    this.drains = drains;
  }

  get latest(): Edition {
    return this.#deployment.jobLog.state.edition ?? this.#deployment.edition;
  }

  get standing(): Standing {
    const { jobLog, edition, plan, taskCount } = this.#deployment;
    const { latest } = this;
    // An edit may have been taken back and made again.
    const { revision } =
      edition.groupId === latest.groupId && canWorkBeside(edition.job, latest.job) ? latest : edition;
    const wanted = this.drains ? undefined : plan.settings.taskCount;
    return {
      job: jobLog.topic.id,
      revision,
      floor: latest.floor,
      wantedTasks: wanted === taskCount ? undefined : wanted,
      drains: this.drains,
    };
  }

  get isOutdated(): boolean {
    const { revision, floor } = this.standing;
    return revision < floor;
  }

  /** Whether the application has another number of tasks by now, so that this deployment is of no more use. */
  get isRescaled(): boolean {
    return this.#deployment.jobLog.state.taskCount !== this.#deployment.taskCount;
  }

  /**
   * Whether this very script has become the latest again since `standing`, as when an edit is taken back. Its state
   * may have been made anew meanwhile, so it takes a new deployment to work.
   */
  async hasReturnedSince({ revision }: Standing): Promise<boolean> {
    const { application, written: plan, sources, jobLog } = this.#deployment;
    const state = await jobLog.refresh('stable');
    const { latest } = this;
    if (latest.revision <= revision) return false;
    try {
      const script = { cluster: this.#cluster, application, plan, sources };
      return (await fitScript(script, state, { record: latest.job })).edition === latest;
    } catch (error) {
      if (error instanceof AsofError && error.code === 'state') return false;
      throw error;
    }
  }

  /** To be called before tasks work. False if they must not, as an edit has come first. */
  async beginWork(): Promise<boolean> {
    const { jobLog } = this.#deployment;
    while (!this.isOutdated && jobLog.state.isDrained) await jobLog.propose({ isDrained: false });
    if (this.isOutdated) return false;
    await this.#deleteRetiredTopics();
    return true;
  }

  /** Whether only earlier scripts had that repartition topic, so that it may be gone. */
  isRetired(topic: string): boolean {
    return this.#retiredTopics.includes(topic);
  }

  get #retiredTopics(): string[] {
    return this.latest.retiredTopics.map((name) => repartitionTopicOf(this.#deployment.application, name));
  }

  async #deleteRetiredTopics(): Promise<void> {
    const names = this.#retiredTopics;
    if (names.length === 0) return;
    const left = await this.#cluster.topics(names);
    await deleteTopics(
      this.#cluster,
      left.map(({ name }) => name),
    );
  }
}
