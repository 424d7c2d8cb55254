import type { TopicInfo } from '../../connectors/kafka/client/cluster.js';
import type { Application } from './application.js';
import type { TaskPlan } from '../../plan/distribute.js';
import type { Plan } from '../../plan/plan.js';
import type { SharedTasks } from '../../backends/provider.js';
import type { ExchangeNode } from '../../operators/exchange/node.js';
import type { Claim } from '../../runtime/claim/claim.js';
import { ExchangeRoute } from './exchange-route.js';
import { type Edition, JobLog } from './job/job-log.js';
import type { WatchedTopics } from './watched-topics.js';

export interface Changelog {
  /** With only the partitions that tasks use. */
  readonly topic: TopicInfo;
  /** How long compaction keeps a delete, and so how old a local copy may be and still learn of all of them. */
  readonly deleteRetentionMs: number;
}

/** What tasks need of a deployment. Each thread has its own. */
export interface TaskDeployment extends WatchedTopics {
  readonly application: Application;
  readonly plan: TaskPlan;
  readonly claim: Claim;
  /** The internal topics may have more partitions. */
  readonly taskCount: number;
  readonly changelog: Changelog;
  /** Present if the tasks' state is in a shared back end. */
  readonly shared?: SharedTasks | undefined;
  readonly routes: ReadonlyMap<ExchangeNode, ExchangeRoute>;
}

/** An application's plan, fitted to the topics as they are. */
export interface Deployment extends TaskDeployment {
  /** As the script has it, before it was fitted to the state. */
  readonly written: Plan;
  /** The one of this script. */
  readonly edition: Edition;
  readonly jobLog: JobLog;
}

export function withTaskCount(changelog: Changelog, count: number): Changelog {
  return { ...changelog, topic: { ...changelog.topic, leaders: changelog.topic.leaders.slice(0, count) } };
}
