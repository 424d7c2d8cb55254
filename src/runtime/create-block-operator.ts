import type { Wiring } from '../operators/definition.js';
import type { Operator } from '../operators/operator.js';
import { createOperator, type StepNode } from './create-operator.js';

/** A step that can take each block of the input by itself. */
export type BlockStep = Extract<StepNode, { kind: 'project' | 'filter' | 'unnest' | 'temporal-join' }>;

export function createBlockOperator(node: BlockStep, wiring: Omit<Wiring, 'joinedStores'>): Operator {
  return createOperator(node, { ...wiring, joinedStores: new Set() });
}
