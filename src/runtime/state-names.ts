import type { ExchangeNode } from '../operators/exchange/node.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { ScanNode, SinkNode } from '../plan/nodes.js';
import { type SourceNode, type StepNode, upstreamOf } from './create-operator.js';

export type NamedNode = SourceNode | StepNode | SinkNode;

/** What the names of all state behind a sink or a dimension start with. */
export function ownerPrefixOf(owner: SinkNode | Pick<DimensionNode, 'kind' | 'store'>): string {
  if (owner.kind === 'dimension') return `dimension:${encodeURIComponent(owner.store)}/`;
  return owner.isPrinted ? 'printed/' : `sink:${encodeURIComponent(owner.storedName ?? owner.name)}/`;
}

/**
 * The name that each node's state gets when it is new: its maps have that name, or that and a slash and more. Stored
 * state keeps its name whatever the script becomes: see `claim/claim.ts`.
 */
export function stateNamesOf(
  sinks: readonly NamedNode[],
  exchanges: readonly ExchangeNode[] = [],
): Map<NamedNode, string> {
  const names = new Map<NamedNode, string>();
  const uses = new Map<string, number>();
  const cuts = new Set(exchanges);

  function visit(node: NamedNode, downstreamPrefix: string): void {
    if (names.has(node)) return;
    const prefix = node.kind === 'sink' || node.kind === 'dimension' ? ownerPrefixOf(node) : downstreamPrefix;
    const name = prefix + ownNameOf(node);
    const use = (uses.get(name) ?? 0) + 1;
    uses.set(name, use);
    names.set(node, use === 1 ? name : `${name}#${use}`);
    if (node.kind === 'exchange') cuts.add(node);
    else for (const input of upstreamOf(node)) visit(input, prefix);
  }

  for (const sink of sinks) visit(sink, '');
  for (const cut of cuts) visit(cut.input, `sink:${encodeURIComponent(sourceIdOf(cut))}/`);
  return names;
}

/** Stored names treat an exchange as a table, which the steps before it write and the steps after it read. */
export function sourceIdOf(node: ScanNode | ExchangeNode): string {
  return node.kind === 'exchange' ? `$${node.name}` : (node.storedName ?? node.table);
}

export function ownNameOf(node: NamedNode): string {
  if (node.kind === 'process') return `process:${encodeURIComponent(node.program.name)}`;
  if (node.kind === 'scan' || node.kind === 'exchange') return `scan:${encodeURIComponent(sourceIdOf(node))}`;
  return node.kind === 'temporal-join' ? `join:${encodeURIComponent(node.dimension.store)}` : node.kind;
}
