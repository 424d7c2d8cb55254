import { columnExpr, type Expr, sameExpression } from '../../expr/expression.js';
import { hasMark, NULL_SAFE, UNPADDED, unmarked, unpadded } from '../../expr/key-marks.js';
import type { PlanNode } from '../../operators/node.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import { formatType } from '../../types/data-type.js';
import type { ScanNode } from '../nodes.js';
import { needsOf } from '../operators.js';
import type { Plan } from '../plan.js';
import { allNodes, mapInputs, sourcesOf } from '../tree.js';
import { dimensionsUnder, isLocal } from './application.js';
import { Exchange } from './exchange.js';

/** How the keys of a stateful node are spread over the tasks. */
export type Placement =
  /** By the hash of an exchange. */
  | { readonly kind: 'repartitioned'; readonly keys: readonly Expr[] }
  /** By Java's partitioner over the record key of this scan's topic, as the user has declared. */
  | { readonly kind: 'declared'; readonly keys: readonly Expr[]; readonly scan: ScanNode }
  /** Every task has all of them. */
  | { readonly kind: 'whole' };

/** What each task of an application runs: the whole plan, over its share of every topic. */
export interface TaskPlan extends Plan {
  readonly exchanges: readonly Exchange[];
  /** For each node that keeps state by key. */
  readonly placements: ReadonlyMap<PlanNode | DimensionNode, Placement>;
  /** Where the events of a join with a table that is read whole are known to be. A later step may rely on it. */
  readonly arrivals: ReadonlyMap<TemporalJoinNode, Spread>;
  /** What every task computes in full. */
  readonly whole: ReadonlySet<PlanNode | DimensionNode>;
  /** Those of them that a task builds anew from files when it starts, and so need no changelog. */
  readonly volatile: ReadonlySet<PlanNode | DimensionNode>;
  /** Scans whose declared placement something relies on. */
  readonly trusted: ReadonlySet<ScanNode>;
}

type Spread = Exclude<Placement, { kind: 'whole' }>;

interface Placed {
  readonly node: PlanNode;
  /** Absent if nothing is known of where its rows are. */
  readonly spread?: Spread;
}

/** Cuts the plan wherever rows must move to the task of their key. `inPlaceStores` were joined in place so far. */
export function repartition(
  plan: Plan,
  partitionCountOf: (scan: ScanNode) => number,
  inPlaceStores: readonly string[] = [],
): TaskPlan {
  const roots = plan.sinks.map(({ input }) => input);
  const withAllUnder = (dimensions: DimensionNode[]): Set<PlanNode | DimensionNode> => {
    const inputs = dimensions.map(({ input }) => input);
    return new Set([...dimensions, ...dimensionsUnder(inputs), ...allNodes(inputs)]);
  };
  const dimensions = dimensionsUnder(roots);
  const whole = withAllUnder(
    dimensions.filter((each) => each.broadcast === true || each.keys.length === 0 || isLocal(each)),
  );
  const cutter = new Cutter(roots, whole, partitionCountOf, inPlaceStores);
  const sinks = plan.sinks.map((sink) => ({ ...sink, input: cutter.place(sink.input).node }));
  const { exchanges, placements, arrivals, trusted } = cutter;
  return {
    ...plan,
    sinks: [...sinks, ...exchanges.map(({ sink }) => sink)],
    exchanges,
    placements,
    arrivals,
    whole,
    volatile: withAllUnder(dimensions.filter(isLocal)),
    trusted,
  };
}

class Cutter {
  readonly exchanges: Exchange[] = [];
  readonly placements = new Map<PlanNode | DimensionNode, Placement>();
  readonly arrivals = new Map<TemporalJoinNode, Spread>();
  readonly trusted = new Set<ScanNode>();
  readonly #joins: readonly TemporalJoinNode[];
  readonly #whole: ReadonlySet<PlanNode | DimensionNode>;
  readonly #partitionCountOf: (scan: ScanNode) => number;
  readonly #inPlaceStores: readonly string[];
  readonly #dimensions = new Map<DimensionNode, { readonly dimension: DimensionNode; readonly spread: Spread }>();
  /** So that a node with several readers stays one. */
  readonly #placed = new Map<PlanNode, Placed>();
  /** What the rows of an exchange's scan are named after. */
  readonly #origins = new Map<ScanNode, string>();

  constructor(
    roots: readonly PlanNode[],
    whole: ReadonlySet<PlanNode | DimensionNode>,
    partitionCountOf: (scan: ScanNode) => number,
    inPlaceStores: readonly string[],
  ) {
    this.#inPlaceStores = inPlaceStores;
    this.#joins = allNodes(roots).filter((node) => node.kind === 'temporal-join');
    this.#whole = whole;
    this.#partitionCountOf = partitionCountOf;
  }

  place(node: PlanNode): Placed {
    const placed = this.#placed.get(node) ?? this.#place(node);
    this.#placed.set(node, placed);
    return placed;
  }

  #place(node: PlanNode): Placed {
    if (node.kind === 'scan') return { node, spread: declaredSpread(node) };
    if (node.kind === 'temporal-join') return this.#placeJoin(node);
    const { keys, everywhere } = needsOf(node);
    const inputs: Placed[] = [];
    const placed = mapInputs(node, (input) => {
      const own = this.place(input);
      inputs.push(
        keys === undefined ? own : this.#byHash(own, keys[inputs.length], `for_${node.kind}`, undefined, everywhere),
      );
      return inputs[inputs.length - 1].node;
    });
    if (keys !== undefined) this.placements.set(placed, { kind: 'repartitioned', keys: keys[0] });
    return { node: placed, spread: carried(node, inputs.at(0)?.spread) };
  }

  #placeJoin(node: TemporalJoinNode): Placed {
    let events = this.place(node.input);
    let { dimension } = node;
    if (this.#whole.has(dimension)) {
      this.placements.set(dimension, { kind: 'whole' });
    } else {
      const versions = this.#placeDimension(node.dimension);
      dimension = versions.dimension;
      if (versions.spread.kind === 'declared' && events.spread?.kind === 'declared') {
        this.trusted.add(events.spread.scan).add(versions.spread.scan);
      } else {
        events = this.#byHash(events, node.keys, `for_${dimension.store}`);
      }
    }
    const placed = { ...node, input: events.node, dimension };
    if (this.#whole.has(dimension) && events.spread !== undefined) this.arrivals.set(placed, events.spread);
    return { node: placed, spread: carried(node, events.spread) };
  }

  #placeDimension(original: DimensionNode): { dimension: DimensionNode; spread: Spread } {
    const known = this.#dimensions.get(original);
    if (known !== undefined) return known;
    let versions = this.place(original.input);
    if (!this.#staysInPlace(original, versions.spread)) {
      versions = this.#byHash(versions, original.keys, 'versions', original.store);
    }
    const placed = { dimension: { ...original, input: versions.node }, spread: versions.spread as Spread };
    this.#dimensions.set(original, placed);
    this.placements.set(placed.dimension, placed.spread);
    return placed;
  }

  /** A table that is joined several times is repartitioned, unless its versions are already stored in place. */
  #staysInPlace(dimension: DimensionNode, spread: Spread | undefined): boolean {
    const joins = this.#joins.filter((join) => join.dimension === dimension);
    if (joins.length > 1 && !this.#inPlaceStores.includes(dimension.store)) return false;
    // The events of such a join cannot be placed before the table is.
    const upstream = new Set(allNodes(joins.map(({ input }) => input)));
    if (joins.some((join) => upstream.has(join))) return false;
    return joins.every(({ input, keys }) => this.#areAlike(this.place(input).spread, keys, spread, dimension.keys));
  }

  /** Whether equal keys are certain to be in partitions of the same number: same bytes, same hash, same count. */
  #areAlike(a: Spread | undefined, aKeys: readonly Expr[], b: Spread | undefined, bKeys: readonly Expr[]): boolean {
    const shapeOf = (spread: Spread | undefined, keys: readonly Expr[]): string | undefined => {
      if (spread?.kind !== 'declared') return undefined;
      const placedBy = spread.scan.connector.log?.placedBy;
      const positions = spread.keys.map((own) => keys.findIndex((key) => sameExpression(unmarked(key), own)));
      if (placedBy === undefined || positions.length !== keys.length || positions.includes(-1)) return undefined;
      // A producer deals out NULL keys as it likes.
      if (keys.some((key) => hasMark(key, NULL_SAFE))) return undefined;
      const { spec, fields } = placedBy;
      const columns = fields.map(({ name, type }) => [spec.name === 'json' ? name : '', formatType(type)]);
      return JSON.stringify([spec, columns, positions, this.#partitionCountOf(spread.scan)]);
    };
    const shape = shapeOf(a, aKeys);
    return shape !== undefined && shape === shapeOf(b, bKeys);
  }

  #byHash(
    input: Placed,
    keys: readonly Expr[],
    purpose: string,
    origin = this.#originOf(input.node),
    everywhere?: Expr,
  ): Placed {
    const { spread } = input;
    const isThere =
      spread?.kind === 'repartitioned' &&
      spread.keys.length === keys.length &&
      spread.keys.every((key, index) => sameExpression(hashedAs(key), hashedAs(keys[index])));
    if (isThere) return input;
    const base = `${origin}_${purpose}`.replace(/\W/g, '_').slice(0, 80);
    let name = base;
    for (let use = 2; this.exchanges.some((exchange) => exchange.name === name); use++) name = `${base}_${use}`;
    const exchange = new Exchange(name, input.node, keys, everywhere);
    this.exchanges.push(exchange);
    this.#origins.set(exchange.scan, origin);
    return { node: exchange.scan, spread: { kind: 'repartitioned', keys } };
  }

  #originOf(node: PlanNode): string {
    const scan = sourcesOf(node).at(0);
    return scan === undefined ? 'values' : (this.#origins.get(scan) ?? scan.table);
  }
}

function declaredSpread(scan: ScanNode): Spread | undefined {
  const positions = scan.connector.log?.placedBy?.indexes.map((index) => scan.wanted.indexOf(index));
  if (positions === undefined || positions.includes(-1)) return undefined;
  return { kind: 'declared', scan, keys: positions.map((position) => columnExpr(scan.output[position])) };
}

function carried(node: PlanNode, spread: Spread | undefined): Spread | undefined {
  const needs = needsOf(node);
  if (spread === undefined || needs.carry === undefined) return undefined;
  const keys = spread.keys.map((key) => {
    const column = needs.carry?.(unmarked(key));
    return column && hashedAs(key, column);
  });
  return keys.every((key) => key !== undefined) ? { ...spread, keys } : undefined;
}

/** Of a key's marks, only the loss of padding changes its hash. */
function hashedAs(key: Expr, value = unmarked(key)): Expr {
  return hasMark(key, UNPADDED) ? unpadded(value) : value;
}
