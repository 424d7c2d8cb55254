import type { SharedIndex } from '../../state/versions/version-index.js';
import { VersionTable } from '../../state/versions/version-table.js';
import type { Column } from '../../types/column.js';
import type { DimensionRules } from './rules.js';
import type { Versions } from './versions.js';

/** A dimension that has ended, as plain data. Its index lies in shared memory, so sending it to a thread copies no version. */
export interface SharedDimension {
  readonly index: SharedIndex;
  readonly rules: DimensionRules;
  readonly storedKinds: readonly Column['kind'][];
}

/** For the joins of any thread. The versions no longer change, so there is nothing to keep track of. */
export function versionsOfShared({ index, rules, storedKinds }: SharedDimension): Versions {
  return {
    table: new VersionTable(index.shape, { shared: index }),
    rules,
    storedKinds,
    horizon: -Infinity,
    latestTime: -Infinity,
    lastRowAt: -Infinity,
    retainFor() {},
    answerAtOnce() {},
    noteJoinedUpTo() {},
    onChange() {},
  };
}
