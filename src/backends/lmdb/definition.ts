import type { BackendDefinition, StateFolders } from '../provider.js';

export const lmdb: BackendDefinition = {
  name: 'lmdb',
  isShared: false,
  provide: async (location) => new (await import('./provider.js')).LmdbProvider(location),
};

export const lmdbFolders: StateFolders = {
  open: async (dir, options) => (await import('./lmdb.js')).openLmdbBackend(dir, options),
  compact: async (dir) => (await import('./lmdb.js')).compactFolder(dir),
};
