import { existsSync, readdirSync } from 'node:fs';
import {
  type Application,
  applicationOf,
  changelogTopicOf,
  obstructedApplicationOf,
} from '../../plan/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import { Storage } from '../../state/storage.js';
import { scriptError } from '../../types/errors.js';
import { claimLocalState } from '../../runtime/claim/local.js';
import { openTaskState } from '../../runtime/claim/open.js';
import { refuseRunBeside } from '../../deploy/kafka/job/other-forms.js';
import { endlessScanOf } from '../../deploy/start-job.js';
import { type Connection, tried } from './connections.js';

type Warn = (message: string) => void;

/** Whether the script would go on from the state that there is. It writes nothing, and disturbs no run. */
export function checkStoredState(plan: Plan, dir: string | undefined, warn: Warn): Promise<Connection>[] {
  const application = applicationOf(plan);
  if (application !== undefined) {
    const description = `topic ${changelogTopicOf(application)}`;
    return [
      tried({ name: application.id, role: 'state', description }, () => checkApplication(application, plan, warn)),
    ];
  }
  const checks: Promise<Connection>[] = [];
  const obstructed = obstructedApplicationOf(plan);
  if (obstructed !== undefined) {
    const description = `topic ${changelogTopicOf(obstructed)}`;
    checks.push(
      tried({ name: obstructed.id, role: 'state', description }, () => refuseRunBeside(obstructed, plan, warn)),
    );
  }
  if (dir !== undefined)
    checks.push(
      tried({ name: 'state', role: 'state', description: `folder ${dir}` }, () => checkFolder(plan, dir, warn)),
    );
  return checks;
}

async function checkApplication(application: Application, plan: Plan, warn: Warn): Promise<void> {
  const { Cluster } = await import('../../connectors/kafka/client/cluster.js');
  const { tryScript } = await import('../../deploy/kafka/deployment.js');
  const cluster = await new Cluster(application.lead.client, warn).connect();
  await tryScript(cluster, application, plan, warn).finally(() => cluster.close());
}

async function checkFolder(written: Plan, dir: string, warn: Warn): Promise<void> {
  if (!existsSync(dir) || readdirSync(dir).length === 0) return warn(`${dir} has no state yet, so a run starts afresh`);
  const storage = await openToTry(written, dir);
  try {
    const claim = await claimLocalState(written, storage);
    await openTaskState(claim.plan, { storage, claim, endless: endlessScanOf(written) !== undefined });
  } finally {
    await storage.close();
  }
}

/** It is never committed. */
async function openToTry({ settings }: Plan, dir: string): Promise<Storage> {
  if (settings.backend === 'cassandra')
    throw scriptError('check cannot try a script against the state of one process in Cassandra; leave --state out');
  const { openLmdbBackend } = await import('../../backends/lmdb/lmdb.js');
  return new Storage(await openLmdbBackend(dir, { readOnly: true }));
}
