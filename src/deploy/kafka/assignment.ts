import { getsTasks, type Role, rolesOf } from './job/roles.js';
import type { Claim } from './member-claim.js';
import { assignWithStandbys, type Load } from './standby-assignment.js';

/** What a member has of the tasks' state. */
export type Holdings = Pick<Claim, 'running' | 'stored' | 'standbys' | 'warm'>;

export interface Assignment {
  readonly tasks: readonly number[];
  /** Ends the member's transactional id; -1 without tasks. No two members have the same, and each is below the task count. */
  readonly slot: number;
  /** Whether that is its role, for members of format version 1. */
  readonly refused: boolean;
  /** Absent from a leader of format version 1. */
  readonly role?: Role;
  /** The tasks of which it is to keep a standby copy, and those of them that it is to run once they have caught up. */
  readonly standbys?: readonly number[];
  readonly warmUps?: readonly number[];
}

export function assignTasks(claims: readonly Claim[], taskCount: number): Assignment[] {
  const roles = rolesOf(claims);
  const members = claims.map((claim, index) => ({
    claim,
    tasks: [] as number[],
    standbys: [],
    warmUps: [],
    slot: -1,
    role: roles[index],
  }));
  // A member that was paused may claim what another has taken over since.
  const byRank = members.toSorted(
    (a, b) => b.claim.generation - a.claim.generation || b.claim.running.length - a.claim.running.length,
  );
  const accepted = byRank.filter(({ role }) => getsTasks(role));
  // The least, as a member of an earlier release or script keeps no standbys.
  const replicas = accepted.length === 0 ? 0 : Math.min(...accepted.map(({ claim }) => claim.standbyReplicas ?? 0));
  if (replicas > 0) assignWithStandbys(accepted, taskCount, replicas);
  else assignEvenly(accepted, taskCount);

  const slots = new Set(Array.from({ length: taskCount }, (_, slot) => slot));
  const working = accepted.filter(({ tasks }) => tasks.length > 0);
  for (const member of working) if (slots.delete(member.claim.slot)) member.slot = member.claim.slot;
  const spare = [...slots];
  for (const member of working) if (member.slot < 0) [member.slot] = spare.splice(0, 1);
  return members.map(({ tasks, slot, role, standbys, warmUps }) => ({
    tasks: tasks.toSorted((a, b) => a - b),
    slot,
    refused: role === 'refused',
    role,
    ...(replicas > 0 && { standbys, warmUps }),
  }));
}

/** Spreads the tasks evenly, and leaves as many as that allows with whoever runs them or has their state. */
function assignEvenly(loads: readonly Load[], taskCount: number): void {
  const quotaOf = (rank: number): number =>
    Math.floor(taskCount / loads.length) + (rank < taskCount % loads.length ? 1 : 0);
  const free = new Set(Array.from({ length: taskCount }, (_, task) => task));
  for (const wishesOf of [({ running }: Claim) => running, ({ stored }: Claim) => stored, () => [...free]]) {
    loads.forEach(({ claim, tasks }, rank) => {
      for (const task of wishesOf(claim)) if (tasks.length < quotaOf(rank) && free.delete(task)) tasks.push(task);
    });
  }
}
