import type { PlanNode } from '../../operators/node.js';
import type { ScanNode } from '../nodes.js';
import { sourcesOf } from '../tree.js';
import { Exchange } from './exchange.js';

/** The scans of the user's tables whose rows flow into the node, through repartition topics too. */
export function scansBehind(node: PlanNode): ScanNode[] {
  return sourcesOf(node).flatMap((scan) =>
    scan.connector instanceof Exchange ? scansBehind(scan.connector.sink.input) : scan,
  );
}
