import type { Wiring } from '../operators/definition.js';
import type { ExchangeNode } from '../operators/exchange/node.js';
import type { PlanNode } from '../operators/node.js';
import type { Operator } from '../operators/operator.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { ValuesNode } from '../operators/values/node.js';
import type { ScanNode, SinkNode } from '../plan/nodes.js';
import { definitionOf } from '../plan/operators.js';
import { inputsOf } from '../plan/tree.js';

/** A node whose rows come from a reader. An exchange is one only where a transport carries it. */
export type SourceNode = ScanNode | ValuesNode | ExchangeNode;
export type StepNode = Exclude<PlanNode, ScanNode | ValuesNode> | DimensionNode;

/** A node's inputs, in the order in which its operator numbers them. */
export function upstreamOf(node: PlanNode | DimensionNode | SinkNode): readonly (PlanNode | DimensionNode)[] {
  if (node.kind === 'temporal-join') return [node.input, node.dimension];
  return node.kind === 'dimension' || node.kind === 'sink' ? [node.input] : inputsOf(node);
}

export function createOperator(node: StepNode, wiring: Wiring): Operator {
  return definitionOf(node).create(node, wiring);
}
