import { simulateKafka } from './kafka.js';
import { simulateThreads } from './threads.js';

/** What `npm run simulate` runs. Each rejects if its seed breaks an invariant. */
export const SIMULATIONS: Record<string, (seed: number) => Promise<unknown>> = {
  kafka: simulateKafka,
  threads: simulateThreads,
};
