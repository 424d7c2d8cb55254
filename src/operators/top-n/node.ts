import type { Span } from '../../types/errors.js';
import type { PlanColumn, PlanNode, Restartable } from '../node.js';
import type { TopNRules } from './top-n.js';

/** `ROW_NUMBER` as an updating result. Its count is Infinity until a filter bounds it. */
export interface TopNNode extends TopNRules, Restartable {
  readonly kind: 'top-n';
  readonly input: PlanNode;
  readonly span?: Span;
  /** Any of the input's columns and `rank`. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    'top-n': TopNNode;
  }
}
