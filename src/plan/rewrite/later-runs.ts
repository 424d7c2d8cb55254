// Where the end of bounded input is final, as beside an endless source, a later run may find that input grown. A final
// table then changes, and the steps after it still hold its earlier rows. This decides what each gives them, so that
// none counts a row twice. After a pause they hold none, and get all.

import { isVolatile } from '../../expr/call.js';
import type { LaterRows } from '../../operators/changes/changes.js';
import { isPreserved, otherSide, type Side } from '../../operators/join/join-rules.js';
import type { JoinNode } from '../../operators/join/node.js';
import type { PlanNode } from '../../operators/node.js';
import type { Planning } from '../bind/binder.js';
import { changesOf } from '../bind/updating.js';
import { mapInputs, tableOf } from '../tree.js';

/** `takes` is what the step after `node` can take in a later run. */
export function forLaterRuns(node: PlanNode, planning: Planning, takes: LaterRows = 'whole'): PlanNode {
  const giving = <N extends PlanNode>(step: N, rows: LaterRows): N =>
    mapInputs(step, (input) => forLaterRuns(input, planning, rows));
  if (node.kind === 'join') return joinForLaterRuns(node, planning, takes);
  if (node.kind === 'temporal-join') {
    const { input, rules } = node.dimension;
    // A version that comes again replaces itself, unless ties are kept.
    const versions = forLaterRuns(input, planning, rules.keepsTies ? 'added' : 'whole');
    return { ...giving(node, takes), dimension: { ...node.dimension, input: versions } };
  }
  if (node.kind === 'limit' || node.kind === 'over' || node.kind === 'top-n' || isFinal(node)) {
    if (takes === 'whole' && comesAtOnce(node.input)) return { ...giving(node, 'whole'), startsAfresh: true };
    const step = giving(node, 'added');
    return step.kind === 'changes' ? { ...step, later: { rows: takes, table: tableOf(step) } } : step;
  }
  return giving(node, KEEPS_NO_ROWS.has(node.kind) ? takes : 'added');
}

// Not a union: the whole table of one branch, with only the new rows of another, would be neither.
const KEEPS_NO_ROWS = new Set<PlanNode['kind']>(['project', 'filter', 'unnest', 'sort']);

function joinForLaterRuns(node: JoinNode, planning: Planning, takes: LaterRows): PlanNode {
  const updates = joinsFinalTable(node);
  const inputOn = (side: Side): PlanNode => {
    // Beside an endless side, a change only affects the events that come after it.
    const takesChanges = updates || (!node.bounded && !isPreserved(node.type, side));
    const input = node.inputs[side];
    return forLaterRuns(input, planning, takesChanges && canGiveChanges(input) ? 'changed' : 'added');
  };
  const join: JoinNode = { ...node, inputs: [inputOn(0), inputOn(1)] };
  if (!updates) return join;
  const updating = { ...join, build: undefined, padsEarly: node.type !== 'inner' };
  return { ...changesOf('final', updating, planning), later: { rows: takes, table: tableOf(node) } };
}

function isFinal(node: PlanNode): node is Extract<PlanNode, { kind: 'changes' }> & { form: 'final' } {
  return node.kind === 'changes' && node.form === 'final';
}

/** Whether the rows that pass through the join are those of a final table, which makes its result one too. */
function joinsFinalTable({ bounded, build, inputs }: JoinNode): boolean {
  return bounded && build !== undefined && canGiveChanges(inputs[otherSide(build)]);
}

function canGiveChanges(node: PlanNode): boolean {
  if (node.kind === 'project') return !node.exprs.some(isVolatile) && canGiveChanges(node.input);
  if (node.kind === 'filter') return !isVolatile(node.condition) && canGiveChanges(node.input);
  return node.kind === 'join' ? joinsFinalTable(node) : isFinal(node);
}

/** Whether all its rows come from one final table, in the step that ends the input, so that no checkpoint parts them. */
export function comesAtOnce(node: PlanNode): boolean {
  if (node.kind === 'join') return joinsFinalTable(node);
  return isFinal(node) || (GIVES_ALL_AGAIN.has(node.kind) && 'input' in node && comesAtOnce(node.input));
}

/** Whether none of its rows come before the end of the input. */
export function comesAtEnd(node: PlanNode): boolean {
  if (comesAtOnce(node) || (node.kind === 'sort' && node.release === undefined)) return true;
  return GIVES_ALL_AGAIN.has(node.kind) && 'input' in node && comesAtEnd(node.input);
}

const GIVES_ALL_AGAIN = new Set<PlanNode['kind']>(['project', 'filter', 'unnest', 'sort', 'limit', 'over', 'top-n']);
