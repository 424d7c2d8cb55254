import { explainStep } from '../plan/explain.js';
import type { Settings } from '../plan/settings.js';
import { upstreamOf } from './create-operator.js';
import type { NamedNode } from './state-names.js';
import type { Stats } from './stats.js';
import type { Task } from './task.js';
import { combineWaits, type Wait, waitOf } from './waits.js';

export type RunPhase = 'starting' | 'restoring' | 'running' | 'finished' | 'stopped' | 'failed';

/** A run at this moment. On Kafka it covers the tasks that this process has now. */
export interface Status {
  readonly phase: RunPhase;
  readonly stats: Stats;
  /** Each after all that it reads. */
  readonly steps: readonly StepStatus[];
  /** Present while a run that has no end, and keeps its state, is under way. */
  readonly commits?: CommitStatus;
  /** Present once an instance of a Kafka application is. */
  readonly group?: GroupStatus;
}

export interface CommitStatus {
  /** How long ago all work was last committed, or found to need no commit. */
  readonly ageMs: number;
  /** Whether that is longer than `asof.health.commit-timeout` allows. */
  readonly hasStopped: boolean;
  readonly succeeded: number;
  /** Those that Kafka refused, whose work was done again. */
  readonly failed: number;
}

/** An instance in its group. */
export interface GroupStatus {
  /** How often it has joined. */
  readonly rebalances: number;
  readonly runningTasks: number;
  readonly restoringTasks: number;
  /** Tasks that it has opened after reading the changelog. */
  readonly restores: number;
  /** Of the changelog, for the tasks that are restoring. */
  readonly restoreRecordsLeft: number;
  /** By topic, the committed records that no committed work of its running tasks has covered. */
  readonly backlog: Readonly<Record<string, number>>;
}

/** `settledAt` and `now` are by one monotonic clock, and `intervalMs` the longest that a sound run goes without a commit. */
export function commitStatusOf(
  { settledAt, succeeded, failed }: { settledAt: number; succeeded: number; failed: number },
  intervalMs: number,
  { commitTimeoutMs }: Settings,
  now = performance.now(),
): CommitStatus {
  const ageMs = Math.round(now - settledAt);
  return { ageMs, hasStopped: ageMs > intervalMs + commitTimeoutMs, succeeded, failed };
}

export interface StepStatus {
  /** Unique in the plan, and the same in the next run. */
  readonly id: string;
  readonly kind: string;
  /** What it does, as `asof explain` says it. */
  readonly description: string;
  /** The table that it reads, keeps, joins or writes. */
  readonly table?: string;
  /** Of a temporal join and of the step that keeps its versions: the store in which queries find those. */
  readonly store?: string;
  /** The ids of the steps that it reads. */
  readonly inputs: readonly string[];
  readonly rowsIn: number;
  readonly rowsOut: number;
  /** Of its output, in epoch milliseconds. Absent until it has one. */
  readonly watermark?: number;
  /** Events that it holds until a table has caught up. */
  readonly waiting: number;
  /** Of a temporal join, while they do: what for. */
  readonly wait?: Wait;
  readonly ended: boolean;
  /** Of a source: how long ago it was last at the end of its log. Absent until it has been there. */
  readonly lagMs?: number;
  /** Of a source whose size is known: the records of a topic, or the bytes of files, that are still to be read. */
  readonly unread?: number;
}

export function stepsOf(task: Task): StepStatus[] {
  const { dataflow, feeds, sinks } = task;
  const feedOf = new Map(
    [...feeds].flatMap(([feed, nodes]) => nodes.map((node) => [node as NamedNode, feed] as const)),
  );
  const rowsOutOf = (node: NamedNode): number =>
    (node.kind === 'sink' ? sinks.get(node)?.rows : feedOf.get(node)?.rows) ?? task.figuresOf(node).rows;
  return [...dataflow.sources.filter(({ kind }) => kind !== 'exchange'), ...dataflow.operators.keys()].map((node) => {
    const feed = feedOf.get(node);
    const inputs = upstreamOf(node);
    const { watermark, ended, caughtUpAt } = dataflow.outletOf(node.kind === 'sink' ? node.input : node).progress;
    const extent = feed?.reader.extent();
    const unread = extent?.total === undefined ? feed?.reader.unread?.() : Math.max(0, extent.total - extent.done);
    return {
      id: dataflow.nameOf(node),
      kind: node.kind,
      description: descriptionOf(node),
      table: tableOf(node),
      store: (node.kind === 'temporal-join' ? node.dimension : node.kind === 'dimension' ? node : undefined)?.store,
      inputs: inputs.map((input) => dataflow.nameOf(input)),
      rowsIn: inputs.length === 0 ? rowsOutOf(node) : inputs.reduce((sum, input) => sum + rowsOutOf(input), 0),
      rowsOut: rowsOutOf(node),
      watermark: Number.isFinite(watermark) ? watermark : undefined,
      waiting: task.figuresOf(node).waitingRows,
      wait: node.kind === 'temporal-join' ? waitOf(task, node) : undefined,
      ended,
      lagMs:
        feed === undefined || caughtUpAt === -Infinity ? undefined : Math.max(0, Math.round(Date.now() - caughtUpAt)),
      unread: ended && feed !== undefined ? 0 : unread,
    };
  });
}

const descriptions = new WeakMap<NamedNode, string>();

function descriptionOf(node: NamedNode): string {
  if (node.kind === 'sink') return `Sink ${node.name}: ${node.connector.description}`;
  if (node.kind === 'dimension') return `Versions of ${node.table}`;
  const description = descriptions.get(node) ?? explainStep(node);
  descriptions.set(node, description);
  return description;
}

function tableOf(node: NamedNode): string | undefined {
  if (node.kind === 'scan' || node.kind === 'dimension') return node.table;
  return node.kind === 'sink' ? node.name : node.kind === 'temporal-join' ? node.dimension.table : undefined;
}

/** The steps of several tasks of one plan as one list: counts add up, and the slowest task gives the times. */
export function combineSteps(tasks: readonly (readonly StepStatus[])[]): StepStatus[] {
  return (tasks.at(0) ?? []).map((first, index) => {
    const all = tasks.map((steps) => steps[index]);
    const sum = (part: 'rowsIn' | 'rowsOut' | 'waiting' | 'unread'): number =>
      all.reduce((total, step) => total + (step[part] ?? 0), 0);
    const known = (part: 'watermark' | 'lagMs'): number[] => all.flatMap((step) => step[part] ?? []);
    return {
      ...first,
      rowsIn: sum('rowsIn'),
      rowsOut: sum('rowsOut'),
      waiting: sum('waiting'),
      wait: combineWaits(all.flatMap(({ wait }) => wait ?? [])),
      ended: all.every(({ ended }) => ended),
      watermark: known('watermark').length > 0 ? Math.min(...known('watermark')) : undefined,
      lagMs: known('lagMs').length === all.length ? Math.max(...known('lagMs')) : undefined,
      unread: all.some(({ unread }) => unread !== undefined) ? sum('unread') : undefined,
    };
  });
}
