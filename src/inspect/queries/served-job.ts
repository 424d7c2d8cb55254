import type { Plan } from '../../plan/plan.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { assert } from '../../types/errors.js';
import type { Job } from '../../runtime/job.js';
import { startJob } from '../../deploy/start-job.js';
import type { Listener } from './listener.js';
import { HttpPeerClient } from './peer-client.js';
import { Queries } from './queries.js';

/** Starts a job whose state can be queried. The listener comes first, so that a port that is taken touches no output. */
export function startServedJob(
  plan: Plan,
  options: JobOptions,
  listener: Listener | undefined,
): { job: Job; queries: Queries } {
  const { url, token } = listener?.advertised ?? {};
  const job = startJob(plan, options, { url, peers: new HttpPeerClient(token) });
  assert(job.state !== undefined, 'a job that serves has no state');
  const queries = new Queries(job.state);
  listener?.serve({ queries, plan, status: () => job.status(), dir: options.state });
  return { job, queries };
}
