import { type Expr, sameExpression } from '../../expr/expression.js';
import { losesPadding, unmarked } from '../../expr/key-marks.js';
import { kafkaTableOf } from './application.js';
import type { Placement } from '../../plan/distribute.js';
import type { StoreDistribution, StoreDistributions } from '../../runtime/queries/distribution.js';
import type { Deployment } from './deployment.js';

type Placed = Pick<Deployment, 'plan' | 'sources'>;

/** Those that spell a key from their settings alone, with no schema registry. */
const PLAIN_FORMATS = ['json', 'csv', 'tsv', 'raw'];

/** Where the plan puts the keys of its stores. */
export function distributionsOf(deployment: Placed): StoreDistributions {
  const { placements, whole } = deployment.plan;
  const named = new Map<string, StoreDistribution>();
  let others: StoreDistribution | undefined;
  for (const [node, placement] of [...placements, ...Array.from(whole, (each) => [each, { kind: 'whole' }] as const)]) {
    const distribution = distributionOf(placement, node.kind === 'dimension' ? node.keys : undefined, deployment);
    if (distribution === undefined) continue;
    if (node.kind === 'dimension') named.set(node.store, distribution);
    else if (node.kind === 'aggregate' && node.publication) named.set(node.publication.store, distribution);
    else if (node.kind === 'process' && distribution.kind === 'hashed') others ??= { ...distribution, likely: true };
  }
  return { named: [...named], others };
}

/** `keys` are the values that a row is to be placed by, where they are those of its record's key. */
export function distributionOf(
  placement: Placement,
  keys: readonly Expr[] | undefined,
  { plan, sources }: Placed,
): StoreDistribution | undefined {
  if (placement.kind === 'whole') return placement;
  if (placement.kind === 'repartitioned') return { kind: 'hashed', types: placement.keys.map(({ type }) => type) };
  const table = kafkaTableOf(placement.scan, plan);
  const topicPartitions = table && sources.get(table)?.topics[0].leaders.length;
  if (keys === undefined || table?.key === undefined || topicPartitions === undefined) return undefined;
  // A key that is stored without its padding does not tell the bytes of its record's key.
  if (!PLAIN_FORMATS.includes(table.key.spec.name) || keys.some(losesPadding)) return undefined;
  const parts = placement.keys.map((own) => keys.findIndex((key) => sameExpression(unmarked(key), own)));
  return { kind: 'keyed', format: table.key.spec, fields: table.key.fields, parts, topicPartitions };
}
