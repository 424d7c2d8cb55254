import type { Expr } from '../../expr/expression.js';
import type { PlanColumn } from '../node.js';

export interface ValuesNode {
  readonly kind: 'values';
  readonly rows: readonly (readonly Expr[])[];
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    values: ValuesNode;
  }
}
