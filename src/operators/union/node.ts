import type { PlanColumn, PlanNode } from '../node.js';

export interface UnionNode {
  readonly kind: 'union';
  /** Each has the types of `output`, in its order. */
  readonly inputs: readonly PlanNode[];
  /** In a dimension, the inputs that hold its watermark back until they end. */
  readonly readFirst?: readonly boolean[];
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    union: UnionNode;
  }
}
