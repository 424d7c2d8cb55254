import type { Row } from '../../operators/layout.js';
import { type KeyField, keyValuesOf, storedKeyOf } from '../../operators/temporal-join/keys.js';
import { CapturedRows } from '../../operators/temporal-join/captured-rows.js';
import { ALL_KEYS, type ByteString } from '../../state/byte-string.js';
import { decodeRows } from '../../state/rows/row-codec.js';
import type { Storage } from '../../state/storage.js';
import { eraseVersions } from '../../state/versions/head-cursor.js';
import { NewVersion } from '../../state/versions/version-index.js';
import type { StoredVersion } from '../../state/versions/version-view.js';
import { columnKindOf, valueAt } from '../../types/column.js';
import type { Field } from '../../types/data-type.js';
import type { TimeZone } from '../../types/time-zone.js';
import type { DimensionRecord } from '../../runtime/manifest/manifest.js';
import { ownerPrefixOf } from '../../runtime/state-names.js';
import { QueryError } from '../../runtime/queries/errors.js';
import { tableKeys } from '../queries/keys.js';

/** One part of the key, and where a store has it. */
export interface Part {
  readonly field: KeyField;
  readonly isOfKey: boolean;
  readonly index: number;
  /** Undefined if no value of the field's type is that part. */
  readonly bytes: ByteString | undefined;
}

/** A store that has every part of the key. */
export interface KeyedStore {
  readonly record: DimensionRecord;
  readonly parts: readonly Part[];
}

type VersionTest = (key: ByteString, version: StoredVersion) => boolean;

export function partOf(
  { keys, columns }: DimensionRecord,
  wanted: KeyField,
  value: unknown,
  zone: TimeZone,
): Part | undefined {
  // A join may widen a key to the type of the event's.
  const columnOf = ({ name }: Field): string => name.replace(/^CAST\((.*) AS .*\)$/, '$1');
  const own = [...keys, ...columns].find((each) => columnOf(each) === columnOf(wanted));
  if (own === undefined) return undefined;
  const isOfKey = keys.includes(own);
  const field = isOfKey ? own : { ...wanted, type: own.type };
  return { field, isOfKey, index: (isOfKey ? keys : columns).indexOf(own), bytes: bytesOf(value, field, zone) };
}

/** Undefined if no value of the field's type is this one. */
export function bytesOf(value: unknown, field: KeyField, zone: TimeZone): ByteString | undefined {
  try {
    return tableKeys([field], zone).encode(value, 'key', '--key');
  } catch (error) {
    if (error instanceof QueryError) return undefined;
    throw error;
  }
}

export function eraseFrom(storage: Storage, store: KeyedStore): Promise<number> {
  return removeVersions(storage, store.record, candidatesOf(storage, store.record, store.parts), matcherOf(store));
}

/** Says how many versions of these keys have gone. */
export async function removeVersions(
  storage: Storage,
  record: DimensionRecord,
  keys: AsyncIterable<ByteString>,
  isErased: VersionTest,
): Promise<number> {
  const view = storage.versionView(record.store);
  let count = 0;
  const rewrites: (() => Promise<void>)[] = [];
  for await (const key of keys) {
    const versions: StoredVersion[] = [];
    for await (const version of view.versions(key)) versions.push(version);
    const gone = new Set(versions.filter((version) => isErased(key, version)));
    if (gone.size === 0) continue;
    count += gone.size;
    const loss = await view.lossOf(key);
    await eraseVersions(storage.map(record.store).raw, key);
    const isWhole = versions.every((version) => gone.has(version) || version.isDelete);
    const rows = new CapturedRows(
      storage.map(`${ownerPrefixOf({ kind: 'dimension', store: record.store })}dimension/rows`).raw,
    );
    await rows.erase(
      key,
      isWhole ? undefined : (payload) => isErased(key, { ...versions[0], isDelete: false, payload }),
    );
    if (isWhole) continue;
    // The key is shared with others, whose versions stay. A delete keeps the one before from seeming to last longer.
    const leavesDeletes = record.end === undefined && !record.keepsTies;
    rewrites.push(async () => {
      const table = storage.versions(record.store, { hasEnds: record.end !== undefined, keepsTies: record.keepsTies });
      const id = await table.loadKey(key, true);
      for (const version of versions) {
        const kept = gone.has(version) ? { ...version, isDelete: true, payload: Buffer.alloc(0) } : version;
        if (leavesDeletes || !gone.has(version))
          table.put(id, Object.assign(new NewVersion(), kept, { payloadEnd: kept.payload.length }));
      }
      if (loss !== undefined) table.index.addLoss(id, loss.time, loss.fine, loss.reach);
    });
  }
  // Only now, as a table that is open does not see changes to its map.
  for (const rewrite of rewrites) await rewrite();
  return count;
}

/** The one key if the store has the same, and otherwise all. */
async function* candidatesOf(
  storage: Storage,
  record: DimensionRecord,
  parts: readonly Part[],
): AsyncGenerator<ByteString, void> {
  if (parts.some(({ bytes }) => bytes === undefined)) return;
  if (parts.length === record.keys.length && parts.every(({ isOfKey }) => isOfKey)) {
    yield parts
      .toSorted((a, b) => a.index - b.index)
      .map(({ bytes }) => bytes)
      .join('');
    return;
  }
  yield* keysOf(storage, record);
}

export async function* keysOf(storage: Storage, { store }: DimensionRecord): AsyncGenerator<ByteString, void> {
  const cursor = storage.versionView(store).keys(ALL_KEYS);
  while (await cursor.next()) yield cursor.key;
}

/** A delete has only NULLs. */
export function rowOfVersion({ columns }: DimensionRecord, { isDelete, payload }: StoredVersion): Row {
  if (isDelete) return columns.map(() => null);
  const kinds = columns.map(({ type }) => columnKindOf(type));
  return decodeRows(kinds, payload, new Uint32Array(1)).map((column, at) => valueAt(column, columns[at].type, 0));
}

export function matcherOf({ record, parts }: KeyedStore): VersionTest {
  return (key, version) =>
    parts.every(({ field, isOfKey, index, bytes }) => {
      if (version.isDelete && !isOfKey) return false;
      const value = (isOfKey ? keyValuesOf(record.keys, key) : rowOfVersion(record, version))[index];
      return bytes !== undefined && storedKeyOf([field], [value]) === bytes;
    });
}
