import type { PlanNode } from '../../operators/node.js';
import type { Planning } from '../bind/planning.js';
import { changesOf } from '../bind/updating.js';
import { goesRowByRow, mapInputs } from '../tree.js';
import { upsertKeyOf } from '../unique-key.js';

/** Makes the sources that give upserts retract in full. */
export function normalized(node: PlanNode, planning: Planning): PlanNode {
  if (node.kind === 'process') {
    const inputs = node.inputs.map((input, at) => (node.ports[at].takesChanges ? input : normalized(input, planning)));
    return { ...node, inputs };
  }
  if (node.kind === 'capture') return node;
  if (node.kind === 'temporal-join') {
    const dimension = { ...node.dimension, input: normalizedBelowState(node.dimension.input, planning) };
    return { ...node, input: normalized(node.input, planning), dimension };
  }
  if (node.kind !== 'scan') return mapInputs(node, (input) => normalized(input, planning));
  const keys = upsertKeyOf(node, planning);
  return keys === undefined ? node : changesOf('normalize', node, planning, keys);
}

/** A dimension wants each change of its sources as it is, unless a step on the way computes something from them. */
function normalizedBelowState(node: PlanNode, planning: Planning): PlanNode {
  if (!goesRowByRow(node) || node.kind === 'temporal-join')
    return node.kind === 'scan' ? node : normalized(node, planning);
  return mapInputs(node, (input) => normalizedBelowState(input, planning));
}
