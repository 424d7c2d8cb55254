import fc from 'fast-check';
import { expect, test } from 'vitest';
import { placeOnThreads } from '../../src/deploy/kafka/threads/placement.js';

const NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11];
const shares = fc
  .tuple(fc.shuffledSubarray(NUMBERS), fc.nat(12))
  .map(([all, count]) => ({ tasks: all.slice(0, count), standbys: all.slice(count) }));

test('through any series of shares, each task has one thread, and moves only to even out the load', () => {
  const holds = fc.property(
    fc.array(shares),
    fc.integer({ min: 1, max: 5 }),
    fc.boolean(),
    (series, threadCount, canMove) => {
      let homes = new Map<number, number>();
      for (const share of series) {
        const placed = [...placeOnThreads(share, { threadCount, homes, canMove })];
        for (const role of ['tasks', 'standbys'] as const)
          expect(placed.flatMap(([, own]) => own[role]).sort((a, b) => a - b)).toEqual(
            share[role].toSorted((a, b) => a - b),
          );
        const now = new Map(
          placed.flatMap(([thread, own]) => [...own.tasks, ...own.standbys].map((task) => [task, thread])),
        );
        const quota = Math.ceil(share.tasks.length / threadCount);
        for (const [thread, { tasks }] of placed) {
          expect(thread).toBeLessThan(threadCount);
          if (canMove) expect(tasks.length).toBeLessThanOrEqual(quota);
        }
        for (const [task, home] of homes) {
          if ((now.get(task) ?? home) === home) continue;
          expect(canMove).toBe(true);
          expect(share.tasks.filter((each) => now.get(each) === home)).toHaveLength(quota);
        }
        homes = now;
      }
    },
  );
  fc.assert(holds, { seed: 1 });
});

test('one task starts no thread, and the main thread gets the smaller share', () => {
  const sizesOf = (count: number) => {
    const placed = placeOnThreads(
      { tasks: NUMBERS.slice(0, count), standbys: [] },
      { threadCount: 2, homes: new Map(), canMove: true },
    );
    return Array.from(placed.values(), ({ tasks }) => tasks.length);
  };
  expect([1, 2, 3].map(sizesOf)).toEqual([[1], [1, 1], [1, 2]]);
});
