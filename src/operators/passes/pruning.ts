import { columnIdsOf, type Expr } from '../../expr/expression.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import type { PlanColumn, PlanNode, UnaryNode } from '../node.js';
import { passed, project } from '../project/node.js';
import type { DimensionNode } from '../temporal-join/node.js';

export type ColumnIds = ReadonlySet<number>;

/** Columns that stay though nothing reads them. */
export interface KeptColumns {
  readonly ofDimensions: boolean;
  /** Of the rows that may wait in a temporal join. */
  readonly ofEvents: boolean;
  /** Of the rows that a window may set aside. */
  readonly ofLateRows?: boolean;
}

/** The pass that drops the columns that nothing reads. */
export interface Pruning {
  readonly kept: KeptColumns;
  /** `needed` may hold ids that the node does not give. */
  prune(node: PlanNode, needed: ColumnIds): PlanNode;
  /** Whether an aggregation is to fill this store for queries: of several that have its name, the first. */
  publishes(store: string): boolean;
  /** The pruned dimension, and the indexes that its stored columns had before. */
  dimension(dimension: DimensionNode, asked: readonly number[]): { pruned: DimensionNode; kept: number[] };
}

export function idsOf(columns: readonly NamedColumn[]): ColumnIds {
  return new Set(layoutOf(columns));
}

/** With the columns that the expressions read. */
export function reading(ids: ColumnIds, exprs: readonly (Expr | undefined)[]): ColumnIds {
  const all = new Set(ids);
  for (const expr of exprs) if (expr !== undefined) columnIdsOf(expr, all);
  return all;
}

export function among(columns: readonly PlanColumn[], needed: ColumnIds): PlanColumn[] {
  return columns.filter(({ id }) => needed.has(id));
}

/** For a node that can give any of its columns, and reads its input through `reads`. */
export function pruneThrough<N extends UnaryNode>(
  node: N,
  reads: readonly (Expr | undefined)[],
  needed: ColumnIds,
  pruning: Pruning,
): N {
  return { ...node, input: pruning.prune(node.input, reading(needed, reads)), output: among(node.output, needed) };
}

/** To exactly these columns, in this order. */
export function pruneTo(node: PlanNode, columns: readonly PlanColumn[], pruning: Pruning): PlanNode {
  return project(pruning.prune(node, idsOf(columns)), columns.map(passed));
}
