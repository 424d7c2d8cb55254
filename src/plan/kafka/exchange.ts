import type { Expr } from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import type { PlanNode } from '../../operators/node.js';
import type { DataType } from '../../types/data-type.js';
import type { ConnectorRef } from '../connectors.js';
import type { ScanNode, SinkNode } from '../nodes.js';

/**
 * A cut in a plan: the rows of `input` go through a repartition topic to the task of their key. It is the connector of
 * a sink above the cut and of a scan below it, and the application's runtime reads and writes it.
 */
export class Exchange implements ConnectorRef {
  /** It has no entry in `Plan.connectors`. */
  readonly id = -1;
  readonly isPortable = true;
  /** Unique in the plan, and part of the topic's name. */
  readonly name: string;
  /** With none, all rows go to the first task. */
  readonly keys: readonly Expr[];
  /** True of the rows that go to every task. */
  readonly everywhere: Expr | undefined;
  readonly sink: SinkNode;
  readonly scan: ScanNode;
  readonly description: string;
  readonly bounded = false;
  readonly replayable = true;
  readonly updating = true;
  readonly metadata = new Map<string, DataType>();

  constructor(name: string, input: PlanNode, keys: readonly Expr[], everywhere?: Expr) {
    const table = `$${name}`;
    this.name = name;
    this.keys = keys;
    this.everywhere = everywhere;
    this.sink = { kind: 'sink', name: table, input, connector: this, metadata: [] };
    this.scan = {
      kind: 'scan',
      table,
      connector: this,
      wanted: [...input.output.keys()],
      metadata: [],
      output: input.output,
    };
    this.description =
      keys.length > 0 ? `by ${keys.map((key) => formatExpression(unmarked(key))).join(', ')}` : 'to one task';
  }
}
