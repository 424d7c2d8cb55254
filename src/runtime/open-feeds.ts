import type { ReadRequest, RejectedRecord, SourceReader } from '../connectors/connector.js';
import { compileExpression } from '../expr/compile.js';
import { layoutOf } from '../operators/layout.js';
import type { OperatorContext } from '../operators/operator.js';
import { FailingRows } from '../operators/rows/failing-rows.js';
import type { ScanNode } from '../plan/nodes.js';
import { openReader, type Plan } from '../plan/plan.js';
import { isBounded, sourcesOf } from '../plan/tree.js';
import type { Batch } from '../types/batch.js';
import type { NumberColumn } from '../types/column.js';
import { assert } from '../types/errors.js';
import type { MaybePromise } from '../types/value.js';
import { NOTES_SUFFIX, openBookmarks, positionsMapOf } from './bookmarks.js';
import type { SourceNode } from './create-operator.js';
import type { Dataflow } from './dataflow.js';
import { Feed, type FeedInput } from './feed.js';
import { SourceProgress, type SourceProgressOptions } from './source-progress.js';
import type { StepClock } from './step-clock.js';
import { valuesReader } from './values-reader.js';

/** Whatever the declared delay, a pause this short between two writes to a pipe is not the end of its log. */
const QUIET_AFTER_MS_MIN = 100;

export interface OpenFeedOptions {
  readonly dataflow: Dataflow;
  readonly context: OperatorContext;
  readonly plan: Plan;
  readonly clock: StepClock;
  readonly skipRecords?: readonly string[];
  readonly drain?: boolean;
  /** Gives another reader than the source's own, or undefined. */
  readonly read?: (node: SourceNode, request: ReadRequest) => Promise<SourceReader> | undefined;
  /** Gives what decodes the reader's blocks in its place, or undefined. */
  stageOf(reader: SourceReader): FeedInput | undefined;
  reject(table: string, record: RejectedRecord): void;
  warn(message: string): void;
  wake(): void;
}

/** The nodes that each reader serves: a source that cannot be read twice has one reader for all its scans. */
export function groupSources(sources: readonly SourceNode[]): SourceNode[][] {
  const groups = new Map<object, SourceNode[]>();
  for (const node of sources) {
    const key = node.kind === 'scan' && !node.connector.replayable ? node.connector : node;
    groups.set(key, [...(groups.get(key) ?? []), node]);
  }
  return [...groups.values()];
}

export async function openFeed(nodes: readonly SourceNode[], options: OpenFeedOptions): Promise<Feed> {
  const { dataflow, context, plan, clock } = options;
  const { settings } = plan;
  const [node] = nodes;
  const name = dataflow.nameOf(node);
  const maps = { positions: positionsMapOf(name), watermarks: `${name}/watermarks` };
  const pauses = context.pause !== undefined;
  const bookmarks = await openBookmarks(context.storage, maps.positions);
  const watermarked = nodes.find((each): each is ScanNode => each.kind === 'scan' && each.watermark !== undefined);
  const progress = new SourceProgress({
    watermark: context.streaming && watermarked !== undefined ? watermarkOf(watermarked, context) : undefined,
    idleTimeoutMs: settings.idleTimeoutMs,
    bookmarks: await openBookmarks(context.storage, maps.watermarks),
  });
  const failing = new FailingRows(context, node.output);
  const shared = { failing, maps, pauses, progress, clock, outlets: nodes.map((each) => dataflow.outletOf(each)) };
  const scan = node.kind === 'scan' ? node : undefined;
  let feed: Feed | undefined = undefined;
  const request: ReadRequest = {
    wanted: scan?.wanted ?? [],
    // A row that a filter drops still moves the watermark, and so decides which others are late.
    filters: context.streaming && watermarked !== undefined ? undefined : scan?.filters,
    metadata: scan?.metadata ?? [],
    timeZone: settings.timeZone,
    bookmarks,
    notes: await openBookmarks(context.storage, name + NOTES_SUFFIX),
    pauses,
    drains: options.drain,
    history: scan && historyIn(scan, dataflow),
    quietAfterMs: Math.max(QUIET_AFTER_MS_MIN, watermarked?.watermark?.delayMs ?? 0),
    pipelineName: settings.pipelineName,
    skipRecords: options.skipRecords,
    now: () => clock.read(),
    wake() {
      feed?.wake();
      options.wake();
    },
    reject: (record) => options.reject(scan?.table ?? name, record),
    warn: (message) => options.warn(message),
  };
  const reader = await (options.read?.(node, request) ?? ownReaderOf(node, request, options));
  const input = options.stageOf(reader) ?? reader;
  feed = new Feed({ ...shared, input, table: scan?.table, bounded: isBounded(node), reader });
  return feed;
}

function ownReaderOf(
  node: SourceNode,
  request: ReadRequest,
  { plan, context }: OpenFeedOptions,
): MaybePromise<SourceReader> {
  assert(node.kind !== 'exchange', 'an exchange is read without a transport');
  return node.kind === 'scan' ? openReader(node, plan, request) : valuesReader(node, context.env, request.bookmarks);
}

function historyIn(scan: ScanNode, { names }: Dataflow): ReadRequest['history'] {
  for (const node of names.keys()) {
    if (node.kind !== 'dimension' || node.time === undefined || node.rules.currentOnly) continue;
    const scans = sourcesOf(node.input);
    if (scans.includes(scan))
      return scans.some((other) => other !== scan && other.connector.bounded) ? 'recent' : 'whole';
  }
  return undefined;
}

function watermarkOf({ watermark, output }: ScanNode, { env }: OperatorContext): SourceProgressOptions['watermark'] {
  if (watermark === undefined) return undefined;
  const timesOf = compileExpression(watermark.time, layoutOf(output), env) as (batch: Batch) => NumberColumn;
  return { timesOf, delayMs: watermark.delayMs };
}
