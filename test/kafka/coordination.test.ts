import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { assignTasks } from '../../src/deploy/kafka/assignment.js';
import { EndSamples } from '../../src/deploy/kafka/end-samples.js';
import { ExchangeProgress } from '../../src/deploy/kafka/exchange-progress.js';
import { tasksOfKeys } from '../../src/operators/exchange/partition.js';
import { columnOf } from '../../src/types/column.js';
import { BIGINT, STRING } from '../../src/types/data-type.js';

describe('the assignment', () => {
  const claim = (running: number[], more = {}) => ({
    generation: 1,
    slot: -1,
    running,
    stored: [],
    shape: 'a',
    ...more,
  });

  test('gives each task to one member, evenly, with distinct slots, whatever is claimed', () => {
    const tasks = fc.uniqueArray(fc.nat(14));
    const claims = fc.array(
      fc.record({
        generation: fc.nat(3),
        slot: fc.integer({ min: -1, max: 14 }),
        running: tasks,
        stored: tasks,
        shape: fc.constant('a'),
      }),
      { minLength: 1 },
    );
    const isSound = fc.property(claims, fc.integer({ min: 1, max: 12 }), (all, count) => {
      const shares = assignTasks(all, count);
      const sizes = shares.map((share) => share.tasks.length);
      const slots = shares.filter((share) => share.tasks.length > 0).map(({ slot }) => slot);
      expect(shares.flatMap((share) => share.tasks).sort((a, b) => a - b)).toEqual([...Array(count).keys()]);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
      expect(new Set(slots.filter((slot) => slot >= 0 && slot < count)).size).toBe(slots.length);
    });
    fc.assert(isSound, { seed: 1 });
  });

  test('moves no more than it must, and prefers a member that has the state on disk', () => {
    const tasksOf = (...claims) => assignTasks(claims, 6).map(({ tasks }) => tasks);
    expect(tasksOf(claim([]), claim([0, 1, 2]), claim([3, 4, 5]))).toEqual([
      [2, 5],
      [0, 1],
      [3, 4],
    ]);
    expect(tasksOf(claim([], { stored: [1, 3, 5] }), claim([], { stored: [0, 2] }))).toEqual([
      [1, 3, 5],
      [0, 2, 4],
    ]);
    expect(tasksOf(claim([0, 1, 2]), claim([0, 1, 2, 3, 4, 5], { generation: 2 }))).toEqual([
      [3, 4, 5],
      [0, 1, 2],
    ]);
  });

  test('refuses a newcomer with another script', () => {
    const shares = assignTasks([claim([], { generation: -1, shape: 'b' }), claim([0, 1])], 2);
    expect(shares).toEqual([
      { tasks: [], slot: -1, refused: true, role: 'refused' },
      { tasks: [0, 1], slot: 0, refused: false, role: 'work' },
    ]);
  });
});

test('keys stay in the tasks where earlier releases have put their state', () => {
  const columns = [columnOf(BIGINT, [1, 2, 2n ** 62n, null]), columnOf(STRING, ['a', 'b', '', 'c'])];
  expect([...tasksOfKeys([BIGINT, STRING], columns, 4, 1000)]).toMatchInlineSnapshot(`
    [
      641,
      102,
      145,
      855,
    ]
  `);
});

describe('the marks of two writers, each with a source partition', () => {
  function reader() {
    const samples = new EndSamples();
    const stored = new Map();
    const bookmarks = {
      durable: true,
      get: (name) => stored.get(name),
      set: (name, value) => stored.set(name, value),
      delete() {},
      names: () => [],
    };
    let now = 0;
    const open = () =>
      new ExchangeProgress({
        writerCount: 2,
        samples,
        bookmarks,
        partitionsBehind: (writer) => [`t:${writer}`],
        now: () => ++now,
      });
    let progress = open();
    const updated = () => (progress.update(), progress.current);
    return {
      look: (...ends: number[]) => {
        const at = ++now;
        samples.add(new Map(ends.map((end, partition) => [`t:${partition}`, end])), at, ++now);
        return { at, ...updated() };
      },
      mark: (writer: number, watermark: number | null, offset: number, idle = false) => {
        progress.note(writer, { watermark, idle, ended: false, forwarded: { [`t:${writer}`]: offset } });
        return updated();
      },
      restart: () => void (progress = open()),
    };
  }

  test('give the least watermark, which a writer that starts again does not take back', () => {
    const { look, mark, restart } = reader();
    look(5, 5);
    expect(mark(0, 100, 5).watermark).toBe(-Infinity);
    expect(mark(1, 70, 5).watermark).toBe(70);
    restart();
    mark(0, null, 5);
    expect(mark(1, 90, 5).watermark).toBe(90);
  });

  test('are caught up only with the ends that both have forwarded', () => {
    const { look, mark } = reader();
    const first = look(5, 5);
    expect(mark(0, 1, 5).caughtUpAt).toBe(-Infinity);
    look(5, 9);
    expect(mark(1, 1, 5).caughtUpAt).toBe(first.at);
    mark(1, 1, 9);
    const last = look(5, 9);
    expect(last.caughtUpAt).toBe(last.at);
  });

  test('pass over an idle writer only while its source has not grown', () => {
    const { look, mark } = reader();
    look(5, 0);
    mark(1, null, 0, true);
    expect(mark(0, 100, 5).watermark).toBe(-Infinity);
    look(5, 0);
    expect(look(5, 0).watermark).toBe(100);
    mark(0, 200, 6);
    look(6, 1);
    expect(look(6, 1).watermark).toBe(100);
  });
});
