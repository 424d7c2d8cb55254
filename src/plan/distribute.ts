import { columnExpr, type Expr, sameExpression } from '../expr/expression.js';
import { hasMark, NULL_SAFE, UNPADDED, unmarked, unpadded } from '../expr/key-marks.js';
import type { Distribution, ExchangeNode } from '../operators/exchange/node.js';
import type { PlanNode } from '../operators/node.js';
import type { DimensionNode, TemporalJoinNode } from '../operators/temporal-join/node.js';
import { formatType } from '../types/data-type.js';
import { isLocal } from './logs.js';
import type { ScanNode } from './nodes.js';
import { needsOf } from './operators.js';
import type { Plan } from './plan.js';
import { allNodes, dimensionsUnder, mapInputs, stageOf } from './tree.js';

/** How the keys of a stateful node are spread over the tasks. */
export type Placement =
  /** By the hash of an exchange. */
  | { readonly kind: 'repartitioned'; readonly keys: readonly Expr[] }
  /** By the hash of the record key in this scan's log, as the user has declared. */
  | { readonly kind: 'declared'; readonly keys: readonly Expr[]; readonly scan: ScanNode }
  /** Every task has all of them. */
  | { readonly kind: 'whole' };

/** What each of several tasks runs: the whole plan, over its share of every log. */
export interface TaskPlan extends Plan {
  readonly exchanges: readonly ExchangeNode[];
  /** For each node that keeps state by key. */
  readonly placements: ReadonlyMap<PlanNode | DimensionNode, Placement>;
  /** Where the events of a join with a table that is read whole are known to be. A later step may rely on it. */
  readonly arrivals: ReadonlyMap<TemporalJoinNode, KeyDistribution>;
  /** What every task computes in full. */
  readonly whole: ReadonlySet<PlanNode | DimensionNode>;
  /** Those of them that a task builds anew from files when it starts, and so need no changelog. */
  readonly volatile: ReadonlySet<PlanNode | DimensionNode>;
  /** Scans whose declared placement something relies on. */
  readonly trusted: ReadonlySet<ScanNode>;
}

/** Where rows are known to be. */
type KeyDistribution = Exclude<Placement, { kind: 'whole' }>;

interface Placed {
  readonly node: PlanNode;
  /** Absent if nothing is known of where its rows are. */
  readonly keyed?: KeyDistribution;
}

/** Puts an exchange wherever rows must move to the task of their key. `inPlaceStores` were joined in place so far. */
export function distribute(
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
  const distributor = new Distributor(roots, whole, partitionCountOf, inPlaceStores);
  const sinks = plan.sinks.map((sink) => ({ ...sink, input: distributor.place(sink.input).node }));
  const { exchanges, placements, arrivals, trusted } = distributor;
  return {
    ...plan,
    sinks,
    exchanges,
    placements,
    arrivals,
    whole,
    volatile: withAllUnder(dimensions.filter(isLocal)),
    trusted,
  };
}

class Distributor {
  readonly exchanges: ExchangeNode[] = [];
  readonly placements = new Map<PlanNode | DimensionNode, Placement>();
  readonly arrivals = new Map<TemporalJoinNode, KeyDistribution>();
  readonly trusted = new Set<ScanNode>();
  readonly #joins: readonly TemporalJoinNode[];
  readonly #whole: ReadonlySet<PlanNode | DimensionNode>;
  readonly #partitionCountOf: (scan: ScanNode) => number;
  readonly #inPlaceStores: readonly string[];
  readonly #dimensions = new Map<
    DimensionNode,
    { readonly dimension: DimensionNode; readonly keyed: KeyDistribution }
  >();
  /** So that a node with several readers stays one. */
  readonly #placed = new Map<PlanNode, Placed>();
  /** What the rows of an exchange are named after. */
  readonly #origins = new Map<PlanNode, string>();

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
    if (node.kind === 'scan') return { node, keyed: declaredDistribution(node) };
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
    return { node: placed, keyed: carried(node, inputs.at(0)?.keyed) };
  }

  #placeJoin(node: TemporalJoinNode): Placed {
    let events = this.place(node.input);
    let { dimension } = node;
    if (this.#whole.has(dimension)) {
      this.placements.set(dimension, { kind: 'whole' });
    } else {
      const versions = this.#placeDimension(node.dimension);
      dimension = versions.dimension;
      if (versions.keyed.kind === 'declared' && events.keyed?.kind === 'declared') {
        this.trusted.add(events.keyed.scan).add(versions.keyed.scan);
      } else {
        events = this.#byHash(events, node.keys, `for_${dimension.store}`);
      }
    }
    const placed = { ...node, input: events.node, dimension };
    if (this.#whole.has(dimension) && events.keyed !== undefined) this.arrivals.set(placed, events.keyed);
    return { node: placed, keyed: carried(node, events.keyed) };
  }

  #placeDimension(original: DimensionNode): { dimension: DimensionNode; keyed: KeyDistribution } {
    const known = this.#dimensions.get(original);
    if (known !== undefined) return known;
    let versions = this.place(original.input);
    if (!this.#staysInPlace(original, versions.keyed)) {
      versions = this.#byHash(versions, original.keys, 'versions', original.store);
    }
    const placed = { dimension: { ...original, input: versions.node }, keyed: versions.keyed as KeyDistribution };
    this.#dimensions.set(original, placed);
    this.placements.set(placed.dimension, placed.keyed);
    return placed;
  }

  /** A table that is joined several times is repartitioned, unless its versions are already stored in place. */
  #staysInPlace(dimension: DimensionNode, keyed: KeyDistribution | undefined): boolean {
    const joins = this.#joins.filter((join) => join.dimension === dimension);
    if (joins.length > 1 && !this.#inPlaceStores.includes(dimension.store)) return false;
    // The events of such a join cannot be placed before the table is.
    const upstream = new Set(allNodes(joins.map(({ input }) => input)));
    if (joins.some((join) => upstream.has(join))) return false;
    return joins.every(({ input, keys }) => this.#areAlike(this.place(input).keyed, keys, keyed, dimension.keys));
  }

  /** Whether equal keys are certain to be in partitions of the same number: same bytes, same hash, same count. */
  #areAlike(
    a: KeyDistribution | undefined,
    aKeys: readonly Expr[],
    b: KeyDistribution | undefined,
    bKeys: readonly Expr[],
  ): boolean {
    const shapeOf = (keyed: KeyDistribution | undefined, keys: readonly Expr[]): string | undefined => {
      if (keyed?.kind !== 'declared') return undefined;
      const placedBy = keyed.scan.connector.log?.placedBy;
      const positions = keyed.keys.map((own) => keys.findIndex((key) => sameExpression(unmarked(key), own)));
      if (placedBy === undefined || positions.length !== keys.length || positions.includes(-1)) return undefined;
      // A producer deals out NULL keys as it likes.
      if (keys.some((key) => hasMark(key, NULL_SAFE))) return undefined;
      const { spec, fields } = placedBy;
      const columns = fields.map(({ name, type }) => [spec.name === 'json' ? name : '', formatType(type)]);
      return JSON.stringify([spec, columns, positions, this.#partitionCountOf(keyed.scan)]);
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
    const { keyed } = input;
    const isThere =
      keyed?.kind === 'repartitioned' &&
      keyed.keys.length === keys.length &&
      keyed.keys.every((key, index) => sameExpression(hashedAs(key), hashedAs(keys[index])));
    if (isThere) return input;
    const base = `${origin}_${purpose}`.replace(/\W/g, '_').slice(0, 80);
    let name = base;
    for (let use = 2; this.exchanges.some((exchange) => exchange.name === name); use++) name = `${base}_${use}`;
    const distribution: Distribution = keys.length > 0 ? { kind: 'hash', keys, everywhere } : { kind: 'single' };
    const exchange: ExchangeNode = {
      kind: 'exchange',
      name,
      input: input.node,
      distribution,
      output: input.node.output,
    };
    this.exchanges.push(exchange);
    this.#origins.set(exchange, origin);
    return { node: exchange, keyed: { kind: 'repartitioned', keys } };
  }

  #originOf(node: PlanNode): string {
    const source = stageOf(node).find(({ kind }) => kind === 'scan' || kind === 'exchange');
    return source?.kind === 'scan' ? source.table : ((source && this.#origins.get(source)) ?? 'values');
  }
}

function declaredDistribution(scan: ScanNode): KeyDistribution | undefined {
  const positions = scan.connector.log?.placedBy?.indexes.map((index) => scan.wanted.indexOf(index));
  if (positions === undefined || positions.includes(-1)) return undefined;
  return { kind: 'declared', scan, keys: positions.map((position) => columnExpr(scan.output[position])) };
}

function carried(node: PlanNode, keyed: KeyDistribution | undefined): KeyDistribution | undefined {
  const needs = needsOf(node);
  if (keyed === undefined || needs.carry === undefined) return undefined;
  const keys = keyed.keys.map((key) => {
    const column = needs.carry?.(unmarked(key));
    return column && hashedAs(key, column);
  });
  return keys.every((key) => key !== undefined) ? { ...keyed, keys } : undefined;
}

/** Of a key's marks, only the loss of padding changes its hash. */
function hashedAs(key: Expr, value = unmarked(key)): Expr {
  return hasMark(key, UNPADDED) ? unpadded(value) : value;
}
