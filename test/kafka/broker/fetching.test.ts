import { expect, test } from 'vitest';
import { Fetcher } from '../../../src/connectors/kafka/client/fetcher.js';
import { appliedOf, APPLIED, restore } from '../../../src/deploy/kafka/restore.js';
import type { ChangeSet } from '../../../src/state/backends/backend.js';
import { MemoryBackend } from '../../../src/state/backends/memory.js';
import { changeRecords } from '../../../src/state/changelog.js';
import { storageReader } from '../../../src/state/storage.js';
import { describeKafka, kafka, launch, onTopic, scriptOf } from '../support/kafka.js';

describeKafka('fetching', () => {
  test('a partition that a full answer has left out is served next', async () => {
    const topic = await kafka.topic('uneven', 2, { 'max.message.bytes': 2 ** 22 });
    // A broker goes beyond a partition's limit only for the first one of the request that has records.
    await kafka.send(topic, [{ partition: 1, value: 'x'.repeat(2 ** 21) }]);
    await kafka.send(topic, Array(80).fill({ partition: 0, value: 'x'.repeat(100_000) }));
    const served: number[] = [];
    const wake = () => {
      for (const cursor of cursors) for (; cursor.hasRecords; cursor.take()) served.push(cursor.partition);
    };
    const fetcher = new Fetcher({ cluster: kafka.cluster, now: Date.now, wake });
    const cursors = [80, 1].map((end, partition) => fetcher.open({ topic, partition }, 0, end));
    await expect.poll(() => cursors.every(({ finished }) => finished), { timeout: 120_000 }).toBe(true);
    expect(served.indexOf(1)).toBeLessThan(served.length / 2);
  });

  test('a run in one process reports the lag of a topic that it follows', async () => {
    const topic = await kafka.topic('followed');
    const script = scriptOf(`CREATE TABLE t (id INT) ${onTopic(topic)}; SELECT * FROM t;`);
    await kafka.send(topic, [{ value: { id: 1 } }]);
    const instance = launch('run', script, '--listen', '127.0.0.1:0');
    const [url] = await instance.until(() => instance.stdout && /http:\/\/[\d.:]+/.exec(instance.stderr));
    expect(await (await fetch(`${url}/metrics`)).text()).toMatch(/^asof_source_lag\{.*table="t"\} 0$/m);
  });
});

describeKafka('restoring', () => {
  test('a back end takes a large changelog in slices, and goes on from any of them', async () => {
    const name = await kafka.topic('changelog');
    const keys = Array.from({ length: 50_000 }, (_, index) => String(index).padStart(5, '0'));
    const commits = [
      { map: 'm', cleared: false, keys, values: keys.map(() => 'old') },
      { map: 'm', cleared: false, keys, values: keys.map((key, index) => (index % 2 === 0 ? key : null)) },
    ];
    const backend = new MemoryBackend();
    for await (const records of changeRecords(commits, storageReader(backend))) await kafka.send(name, records);
    const options = {
      fetcher: new Fetcher({ cluster: kafka.cluster, now: Date.now, wake() {} }),
      changelog: { topic: await kafka.cluster.topic(name), deleteRetentionMs: Infinity },
      task: 0,
      checkWanted() {},
      news: () => kafka.cluster.pause(5),
      onProgress() {},
    };
    const sizes: number[] = [];
    const target = {
      applyBytes: () => 0,
      apply(changes: ChangeSet) {
        if (sizes.push(changes[0].keys.length) === 3) throw new Error('the disk is full');
        backend.apply(changes);
      },
    };
    await expect(restore(options, target, undefined)).rejects.toThrow('the disk is full');
    const { offset } = await restore(options, target, appliedOf(backend.get(APPLIED.map, APPLIED.key)));
    expect(offset).toBe(100_000);
    expect(Math.max(...sizes)).toBeLessThan(20_000);
    expect(keys.map((key) => backend.get('m', key) ?? null)).toEqual(commits[1].values);
  });
});
