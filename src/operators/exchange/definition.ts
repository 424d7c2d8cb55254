import type { OperatorDefinition } from '../definition.js';
import { mapBatches } from '../stateless.js';
import type { ExchangeNode } from './node.js';

export const EXCHANGE: OperatorDefinition<ExchangeNode> = {
  expressions: ({ distribution }) =>
    distribution.kind === 'hash' ? [...distribution.keys, distribution.everywhere] : [],
  runsUserCode: () => false,
  distribution: () => ({}),
  handlesFailedRows: true,
  // With one task, every row is where it belongs.
  create: (_, { output }) => mapBatches(output, (batch) => batch),
};
