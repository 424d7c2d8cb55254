import { providerOf } from '../../backends/registry.js';
import { applicationOf } from '../../deploy/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import type { StateSource } from '../../runtime/queries/source.js';
import { scriptError } from '../../types/errors.js';

/** What the runs of a plan have committed. */
export async function openStateOf(plan: Plan, dir: string | undefined): Promise<StateSource> {
  const provider = await providerOf(plan.settings, { name: applicationOf(plan)?.id, dir: dir || undefined });
  const source = await provider.read();
  if (source === undefined) throw scriptError('--state needs the path of a folder, unless the state is in Cassandra');
  return source;
}
