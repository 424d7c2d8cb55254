import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { orderingReadsOf } from '../order/planning.js';
import { TopN } from '../order/top-n.js';
import type { TopNNode } from './node.js';

export const TOP_N: OperatorDefinition<TopNNode> = {
  expressions: orderingReadsOf,
  runsUserCode: () => false,
  distribution: ({ partitionBy }) => ({ ...IN_PLACE, keys: [partitionBy] }),
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    new TopN(output, context, { ...node, name, input: node.input.output, output: layoutOf(node.output) }),
};
