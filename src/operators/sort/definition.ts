import type { OperatorDefinition } from '../definition.js';
import { orderingReadsOf } from '../order/planning.js';
import { orderBy } from '../order/sort.js';
import type { SortNode } from './node.js';

export const SORT: OperatorDefinition<SortNode> = {
  expressions: orderingReadsOf,
  runsUserCode: () => false,
  distribution: () => ({ keys: [[]] }),
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    orderBy(output, context, { ...node, name, input: node.input.output, kept: node.output }),
};
