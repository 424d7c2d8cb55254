import type { PlanColumn, PlanNode } from '../node.js';
import type { CaptureSpec } from './spec.js';

/** Stands over each scan of captured changes. */
export interface CaptureNode extends CaptureSpec {
  readonly kind: 'capture';
  readonly input: PlanNode;
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    capture: CaptureNode;
  }
}
