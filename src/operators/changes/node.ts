import type { PlanColumn, PlanNode, Restartable } from '../node.js';
import type { ChangesSpec } from './spec.js';

/** Changes the way in which updates are spelled. */
export interface ChangesNode extends ChangesSpec, Restartable {
  readonly kind: 'changes';
  readonly input: PlanNode;
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    changes: ChangesNode;
  }
}
