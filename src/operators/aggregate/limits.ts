import type { GroupLimits } from './group-table.js';

/** About what a small group takes in memory. */
const GROUP_BYTES = 1024;

/** State that `expires` lives by `table.exec.state.ttl`. */
export function groupLimitsOf(settings: { cacheBytes: number; stateTtlMs: number }, expires: boolean): GroupLimits {
  return { cachedMax: Math.ceil(settings.cacheBytes / GROUP_BYTES), ttlMs: expires ? settings.stateTtlMs : Infinity };
}
