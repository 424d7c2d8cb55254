import { withoutPadding } from '../../expr/key-marks.js';
import { textOf } from '../../operators/passes/erase.js';
import { keyValuesOf } from '../../operators/temporal-join/keys.js';
import type { Claim } from '../../runtime/claim/claim.js';
import { readManifest } from '../../runtime/manifest/manifest.js';
import type { Storage } from '../../state/storage.js';
import { scriptError } from '../../types/errors.js';
import { timeZoneNamed, UTC } from '../../types/time-zone.js';
import { tableKeys } from '../queries/keys.js';
import { eraseFromSteps } from './erase-steps.js';
import { namesOf, storesMadeFrom } from './named-stores.js';
import type { Subject } from './sift.js';
import { Tally } from './tally.js';
import { bytesOf, eraseFrom, partOf } from './versions.js';

export interface EraseRequest {
  readonly dimension: string;
  /** As it is typed: its one part, or a JSON array. */
  readonly key: string;
}

/** The state of one task. */
export interface TaskToErase {
  readonly storage: Storage;
  /** Of the plan as the task runs it. */
  readonly claim: Claim;
  /** Whether the pipeline has no other task. */
  readonly isAlone: boolean;
}

/** Removes a key from every store that is made from the table, and from the other steps, as part of the next commit. */
export async function eraseKey(
  { storage, claim, isAlone }: TaskToErase,
  { dimension, key }: EraseRequest,
  tally: Tally,
): Promise<void> {
  const manifest = await readManifest(storage);
  if (manifest === undefined) return;
  const zone = timeZoneNamed(manifest.timeZone) ?? UTC;
  const records = storesMadeFrom(dimension, manifest.dimensions, claim);
  const { keys } = records[0];
  if (keys.length === 0) throw scriptError(`\`${dimension}\` is joined without a key, so it has none to erase`);
  const form = tableKeys(keys, zone);
  const decoded = form.decode(form.encode(form.fromText(key, '--key'), 'key', '--key'));
  const values = keys.length === 1 ? [decoded] : (decoded as unknown[]);
  const stores = records
    .map((record) => ({
      record,
      parts: keys.flatMap((field, index) => partOf(record, field, values[index], zone) ?? []),
    }))
    .filter(({ parts }) => parts.length === keys.length);
  const subject: Subject = {
    storage,
    wholeStores: isAlone ? stores : [],
    testOf(part, type) {
      if (values[part] === null) return undefined;
      const field = { ...keys[part], type };
      const bytes = bytesOf(values[part], field, zone);
      const text = bytes === undefined ? undefined : textOf(keyValuesOf([field], bytes)[0], type);
      return (cell) => cell !== null && (field.unpadded ? withoutPadding(cell) : cell) === text;
    },
  };
  // First, as the versions tell which rows of other steps are the key's.
  await eraseFromSteps({ claim, manifest, records, stores, subject }, tally);
  for (const record of records) {
    const store = stores.find((each) => each.record === record);
    const [name] = namesOf(record, claim);
    if (store === undefined) tally.unreached.add(`the store ${name}, which does not keep the key's columns`);
    else Tally.add(tally.versions, name, await eraseFrom(storage, store));
  }
}
