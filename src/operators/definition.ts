import type { Expr } from '../expr/expression.js';
import type { Operator, OperatorContext, Output } from './operator.js';
import type { Versions } from './temporal-join/dimension.js';
import type { DimensionNode } from './temporal-join/node.js';

/** All that the engine knows of one kind of node. No member has a default, so no pass can overlook an operator. */
export interface OperatorDefinition<N> {
  /** Every expression that the step evaluates. */
  expressions(node: N): readonly (Expr | undefined)[];
  /** Whether it runs a user's aggregate or processor. A user's scalar functions show in `expressions`. */
  runsUserCode(node: N): boolean;
  distribution(node: N): Needs;
  /** Whether its operator sets aside the rows for which an expression fails. If not, the task screens its input. */
  readonly handlesFailedRows: boolean;
  create(node: N, wiring: Wiring): Operator;
}

/** A source has no operator: the task reads it. */
export type SourceDefinition<N> = Omit<OperatorDefinition<N>, 'create' | 'handlesFailedRows'>;

/** A dimension is a step but no node of the tree, so its join's definition plans it. */
export type StepDefinition<N> = Omit<OperatorDefinition<N>, 'distribution'>;

/** What a node asks of the way in which its rows are spread over tasks. */
export interface Needs {
  /**
   * For each input, the expressions over it whose equal values must meet in one task; with none, all rows meet in one.
   * The lists of several inputs have the same types. Absent if any task can take any row.
   */
  readonly keys?: readonly (readonly Expr[])[];
  /** True of the rows that every task needs, whatever their key. */
  readonly everywhere?: Expr;
  /** What an expression that says where the first input's rows are becomes in the output, if it survives. */
  carry?(key: Expr): Expr | undefined;
}

/** Any task can take any row, and the row stays in that task. */
export const IN_PLACE: Needs = { carry: (key) => key };

/** Where an operator is in its task. */
export interface Wiring {
  readonly output: Output;
  readonly context: OperatorContext;
  /** What the step's state is stored under. */
  readonly name: string;
  /** The names under which queries find the tables that the task's joins look up. */
  readonly joinedStores: ReadonlySet<string>;
  versionsOf(dimension: DimensionNode): Versions;
}
