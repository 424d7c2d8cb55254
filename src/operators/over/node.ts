import type { PlanColumn, PlanNode, Restartable } from '../node.js';
import type { OverRules } from './over-rules.js';

/** The functions of one `OVER` window, each row's computed once. */
export interface OverNode extends OverRules, Restartable {
  readonly kind: 'over';
  readonly input: PlanNode;
  /** Any of the input's columns and those of the calls. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    over: OverNode;
  }
}
