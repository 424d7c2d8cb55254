import { expect, test } from 'vitest';
import { type Driven, DriveLoop } from '../../src/runtime/drive-loop.js';
import { skippingClock } from '../../src/types/clock.js';

function taskWith(name: string, steps: number, log: string[]): Driven {
  return {
    step: async () => steps-- > 0 && log.push(name) > 0,
    tick: async () => void log.push(`tick ${name}`),
    flush: async () => void log.push(`flush ${name}`),
  };
}

test('tasks take turns, and are flushed before the loop sleeps until the next tick', async () => {
  const log: string[] = [];
  const clock = skippingClock();
  const tasks = [taskWith('a', 3, log), taskWith('b', 1, log)];
  await new DriveLoop({ clock, tickMs: 50 }).run({ tasks: () => tasks, isOver: () => log.includes('tick b') });
  expect(log).toEqual(['a', 'b', 'a', 'a', 'flush a', 'flush b', 'tick a', 'tick b']);
  expect(clock.monotonicMs()).toBe(50);
});

test('a wake that comes before the sleep is not lost', async () => {
  const clock = skippingClock();
  const loop = new DriveLoop({ clock });
  let rounds = 0;
  await loop.run({
    tasks: () => [],
    isOver: () => rounds === 3,
    afterStep() {
      rounds++;
      loop.wake();
    },
  });
  expect(clock.monotonicMs()).toBe(0);
});
