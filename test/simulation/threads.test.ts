import { expect, test } from 'vitest';
import { type Coverage, SEEDS_PER_CASE, simulateThreads } from './threads.js';

test('several threads give what one does, through pauses, reordering, deaths and crashes', async () => {
  const coverage: Coverage = new Set();
  // One or two schedules of each case.
  for (let run = 0; run < 400; run++) await simulateThreads(1 + run * (SEEDS_PER_CASE - 1), coverage);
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
