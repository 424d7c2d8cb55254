import { KafkaConnector } from '../../connectors/kafka/connector.js';
import { type KafkaTable, TOPIC_NAME } from '../../connectors/kafka/table.js';
import { flowsThroughLogs, isLocal, leadOf } from '../../plan/logs.js';
import { scriptError } from '../../types/errors.js';
import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import type { Plan } from '../../plan/plan.js';
import { dimensionsUnder, scansUnder } from '../../plan/tree.js';

/** Who a plan is on Kafka: what its instances share, and what `asof reset` removes. */
export interface Application {
  /** Begins the names of its internal topics. */
  readonly id: string;
  readonly groupId: string;
  readonly transactionalIdPrefix: string;
  /** The source whose connection properties are used. */
  readonly lead: KafkaTable;
  /** Whether the script gives no name, so that one was made from its topics. Such a script may not run. */
  readonly isNameDerived: boolean;
}

/** Leaves room in a topic's name for what follows the id. */
const ID_CHARS_MAX = 150;

export function kafkaTableOf(node: ScanNode | SinkNode, plan: Plan): KafkaTable | undefined {
  const connector = plan.connectors.get(node.connector.id);
  return connector instanceof KafkaConnector ? connector.table : undefined;
}

/** Why the plan cannot be spread over processes although it runs from Kafka to Kafka, if that is so. */
export function obstacleOf(plan: Plan): string | undefined {
  const roots = plan.sinks.map(({ input }) => input);
  const single = plan.sinks.find(({ connector }) => connector.hasOneWriter);
  if (single !== undefined) return `it writes ${single.name} to ${single.connector.description}`;
  const local = new Set(
    scansUnder(
      dimensionsUnder(roots)
        .filter(isLocal)
        .map(({ input }) => input),
    ),
  );
  const foreign = scansUnder(roots).find(
    (scan) =>
      scan.connector.log === undefined && !(scan.connector.replayable && (scan.connector.bounded || local.has(scan))),
  );
  return foreign && `it follows ${foreign.table} (${foreign.connector.description})`;
}

export function applicationOf(plan: Plan): Application | undefined {
  const application = obstacleOf(plan) === undefined ? identityOf(plan) : undefined;
  if (application === undefined) return undefined;
  const { id } = application;
  if (TOPIC_NAME.test(id) && id.length <= ID_CHARS_MAX && !/^\.+$/.test(id)) return application;
  const rule = `at most ${ID_CHARS_MAX} letters, digits, '.', '_' and '-'`;
  const name = plan.settings.pipelineName ?? application.groupId;
  throw scriptError(`'${name}' cannot begin the names of this application's topics; SET 'pipeline.name' to ${rule}`);
}

/** The application that the plan would be, did it not have to run in one process. */
export function obstructedApplicationOf(plan: Plan): Application | undefined {
  return obstacleOf(plan) === undefined ? undefined : identityOf(plan);
}

/** Two scripts between the same topics would share a derived name, and each would do a part of the other's work. */
export function requireName({ id, isNameDerived }: Application): void {
  if (!isNameDerived) return;
  throw scriptError(
    `a Kafka application needs a name; add SET 'pipeline.name' = 'NAME'. If this script has run without one, NAME must be ${id} for it to go on`,
  );
}

function identityOf(plan: Plan): Application | undefined {
  const leadScan = leadOf(plan);
  const lead = leadScan && kafkaTableOf(leadScan, plan);
  if (lead === undefined || !flowsThroughLogs(plan)) return undefined;
  const sinks = plan.sinks.flatMap((sink) => kafkaTableOf(sink, plan) ?? []);
  const given = plan.settings.pipelineName ?? lead.groupId;
  const topicsOf = ({ topics, name }: KafkaTable): string => (topics instanceof RegExp ? name : topics.join('-'));
  const name = given ?? `asof-${topicsOf(lead)}-to-${sinks.map(topicsOf).sort().join('-')}`;
  return {
    // Flink's jobs are often named in words.
    id: name.replaceAll(' ', '_'),
    groupId: lead.groupId ?? name,
    transactionalIdPrefix:
      sinks.find((sink) => sink.transactionalIdPrefix !== undefined)?.transactionalIdPrefix ?? name,
    lead,
    isNameDerived: given === undefined,
  };
}

export function changelogTopicOf({ id }: Application): string {
  return `${id}-state-changelog`;
}

/** Holds what all tasks share. */
export function jobTopicOf({ id }: Application): string {
  return `${id}-job-changelog`;
}

/** A slot is below the number of tasks, and no two members hold the same. */
export function transactionalIdOf({ transactionalIdPrefix }: Application, slot: number): string {
  return `${transactionalIdPrefix}-${slot}`;
}

/** An exchange's name has no hyphen, so the application is all that comes before the last two parts. */
export function repartitionTopicOf({ id }: Application, exchange: string): string {
  return `${id}-${exchange}-repartition`;
}

export function isRepartitionTopicOf({ id }: Application, topic: string): boolean {
  return /^(.*)-\w+-repartition$/.exec(topic)?.[1] === id;
}

export function isInternalTopicOf(application: Application, topic: string): boolean {
  return (
    [changelogTopicOf(application), jobTopicOf(application)].includes(topic) || isRepartitionTopicOf(application, topic)
  );
}
