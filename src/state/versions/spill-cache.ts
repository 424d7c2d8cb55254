import type { MemoryBudget } from '../memory/budget.js';
import { SpillMaps } from '../memory/spill-maps.js';
import { toByteString } from '../byte-string.js';
import { CachedVersionTable } from './cached-version-table.js';
import { ChunkDirectory } from './chunk-directory.js';
import { CacheBudget } from './eviction.js';
import { chunkSource } from './slice-sources.js';
import type { VersionTable } from './version-table.js';
import type { SliceSource } from './version-view.js';

/**
 * For versions that are looked up while more come, and do not fit in memory: the cache that durable state has, in front
 * of chunks in spill files. It takes over the versions of `table`, which may then be discarded.
 */
export function spillToCache(
  memory: MemoryBudget,
  purpose: string,
  table: VersionTable,
): { readonly table: VersionTable; readonly source: SliceSource } {
  const cacheBytes = memory.limits.bytes / 2;
  memory.reserve().resize(cacheBytes);
  const maps = new SpillMaps(memory, purpose);
  const chunks = maps.create();
  table.settle();
  const { index } = table;
  for (let id = 0; id < index.keys.size; id++)
    if (index.countOf(id) > 0) ChunkDirectory.writeWhole(index, id, toByteString(index.keys.keyOf(id)), chunks);
  const cache = new CachedVersionTable(index.shape, chunks, maps.create(), new CacheBudget(cacheBytes));
  return { table: cache, source: chunkSource(chunks, () => cache.flush()) };
}
