import type { PlanColumn, PlanNode } from '../node.js';
import type { Aggregation } from './spec.js';

/** `GROUP BY` or `DISTINCT`. A key that is a column of the input keeps its id. */
export interface AggregateNode extends Aggregation {
  readonly kind: 'aggregate';
  readonly input: PlanNode;
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    aggregate: AggregateNode;
  }
}
