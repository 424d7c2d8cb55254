import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';
import type { ProcessPort, ProcessSpec } from './process.js';

/** A user's processor. It reads all the columns of its ports and gives all of its own, whatever is made of them. */
export interface ProcessNode extends Omit<ProcessSpec, 'program'> {
  readonly kind: 'process';
  /** `index` is its place in the plan's `processors`. A name can be dropped and given to another. */
  readonly program: { readonly name: string; readonly index: number };
  readonly inputs: readonly PlanNode[];
  /** One for each input. */
  readonly ports: readonly (ProcessPort & { readonly columns: readonly PlanColumn[] })[];
  /** For each input, what says which rows must meet in one task. With none, all rows do. */
  readonly keys: readonly (readonly Expr[])[];
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    process: ProcessNode;
  }
}
