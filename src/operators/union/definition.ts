import type { OperatorDefinition } from '../definition.js';
import { Union } from '../union.js';
import type { UnionNode } from './node.js';

export const UNION: OperatorDefinition<UnionNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution: () => ({}),
  handlesFailedRows: false,
  create: ({ inputs, readFirst }, { output }) => new Union(output, inputs.length, readFirst),
};
