import { unmarked } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import type { Distribution } from '../../operators/exchange/node.js';
import type { Plan } from '../../plan/plan.js';
import { applicationOf, changelogTopicOf, jobTopicOf, repartitionTopicOf } from './application.js';
import { distribute } from '../../plan/distribute.js';

/** How a plan is spread over Kafka, or nothing if it runs in one process. It asks no broker. */
export function explainApplication(plan: Plan): string[] {
  const application = applicationOf(plan);
  if (application === undefined) return [];
  const { exchanges, placements } = distribute(plan, () => 1);
  const dimensions = [...placements].flatMap(([node, { kind }]) => {
    if (node.kind !== 'dimension' || kind === 'repartitioned') return [];
    return kind === 'whole'
      ? `${node.table}: read whole by every task`
      : `${node.table}: joined in place, if its topic has as many partitions as that of the events`;
  });
  const lines = [
    `group: ${application.groupId}`,
    `state: topic ${changelogTopicOf(application)}`,
    `job: topic ${jobTopicOf(application)}`,
    ...exchanges.map(
      ({ name, distribution }) =>
        `repartition ${describeDistribution(distribution)}: topic ${repartitionTopicOf(application, name)}`,
    ),
    ...dimensions,
  ];
  return [[`Kafka application ${application.id}`, ...lines].join('\n   ')];
}

/** These words are stored. */
export function describeDistribution(distribution: Distribution): string {
  if (distribution.kind !== 'hash') return 'to one task';
  return `by ${distribution.keys.map((key) => formatExpression(unmarked(key))).join(', ')}`;
}
