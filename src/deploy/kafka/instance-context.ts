import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import type { JobOptions } from '../../runtime/job-options.js';
import type { Deployment } from './deployment.js';
import type { Editions } from './job/editions.js';

/** What the parts of an instance share, on the main thread. */
export interface InstanceContext {
  readonly cluster: Cluster;
  readonly deployment: Deployment;
  readonly editions: Editions;
  readonly options: JobOptions;
  /** Has the instance look at the group, the commits and its tasks again. */
  wake(this: void): void;
}
