import { partitionsOf } from '../../connectors/kafka/client/cluster.js';
import { partitionName } from '../../connectors/kafka/client/config.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import type { TopicWatch } from '../../connectors/kafka/topic-watch.js';
import type { ExchangeNode } from '../../operators/exchange/node.js';
import type { ScanNode } from '../../plan/nodes.js';
import { sourcesOf, stageOf } from '../../plan/tree.js';
import type { Claim } from '../../runtime/claim/claim.js';
import type { JobRecord } from '../../runtime/claim/job-record.js';
import { type Application, kafkaTableOf, repartitionTopicOf } from './application.js';
import { ExchangeFormat } from './exchange-format.js';

interface RoutedPlan {
  readonly application: Application;
  readonly claim: Claim;
  readonly sources: ReadonlyMap<KafkaTable, TopicWatch>;
  readonly taskCount: number;
}

/** What the writers and the readers of one repartition topic agree on. */
export class ExchangeRoute {
  readonly exchange: ExchangeNode;
  readonly topic: string;
  readonly taskCount: number;
  readonly format: ExchangeFormat;
  /** The endless tables behind it. A task reads its own partitions of a `direct` one, and gets rows of any otherwise. */
  readonly sources: { readonly watch: TopicWatch; readonly direct: boolean }[] = [];
  #seen: readonly TopicWatch['topics'][] = [];
  #behind: string[][] = [];

  constructor(exchange: ExchangeNode, topic: string, taskCount: number, watchOf: (scan: ScanNode) => TopicWatch) {
    this.exchange = exchange;
    this.topic = topic;
    this.taskCount = taskCount;
    this.format = new ExchangeFormat(exchange.output, topic);
    const direct = stageOf(exchange.input);
    for (const scan of sourcesOf(exchange)) {
      if (scan.connector.log !== undefined && !scan.connector.bounded)
        this.sources.push({ watch: watchOf(scan), direct: direct.includes(scan) });
    }
  }

  /** The source partitions whose rows can reach a writer. */
  partitionsBehind(writer: number): readonly string[] {
    if (this.sources.some(({ watch }, index) => watch.topics !== this.#seen[index])) {
      this.#seen = this.sources.map(({ watch }) => watch.topics);
      this.#behind = [];
    }
    return (this.#behind[writer] ??= this.sources.flatMap(({ watch, direct }) =>
      watch.topics
        .flatMap(partitionsOf)
        .filter(({ partition }) => !direct || partition % this.taskCount === writer)
        .map(partitionName),
    ));
  }
}

export function routesOf(deployment: RoutedPlan): Map<ExchangeNode, ExchangeRoute> {
  const { application, claim, sources, taskCount } = deployment;
  const watchOf = (scan: ScanNode): TopicWatch =>
    sources.get(kafkaTableOf(scan, claim.plan) as KafkaTable) as TopicWatch;
  const routes = new Map<ExchangeNode, ExchangeRoute>();
  for (const { node, now } of claim.steps) {
    if (node.kind !== 'exchange') continue;
    const topic = repartitionTopicOf(application, now.topic ?? node.name);
    routes.set(node, new ExchangeRoute(node, topic, taskCount, watchOf));
  }
  return routes;
}

/** Lets the routes read the rows of every script that the job records. */
export function learnShapes(routes: ReadonlyMap<ExchangeNode, ExchangeRoute>, claim: Claim, job: JobRecord): void {
  for (const { node, now } of claim.steps) {
    const own = now.shapes?.[0];
    const shapes = job.states.find(({ name }) => name === now.name)?.shapes;
    if (node.kind === 'exchange' && own && shapes) routes.get(node)?.format.learn(own, shapes);
  }
}
