import { columnExpr, type Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';

export interface ProjectNode {
  readonly kind: 'project';
  readonly input: PlanNode;
  /** One for each column of `output`. */
  readonly exprs: readonly Expr[];
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    project: ProjectNode;
  }
}

/** A column of a projection, with what computes it. */
export interface Computed {
  readonly column: PlanColumn;
  readonly expr: Expr;
}

export function passed(column: PlanColumn): Computed {
  return { column, expr: columnExpr(column) };
}

export function isPassed({ column, expr }: Computed): boolean {
  return expr.kind === 'column' && expr.id === column.id;
}

export function project(input: PlanNode, columns: readonly Computed[]): ProjectNode {
  return {
    kind: 'project',
    input,
    exprs: columns.map(({ expr }) => expr),
    output: columns.map(({ column }) => column),
  };
}

export function computedOf({ output, exprs }: ProjectNode): Computed[] {
  return output.map((column, index) => ({ column, expr: exprs[index] }));
}
