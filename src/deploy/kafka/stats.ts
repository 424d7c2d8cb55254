import type { TaskPlan } from '../../plan/distribute.js';
import type { JoinStats, Stats } from '../../runtime/stats.js';

export type TaskStats = Omit<Stats, 'threads' | 'elapsedMs'>;

/** A task that has left holds nothing any more, but what it counted stays. */
export function withoutGauges(stats: TaskStats): TaskStats {
  return { ...stats, joins: stats.joins.map((join) => ({ ...join, waiting: 0, versions: 0, stateBytes: 0 })) };
}

/** The figures of two tasks as one. The rows of a table that each reads whole count once. */
export function addStats(sum: TaskStats | undefined, task: TaskStats, plan: TaskPlan): TaskStats {
  if (sum === undefined) return task;
  const whole = new Set([...plan.whole].flatMap((node) => ('table' in node ? [node.table] : [])));
  const sources = task.sources.map((source, index) =>
    merge(sum.sources[index], source, whole.has(source.table) ? Math.max : add),
  );
  const joins = task.joins.map((join, index): JoinStats => {
    const other = sum.joins[index];
    const once = whole.has(join.table) ? Math.max : add;
    return {
      ...merge(other, join, add),
      lateVersions: once(other.lateVersions, join.lateVersions),
      unusableVersions: once(other.unusableVersions, join.unusableVersions),
    };
  });
  return {
    ...task,
    sources,
    joins,
    sinks: task.sinks.map((sink, index) => merge(sum.sinks[index], sink, add)),
    rejected: sources.reduce((all, { rejected }) => all + rejected, 0),
    counters: merge(sum.counters, task.counters, add),
  };
}

function add(a: number, b: number): number {
  return a + b;
}

/** Combines the numbers of two objects of the same shape, at any depth. */
function merge<T extends object>(a: T, b: T, combine: (a: number, b: number) => number): T {
  const merged = new Map<string, unknown>(Object.entries(a));
  for (const [key, value] of Object.entries(b) as [string, unknown][]) {
    const other = merged.get(key);
    if (typeof value === 'number' && typeof other === 'number') merged.set(key, combine(other, value));
    else merged.set(key, value instanceof Object && other instanceof Object ? merge(other, value, combine) : value);
  }
  return Object.fromEntries(merged) as T;
}
