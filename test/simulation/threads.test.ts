import { expect, test } from 'vitest';
import { type Coverage, simulateThreads } from './threads.js';

test('several threads give what one does, through pauses, reordering, deaths and crashes', async () => {
  const coverage: Coverage = new Set();
  for (let seed = 1; seed <= 400; seed++) await simulateThreads(seed, coverage);
  expect([...coverage].sort()).toEqual([
    'a reject',
    'a restart',
    'a spill',
    'a task waits to be asked for more',
    'a worker dies',
    'an error',
    'dealt encoding',
    'dealt filter',
    'dealt project',
    'dealt temporal-join',
    'dealt unnest',
    'partitioned aggregate',
    'partitioned dimension',
    'partitioned temporal-join',
  ]);
});
