import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';

export interface FilterNode {
  readonly kind: 'filter';
  readonly input: PlanNode;
  readonly condition: Expr;
  /** Any of the input's columns. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    filter: FilterNode;
  }
}
