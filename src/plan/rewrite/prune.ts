import type { PlanColumn, PlanNode } from '../../operators/node.js';
import {
  type ColumnIds,
  idsOf,
  type KeptColumns,
  pruneTo,
  type Pruning,
  reading,
} from '../../operators/passes/pruning.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { assert } from '../../types/errors.js';
import type { Planning } from '../bind/planning.js';
import type { ConnectorRef } from '../connectors.js';
import type { ScanNode, SinkNode } from '../nodes.js';
import { definitionOf } from '../operators.js';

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
class SharedNeeds implements Pruning {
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

  prune(node: PlanNode, needed: ColumnIds): PlanNode {
    return node.kind === 'scan' ? pruneScan(node, needed, this) : definitionOf(node).prune(node, needed, this);
  }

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

  dimension(dimension: DimensionNode, asked: readonly number[]): { pruned: DimensionNode; kept: number[] } {
    const kept = this.indexes(dimension, this.kept.ofDimensions ? [...dimension.stored.keys()] : asked);
    let pruned = this.#dimensions.get(dimension);
    if (pruned === undefined) {
      const { keys, time, end, splitRank } = dimension;
      const stored = kept.map((index) => dimension.stored[index]);
      const needed = reading(idsOf(stored), [...keys, time, end, splitRank]);
      pruned = { ...dimension, stored, input: this.prune(dimension.input, needed) };
      this.#dimensions.set(dimension, pruned);
    }
    return { pruned, kept };
  }
}

function pruneScan(node: ScanNode, needed: ColumnIds, shared: SharedNeeds): ScanNode {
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
