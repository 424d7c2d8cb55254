import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { unnest } from '../unnest.js';
import type { UnnestNode } from './node.js';

export const UNNEST: OperatorDefinition<UnnestNode> = {
  expressions: ({ collection }) => [collection],
  runsUserCode: () => false,
  distribution: () => IN_PLACE,
  handlesFailedRows: true,
  create: (node, { output, context }) => unnest(output, node, node.input.output, layoutOf(node.output), context),
};
