import { isPreserved } from '../../operators/join/join-rules.js';
import type { PlanNode } from '../../operators/node.js';
import { flowInto } from '../../plan/tree.js';
import type { Claim } from './claim.js';

/** Whether the step, were it to start empty, would lack rows that its sources have given and will not give again. */
export function lacksEarlierRows({ steps }: Claim, step: PlanNode): boolean {
  // Format version 1 does not list all its steps.
  const resumed = new Set(steps.flatMap(({ node, before }) => (before?.signature ? node : [])));
  const goesOn = (input: PlanNode): boolean => flowInto(input).some((each) => resumed.has(each));
  if (step.kind !== 'join') return goesOn(step);
  // A side that is read from its start gives all partners to the other's rows, but lacks some of its own.
  const [left, right] = step.inputs.map(goesOn);
  return (left && right) || (left && isPreserved(step.type, 1)) || (right && isPreserved(step.type, 0));
}
