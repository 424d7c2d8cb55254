import type { PlanNode } from '../../operators/node.js';
import { Exchange } from '../../plan/kafka/exchange.js';
import type { ScanNode } from '../../plan/nodes.js';
import { inputsOf } from '../../plan/tree.js';

export function exchangeOf(node: { readonly kind: string; readonly connector?: object }): Exchange | undefined {
  return node.connector instanceof Exchange ? node.connector : undefined;
}

/** The nodes whose rows flow into this one, be that through a repartition topic. */
export function feedersOf(node: PlanNode): readonly PlanNode[] {
  const exchange = exchangeOf(node);
  return exchange === undefined ? inputsOf(node) : [exchange.sink.input];
}

/** The node and all that flows into it, parents first. */
export function wholeFlowInto(node: PlanNode): PlanNode[] {
  return [node, ...feedersOf(node).flatMap(wholeFlowInto)];
}

export function sourceIdOf({ storedName, table }: ScanNode): string {
  return storedName ?? table;
}
