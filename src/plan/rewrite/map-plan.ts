import type { PlanNode } from '../../operators/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { SinkNode } from '../nodes.js';
import { mapInputs } from '../tree.js';

/** Changes every node, those of dimensions too, after its inputs. What was shared stays shared. */
export function mapPlan(
  sinks: readonly SinkNode[],
  change: (node: PlanNode) => PlanNode,
  changeDimension = (dimension: DimensionNode): DimensionNode => dimension,
): SinkNode[] {
  const nodes = new Map<PlanNode, PlanNode>();
  const dimensions = new Map<DimensionNode, DimensionNode>();

  const mapDimension = (dimension: DimensionNode): DimensionNode => {
    const mapped = dimensions.get(dimension) ?? changeDimension({ ...dimension, input: map(dimension.input) });
    dimensions.set(dimension, mapped);
    return mapped;
  };

  const map = (node: PlanNode): PlanNode => {
    const known = nodes.get(node);
    if (known !== undefined) return known;
    const own = mapInputs(node, map);
    const mapped = change(own.kind === 'temporal-join' ? { ...own, dimension: mapDimension(own.dimension) } : own);
    nodes.set(node, mapped);
    return mapped;
  };

  return sinks.map((sink) => ({ ...sink, input: map(sink.input) }));
}
