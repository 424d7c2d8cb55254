import { existsSync, readdirSync } from 'node:fs';
import { providerOf } from '../../backends/registry.js';
import {
  type Application,
  applicationOf,
  changelogTopicOf,
  obstructedApplicationOf,
} from '../../deploy/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import { claimLocalState } from '../../runtime/claim/local.js';
import { openTaskState } from '../../runtime/claim/open.js';
import { refuseRunBeside } from '../../deploy/kafka/job/other-forms.js';
import { endlessScanOf } from '../../deploy/start-job.js';
import { type Connection, tried } from './connections.js';

type Warn = (message: string) => void;

/** Tries the server that holds the state, if there is one. */
export async function checkBackend({ settings }: Plan): Promise<Connection[]> {
  const provider = await providerOf(settings, {});
  const probe = provider.probe?.();
  if (probe === undefined) return [];
  const { name, description } = probe;
  return [await tried({ name, role: 'state', description }, () => probe.test()).finally(() => provider.close())];
}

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
  const { tryScript } = await import('../../deploy/kafka/deploy.js');
  await tryScript(application, plan, warn);
}

async function checkFolder(written: Plan, dir: string, warn: Warn): Promise<void> {
  const isEmpty = !existsSync(dir) || readdirSync(dir).length === 0;
  const storage = isEmpty ? undefined : await (await providerOf(written.settings, { dir })).openToTry();
  if (storage === undefined) return warn(`${dir} has no state yet, so a run starts afresh`);
  try {
    const claim = await claimLocalState(written, storage);
    await openTaskState(claim.plan, { storage, claim, endless: endlessScanOf(written) !== undefined });
  } finally {
    await storage.close();
  }
}
