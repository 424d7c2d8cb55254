import type { StepDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { Dimension } from './dimension.js';
import type { DimensionNode } from './node.js';

export const DIMENSION: StepDefinition<DimensionNode> = {
  expressions: ({ keys, time, end, splitRank }) => [...keys, time, end, splitRank],
  runsUserCode: () => false,
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    new Dimension(output, context, { ...node, name }, layoutOf(node.input.output)),
};
