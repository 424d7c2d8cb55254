// How the state of each kind of step is dealt out to another number of tasks. See docs/stored-format.md for its maps.
import type { Offsets } from '../../../connectors/kafka/client/offsets.js';
import { columnIdsOf, type Environment, type Expr } from '../../../expr/expression.js';
import { fromJavaScript, Unfit } from '../../../formats/objects.js';
import { plainPartOf } from '../../../operators/aggregate/publisher.js';
import { keyFieldsOf, keyValuesOf } from '../../../operators/temporal-join/keys.js';
import type { DimensionNode, PlanNode, ScanNode, TemporalJoinNode } from '../../../plan/nodes.js';
import type { AggregateNode } from '../../../plan/nodes/aggregate.js';
import { type ByKind, dispatch } from '../../../plan/tree.js';
import { toBytes } from '../../../state/byte-string.js';
import type { KeyCodec } from '../../../state/codecs/codec.js';
import { codecFor } from '../../../state/codecs/codecs.js';
import { FLOAT_BYTES } from '../../../state/codecs/ordered-bytes.js';
import { decodeKey } from '../../../state/rows/value-keys.js';
import { mapNameOf, readDefinitions } from '../../../state/stores/definition.js';
import { timeZoneNamed, UTC } from '../../../types/time-zone.js';
import { NOTES_SUFFIX, openBookmarks, positionsMapOf } from '../../../runtime/bookmarks.js';
import { exchangeOf } from '../../../runtime/claim/flow.js';
import { wholeMapOf } from '../../../runtime/completeness.js';
import { placerOf } from '../placer.js';
import type { Deployment } from '../deployment.js';
import { spreadOf, spreadsOf } from '../spreads.js';
import { type Dealer, type EntryPlacer, first, greatest, Immovable, least, type Merge } from './dealer.js';
import { byKeys, dealJoined, dealWaiting, type RowPlacer, type ValuePlacer } from './events.js';

export interface Dealing {
  readonly dealer: Dealer;
  readonly deployment: Deployment;
  readonly env: Environment;
  /** Where the repartition topics end. */
  readonly ends: Offsets;
  /** Of the step's state. */
  readonly name: string;
}

function hashOf(keys: readonly Expr[], { env }: Dealing): ValuePlacer {
  return placerOf({ kind: 'hashed', types: keys.map(({ type }) => type) }, env.timeZone) as ValuePlacer;
}

function keysOf(node: PlanNode, { deployment }: Dealing): readonly Expr[] {
  const placement = deployment.plan.placements.get(node);
  return placement?.kind === 'repartitioned' ? placement.keys : [];
}

/** `maps` says for each how many times come before the step's key. */
async function dealByKey(
  node: PlanNode,
  dealing: Dealing,
  maps: Readonly<Record<string, number>>,
  ...figures: readonly Merge[]
): Promise<void> {
  const { dealer, deployment, name } = dealing;
  const keys = keysOf(node, dealing);
  const [types, place] = [keys.map(({ type }) => type), hashOf(keys, dealing)];
  const valuesOf = (key: string): ReturnType<typeof decodeKey> =>
    node.kind === 'join' ? keyValuesOf(keyFieldsOf(keys), key) : decodeKey(types, toBytes(key), true);
  // A step that is not placed by key has its rows wherever their partitions were read.
  for (const [map, times] of deployment.plan.placements.has(node) ? Object.entries(maps) : [])
    await dealer.deal(`${name}/${map}`, (key, count) => place(valuesOf(key.slice(times * FLOAT_BYTES)), count));
  await dealer.merge(`${name}/progress`, ...figures);
}

const GROUPS = { groups: 0, parts: 0, timers: 1 };

async function dealPublished(node: AggregateNode, dealing: Dealing): Promise<void> {
  const { dealer, env, name } = dealing;
  const definition = (await readDefinitions(dealer.storages[0])).find((each) => each.name === node.publication?.store);
  if (definition === undefined) return;
  const [codec, keys] = [codecFor(definition.key) as KeyCodec<unknown>, keysOf(node, dealing)];
  const [place, zone] = [hashOf(keys, dealing), timeZoneNamed(env.timeZone) ?? UTC];
  const placeFrom =
    (at: number): EntryPlacer =>
    (bytes, count) => {
      // The empty key holds the facts of a store of windows.
      if (bytes === '') return undefined;
      const key = codec.readKey({ bytes, at });
      const parts = keys.length > 1 ? (key as unknown[]) : [key];
      try {
        return place(
          keys.map(({ type }, part) => fromJavaScript(plainPartOf(parts[part], type), type, zone, '')),
          count,
        );
      } catch (error) {
        throw error instanceof Unfit
          ? new Immovable(`the keys of ${definition.name} do not tell their task`, dealer.from)
          : error;
      }
    };
  await dealer.deal(mapNameOf(definition.name), placeFrom(0));
  await dealer.deal(`${name}/closed`, placeFrom(FLOAT_BYTES));
}

const byPartition: EntryPlacer = (key, count) => {
  const partition = /:(\d+)$/.exec(key)?.[1];
  return partition === undefined ? undefined : Number(partition) % count;
};

async function dealScan(node: ScanNode, dealing: Dealing): Promise<void> {
  const { dealer, deployment, ends, name } = dealing;
  const [positions, watermarks] = [positionsMapOf(name), `${name}/watermarks`];
  const exchange = exchangeOf(node);
  if (exchange === undefined) {
    if (node.connector.log === undefined) return stay(dealing);
    for (const map of [positions, watermarks, name + NOTES_SUFFIX]) await dealer.deal(map, byPartition);
    // Each task works it out from the watermarks of the partitions that it now has.
    for (const storage of dealer.later) (await openBookmarks(storage, watermarks)).delete('all');
    return;
  }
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

/** For what only the first task does. */
function stay({ dealer, name }: Dealing): Promise<void> {
  dealer.dealt.add(name);
  return Promise.resolve();
}

/** Refuses a plan whose state cannot be dealt out anew, whatever that holds. The rest of this file relies on it. */
export function refuseImmovable(deployment: Pick<Deployment, 'plan' | 'claim' | 'sources'>, taskCount: number): void {
  const { plan, claim } = deployment;
  const spreads = new Map(spreadsOf(deployment).named);
  for (const { node } of claim.steps) {
    if (node.kind === 'sink' || plan.whole.has(node)) continue;
    // Only its own code knows which of its stores' keys and timers belong to which key of its rows.
    if (node.kind === 'process' && node.keys[0].length > 0)
      throw new Immovable(`the processor ${node.program.name} keeps state under keys of its own choice`, taskCount);
    if (node.kind === 'dimension' && placerOf(spreads.get(node.store), plan.settings.timeZone) === undefined)
      throw new Immovable(
        `${node.table} is joined in place, by a key that is a CHAR or is not JSON, CSV or raw`,
        taskCount,
      );
  }
}

function dimensionPlacerOf({ store }: DimensionNode, { deployment, env }: Dealing): ValuePlacer {
  return placerOf(new Map(spreadsOf(deployment).named).get(store), env.timeZone) as ValuePlacer;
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
  return by(arrival.keys, placerOf(spreadOf(arrival, arrival.keys, deployment), env.timeZone) as ValuePlacer);
}

const NO_STATE = (): Promise<void> => Promise.resolve();

const DEALINGS: ByKind<Dealing, Promise<void>> = {
  scan: dealScan,
  values: (_, dealing) => stay(dealing),
  limit: (_, dealing) => stay(dealing),
  sort: (_, dealing) => stay(dealing),
  process: (_, dealing) => stay(dealing),
  async 'temporal-join'(node, dealing) {
    const events = { ...dealing, columns: node.input.output, place: eventPlacerOf(node, dealing) };
    await dealWaiting(dealing.dealer, events);
    await dealJoined(dealing.dealer, events);
    await dealing.dealer.merge(`${dealing.name}/progress`, least);
  },
  async aggregate(node, dealing) {
    await dealByKey(node, dealing, GROUPS, least);
    await dealPublished(node, dealing);
  },
  window: (node, dealing) => dealByKey(node, dealing, GROUPS, least),
  changes: (node, dealing) => dealByKey(node, dealing, GROUPS, (hasChanged) => hasChanged.includes(true)),
  capture: (node, dealing) => dealByKey(node, dealing, { ...GROUPS, events: 0 }, least, first, first),
  async join(node, dealing) {
    await dealByKey(node, dealing, { left: 0, right: 0, 'left/timers': 1, 'right/timers': 1 }, least);
    if (node.build === undefined) return;
    const [keys, columns] = [node.keys[1 - node.build], node.inputs[1 - node.build].output];
    const hash = hashOf(keys, dealing);
    const place = byKeys(keys, (values) => hash(values, dealing.dealer.to), columns, dealing.env);
    await dealWaiting(dealing.dealer, { ...dealing, columns, place });
  },
  over: (node, dealing) => dealByKey(node, dealing, { rows: 1, partitions: 0, frames: 0, timers: 1 }, greatest, least),
  'top-n': (node, dealing) => dealByKey(node, dealing, { rows: 1, expiries: 1, timers: 2 }, greatest),
  project: NO_STATE,
  filter: NO_STATE,
  unnest: NO_STATE,
  union: NO_STATE,
};

async function dealVersions(node: DimensionNode, dealing: Dealing): Promise<void> {
  const { dealer, name } = dealing;
  const [fields, place] = [keyFieldsOf(node.keys), dimensionPlacerOf(node, dealing)];
  for (const map of [node.store, `${name}/rows`])
    await dealer.deal(map, (key, count) => place(keyValuesOf(fields, key), count));
  await dealer.copy(wholeMapOf(node.store));
  await dealer.merge(`${name}/progress`, least, greatest);
}

export function dealStep(node: PlanNode | DimensionNode, dealing: Dealing): Promise<void> {
  return node.kind === 'dimension' ? dealVersions(node, dealing) : dispatch(DEALINGS, node, dealing);
}
