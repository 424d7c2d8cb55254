// An edit can turn an application into a run of one process, or back. Each would start over, blind to the other's state.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Application, changelogTopicOf, obstacleOf } from '../application.js';
import type { Plan } from '../../../plan/plan.js';
import { MARKER_FILE } from '../../../state/backends/state-folder.js';
import { AsofError } from '../../../types/errors.js';

/** `application` is what the plan would be, did it not have to run in one process. */
export async function refuseRunBeside(
  application: Application,
  plan: Plan,
  warn: (message: string) => void,
): Promise<void> {
  const { Cluster } = await import('../../../connectors/kafka/client/cluster.js');
  const cluster = await new Cluster(application.lead.client, warn).connect();
  // To ask for the topic by name would take a right to it.
  const topics = await cluster.topics().finally(() => cluster.close());
  if (topics.every(({ name }) => name !== changelogTopicOf(application))) return;
  const problem = `${application.id} is a Kafka application, and this script would run in one process, as ${obstacleOf(plan)}`;
  const cure =
    "do that in a script with a 'pipeline.name' of its own, or start afresh with `asof reset` and the earlier script";
  throw new AsofError('state', `${problem}. It would write all rows again, so nothing was changed; ${cure}`);
}

export function refuseFolderOfOneProcess({ id }: Application, dir: string | undefined): void {
  if (dir === undefined || !existsSync(join(dir, MARKER_FILE))) return;
  const problem = `${dir} holds the state of a run in one process, and this script is the Kafka application ${id}`;
  const cure = 'go back to the earlier script, or give another folder to start afresh';
  throw new AsofError('state', `${problem}. It would write all rows again, so nothing was changed; ${cure}`);
}
