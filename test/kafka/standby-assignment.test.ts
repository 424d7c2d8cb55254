import fc from 'fast-check';
import { expect, test } from 'vitest';
import { assignTasks } from '../../src/deploy/kafka/assignment.js';
import type { Claim } from '../../src/deploy/kafka/member-claim.js';

const newcomer = (standbyReplicas = 1): Claim => ({
  generation: -1,
  slot: -1,
  running: [],
  stored: [],
  shape: 'a',
  standbyReplicas,
});
const hasState = (claim: Claim, task: number) => claim.running.includes(task) || claim.warm?.includes(task);

/** One rebalance, after which every standby catches up. */
function rebalance(claims: Claim[], taskCount: number) {
  const shares = assignTasks(claims, taskCount);
  expect(shares.flatMap(({ tasks }) => tasks).sort((a, b) => a - b)).toEqual([...Array(taskCount).keys()]);
  shares.forEach(({ tasks, standbys, warmUps }, index) => {
    expect(new Set([...tasks, ...standbys]).size).toBe(tasks.length + standbys.length);
    expect(standbys).toEqual(expect.arrayContaining([...warmUps]));
    for (const task of tasks)
      if (claims.some((claim) => hasState(claim, task))) expect(hasState(claims[index], task)).toBe(true);
  });
  return {
    isSettled: shares.every(({ warmUps }) => warmUps.length === 0),
    claims: shares.map(({ tasks, slot, standbys }, index) => ({
      ...claims[index],
      generation: 1,
      slot,
      running: tasks,
      standbys,
      warm: standbys,
    })),
  };
}

function settle(claims: Claim[], taskCount: number): Claim[] {
  for (let round = 0; round <= taskCount; round++) {
    const next = rebalance(claims, taskCount);
    claims = next.claims;
    if (next.isSettled) return claims;
  }
  throw new Error('the group keeps rebalancing');
}

test('as members come and go, no task moves to one that must restore it, and the shares become even', () => {
  const changes = fc.array(fc.record({ joining: fc.nat(3), leaving: fc.option(fc.nat(9), { freq: 2 }) }));
  const holds = fc.property(
    fc.integer({ min: 1, max: 13 }),
    fc.integer({ min: 1, max: 2 }),
    changes,
    (count, replicas, all) => {
      let claims = [newcomer(replicas)];
      for (const { joining, leaving } of all) {
        if (leaving !== null && claims.length > 1) claims.splice(leaving % claims.length, 1);
        claims = settle([...claims, ...Array.from({ length: joining }, () => newcomer(replicas))], count);
        const sizes = claims.map(({ running }) => running.length);
        expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
        for (let task = 0; task < count; task++)
          expect(claims.filter(({ standbys }) => standbys.includes(task))).toHaveLength(
            Math.min(replicas, claims.length - 1),
          );
        expect(settle(claims, count).map(({ running }) => running)).toEqual(claims.map(({ running }) => running));
      }
    },
  );
  fc.assert(holds, { seed: 1, numRuns: 60 });
});

test('the tasks of a member that dies are shared evenly among their standbys', () => {
  const claims = settle([newcomer(), newcomer(), newcomer()], 6);
  for (const dead of claims) {
    const shares = assignTasks(
      claims.filter((claim) => claim !== dead),
      6,
    );
    expect(shares.map(({ tasks }) => tasks.length)).toEqual([3, 3]);
  }
});

test('there are no standbys while some member has a script without them', () => {
  const shares = assignTasks([{ ...newcomer(), generation: 1, running: [0, 1] }, newcomer(0)], 2);
  expect(shares).toEqual([
    { tasks: [0], slot: 0, refused: false, role: 'work' },
    { tasks: [1], slot: 1, refused: false, role: 'work' },
  ]);
});
