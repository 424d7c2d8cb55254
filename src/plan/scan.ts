import type { SourceDefinition } from '../operators/definition.js';
import type { ScanNode } from './nodes.js';

export const SCAN: SourceDefinition<ScanNode> = {
  expressions: ({ watermark }) => [watermark?.time],
  runsUserCode: () => false,
  distribution: () => ({}),
};
