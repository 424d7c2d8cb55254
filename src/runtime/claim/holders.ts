import type { PlanNode } from '../../operators/node.js';
import type { Signature } from '../../operators/passes/signature.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { SinkNode } from '../../plan/nodes.js';
import { inputsOf, flowInto } from '../../plan/tree.js';
import { type NamedNode, ownerPrefixOf, ownNameOf } from '../state-names.js';
import { digestOf, Lineage } from './lineage.js';
import { type RowShape, rowShapesOf } from './row-shapes.js';
import { dimensionSignatureOf, effectOf, signatureOf } from './signatures.js';

/** A node that keeps state, and what it is known by. */
export interface Holder {
  readonly node: NamedNode;
  readonly role: string;
  readonly serves: Set<string>;
  readonly outputs: Set<string>;
  readonly sources: readonly PlanNode[];
  readonly signature: Signature;
  readonly context: readonly [steps: string, columns: string];
  readonly shapes: readonly RowShape[];
}

/** What makes a plan that of one task among several. */
export interface Placing {
  isVolatile(node: NamedNode): boolean;
  /** How its keys are dealt out to the tasks. */
  placementOf(dimension: DimensionNode): string;
}

/** Where a node is met on the way up from a sink. */
interface Way {
  readonly owner: string;
  readonly output: string;
  /** The role of the nearest step below that keeps state. */
  readonly reader: string;
  /** What is done to its rows from here on. */
  readonly effects: readonly string[];
  /** What they give to the unions on the way, whose branches may differ in nothing else. */
  readonly columns: readonly string[];
}

export function holdersOf(sinks: readonly SinkNode[], placing?: Placing): Holder[] {
  const lineage = new Lineage(sinks.map(({ input }) => input));
  const holders = new Map<NamedNode, Holder>();

  function note(node: NamedNode, signature: Signature, way: Way): string {
    const role = node.kind === 'exchange' ? `exchange:${way.reader}` : ownNameOf(node);
    if (placing?.isVolatile(node)) return role;
    const isOwner = node.kind === 'sink' || node.kind === 'dimension';
    const flow = flowInto(isOwner ? node.input : node);
    const sources = flow.filter((each) => inputsOf(each).length === 0);
    const holder = holders.get(node) ?? {
      node,
      role,
      serves: new Set(),
      outputs: new Set(),
      sources,
      signature,
      context: [
        digestOf([way.effects, flow.flatMap((each) => effectOf(each, lineage)), sources.map(ownNameOf)]),
        digestOf([way.effects, way.columns]),
      ],
      shapes: isOwner ? [] : rowShapesOf(node, lineage),
    };
    holders.set(node, holder);
    holder.serves.add(way.owner);
    holder.outputs.add(way.output);
    return role;
  }

  function visitOwner(node: SinkNode | DimensionNode, signature: Signature, output: string): void {
    const way = { owner: ownerPrefixOf(node), output, reader: node.kind, effects: [], columns: [] };
    note(node, signature, way);
    visit(node.input, way);
  }

  function visit(node: PlanNode, way: Way): void {
    const dimension = node.kind === 'temporal-join' ? node.dimension : undefined;
    const placement = dimension && placing && { placement: [placing.placementOf(dimension)] };
    const signature = signatureOf(node, lineage);
    const reader = signature ? note(node, { ...signature, ...placement }, way) : way.reader;
    const effects = [...way.effects, ...effectOf(node, lineage)];
    for (const input of inputsOf(node)) {
      const made = node.kind === 'union' ? lineage.spellColumns(input.output) : [];
      visit(input, { ...way, reader, effects, columns: [...way.columns, ...made] });
    }
    if (dimension) visitOwner(dimension, { ...dimensionSignatureOf(dimension, lineage), ...placement }, way.output);
  }

  for (const sink of sinks) visitOwner(sink, {}, ownerPrefixOf(sink));
  return [...holders.values()];
}
