import type { PlanNode } from '../operators/node.js';
import type { TemporalJoinNode } from '../operators/temporal-join/node.js';
import { TemporalJoin } from '../operators/temporal-join/temporal-join.js';
import { sourcesOf, stageOf } from '../plan/tree.js';
import { isNumeric } from '../types/data-type.js';
import type { SourceNode } from './create-operator.js';
import type { Feed } from './feed.js';
import type { Task } from './task.js';
import { counted, spellDuration } from './words.js';

/**
 * - `behind`: the table's watermark has not passed the events.
 * - `no-watermark`: it has given no version yet, and so has no watermark.
 * - `unread`: it has to be read to its end first.
 * - `delay`: it never has a watermark, so the events wait out its delay.
 * - `next-version`: the join looks forward, to a version that has not come.
 */
export type WaitCause = 'behind' | 'no-watermark' | 'unread' | 'delay' | 'next-version';

/** What a join's events wait for. */
export interface Wait {
  readonly table: string;
  readonly alias: string;
  /** 0 where the table is read first, as none of them is read until then. */
  readonly events: number;
  readonly cause: WaitCause;
  /** What holds the table back, as `partition 3` or `file users.csv`. */
  readonly partition?: string;
  /** How far its watermark is behind the newest event that waits. */
  readonly behindMs?: number;
  /** By the clock, of the event that has waited longest. */
  readonly waitedMs: number;
  /** All of this in a sentence. */
  readonly message: string;
}

const PARTITIONS_NAMED_MAX = 4;

export function waitOf(task: Task, node: TemporalJoinNode): Wait | undefined {
  const { dataflow, context } = task;
  const join = dataflow.operators.get(node);
  const { dimension, alias } = node;
  const { watermark, caughtUpAt, ended } = dataflow.outletOf(dimension).progress;
  if (!(join instanceof TemporalJoin) || ended) return undefined;
  const slowest = slowestFeedOf(task, stageOf(dimension.input));
  // A table on a disk is being read, which is no wait. A pipe may stay silent for ever.
  const isReadFirst = !context.streaming || dimension.rules.isReadFirst;
  const waitsForPipe = isReadFirst && slowest?.source.kind === 'scan' && !slowest.source.connector.replayable;
  if (join.waitingRows === 0 && !waitsForPipe) return undefined;

  let since = waitsForPipe ? slowest.feed.lastRowAt : Infinity;
  let newest = -Infinity;
  for (const { arrivedAt, greatest } of join.waitingGroups()) {
    since = Math.min(since, arrivedAt);
    newest = Math.max(newest, greatest);
  }
  const { rules } = dimension;
  const isUnread = isReadFirst || rules.currentOnly || (rules.watermark !== 'declared' && caughtUpAt === -Infinity);
  let cause: WaitCause = watermark > newest ? 'next-version' : watermark === -Infinity ? 'no-watermark' : 'behind';
  if (isUnread || rules.watermark === 'none') cause = isUnread ? 'unread' : 'delay';
  const isClock = dimension.time !== undefined && !isNumeric(dimension.time.type);
  const wait = {
    table: dimension.table,
    alias,
    events: join.waitingRows,
    cause,
    partition: slowest && cause !== 'next-version' && cause !== 'delay' ? partitionOf(slowest) : undefined,
    behindMs: cause === 'behind' && isClock ? Math.ceil(newest - watermark) : undefined,
    waitedMs: Math.max(0, Math.round(context.now() - since)),
  };
  return { ...wait, message: `${subjectOf(wait.events)} for ${objectOf(wait, rules.delayMs)}` };
}

/** The waits of one join in several tasks: the events add up, and the longest wait gives the cause. */
export function combineWaits(waits: readonly Wait[]): Wait | undefined {
  const worst = waits.toSorted((a, b) => b.waitedMs - a.waitedMs).at(0);
  if (worst === undefined) return undefined;
  const events = waits.reduce((sum, wait) => sum + wait.events, 0);
  return { ...worst, events, message: subjectOf(events) + worst.message.slice(subjectOf(worst.events).length) };
}

function subjectOf(events: number): string {
  return events === 0 ? 'the events wait' : `${counted(events, 'event')} ${events === 1 ? 'waits' : 'wait'}`;
}

function objectOf({ table, partition, cause, behindMs }: Omit<Wait, 'message'>, delayMs: number): string {
  const clauses: Record<WaitCause, string> = {
    behind: behindMs
      ? `whose watermark is ${spellDuration(behindMs)} behind`
      : 'whose watermark has yet to pass their time',
    'no-watermark': 'which has no watermark yet',
    unread: 'which has not been read to its end yet',
    delay: `a validity table, until its delay of ${spellDuration(delayMs)} is over and it has been read to its end`,
    'next-version': 'which has yet to bring a later version of their keys',
  };
  return [table, partition, clauses[cause]].filter(Boolean).join(', ');
}

interface Slowest {
  readonly feed: Feed;
  readonly source: SourceNode;
}

function slowestFeedOf({ feeds }: Task, stage: readonly PlanNode[]): Slowest | undefined {
  const open = [...feeds].flatMap(([feed, nodes]) => {
    const source = nodes.find((each) => each.kind !== 'values' && stage.includes(each));
    return source === undefined || feed.progress.current.ended ? [] : [{ feed, source, ...feed.progress.current }];
  });
  return open
    .sort(
      (a, b) =>
        Number(a.idle) - Number(b.idle) || Number(a.watermark > b.watermark) - Number(a.watermark < b.watermark),
    )
    .at(0);
}

function partitionOf({ feed, source }: Slowest): string | undefined {
  const names = feed.reader.slowest?.() ?? feed.progress.slowest();
  const origins = sourcesOf(source).map(({ connector }) => connector);
  // Rows that other tasks pass on come by partitions, wherever they were read.
  const noun = source.kind === 'scan' ? source.connector.splitNoun : 'partition';
  if (names.length === 0 || noun === undefined) return undefined;
  if (noun === 'file') return `file ${names[0]}`;
  const topics = origins.flatMap<string | RegExp>(({ log }) => log?.topics ?? []);
  const hasOneTopic = topics.length === 1 && typeof topics[0] === 'string';
  const shown = names
    .slice(0, PARTITIONS_NAMED_MAX)
    .map((name) => (hasOneTopic ? name.slice(name.indexOf(':') + 1) : name));
  return `${noun} ${shown.join(' or ')}${names.length > shown.length ? ' or another' : ''}`;
}
