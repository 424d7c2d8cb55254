import type { Backend } from '../../state/backends/backend.js';
import { withLongKeys } from '../../state/backends/long-keys.js';
import { RangeCache } from '../../state/backends/range-cache.js';
import type { TaskRows } from './task-rows.js';

/** Of a task's cache; the version tables have the rest. */
export const RANGE_CACHE_SHARE = 0.25;

/** A task's rows as a back end, whose commits go through a log. */
export function loggedBackend(rows: TaskRows, log: Pick<Backend, 'apply' | 'close'>, cacheBytes: number): Backend {
  const backend: Backend = {
    get: (map, key) => rows.get(map, key),
    page: (map, request) => rows.page(map, request),
    apply: (changes) => log.apply(changes),
    close: () => log.close(),
  };
  return withLongKeys(new RangeCache(backend, RANGE_CACHE_SHARE * cacheBytes));
}
