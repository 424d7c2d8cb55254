import type { PlanColumn, PlanNode } from '../node.js';
import type { SortRules } from './sort.js';

/** `ORDER BY`. It has no partitions. */
export interface SortNode extends SortRules {
  readonly kind: 'sort';
  readonly input: PlanNode;
  /** Any of the input's columns. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    sort: SortNode;
  }
}
