// The public part of this folder. To find your way in the rest, start at storage.ts.
export type { CassandraOptions } from '../backends/cassandra/settings.js';
export type { Codec, KeyBound, KeyCodec } from './codecs/codec.js';
export { codec } from './codecs/codecs.js';
export type {
  KeyValueStoreOptions,
  SessionStoreOptions,
  VersionedStoreOptions,
  WindowStoreOptions,
} from './stores/definition.js';
export type { KeyValueEntry, KeyValueStore, ReadonlyKeyValueStore } from './stores/key-value-store.js';
export type { Scan } from './stores/scan.js';
export { type OpenStoresOptions, openStores, type Stores } from './stores/open-stores.js';
export type { ReadonlySessionStore, SessionStore } from './stores/session-store.js';
export type { StoreFactory } from './stores/stores.js';
export type {
  AsOfOptions,
  ReadonlyVersionedStore,
  Version,
  VersionedEntry,
  VersionedStore,
} from './stores/versioned-store.js';
export type { ReadonlyWindowStore, WindowEntry, WindowStore } from './stores/window-store.js';
