import { memoryStorage } from '../../state/storage.js';
import type { BackendDefinition, StateProvider } from '../provider.js';

const nothing = async (): Promise<undefined> => undefined;

/** The state ends with its process, so there is none for another to read, try or erase. */
const provider: StateProvider = {
  open: async () => memoryStorage(),
  openToTry: nothing,
  localDir: () => undefined,
  read: nothing,
  erase: async () => ({ open: nothing, reached: [], unreached: [] }),
  close: nothing,
};

export const memory: BackendDefinition = {
  name: 'memory',
  isShared: false,
  cacheBytes: Infinity,
  provide: async () => provider,
};
