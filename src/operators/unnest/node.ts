import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';

export interface UnnestNode {
  readonly kind: 'unnest';
  readonly input: PlanNode;
  /** An ARRAY or a MAP. */
  readonly collection: Expr;
  /** The element; or, if `spreads`, each field of a ROW element, or a map's key and value. */
  readonly elements: readonly PlanColumn[];
  readonly spreads: boolean;
  readonly ordinality?: PlanColumn;
  /** Whether a row with no elements is kept, with NULLs. */
  readonly keepsEmpty: boolean;
  /** Any of the input's columns, `elements` and `ordinality`. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    unnest: UnnestNode;
  }
}
