import type { OperatorDefinition } from '../definition.js';
import { Limit } from '../limit.js';
import type { LimitNode } from './node.js';

export const LIMIT: OperatorDefinition<LimitNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution: () => ({ keys: [[]] }),
  handlesFailedRows: false,
  create: ({ offset, count }, { output, context, name }) => new Limit(output, context, name, offset, count),
};
