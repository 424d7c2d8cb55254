import { columnExpr } from '../expr/expression.js';
import type { SourceDefinition } from '../operators/definition.js';
import { Timing } from '../operators/passes/later-runs.js';
import type { ScanNode } from './nodes.js';

/** Its columns and its key are its table's, so the passes that have the catalog prune it and find its key. */
export const SCAN: Omit<SourceDefinition<ScanNode>, 'prune' | 'uniqueKey'> = {
  expressions: ({ watermark }) => [watermark?.time],
  runsUserCode: () => false,
  distribution: () => ({}),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: ({ connector }) => (connector.updating ? 'updates' : 'inserts'),
  derivations: () => [],
  withHiddenColumn(node, threading) {
    const { name, type } = threading;
    const index = node.metadata.indexOf(name);
    if (index >= 0) return threading.start(node, node.output, columnExpr(node.output[node.wanted.length + index]));
    const read = threading.makeColumn(name, node.connector.metadata.get(name) ?? type);
    const scan = { ...node, metadata: [...node.metadata, name], output: [...node.output, read] };
    return threading.start(scan, node.output, columnExpr(read));
  },
  timing: () => Timing.anyTime,
  forLaterRuns: (node) => node,
  explain: ({ table, connector, output, watermark }, words) => ({
    title: `Scan ${table}: ${connector.description}`,
    details: [
      `reads: ${words.columns(output)}`,
      watermark && `watermark: ${words.expr(watermark.time)}, delay ${words.duration(watermark.delayMs)}`,
    ],
  }),
  effect: () => [],
  state: null,
};
