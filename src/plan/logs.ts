// How a plan stands to partitioned logs, such as topics, whose partitions several processes can share out.
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { ScanNode } from './nodes.js';
import type { Plan } from './plan.js';
import { scansUnder, sourcesOf } from './tree.js';

/** Whether none of its rows come from a log, so that each task can read them for itself. */
export function isLocal({ input }: DimensionNode): boolean {
  return scansUnder([input]).every((scan) => scan.connector.log === undefined);
}

/** Whether the plan follows a log and writes to one. Anything else is a run of one process, outside any group. */
export function flowsThroughLogs(plan: Pick<Plan, 'sinks'>): boolean {
  return leadOf(plan) !== undefined && plan.sinks.some((sink) => sink.connector.log !== undefined);
}

/** The first endless log of events. A run whose events come to an end does too, whatever its dimensions do. */
export function leadOf({ sinks }: Pick<Plan, 'sinks'>): ScanNode | undefined {
  const scans = sinks.flatMap(({ input }) => sourcesOf(input));
  return scans.find(({ connector }) => connector.log !== undefined && !connector.bounded);
}
