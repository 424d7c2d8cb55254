import type { ReadRequest, SourceReader } from '../connectors/connector.js';
import type { ExchangeNode } from '../operators/exchange/node.js';
import type { Operator, OperatorContext } from '../operators/operator.js';

/** Carries the rows of a plan's exchanges between tasks. Each task asks it for its own two ends of each. */
export interface ExchangeTransport {
  /** Takes the rows and the progress of the exchange's input. Its `snapshot` is called before each commit. */
  writer(node: ExchangeNode, context: OperatorContext): Operator;
  /** Gives the rows that all tasks have sent to this one, and their combined progress, as `relayed` events. */
  reader(node: ExchangeNode, request: ReadRequest): Promise<SourceReader>;
}
