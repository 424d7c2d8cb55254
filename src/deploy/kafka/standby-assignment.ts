import type { Claim } from './member-claim.js';

/** A member's part of the work. */
export interface Load {
  readonly claim: Claim;
  readonly tasks: number[];
  readonly standbys: number[];
  /** Those of its standbys that it is to run once they have caught up. */
  readonly warmUps: number[];
}

/**
 * Fills the loads, which come in order of rank. No task moves to a member that would have to restore it while another
 * has its state: that member first follows it as a standby, and asks for a rebalance when it has caught up.
 */
export function assignWithStandbys(loads: readonly Load[], taskCount: number, replicas: number): void {
  const tasks = Array.from({ length: taskCount }, (_, task) => task);
  placeWhereStateIs(loads, tasks);
  while (moveToWarmStandby(loads));
  planWarmUps(loads);
  placeStandbys(loads, tasks, Math.min(replicas, loads.length - 1));
}

/** How much of a task's state a member has: 3 for all, and 0 for none. */
function readinessOf({ claim }: Load, task: number): number {
  if (claim.warm?.includes(task)) return 3;
  if (claim.standbys?.includes(task) || claim.running.includes(task)) return 2;
  return claim.stored.includes(task) ? 1 : 0;
}

/** The first of those with the least scores, of which the earlier count for more. */
function best<T>(candidates: readonly T[], scoresOf: (candidate: T) => number[]): T {
  const scored = candidates.map((candidate) => ({ candidate, scores: scoresOf(candidate) }));
  return scored.reduce((a, b) => {
    const index = a.scores.findIndex((score, each) => score !== b.scores[each]);
    return index >= 0 && b.scores[index] < a.scores[index] ? b : a;
  }).candidate;
}

function placeWhereStateIs(loads: readonly Load[], tasks: readonly number[]): void {
  const orphans: number[] = [];
  for (const task of tasks) (loads.find(({ claim }) => claim.running.includes(task))?.tasks ?? orphans).push(task);
  for (const task of orphans) best(loads, (load) => [-readinessOf(load, task), load.tasks.length]).tasks.push(task);
}

/** Makes one move towards an even share that needs no restore, if there is one. */
function moveToWarmStandby(loads: readonly Load[]): boolean {
  const byCount = loads.toSorted((a, b) => a.tasks.length - b.tasks.length);
  for (const to of byCount) {
    for (const from of byCount.toReversed()) {
      if (from.tasks.length - to.tasks.length < 2) break;
      const index = from.tasks.findIndex((task) => to.claim.warm?.includes(task));
      if (index < 0) continue;
      to.tasks.push(...from.tasks.splice(index, 1));
      return true;
    }
  }
  return false;
}

function planWarmUps(loads: readonly Load[]): void {
  const plans = loads.map((load) => ({ load, tasks: [...load.tasks] }));
  for (;;) {
    const from = best(plans, ({ tasks }) => [-tasks.length]);
    const to = best(plans, ({ tasks }) => [tasks.length]);
    if (from.tasks.length - to.tasks.length < 2) return;
    const task = best(from.tasks, (each) => [-readinessOf(to.load, each)]);
    to.tasks.push(...from.tasks.splice(from.tasks.indexOf(task), 1));
    to.load.warmUps.push(task);
  }
}

function placeStandbys(loads: readonly Load[], tasks: readonly number[], replicas: number): void {
  const copiesOf = (load: Load): number => load.tasks.length + load.standbys.length;
  const lacking = (task: number): Load[] =>
    loads.filter((load) => !load.tasks.includes(task) && !load.standbys.includes(task));
  const needsMore = (task: number): boolean => loads.length - lacking(task).length <= replicas;

  // Copies stay where they are, up to an even share. While tasks have yet to move, that share is not known.
  const isSettled = loads.every(({ warmUps }) => warmUps.length === 0);
  const quota = isSettled ? Math.ceil((tasks.length * (1 + replicas)) / loads.length) : Infinity;
  for (const readiness of [3, 2]) {
    for (const task of tasks) {
      for (const load of lacking(task)) {
        if (readinessOf(load, task) === readiness && copiesOf(load) < quota && needsMore(task))
          load.standbys.push(task);
      }
    }
  }
  for (const { standbys, warmUps } of loads) standbys.push(...warmUps.filter((task) => !standbys.includes(task)));

  // The tasks of one owner are followed by different members, so that its death burdens them evenly.
  for (const owner of loads) {
    const sharedWith = (load: Load): number => load.standbys.filter((task) => owner.tasks.includes(task)).length;
    for (const task of owner.tasks) {
      while (needsMore(task))
        best(lacking(task), (load) => [copiesOf(load), -readinessOf(load, task), sharedWith(load)]).standbys.push(task);
    }
  }
}
