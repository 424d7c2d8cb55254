import type { SinkNode } from './nodes.js';
import { stateOf } from './operators.js';
import { allNodes, isBounded, isUpdating, tableOf } from './tree.js';

/** A warning for each step whose state grows for as long as its input goes on. */
export function growthWarnings(sinks: readonly SinkNode[]): string[] {
  return allNodes(sinks.map(({ input }) => input)).flatMap(
    (node) => stateOf(node)?.growth(node, { tableOf, isBounded, isUpdating }) ?? [],
  );
}
