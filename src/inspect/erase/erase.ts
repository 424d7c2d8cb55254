import { resolve } from 'node:path';
import type { Eraser } from '../../backends/provider.js';
import { providerOf, stateFolders } from '../../backends/registry.js';
import { applicationOf } from '../../deploy/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import { claimLocalState } from '../../runtime/claim/local.js';
import { dropSavepoints } from '../../runtime/pause/savepoints.js';
import { checkFolder, explainFault } from '../../state/backends/state-folder.js';
import { scriptError } from '../../types/errors.js';
import { eraseKey } from './erase-key.js';
import type { Erased, EraseOptions, Erasure } from './erasure.js';
import { Tally } from './tally.js';

/** Removes a key from all that a stopped pipeline keeps. It can be repeated, as after a failure. */
export async function erase(plan: Plan, options: EraseOptions): Promise<Erasure> {
  const { settings } = plan;
  const application = applicationOf(plan);
  const provider = await providerOf(settings, { name: application?.id, dir: options.state });
  try {
    const eraser = await provider.erase();
    const backend = { reached: eraser.reached, unreached: eraser.unreached, isShared: settings.backend.isShared };
    if (application === undefined) return { ...(await eraseAlone(plan, eraser, options)), backend };
    const { rewriteState } = await import('../../deploy/kafka/rewrite-state.js');
    const tally = new Tally();
    const rewritten = await rewriteState(application, plan, eraser, {
      state: options.state,
      warn: (message) => options.warn(message),
      change: (task) => eraseKey(task, options, tally),
    });
    return { ...rewritten, tally, backend };
  } finally {
    await provider.close();
  }
}

async function eraseAlone(plan: Plan, eraser: Eraser, options: EraseOptions): Promise<Erased> {
  const { state: dir } = options;
  if (dir !== undefined) {
    // Opening a folder would create it.
    await checkFolder(dir, false).catch((error: unknown) => Promise.reject(explainFault(dir, error)));
  }
  const storage = await eraser.open();
  if (storage === undefined) {
    throw scriptError(
      'this script keeps state only in a state folder; name the one that it was run with, as --state DIR',
    );
  }
  const tally = new Tally();
  try {
    // The undo log holds earlier values, which may have the key.
    await dropSavepoints(storage, 'erasure');
    await eraseKey({ storage, claim: await claimLocalState(plan, storage), isAlone: true }, options, tally);
    await storage.commit();
  } finally {
    await storage.close();
  }
  if (dir !== undefined) await stateFolders.compact(dir);
  return { tally, folders: dir === undefined ? [] : [resolve(dir)] };
}
