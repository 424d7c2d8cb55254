// What `--rebuild` means for the rows that were given: the table that is read again is compared with the one that it replaces.
import type { EarlierLayout } from '../../operators/temporal-join/dependence.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { Field } from '../../types/data-type.js';
import type { Claim } from '../claim/claim.js';
import { type JobRecord, storedSignatureOf } from '../claim/job-record.js';
import { differingFields } from '../claim/signatures.js';
import { dimensionDifference } from '../manifest/differences.js';
import { type DimensionRecord, dimensionRecordOf } from '../manifest/manifest.js';

/** Only its columns may differ. Another key, time or step makes it another table, and such an edit leaves the past. */
export function isComparable(
  before: DimensionRecord,
  job: JobRecord | undefined,
  node: DimensionNode,
  { steps }: Claim,
): boolean {
  // Unlike the record, a signature has none of the script's names.
  const stored = storedSignatureOf(job, node.store);
  const planned = steps.find((step) => step.node === node)?.now.signature;
  if (stored && planned) return differingFields(stored, planned).every((field) => field === 'columns');
  const now = dimensionRecordOf(node);
  return dimensionDifference({ ...before, columns: now.columns }, now) === undefined;
}

export function earlierLayoutOf(before: readonly Field[], { stored }: DimensionNode): EarlierLayout {
  return {
    types: before.map(({ type }) => type),
    indexes: stored.map(({ name }) => before.findIndex((each) => each.name === name)),
    presentTypes: stored.map(({ type }) => type),
  };
}
