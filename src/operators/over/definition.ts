import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { readsOf } from '../order/over-rules.js';
import { over } from '../order/over.js';
import { orderingReadsOf } from '../order/planning.js';
import type { OverNode } from './node.js';

export const OVER: OperatorDefinition<OverNode> = {
  expressions: (node) => [...orderingReadsOf(node), ...readsOf(node)],
  runsUserCode: ({ calls }) => calls.some((each) => each.kind === 'aggregate' && each.call.function.external),
  distribution: ({ partitionBy }) => ({ ...IN_PLACE, keys: [partitionBy] }),
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    over(output, context, { ...node, name, input: node.input.output, output: layoutOf(node.output) }),
};
