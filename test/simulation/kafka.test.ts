import { expect, test } from 'vitest';
import { seededRandom } from '../support/random.js';
import { simulateKafka } from './kafka.js';
import { type Api, Brokers } from './kafka/brokers.js';
import type { Fate } from './kafka/connection.js';
import { Process } from './kafka/process.js';
import { Scheduler } from './kafka/scheduler.js';
import { Workload } from './kafka/workload.js';
import type { Coverage } from './threads.js';

const COMMIT_STEPS = ['addPartitionsToTxn', 'produce', 'addOffsetsToTxn', 'txnOffsetCommit', 'endTxn'];

test('instances on Kafka give each row once, through crashes, pauses, lost requests and rebalances', async () => {
  const coverage: Coverage = new Set();
  for (let seed = 1; seed <= 200; seed++) await simulateKafka(seed, coverage);
  expect(coverage).toEqual(
    new Set([
      'a copy',
      'a join in place',
      'a repartitioned join',
      'a broadcast join',
      'a chain of joins',
      'an interval join',
      'an aggregate',
      'an aggregate after a join',
      'a window after a join',

      ...COMMIT_STEPS.map((step) => `a crash at ${step}`),
      'a crash before a request',
      'a crash after a request',
      'a pause',
      'a pause with a slow request',
      'a pause in a rebalance',
      'a stall',
      'a slow request',
      'a slow answer',
      'a lost request',
      'a lost answer',
      'a late request',
      'an instance joins',
      'an instance leaves',
      'leaders move',

      'a session expires',
      'a transaction times out',
      'a new producer aborts a transaction',
      'a fenced producer is refused',
      'the group refuses a commit',
      'a static member returns',
      'a standby catches up',
      'a restore',
      'a rescaling',
    ]),
  );
});

test('a seed repeats exactly', async () => {
  for (const seed of [1, 2, 3]) expect(await simulateKafka(seed)).toEqual(await simulateKafka(seed));
});

test('an instance that starts beside the very first does not wait for the transaction that the first dies in', async () => {
  const nothing = () => {};
  const prompt = { requestDelayMs: 0.1, answerDelayMs: 0.1 };
  // The second starts while the job log is still empty. Each of its first requests in turn is held up until the death.
  for (let heldAt = 0; heldAt < 12; heldAt++) {
    const [scheduler, random] = [new Scheduler(), seededRandom(1)];
    const workload = new Workload(random, 60_000);
    const hooks = { onCommit: nothing, onOffset: nothing, note: nothing };
    const brokers = new Brokers({ scheduler, random, count: 1, markerDelayMs: () => 1, ...hooks });
    for (const [topic, count] of Object.entries(workload.partitions)) brokers.createTopic(topic, count);
    const shared = { scheduler, brokers, plan: workload.planOf(1), runnersMax: 1, skewMs: 0, readingCostMs: 0.001 };
    const start = (name: string, fateOf: (api: Api) => Fate) =>
      new Process({ ...shared, name, fateOf, log: nothing, onExit: nothing });
    const first: Process = start('first', (api) => {
      if (api === 'addOffsetsToTxn') first.kill();
      return api === 'initProducerId' ? { ...prompt, requestDelayMs: 20 } : prompt;
    });
    while (!brokers.topics.has('app-job-changelog')) await scheduler.step();
    let requests = 0;
    const second = start('second', () => (requests++ === heldAt ? { ...prompt, answerDelayMs: 500 } : prompt));
    const isRunning = () => second.runners.some(({ running }) => running.length > 0);
    while (!isRunning() && scheduler.nowMs < 2000) await scheduler.step();
    expect(isRunning(), `held at request ${heldAt}`).toBe(true);
  }
});
