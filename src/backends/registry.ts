// The one file that knows which back ends there are.
import type { Settings } from '../plan/settings.js';
import { runNameOf } from '../runtime/run-name.js';
import { cassandra } from './cassandra/definition.js';
import { lmdb, lmdbFolders } from './lmdb/definition.js';
import { memory } from './memory/definition.js';
import type { BackendDefinition, StateFolders, StateLocation, StateProvider } from './provider.js';

export type { CassandraOptions } from './cassandra/settings.js';

export const BACKENDS: readonly BackendDefinition[] = [memory, lmdb, cassandra];

export const stateFolders: StateFolders = lmdbFolders;

/** The provider of a script's state. `location.name` is needed only for a Kafka application. */
export function providerOf(settings: Settings, location: StateLocation): Promise<StateProvider> {
  const { backend, cacheBytes } = settings;
  const chosen = BACKENDS.find(({ name }) => name === backend.name) ?? memory;
  const name = location.name ?? runNameOf(settings, location.dir);
  return provide(chosen, { ...location, name, cacheBytes }, backend.own[chosen.name]);
}

/** The back end that has settings among the options of `openStores` or `openState`. */
export function backendIn(options: object): BackendDefinition | undefined {
  return BACKENDS.find(({ name }) => Reflect.get(options, name) !== undefined);
}

/** The provider that the options of `openStores` or `openState` ask for. */
export function providerIn(options: object, location: StateLocation): Promise<StateProvider> {
  const chosen = backendIn(options) ?? memory;
  return provide(chosen, location, chosen.settingsOf?.(Reflect.get(options, chosen.name)));
}

function provide(chosen: BackendDefinition, location: StateLocation, settings: unknown): Promise<StateProvider> {
  // State in memory commits to the state folder, if there is one.
  const backend = chosen === memory && location.dir !== undefined ? lmdb : chosen;
  return backend.provide(location, settings, stateFolders);
}
