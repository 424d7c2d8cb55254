import type { PlanNode } from '../operators/node.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { ScanNode } from './nodes.js';
import { definitionOf } from './operators.js';

/** The nodes whose rows flow into this one. A join's dimension is not among them: it is looked up, and may be shared. */
export function inputsOf(node: PlanNode): readonly PlanNode[] {
  if ('inputs' in node) return node.inputs;
  return 'input' in node ? [node.input] : [];
}

export function mapInputs<N extends PlanNode>(node: N, change: (input: PlanNode) => PlanNode): N {
  if ('inputs' in node) return { ...node, inputs: node.inputs.map((input) => change(input)) };
  return 'input' in node ? { ...node, input: change(node.input) } : node;
}

/** The node and all that flows into it, parents first. */
export function flowInto(node: PlanNode, found: PlanNode[] = []): PlanNode[] {
  found.push(node);
  for (const input of inputsOf(node)) flowInto(input, found);
  return found;
}

/** As `flowInto`, but it does not look behind an exchange. */
export function stageOf(node: PlanNode): PlanNode[] {
  return node.kind === 'exchange' ? [node] : [node, ...inputsOf(node).flatMap(stageOf)];
}

/** The scans whose rows flow into the node. */
export function sourcesOf(node: PlanNode): ScanNode[] {
  return flowInto(node).filter((each) => each.kind === 'scan');
}

/** Every node under `roots`, those of dimensions too, each once. `flow` says how far to look. */
export function allNodes(roots: readonly PlanNode[], flow: (node: PlanNode) => PlanNode[] = flowInto): PlanNode[] {
  const found = new Set(roots.flatMap((root) => flow(root)));
  // A set's iterator also visits what is added on the way.
  for (const node of found) {
    if (node.kind === 'temporal-join') for (const each of flow(node.dimension.input)) found.add(each);
  }
  return [...found];
}

export function scansUnder(roots: readonly PlanNode[]): ScanNode[] {
  return allNodes(roots).filter((node) => node.kind === 'scan');
}

export function dimensionsUnder(roots: readonly PlanNode[]): DimensionNode[] {
  return [...new Set(allNodes(roots).flatMap((node) => (node.kind === 'temporal-join' ? [node.dimension] : [])))];
}

/** The table that a node's rows are said to come from. */
export function tableOf(node: PlanNode): string {
  return [...new Set(sourcesOf(node).map(({ table }) => table))].join(', ') || 'VALUES';
}

/** Whether each of the node's rows comes of one row of its input, and keeps that row's kind. */
export function goesRowByRow(node: PlanNode): boolean {
  return definitionOf(node).goesRowByRow;
}

export function isBounded(node: PlanNode): boolean {
  return sourcesOf(node).every((scan) => scan.connector.bounded);
}

/** Whether the node gives row kinds other than inserts. */
export function isUpdating(node: PlanNode): boolean {
  const mode = definitionOf(node).updateMode(node);
  return mode === 'as-input' ? inputsOf(node).some(isUpdating) : mode !== 'inserts';
}

/** How far behind its watermark the node's rows may be corrected; undefined if no join before it corrects. */
export function correctionMsOf(node: PlanNode): number | undefined {
  const horizons = flowInto(node).flatMap((each) =>
    each.kind === 'temporal-join' ? (each.rules.correctionMs ?? []) : [],
  );
  return horizons.length === 0 ? undefined : Math.max(...horizons);
}
