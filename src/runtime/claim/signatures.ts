import type { PlanNode } from '../../operators/node.js';
import { type Signature, spelled } from '../../operators/passes/signature.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { definitionOf, stateOf } from '../../plan/operators.js';
import { flowInto, sourcesOf } from '../../plan/tree.js';
import { sourceIdOf } from '../state-names.js';
import type { Lineage } from './lineage.js';

/** Undefined for a step that keeps no state. */
export function signatureOf(node: PlanNode, lineage: Lineage): Signature | undefined {
  if (node.kind === 'scan') return { key: [] };
  if (node.kind === 'exchange')
    return { key: node.distribution.kind === 'hash' ? spelled(lineage, ...node.distribution.keys) : [] };
  return stateOf(node)?.signature(node, lineage);
}

/** What a step does to the rows that pass it, beyond what the origins of their columns say. */
export function effectOf(node: PlanNode, lineage: Lineage): string[] {
  const { effect } = definitionOf(node);
  if (effect !== 'signature') return effect(node, lineage);
  const signature = signatureOf(node, lineage);
  if (signature === undefined) return [];
  const parts = Object.entries(signature).flatMap(([field, value]) => (field === 'columns' ? [] : (value ?? [])));
  return [`${node.kind} (${parts.join(', ')})`];
}

/** Versions are kept for long, so it also matters where they came from and what was done to them on the way. */
export function dimensionSignatureOf(node: DimensionNode, lineage: Lineage): Signature {
  return {
    ...stateOf(node)?.signature(node, lineage),
    source: sourcesOf(node.input).map(sourceIdOf),
    derivation: flowInto(node.input).flatMap((step) => effectOf(step, lineage)),
  };
}

export function differingFields(stored: Signature, now: Signature): string[] {
  const textOf = (value: Signature[string]): string => JSON.stringify(value ?? []);
  return Object.keys({ ...stored, ...now }).filter((field) => textOf(stored[field]) !== textOf(now[field]));
}

/** In words, if they differ. */
export function signatureDifference(stored: Signature, now: Signature): string | undefined {
  const field = differingFields(stored, now).at(0);
  if (field === undefined) return undefined;
  const [before, after] = [stored, now].map((signature) => signature[field]?.join(', ') || 'none');
  const [was, is] = field.endsWith('s') ? ['were', 'are'] : ['was', 'is'];
  return `its ${field} ${was} ${before} and ${is} now ${after}`;
}
