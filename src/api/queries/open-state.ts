import { Queries } from '../../inspect/queries/queries.js';
import type { StateSource } from '../../runtime/queries/source.js';
import { backendIn, type CassandraOptions, providerIn } from '../../backends/registry.js';
import { scriptError } from '../../types/errors.js';
import { refuseUnknownOptions } from '../known-options.js';
import { LISTEN_OPTIONS, type ListenOptions, listenIfAsked, StateView } from './state-view.js';

export interface OpenStateOptions extends ListenOptions {
  /** The state folder of a run, or the folder of `openStores`. */
  readonly dir?: string;
  /** In place of a folder: where the state is in Cassandra, and the application's `pipeline.name`. */
  readonly cassandra?: CassandraOptions;
  readonly application?: string;
}

/**
 * Opens an application's committed state for queries, without running it. It may be running in another process.
 *
 * @example
 * const state = await openState({ dir: 'state' });
 * await state.store('users', 'table').get(42, '2026-03-01 10:00');
 */
export async function openState(options: OpenStateOptions): Promise<StateView> {
  refuseUnknownOptions(options, ['dir', 'cassandra', 'application', ...LISTEN_OPTIONS]);
  const source = await openSource(options);
  try {
    const queries = new Queries(source);
    const listener = await listenIfAsked(options);
    listener?.serve({ queries, dir: options.dir });
    return new StateView(queries, listener);
  } catch (error) {
    await source.close();
    throw error;
  }
}

async function openSource(options: OpenStateOptions): Promise<StateSource> {
  const { dir, application } = options;
  const isShared = backendIn(options) !== undefined;
  if (isShared ? !isText(application) || dir !== undefined : application !== undefined) {
    throw scriptError(
      "state in Cassandra is opened as { application: 'NAME', cassandra: { contactPoints } }, with no `dir`",
    );
  }
  const provider = await providerIn(options, { name: application, dir: isText(dir) ? dir : undefined });
  const source = await provider.read();
  if (source === undefined) throw scriptError("openState needs a state folder, as in { dir: 'state' }");
  return source;
}

function isText(value: unknown): boolean {
  return typeof value === 'string' && value !== '';
}
