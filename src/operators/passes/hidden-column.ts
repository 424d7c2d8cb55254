import type { Expr } from '../../expr/expression.js';
import type { DataType } from '../../types/data-type.js';
import type { PlanColumn, PlanNode, UnaryNode } from '../node.js';

/** A node whose last column is the hidden one. */
export interface Threaded {
  readonly node: PlanNode;
  readonly column: PlanColumn;
}

/** The pass that adds a column which no script names, and which each row carries up from its source. */
export interface Threading {
  readonly name: string;
  readonly type: DataType;
  /** Whether it is the column that orders the rows of a split. */
  readonly isPosition: boolean;
  makeColumn(name: string, type: DataType): PlanColumn;
  thread(node: PlanNode): Threaded;
  /** Makes the column begin at `source`, after those that are `shown`. `read` is its value there, if it has one. */
  start(source: PlanNode, shown: readonly PlanColumn[], read?: Expr): Threaded;
}

/** For a node that makes each of its rows from one row of its input. */
export function carryHiddenColumn(node: UnaryNode, threading: Threading): Threaded {
  const { node: input, column } = threading.thread(node.input);
  return { node: { ...node, input, output: [...node.output, column] }, column };
}

/** For a node whose rows come from no one row of a source. */
export function startHiddenColumn(node: PlanNode, threading: Threading): Threaded {
  return threading.start(node, node.output);
}
