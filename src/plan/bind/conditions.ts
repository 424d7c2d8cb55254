import { call } from '../../expr/call.js';
import { conjunctsOf, type Expr } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';

/** All the terms that are given, or undefined if none is. */
export function allOf(terms: readonly (Expr | undefined)[]): Expr | undefined {
  const given = terms.filter((term) => term !== undefined).flatMap(conjunctsOf);
  return given.length > 1 ? call('AND', given) : given[0];
}

export function filter(input: PlanNode, condition: Expr | undefined): PlanNode {
  return condition === undefined ? input : { kind: 'filter', input, condition, output: input.output };
}
