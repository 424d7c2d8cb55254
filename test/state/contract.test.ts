import { openLmdbBackend } from '../../src/backends/lmdb/lmdb.js';
import { withLongKeys } from '../../src/state/backends/long-keys.js';
import { MemoryBackend } from '../../src/state/backends/memory.js';
import { RangeCache } from '../../src/state/backends/range-cache.js';
import { storageContract } from './contract/index.js';
import { remote, scratchDir } from './contract/subject.js';

storageContract('memory, not durable', { runs: 30, create: () => async () => undefined });

storageContract('memory', {
  runs: 30,
  create() {
    const backend = new MemoryBackend();
    return async () => backend;
  },
});

storageContract('a back end that answers later', {
  runs: 30,
  create() {
    const backend = withLongKeys(remote(new MemoryBackend()));
    return async () => backend;
  },
});

for (const cacheBytes of [3000, 1e8]) {
  storageContract(`the same behind a cache of ${cacheBytes} bytes`, {
    runs: 15,
    create() {
      const backend = remote(new MemoryBackend());
      return async () => withLongKeys(new RangeCache(backend, cacheBytes));
    },
  });
}

storageContract('LMDB', {
  runs: 20,
  create() {
    const dir = scratchDir();
    return () => openLmdbBackend(dir);
  },
});
