import type { PlanNode } from '../../operators/node.js';
import type { Binder } from '../bind/binder.js';
import type { SinkNode } from '../nodes.js';
import { mapInputs, sourcesOf } from '../tree.js';
import { mapPlan } from './map-plan.js';

/**
 * Whether these rows of a dimension are read to their end before an event is joined. A file may be in any order, so its
 * watermark counts only where `'asof.wait' = 'watermark'` vouches for it.
 */
export function isReadFirst(rows: PlanNode, tables: Binder['tables']): boolean {
  return sourcesOf(rows).every(
    ({ connector }) => connector.bounded && !tables.get(connector)?.history.waitsForWatermark,
  );
}

/** The same for the bounded branches of a dimension, such as a file of history beside a topic. */
export function withBranchesReadFirst(rows: PlanNode, tables: Binder['tables']): PlanNode {
  if (isReadFirst(rows, tables)) return rows;
  const node = mapInputs(rows, (input) => withBranchesReadFirst(input, tables));
  return node.kind === 'union' ? { ...node, readFirst: node.inputs.map((input) => isReadFirst(input, tables)) } : node;
}

/** For tests, in which every table stands for a live log: joins go by watermarks, and wait for no table's end. */
export function interleaved(sinks: readonly SinkNode[]): SinkNode[] {
  return mapPlan(
    sinks,
    (node) => (node.kind === 'union' ? { ...node, readFirst: undefined } : node),
    (dimension) => ({ ...dimension, rules: { ...dimension.rules, isReadFirst: false } }),
  );
}
