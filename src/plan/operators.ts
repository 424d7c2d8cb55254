import type { Expr } from '../expr/expression.js';
import { AGGREGATE } from '../operators/aggregate/definition.js';
import { CAPTURE } from '../operators/capture/definition.js';
import { CHANGES } from '../operators/changes/definition.js';
import type { Needs, OperatorDefinition, StateDefinition } from '../operators/definition.js';
import { EXCHANGE } from '../operators/exchange/definition.js';
import { FILTER } from '../operators/filter/definition.js';
import { JOIN } from '../operators/join/definition.js';
import { LIMIT } from '../operators/limit/definition.js';
import type { NodeKinds, PlanNode } from '../operators/node.js';
import { OVER } from '../operators/over/definition.js';
import { PROCESS } from '../operators/process/definition.js';
import { PROJECT } from '../operators/project/definition.js';
import { SORT } from '../operators/sort/definition.js';
import { TEMPORAL_JOIN } from '../operators/temporal-join/definition.js';
import { DIMENSION } from '../operators/temporal-join/dimension-definition.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import { TOP_N } from '../operators/top-n/definition.js';
import { UNION } from '../operators/union/definition.js';
import { UNNEST } from '../operators/unnest/definition.js';
import { VALUES } from '../operators/values/definition.js';
import { WINDOW } from '../operators/window/definition.js';
import { SCAN } from './scan.js';

type Definitions = { readonly [K in Exclude<keyof NodeKinds, 'scan' | 'values'>]: OperatorDefinition<NodeKinds[K]> } & {
  readonly scan: typeof SCAN;
  readonly values: typeof VALUES;
  readonly dimension: typeof DIMENSION;
};

/** Every kind of step. This does not compile while one is missing. */
const OPERATORS: Definitions = {
  aggregate: AGGREGATE,
  capture: CAPTURE,
  changes: CHANGES,
  dimension: DIMENSION,
  exchange: EXCHANGE,
  filter: FILTER,
  join: JOIN,
  limit: LIMIT,
  over: OVER,
  process: PROCESS,
  project: PROJECT,
  scan: SCAN,
  sort: SORT,
  'temporal-join': TEMPORAL_JOIN,
  'top-n': TOP_N,
  union: UNION,
  unnest: UNNEST,
  values: VALUES,
  window: WINDOW,
};

type Step = PlanNode | DimensionNode;

/** What the definitions of all of `N` have. */
type DefinitionOf<N extends Step> = Pick<
  OperatorDefinition<N>,
  keyof Definitions[N['kind']] & keyof OperatorDefinition<N>
>;

export function definitionOf<N extends Step>(node: N): DefinitionOf<N> {
  return OPERATORS[node.kind] as unknown as DefinitionOf<N>;
}

/** Null for a step that stores nothing of its own. A scan's positions are the task's. */
export function stateOf(node: Step): StateDefinition<Step> | null {
  return definitionOf(node).state;
}

/** For the kind of a stored step, which may be none of these. */
export function stateOfKind(kind: string): Pick<StateDefinition<never>, 'noun' | 'combinesRows'> | null {
  return Object.hasOwn(OPERATORS, kind) ? OPERATORS[kind as keyof Definitions].state : null;
}

export function needsOf(node: PlanNode): Needs {
  return definitionOf(node).distribution(node);
}

/** Whether the step calls a function, an aggregate or a processor of the user's, which only the main thread has. */
export function needsUserCode(node: Step): boolean {
  const definition = definitionOf(node);
  return definition.runsUserCode(node) || definition.expressions(node).some(callsUserFunction);
}

function callsUserFunction(expr: Expr | undefined): boolean {
  return expr?.kind === 'call' && (expr.external === true || expr.args.some(callsUserFunction));
}
