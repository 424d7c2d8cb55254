// Where each key belongs among another number of tasks. Each operator deals its own state out by that.
import type { Offsets } from '../../../connectors/kafka/client/offsets.js';
import { columnIdsOf, type Environment, type Expr } from '../../../expr/expression.js';
import { fromJavaScript, Unfit } from '../../../formats/objects.js';
import type { ExchangeNode } from '../../../operators/exchange/node.js';
import type { PlanNode } from '../../../operators/node.js';
import { type Dealer, type EntryPlacer, Immovable } from '../../../operators/passes/dealer.js';
import { byKeys, type RowPlacer, stayInFirstTask, type ValuePlacer } from '../../../operators/passes/rescale.js';
import type { DimensionNode, TemporalJoinNode } from '../../../operators/temporal-join/node.js';
import type { ScanNode } from '../../../plan/nodes.js';
import { stateOf } from '../../../plan/operators.js';
import { NOTES_SUFFIX, openBookmarks, positionsMapOf } from '../../../runtime/bookmarks.js';
import { wholeMapOf } from '../../../runtime/completeness.js';
import type { DataType } from '../../../types/data-type.js';
import { timeZoneNamed, UTC } from '../../../types/time-zone.js';
import type { Value } from '../../../types/value.js';
import type { Deployment } from '../deployment.js';
import { placerOf } from '../placer.js';
import { distributionOf, distributionsOf } from '../distributions.js';

export interface Dealing {
  readonly dealer: Dealer;
  readonly deployment: Deployment;
  readonly env: Environment;
  /** Where the repartition topics end. */
  readonly ends: Offsets;
  /** Of the step's state. */
  readonly name: string;
}

const byPartition: EntryPlacer = (key, count) => {
  const partition = /:(\d+)$/.exec(key)?.[1];
  return partition === undefined ? undefined : Number(partition) % count;
};

async function dealScan(node: ScanNode, dealing: Dealing): Promise<void> {
  const { dealer, name } = dealing;
  if (node.connector.log === undefined) return stayInFirstTask(node, dealing);
  const watermarks = `${name}/watermarks`;
  for (const map of [positionsMapOf(name), watermarks, name + NOTES_SUFFIX]) await dealer.deal(map, byPartition);
  // Each task works it out from the watermarks of the partitions that it now has.
  for (const storage of dealer.later) (await openBookmarks(storage, watermarks)).delete('all');
}

async function dealExchange(exchange: ExchangeNode, { dealer, deployment, ends, name }: Dealing): Promise<void> {
  const positions = positionsMapOf(name);
  dealer.dealt.add(positions);
  const before = await Promise.all(dealer.earlier.map((storage) => openBookmarks(storage, positions)));
  const watermark = Math.min(...before.map((each) => (each.get('watermark') as number | undefined) ?? -Infinity));
  for (const [task, storage] of dealer.later.entries()) {
    const bookmarks = await openBookmarks(storage, positions);
    for (const each of bookmarks.names()) bookmarks.delete(each);
    bookmarks.set('position', ends.get(`${deployment.routes.get(exchange)?.topic}:${task}`) ?? 0);
    if (watermark > -Infinity) bookmarks.set('watermark', watermark);
  }
}

/** Refuses a plan whose state cannot be dealt out anew, whatever that holds. The rest of this file relies on it. */
export function refuseImmovable(deployment: Pick<Deployment, 'plan' | 'claim' | 'sources'>, taskCount: number): void {
  const { plan, claim } = deployment;
  const distributions = new Map(distributionsOf(deployment).named);
  for (const { node } of claim.steps) {
    if (node.kind === 'sink' || plan.whole.has(node)) continue;
    const reason = stateOf(node)?.whyImmovable(node);
    if (reason !== undefined) throw new Immovable(reason, taskCount);
    if (node.kind === 'dimension' && placerOf(distributions.get(node.store), plan.settings.timeZone) === undefined)
      throw new Immovable(
        `${node.table} is joined in place, by a key that is a CHAR or is not JSON, CSV or raw`,
        taskCount,
      );
  }
}

function dimensionPlacerOf({ store }: DimensionNode, { deployment, env }: Dealing): ValuePlacer {
  return placerOf(new Map(distributionsOf(deployment).named).get(store), env.timeZone) as ValuePlacer;
}

/** Where a join's table is read whole, its events matter only to later steps that take them to be placed already. */
function eventPlacerOf(node: TemporalJoinNode, dealing: Dealing): RowPlacer {
  const { dealer, deployment, env } = dealing;
  const { whole, trusted, arrivals } = deployment.plan;
  const columns = node.input.output;
  const by = (keys: readonly Expr[], place: ValuePlacer): RowPlacer =>
    byKeys(keys, (values) => place(values, dealer.to), columns, env);
  if (!whole.has(node.dimension)) return by(node.keys, dimensionPlacerOf(node.dimension, dealing));
  const arrival = arrivals.get(node);
  // No later step can go by a column that the events no longer have.
  const isAtHand = (key: Expr): boolean => [...columnIdsOf(key)].every((id) => columns.some((each) => each.id === id));
  if (!arrival?.keys.every(isAtHand) || (arrival.kind === 'declared' && !trusted.has(arrival.scan)))
    return ({ length }, task) => Array.from({ length }, () => task % dealer.to);
  return by(arrival.keys, placerOf(distributionOf(arrival, arrival.keys, deployment), env.timeZone) as ValuePlacer);
}

function valueOf(plain: unknown, type: DataType, { timeZone }: Environment): Value | undefined {
  try {
    return fromJavaScript(plain, type, timeZoneNamed(timeZone) ?? UTC, '');
  } catch (error) {
    if (error instanceof Unfit) return undefined;
    throw error;
  }
}

export async function dealStep(node: PlanNode | DimensionNode, dealing: Dealing): Promise<void> {
  if (node.kind === 'scan') return dealScan(node, dealing);
  if (node.kind === 'exchange') return dealExchange(node, dealing);
  const { dealer, deployment, env, name } = dealing;
  const placement = node.kind === 'dimension' ? undefined : deployment.plan.placements.get(node);
  await stateOf(node)?.rescale(node, {
    dealer,
    env,
    name,
    keys: placement && (placement.kind === 'repartitioned' ? placement.keys : []),
    hashOf: (keys) => placerOf({ kind: 'hashed', types: keys.map(({ type }) => type) }, env.timeZone) as ValuePlacer,
    versionPlacerOf: (dimension) => dimensionPlacerOf(dimension, dealing),
    eventPlacerOf: (join) => eventPlacerOf(join, dealing),
    valueOf: (plain, type) => valueOf(plain, type, env),
  });
  if (node.kind === 'dimension') await dealer.copy(wholeMapOf(node.store));
}
