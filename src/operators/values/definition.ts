import type { SourceDefinition } from '../definition.js';
import type { ValuesNode } from './node.js';

export const VALUES: SourceDefinition<ValuesNode> = {
  expressions: ({ rows }) => rows.flat(),
  runsUserCode: () => false,
  distribution: () => ({}),
};
