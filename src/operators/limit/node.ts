import type { PlanColumn, PlanNode, Restartable } from '../node.js';

export interface LimitNode extends Restartable {
  readonly kind: 'limit';
  readonly input: PlanNode;
  readonly offset: number;
  readonly count: number;
  /** The input's columns. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    limit: LimitNode;
  }
}
