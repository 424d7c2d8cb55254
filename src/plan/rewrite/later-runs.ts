import type { PlanNode } from '../../operators/node.js';
import { type LaterRuns, Timing } from '../../operators/passes/later-runs.js';
import type { Planning } from '../bind/planning.js';
import { changesOf } from '../bind/updating.js';
import { definitionOf } from '../operators.js';
import { tableOf } from '../tree.js';

/** Makes the plan fit for a later run on the same state. The rules are in `operators/passes/later-runs.ts`. */
export function forLaterRuns(root: PlanNode, planning: Planning): PlanNode {
  const pass: LaterRuns = {
    rewrite: (node, takes) => definitionOf(node).forLaterRuns(node, takes, pass),
    timingOf,
    tableOf,
    finalTableOf: (node) => changesOf('final', node, planning),
  };
  return pass.rewrite(root, 'whole');
}

function timingOf(node: PlanNode): Timing {
  return definitionOf(node).timing(node, timingOf);
}

/** Whether all its rows come from one final table, in the step that ends the input, so that no checkpoint parts them. */
export function comesAtOnce(node: PlanNode): boolean {
  return timingOf(node) >= Timing.atOnce;
}

/** Whether none of its rows come before the end of the input. */
export function comesAtEnd(node: PlanNode): boolean {
  return timingOf(node) >= Timing.atEnd;
}
