// The two ends of a plan, where it meets connectors. Each other node is in its operator's folder.
import type { ScanFilter } from '../connectors/filters.js';
import type { Expr } from '../expr/expression.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';
import type { Value } from '../types/value.js';
import type { ConnectorRef } from './connectors.js';

export interface ScanNode {
  readonly kind: 'scan';
  readonly table: string;
  /** What the table was called when its state was made. */
  readonly storedName?: string;
  readonly connector: ConnectorRef;
  /** Indexes into the table's physical fields, ascending. `output` holds these and then `metadata`. */
  readonly wanted: readonly number[];
  readonly metadata: readonly string[];
  /** Conditions that a filter above it applies too. */
  readonly filters?: readonly ScanFilter[];
  /** The `WATERMARK` clause; `time` reads `output`, with a computed column written out. */
  readonly watermark?: { readonly time: Expr; readonly delayMs: number };
  readonly output: readonly PlanColumn[];
}

declare module '../operators/node.js' {
  interface NodeKinds {
    scan: ScanNode;
  }
}

export interface SinkNode {
  readonly kind: 'sink';
  /** The table that is inserted into, or the name of what is printed. */
  readonly name: string;
  /** What the table was called when its state was made. */
  readonly storedName?: string;
  readonly isPrinted?: boolean;
  /** Its columns are the table's physical fields and then `metadata`. */
  readonly input: PlanNode;
  readonly connector: ConnectorRef;
  readonly metadata: readonly string[];
  /** Whether the statement is `INSERT OVERWRITE`. */
  readonly overwrites?: boolean;
  /** The values of each statement's `PARTITION` clause, by column. */
  readonly partitions?: readonly ReadonlyMap<string, Value>[];
}
