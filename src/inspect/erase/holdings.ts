import type { PlanNode } from '../../operators/node.js';
import type { Holding, StepPlace } from '../../operators/passes/erase.js';
import { keyValuesOf } from '../../operators/temporal-join/keys.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { stateOf } from '../../plan/operators.js';
import { dimensionRecordOf } from '../../runtime/manifest/manifest.js';
import { keysOf, removeVersions, rowOfVersion } from './versions.js';

/** What a step stores, as rows that can be looked at and removed. */
export function holdingsOf(step: PlanNode | DimensionNode, place: Omit<StepPlace, 'siftVersions'>): Holding[] {
  const { storage } = place;
  const siftVersions: StepPlace['siftVersions'] = (dimension, stays) => {
    const record = dimensionRecordOf(dimension);
    return removeVersions(
      storage,
      record,
      keysOf(storage, record),
      (key, version) => !stays([...keyValuesOf(record.keys, key), ...rowOfVersion(record, version)]),
    );
  };
  return stateOf(step)?.holdings(step, { ...place, siftVersions }) ?? [];
}
