import type { OperatorEnvironment } from '../operators/environment.js';
import type { Connector, ReadRequest, SinkWriter, SourceReader, WriteRequest } from '../connectors/connector.js';
import type { ExchangeNode } from '../operators/exchange/node.js';
import { assert, scriptError } from '../types/errors.js';
import type { ScanNode, SinkNode } from './nodes.js';
import type { Settings } from './settings.js';

/** All that one run does. Its nodes name the user's code, which is kept beside them. */
export interface Plan extends Pick<OperatorEnvironment, 'functions' | 'aggregates' | 'processors'> {
  readonly sinks: readonly SinkNode[];
  readonly settings: Settings;
  /** Of a plan for several tasks, in the order in which the state behind them is named. */
  readonly exchanges?: readonly ExchangeNode[];
  /** The connectors of the scans and sinks, by the ids that those hold. */
  readonly connectors: ReadonlyMap<number, Connector>;
  /** The values of the variables that decide, in a `WHERE` or `ON`, which rows count. */
  readonly conditionVariables?: ReadonlyMap<string, string>;
  /** Things that will run but may surprise, for `explain` and the start of a run. */
  readonly warnings: readonly string[];
  /** The same work, keeping all that queries on its state can ask for. */
  forQueries?(): Plan;
}

export function connectorOf(node: ScanNode | SinkNode, plan: Pick<Plan, 'connectors'>): Connector {
  const connector = plan.connectors.get(node.connector.id);
  assert(connector !== undefined, 'a plan has the connector of each of its scans and sinks');
  return connector;
}

export async function openReader(scan: ScanNode, plan: Plan, request: ReadRequest): Promise<SourceReader> {
  const reader = connectorOf(scan, plan).read?.(request);
  if (reader !== undefined) return reader;
  throw scriptError(
    `table ${scan.table} cannot be read: the connector '${scan.connector.description}' only takes rows`,
  );
}

export async function openWriter(sink: SinkNode, plan: Plan, request: WriteRequest): Promise<SinkWriter> {
  const writer = connectorOf(sink, plan).write?.(request);
  if (writer !== undefined) return writer;
  throw scriptError(
    `table ${sink.name} cannot be written: the connector '${sink.connector.description}' only gives rows`,
  );
}
