import { formatExpression } from '../expr/print.js';
import type { PlanNode } from '../operators/node.js';
import { memoryMsOf } from '../operators/order/over-rules.js';
import type { SinkNode } from './nodes.js';
import { allNodes, isBounded, isUpdating, type NodeOf, tableOf } from './tree.js';

const EXPIRE = "SET 'table.exec.state.ttl' = '7 d'";
const IN_WINDOW = 'aggregate in a window (GROUP BY window_start, window_end)';

/** A warning for each step whose state grows for as long as its input goes on. */
export function growthWarnings(sinks: readonly SinkNode[]): string[] {
  return allNodes(sinks.map(({ input }) => input)).flatMap((node) => growthOf(node) ?? []);
}

function growthOfJoin(node: NodeOf<'join'>): string | undefined {
  if (node.ttlMs !== Infinity) return undefined;
  const [left, right] = node.inputs.map(tableOf);
  const bound = node.inputs.some(isUpdating)
    ? ''
    : "bound the distance between their WATERMARK columns in ON (b.ts BETWEEN a.ts AND a.ts + INTERVAL '1' HOUR), ";
  return `the join of ${left} with ${right} keeps every row of both, which have no end, so its state grows for ever; ${bound}join FOR SYSTEM_TIME AS OF, or ${EXPIRE} to forget rows after that long`;
}

function growthOfOver(node: NodeOf<'over' | 'top-n'>): string | undefined {
  const keepsRows = node.kind === 'top-n' && node.retracts;
  if (node.ttlMs !== Infinity || (node.partitionBy.length === 0 && !keepsRows)) return undefined;
  const isWindowed = node.kind === 'over' && typeof node.release === 'object' && node.release.window !== undefined;
  if (isWindowed || (node.kind === 'over' && memoryMsOf(node) !== undefined)) return undefined;
  const keys = node.partitionBy.map((key) => formatExpression(key)).join(', ');
  return `OVER (${keys && `PARTITION BY ${keys} `}...) keeps every ${keepsRows ? 'row' : 'key'} of ${tableOf(node)}, which has no end, so its state grows for ever; add window_start and window_end to PARTITION BY, or ${EXPIRE} to forget the keys that have been quiet for that long`;
}

function growthOf(node: PlanNode): string | undefined {
  if (node.kind === 'join') return growthOfJoin(node);
  if (node.kind === 'over' || node.kind === 'top-n') return growthOfOver(node);
  if ((node.kind !== 'aggregate' && node.kind !== 'changes') || isBounded(node)) return undefined;
  const expires = node.limits.ttlMs < Infinity;
  if (node.kind === 'changes') {
    if (node.form !== 'upsert' || node.isPlain || expires) return undefined;
    return `the sink's PRIMARY KEY is not known to be unique in its rows, so the rows of every key are kept and the state grows for ever; make it the GROUP BY key, or ${EXPIRE} to forget the keys that have been quiet for that long`;
  }
  if (node.window !== undefined) return undefined;
  if (node.keys.length === 0) {
    const keeper = node.calls.find(({ call }) => call.distinct || /^(LIST|ARRAY_)AGG$/.test(call.function.name));
    const name = keeper && `${keeper.call.function.name}${keeper.call.distinct ? '(DISTINCT)' : ''}`;
    return (
      name &&
      `${name} keeps the values of ${tableOf(node)}, which has no end, so its state grows for ever; ${IN_WINDOW}`
    );
  }
  if (expires) return undefined;
  const keys = node.keys.map(({ expr }) => formatExpression(expr)).join(', ');
  return `${node.calls.length > 0 ? 'GROUP BY' : 'DISTINCT'} ${keys} keeps every key of ${tableOf(node)}, which has no end, so its state grows for ever; ${IN_WINDOW}, or ${EXPIRE} to forget the keys that have been quiet for that long`;
}
