import { columnExpr, columnIdsOf, type Expr } from '../../expr/expression.js';
import { joinReadsOf } from '../../operators/join/node.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { orderingReadsOf } from '../../operators/order/planning.js';
import { computedOf, passed, project } from '../../operators/project/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { assert } from '../../types/errors.js';
import type { Planning } from '../bind/binder.js';
import type { ConnectorRef } from '../connectors.js';
import type { ScanNode, SinkNode } from '../nodes.js';
import { definitionOf } from '../operators.js';
import { type ByKind, dispatch, type NodeOf } from '../tree.js';
import { exprsOf } from '../../operators/aggregate/aggregates.js';
import { readsOf } from '../../operators/order/over-rules.js';

/** Columns that stay though nothing reads them. */
export interface KeptColumns {
  readonly ofDimensions: boolean;
  /** Of the rows that may wait in a temporal join. */
  readonly ofEvents: boolean;
  /** Of the rows that a window may set aside. */
  readonly ofLateRows?: boolean;
}

/**
 * Drops every column that nothing reads, down to what scans decode and dimensions store. A pruned node gives at least
 * the columns that are needed of it.
 */
export function pruneColumns(sinks: readonly SinkNode[], planning: Planning, kept: KeptColumns): SinkNode[] {
  const shared = new SharedNeeds(planning, kept);
  // Scans of one table and joins with one dimension must agree, so passes repeat until none of them asks for more.
  for (;;) {
    shared.startPass();
    const pruned = sinks.map((sink) => ({ ...sink, input: pruneTo(sink.input, sink.input.output, shared) }));
    if (!shared.grew) return pruned;
  }
}

/** What is asked of the things that several nodes share. */
class SharedNeeds {
  grew = false;
  readonly planning: Planning;
  readonly kept: KeptColumns;
  readonly #stores = new Set<string>();
  readonly #indexes = new Map<ConnectorRef | DimensionNode, Set<number>>();
  readonly #metadata = new Map<ConnectorRef, Map<string, PlanColumn>>();
  readonly #dimensions = new Map<DimensionNode, DimensionNode>();

  constructor(planning: Planning, kept: KeptColumns) {
    this.planning = planning;
    this.kept = kept;
  }

  startPass(): void {
    this.grew = false;
    this.#dimensions.clear();
    this.#stores.clear();
  }

  /** Whether an aggregation is to fill this store for queries: of several that have its name, the first. */
  publishes(store: string): boolean {
    return this.kept.ofDimensions && this.#stores.size < this.#stores.add(store).size;
  }

  /** Adds to the columns that are asked of `owner`, and gives them all, ascending. */
  indexes(owner: ConnectorRef | DimensionNode, asked: readonly number[]): number[] {
    const all = this.#indexes.get(owner) ?? new Set();
    this.#indexes.set(owner, all);
    for (const index of asked) {
      this.grew ||= !all.has(index);
      all.add(index);
    }
    return [...all].sort((a, b) => a - b);
  }

  metadata(connector: ConnectorRef, asked: readonly (readonly [string, PlanColumn])[]): [string, PlanColumn][] {
    const all = this.#metadata.get(connector) ?? new Map<string, PlanColumn>();
    this.#metadata.set(connector, all);
    for (const [key, column] of asked) {
      this.grew ||= !all.has(key);
      all.set(key, column);
    }
    return [...all];
  }

  /** The pruned dimension, and the indexes that its stored columns had before. */
  dimension(dimension: DimensionNode, asked: readonly number[]): { pruned: DimensionNode; kept: number[] } {
    const kept = this.indexes(dimension, this.kept.ofDimensions ? [...dimension.stored.keys()] : asked);
    let pruned = this.#dimensions.get(dimension);
    if (pruned === undefined) {
      const { keys, time, end, splitRank } = dimension;
      const stored = kept.map((index) => dimension.stored[index]);
      const needed = reading(idsOf(stored), [...keys, time, end, splitRank]);
      pruned = { ...dimension, stored, input: prune(dimension.input, needed, this) };
      this.#dimensions.set(dimension, pruned);
    }
    return { pruned, kept };
  }
}

type Ids = ReadonlySet<number>;

function idsOf(columns: readonly PlanColumn[]): Ids {
  return new Set(columns.map(({ id }) => id));
}

function reading(ids: Ids, exprs: readonly (Expr | undefined)[]): Ids {
  const all = new Set(ids);
  for (const expr of exprs) if (expr !== undefined) columnIdsOf(expr, all);
  return all;
}

function among(columns: readonly PlanColumn[], needed: Ids): PlanColumn[] {
  return columns.filter(({ id }) => needed.has(id));
}

function prune(node: PlanNode, needed: Ids, shared: SharedNeeds): PlanNode {
  return dispatch(PRUNE, node, { needed, shared });
}

/** To exactly these columns, in this order. */
function pruneTo(node: PlanNode, columns: readonly PlanColumn[], shared: SharedNeeds): PlanNode {
  return project(prune(node, idsOf(columns), shared), columns.map(passed));
}

interface Pruning {
  /** It may hold ids that the node does not give. */
  readonly needed: Ids;
  readonly shared: SharedNeeds;
}

function pruneScan(node: ScanNode, { needed, shared }: Pruning): ScanNode {
  const { connector, output } = node;
  const fields = shared.planning.tables.get(connector)?.fields;
  assert(
    fields !== undefined && fields.length === node.wanted.length,
    'a scan starts with all the fields of its table',
  );
  const read = reading(needed, [node.watermark?.time]);
  // A NOT NULL column is always decoded, so that whether a row is bad does not depend on the query.
  const asked = node.wanted.filter((index) => read.has(output[index].id) || fields[index].notNull);
  const wanted = shared.indexes(connector, asked);
  const own = node.metadata.map((key, index) => [key, output[fields.length + index]] as const);
  const metadata = shared.metadata(
    connector,
    own.filter(([, column]) => read.has(column.id)),
  );
  const metadataColumns = metadata.map(
    ([key, { type }]) => own.find(([ownKey]) => ownKey === key)?.[1] ?? shared.planning.columns.make(key, type),
  );
  return {
    ...node,
    wanted,
    metadata: metadata.map(([key]) => key),
    output: [...wanted.map((index) => output[index]), ...metadataColumns],
  };
}

function pruneOrdered<N extends NodeOf<'sort' | 'over' | 'top-n'>>(
  node: N,
  reads: readonly Expr[],
  { needed, shared }: Pruning,
): N {
  const showsLate = 'release' in node && node.release !== undefined && shared.kept.ofLateRows;
  const read = showsLate ? idsOf(node.input.output) : reading(needed, [...orderingReadsOf(node), ...reads]);
  return { ...node, input: prune(node.input, read, shared), output: among(node.output, needed) };
}

const PRUNE: ByKind<Pruning, PlanNode> = {
  scan: pruneScan,
  values: (node, { needed }) => ({
    ...node,
    rows: node.rows.map((row) => row.filter((_, index) => needed.has(node.output[index].id))),
    output: among(node.output, needed),
  }),
  project(node, { needed, shared }) {
    const kept = computedOf(node).filter(({ column }) => needed.has(column.id));
    const exprs = kept.map(({ expr }) => expr);
    return project(prune(node.input, reading(new Set(), exprs), shared), kept);
  },
  filter: (node, { needed, shared }) => ({
    ...node,
    input: prune(node.input, reading(needed, [node.condition]), shared),
    output: among(node.output, needed),
  }),
  unnest: (node, { needed, shared }) => ({
    ...node,
    input: prune(node.input, reading(needed, [node.collection]), shared),
    output: among(node.output, needed),
  }),
  union(node, { needed, shared }) {
    const isKept = (_: PlanColumn, index: number): boolean => needed.has(node.output[index].id);
    const inputs = node.inputs.map((input) => pruneTo(input, input.output.filter(isKept), shared));
    return { ...node, inputs, output: node.output.filter(isKept) };
  },
  process: (node, { shared }) => ({
    ...node,
    inputs: node.inputs.map((input, at) => prune(input, idsOf(node.ports[at].columns), shared)),
  }),
  limit(node, { needed, shared }) {
    const input = prune(node.input, needed, shared);
    return { ...node, input, output: input.output };
  },
  exchange(node, { needed, shared }) {
    const input = prune(node.input, reading(needed, definitionOf(node).expressions(node)), shared);
    return { ...node, input, output: input.output };
  },
  window(node, { needed, shared }) {
    const read = reading(needed, [node.time.expr, ...node.partitionBy.map(columnExpr)]);
    const input = prune(node.input, shared.kept.ofLateRows ? idsOf(node.input.output) : read, shared);
    return { ...node, input, output: among(node.output, needed) };
  },
  aggregate(node, { needed, shared }) {
    const { keys, window } = node;
    const publication = node.publication && shared.publishes(node.publication.store) ? node.publication : undefined;
    const used = reading(needed, publication?.fields.map(({ expr }) => expr) ?? []);
    const calls = node.calls.filter(({ column }) => used.has(column.id));
    const bounds =
      window === undefined ? [] : [window.end, ...(window.mark.shape.kind === 'session' ? [window.start] : [])];
    const read = reading(window && shared.kept.ofLateRows ? idsOf(node.input.output) : idsOf(bounds), [
      ...keys.map(({ expr }) => expr),
      ...calls.flatMap(({ call }) => exprsOf(call)),
      window?.rowTime,
      window?.sessions?.expr,
    ]);
    return { ...node, input: prune(node.input, read, shared), calls, publication, output: among(node.output, needed) };
  },
  capture: (node, { needed, shared }) => ({
    ...node,
    input: prune(node.input, reading(needed, [...node.keys, node.event].map(columnExpr)), shared),
    output: among(node.output, needed),
  }),
  changes: (node, { needed, shared }) => ({
    ...node,
    input: prune(node.input, reading(needed, node.keys.map(columnExpr)), shared),
    output: among(node.output, needed),
  }),
  join(node, { needed, shared }) {
    const read = reading(needed, joinReadsOf(node));
    const [left, right] = node.inputs.map((input) =>
      prune(input, node.dues && shared.kept.ofLateRows ? idsOf(input.output) : read, shared),
    );
    return { ...node, inputs: [left, right], output: among(node.output, needed) };
  },
  sort: (node, pruning) => pruneOrdered(node, [], pruning),
  over(node, pruning) {
    const calls = node.calls.filter(({ column }) => pruning.needed.has(column.id));
    if (calls.length === 0) return prune(node.input, pruning.needed, pruning.shared);
    const used = { ...node, calls, frame: calls.some(({ kind }) => kind === 'aggregate') ? node.frame : undefined };
    return pruneOrdered(used, readsOf(used), pruning);
  },
  'top-n': (node, pruning) => pruneOrdered(node, [], pruning),
  'temporal-join'(node, { needed, shared }) {
    const read = reading(needed, [...node.keys, node.time, node.condition]);
    const used = node.versionColumns.filter(({ column }) => read.has(column.id));
    const named = shared.kept.ofEvents ? node.input.output.filter(({ name }) => !name.startsWith('$')) : [];
    const input = prune(node.input, new Set([...read, ...idsOf(named)]), shared);
    const facts = node.facts.filter(({ column }) => needed.has(column.id));
    const { pruned, kept } = shared.dimension(
      node.dimension,
      used.map(({ stored }) => stored),
    );
    const versionColumns = used.map(({ column, stored }) => ({ column, stored: kept.indexOf(stored) }));
    return { ...node, input, dimension: pruned, versionColumns, facts, output: among(node.output, needed) };
  },
};
