import type { Expr } from '../expr/expression.js';
import type { LaterRows } from './changes/spec.js';
import type { PlanColumn, PlanNode } from './node.js';
import type { Operator, OperatorContext, Output } from './operator.js';
import type { Derivation } from './passes/derivation.js';
import type { Holding, StepPlace } from './passes/erase.js';
import type { Description, Words } from './passes/explain.js';
import type { PlanFacts } from './passes/growth.js';
import type { Threaded, Threading } from './passes/hidden-column.js';
import { type LaterRuns, Timing } from './passes/later-runs.js';
import type { ColumnIds, Pruning } from './passes/pruning.js';
import type { Rescaling } from './passes/rescale.js';
import type { Signature, Spelling } from './passes/signature.js';
import type { DimensionNode } from './temporal-join/node.js';
import type { Versions } from './temporal-join/versions.js';

/** All that the engine knows of one kind of node. No member has a default, so no pass can overlook an operator. */
export interface OperatorDefinition<N> {
  /** Every expression that the step evaluates. */
  expressions(node: N): readonly (Expr | undefined)[];
  /** Whether it runs a user's aggregate or processor. A user's scalar functions show in `expressions`. */
  runsUserCode(node: N): boolean;
  distribution(node: N): Needs;
  /**
   * The node for inputs that number their rows in `ordinal`. It gives that column last, so that the rows of several
   * threads can be merged in their order. Undefined if they cannot: threads then do not share out its keys.
   */
  numbered(node: N, ordinal: PlanColumn): PlanNode | undefined;
  /** Whether each of its rows comes of one input row alone, and keeps that row's kind. Any thread may then take any batch. */
  readonly goesRowByRow: boolean;
  updateMode(node: N): UpdateMode;
  /** The ids of columns in which no two of its rows ever agree, if such are known. */
  uniqueKey(node: N, uniqueKeyOf: (input: PlanNode) => UniqueKey): UniqueKey;
  /** Where the values come from in each column that its inputs lack. */
  derivations(node: N): readonly Derivation[];
  /** The node with at least the `needed` columns, reading no more than it must. */
  prune(node: N, needed: ColumnIds, pruning: Pruning): PlanNode;
  withHiddenColumn(node: N, threading: Threading): Threaded;
  timing(node: N, timingOf: (input: PlanNode) => Timing): Timing;
  /** The node as it must be if a later run may resume its state. `takes` is what the next step can take in that run. */
  forLaterRuns(node: N, takes: LaterRows, pass: LaterRuns): PlanNode;
  /** Shows all that shapes its state. The text is stored, so once released it is part of the stored format. */
  explain(node: N, words: Words): Description;
  /**
   * What it does to the rows that pass it, beyond what `derivations` says; `signature` if its state's signature says
   * that. The steps after it keep their state only while this stays the same.
   */
  readonly effect: 'signature' | ((node: N, spelling: Spelling) => string[]);
  /** Null if it never stores anything. */
  readonly state: StateDefinition<N> | null;
  /** Whether its operator sets aside the rows for which an expression fails. If not, the task screens its input. */
  readonly handlesFailedRows: boolean;
  /** The operator finds its input's columns by id, as there may be more than it asked for. */
  create(node: N, wiring: Wiring): Operator;
}

/** What an operator stores. See docs/stored-format.md for the maps of each. */
export interface StateDefinition<N> {
  /** What messages call the step. */
  readonly noun: string;
  /** Whether a result combines many rows, so that a step which is added later lacks those that were read before it. */
  readonly combinesRows: boolean;
  /** A warning, if the state grows for as long as the input goes on. */
  growth(node: N, plan: PlanFacts): string | undefined;
  /** Undefined if this node stores nothing. */
  signature(node: N, spelling: Spelling): Signature | undefined;
  /** Why the state cannot be dealt out to another number of tasks, whatever it holds. */
  whyImmovable(node: N): string | undefined;
  /** Deals every one of its maps out to another number of tasks. */
  rescale(node: N, rescaling: Rescaling): Promise<void>;
  /** The stored rows, for an erase to search. */
  holdings(node: N, place: StepPlace): Holding[];
}

/** A source has no operator: the task reads it. */
export type SourceDefinition<N> = Omit<OperatorDefinition<N>, 'create' | 'handlesFailedRows'>;

/** A dimension is a step but no node of the tree, so its join's definition plans it. */
export type StepDefinition<N> = Pick<
  OperatorDefinition<N>,
  'expressions' | 'runsUserCode' | 'explain' | 'state' | 'handlesFailedRows' | 'create'
>;

/**
 * The kinds of row that a step gives.
 * - `inserts`: only those, whatever it takes.
 * - `updates`: updates and deletes too.
 * - `updates-if-durable`: the same, except that of bounded input it gives just its last rows, unless a later run may
 *   change them.
 * - `as-input`: updates only if an input has them.
 */
export type UpdateMode = 'inserts' | 'updates' | 'updates-if-durable' | 'as-input';

export type UniqueKey = readonly number[] | undefined;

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
