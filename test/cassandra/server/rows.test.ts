import { expect, test } from 'vitest';
import { ALL_KEYS } from '../../../src/state/byte-string.js';
import { Directory } from '../../../src/backends/cassandra/directory.js';
import { openGeneration, removeGeneration } from '../../../src/backends/cassandra/generations.js';
import { readMark } from '../../../src/backends/cassandra/marks.js';
import { openTaskReader } from '../../../src/backends/cassandra/task-reader.js';
import { TaskRows } from '../../../src/backends/cassandra/task-rows.js';
import { describeCassandra, holdsText, sharedSession, unique } from '../support/cassandra.js';

const BUCKET_BYTES = 8192;
const keyOf = (index: number) => String(index).padStart(5, '0');
const keysOf = (count: number, from = 0, step = 1) =>
  Array.from({ length: count }, (_, index) => keyOf(from + index * step));
const writing = (keys: string[], value: string | null) => [
  { map: 'm', cleared: false, keys, values: keys.map(() => value) },
];

async function entriesOf(reader, reverse = false) {
  const cursor = reader.map('m').raw.cursor(ALL_KEYS, reverse);
  const entries: [string, string][] = [];
  while (await cursor.next()) entries.push([cursor.key, cursor.value]);
  return entries;
}

describeCassandra("a task's rows", () => {
  const session = sharedSession({ bucketSize: BUCKET_BYTES, tablePrefix: 'rows' });
  const newPlace = async () => {
    const generation = await openGeneration(session, { application: unique('rows'), log: 'test', taskCount: 1 });
    return { place: { session, generation: generation.id, task: 0 }, generation };
  };
  const bucketsOf = async (place) => {
    const query = `SELECT key, value FROM ${session.tables.entries} WHERE bucket = ?`;
    const ids = (await Directory.read(place)).idsOf('m');
    return Promise.all(ids.map((id) => session.read<Record<string, Buffer>>(query, [id])));
  };

  test('no partition outgrows the bucket size, and a reader from before the cuts misses nothing', async () => {
    const { place } = await newPlace();
    const rows = await TaskRows.open(place);
    await rows.commit(writing([keyOf(0)], 'v'), 1);
    const [scanner, getter] = [await openTaskReader(place), await openTaskReader(place)];
    const paused = scanner.map('m').raw.cursor(ALL_KEYS);
    await paused.next();
    for (let round = 0; round < 10; round++) await rows.commit(writing(keysOf(200, round, 10), 'v'), 2 + round);

    const sizes = (await bucketsOf(place)).map((bucket) =>
      bucket.reduce((sum, row) => sum + row.key.length + row.value.length + 15, 0),
    );
    expect(sizes.length).toBeGreaterThan(5);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(BUCKET_BYTES);
    expect(await getter.map('m').raw.getMany([keyOf(1999), keyOf(2000)])).toEqual(['v', undefined]);
    const rest = [];
    while (await paused.next()) rest.push(paused.key);
    expect(rest).toEqual(keysOf(1999, 1));
    expect((await entriesOf(scanner, true)).map(([key]) => key)).toEqual(keysOf(2000).reverse());
  });

  test('a queue leaves neither rows nor buckets behind', async () => {
    const { place } = await newPlace();
    const rows = await TaskRows.open(place);
    for (let round = 0; round < 6; round++) {
      await rows.commit(writing(keysOf(500, 500 * round), 'v'), 2 * round + 1);
      await rows.commit(writing(keysOf(500, 500 * round), null), 2 * round + 2);
    }
    expect(await entriesOf(await openTaskReader(place))).toEqual([]);
    expect(await bucketsOf(place)).toEqual([[]]);
  });

  test('a replay, and the late commit of a former owner, change nothing', async () => {
    const { place } = await newPlace();
    const former = await TaskRows.open(place);
    const follower = await TaskRows.open(place);
    await former.commit(writing(keysOf(3), 'first'), 10);
    // Its second commit is in the log, and it is paused before Cassandra has it.
    const second = writing(keysOf(600), 'second');
    const owner = await TaskRows.open(place);
    expect(owner.mark.offset).toBe(10);
    await owner.replay(second, 21);
    await owner.commit(writing(keysOf(300), null), 30);
    await owner.commit(writing(keysOf(200, 300), 'fourth'), 40);

    await former.commit(second, 20);
    await follower.replay(second, 21);
    const expected = [
      ...keysOf(200, 300).map((key) => [key, 'fourth']),
      ...keysOf(100, 500).map((key) => [key, 'second']),
    ];
    expect(await entriesOf(await openTaskReader(place))).toEqual(expected);
    expect((await readMark(place)).offset).toBe(40);

    // Both have claimed the directory on their way, and the owner takes it back.
    for (const round of [1, 2]) await owner.commit(writing(keysOf(500, 1000 * round), 'later'), 40 + round);
    expect((await entriesOf(await openTaskReader(place))).length).toBe(1300);
    expect(Math.max(...(await bucketsOf(place)).map(({ length }) => length))).toBeLessThan(BUCKET_BYTES / 21);
  });

  test('a cut that fails at any request loses nothing and leaves no copy', async () => {
    for (let allowed = 0, isDone = false; !isDone; allowed += 2) {
      const { place, generation } = await newPlace();
      const value = unique('value');
      let left = Infinity;
      const underWay: Promise<unknown>[] = [];
      const failing = new Proxy(session, {
        get(target, name) {
          if (typeof target[name] !== 'function') return target[name];
          return (...args) => {
            if (left-- <= 0) return Promise.reject(new Error('crash'));
            return underWay[underWay.push(target[name](...args)) - 1];
          };
        },
      });
      const crashing = await TaskRows.open({ ...place, session: failing });
      left = allowed;
      isDone = await crashing.commit(writing(keysOf(300), value), 1).then(
        () => true,
        () => false,
      );
      await Promise.all(underWay);

      await (await TaskRows.open(place)).replay(writing(keysOf(300), value), 1);
      expect(await entriesOf(await openTaskReader(place))).toEqual(keysOf(300).map((key) => [key, value]));
      await removeGeneration(session, generation);
      expect(await holdsText(session, value)).toBe(false);
    }
  });

  test('a reader of state that is removed is told so, and does not find it empty', async () => {
    const { place, generation } = await newPlace();
    const rows = await TaskRows.open(place);
    await rows.commit(writing(keysOf(3), 'v'), 1);
    const reader = await openTaskReader(place);
    await removeGeneration(session, generation);
    await expect(entriesOf(reader)).rejects.toThrow('has been removed');
    await expect(rows.isOwned()).rejects.toThrow('has been removed');
    await expect(TaskRows.open(place)).rejects.toThrow('has been removed');
  });
});
