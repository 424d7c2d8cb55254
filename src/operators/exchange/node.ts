import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';

/** Which task gets each row. */
export type Distribution =
  /** The task of its key. Every task gets the rows of which `everywhere` is true. */
  | { readonly kind: 'hash'; readonly keys: readonly Expr[]; readonly everywhere?: Expr }
  /** The first task. */
  | { readonly kind: 'single' }
  /** Whichever task is free, in whole batches. */
  | { readonly kind: 'any' };

/**
 * An edge on which rows move between tasks. Rows, their kinds and progress pass unchanged. A deployment inserts it
 * after optimization, and that deployment's transport runs it.
 */
export interface ExchangeNode {
  readonly kind: 'exchange';
  /** Unique in the plan. */
  readonly name: string;
  readonly input: PlanNode;
  readonly distribution: Distribution;
  /** The input's columns. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    exchange: ExchangeNode;
  }
}
