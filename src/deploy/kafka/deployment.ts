import type { TopicInfo } from '../../connectors/kafka/client/cluster.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import { TopicWatch } from '../../connectors/kafka/topic-watch.js';
import type { Application } from './application.js';
import type { TaskPlan } from '../../plan/distribute.js';
import type { Plan } from '../../plan/plan.js';
import type { SharedTasks } from '../../backends/provider.js';
import type { ExchangeNode } from '../../operators/exchange/node.js';
import type { Claim } from '../../runtime/claim/claim.js';
import { ExchangeRoute } from './exchange-route.js';
import { type Edition, JobLog } from './job/job-log.js';

export interface Changelog {
  /** With only the partitions that tasks use. */
  readonly topic: TopicInfo;
  /** How long compaction keeps a delete, and so how old a local copy may be and still learn of all of them. */
  readonly deleteRetentionMs: number;
}

/** An application's plan, fitted to the topics as they are. */
export interface Deployment {
  readonly application: Application;
  readonly plan: TaskPlan;
  /** As the script has it, before it was fitted to the state. */
  readonly written: Plan;
  readonly claim: Claim;
  /** The one of this script. */
  readonly edition: Edition;
  readonly jobLog: JobLog;
  /** The internal topics may have more partitions. */
  readonly taskCount: number;
  readonly changelog: Changelog;
  /** Present if the tasks' state is in a shared back end. */
  readonly shared?: SharedTasks;
  readonly routes: ReadonlyMap<ExchangeNode, ExchangeRoute>;
  readonly sources: ReadonlyMap<KafkaTable, TopicWatch>;
  readonly sinks: ReadonlyMap<KafkaTable, TopicWatch>;
  readonly deadLetters: ReadonlyMap<KafkaTable, TopicInfo>;
}

export function withTaskCount(changelog: Changelog, count: number): Changelog {
  return { ...changelog, topic: { ...changelog.topic, leaders: changelog.topic.leaders.slice(0, count) } };
}
