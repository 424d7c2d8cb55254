import type { Codec, KeyCodec } from '../../state/codecs/codec.js';
import type { StorageReader } from '../../state/storage.js';
import type { Scan } from '../../state/stores/scan.js';
import { Schema, storeError } from '../../state/stores/schema.js';
import { Turns } from '../../state/stores/turns.js';
import { type ReadonlyVersionedStore, VersionedReader } from '../../state/stores/versioned-store.js';
import { assert } from '../../types/errors.js';
import { timeZoneNamed, UTC } from '../../types/time-zone.js';
import type { DimensionRecord } from '../../runtime/manifest/manifest.js';
import { QueryError } from '../../runtime/queries/errors.js';
import { tableKeys } from './keys.js';
import { tableValues } from './values.js';

/** A join prunes key by key, so it has no entry here. */
const NO_HORIZONS = 'pipeline/horizons';

/** A join's versions in the shape of a versioned store, with the keys and rows that queries have. */
export function tableAsStore(
  state: StorageReader,
  record: DimensionRecord,
  timeZone: string,
): ReadonlyVersionedStore<unknown, unknown> {
  const { store: name } = record;
  const schema = new Schema(name, keyCodecOf(record, timeZone), rowCodecOf(record));
  const all = new VersionedReader(schema, state.versionView(name), state.map(NO_HORIZONS).raw, new Turns());
  return {
    name,
    get: (...args) => all.get(...args).then((version) => (version?.value === undefined ? undefined : version)),
    history: (...args) => visible(all.history(...args)),
    reverseHistory: (...args) => visible(all.reverseHistory(...args)),
    range: (...args) => visible(all.range(...args)),
    reverseRange: (...args) => visible(all.reverseRange(...args)),
  };
}

async function* visible<T extends { readonly value: unknown }>(versions: Scan<T>): Scan<T> {
  for await (const version of versions) if (version.value !== undefined) yield version;
}

const READ_ONLY = {
  description: { type: 'json' },
  encodeValue(): never {
    assert(false, "a join's versions are written through a store");
  },
} as const;

function keyCodecOf({ store, keys }: DimensionRecord, timeZone: string): KeyCodec<unknown> {
  const form = tableKeys(keys, timeZoneNamed(timeZone) ?? UTC);
  const encodeKey: KeyCodec<unknown>['encodeKey'] = (key, partial) => {
    try {
      return form.encode(key, partial ? 'bound' : 'key', 'key');
    } catch (error) {
      throw error instanceof QueryError ? storeError(store, error.message) : error;
    }
  };
  return {
    ...READ_ONLY,
    ordered: true,
    encodeKey,
    encodePrefix: (prefix) => encodeKey(prefix, true),
    readKey: ({ bytes }) => form.decode(bytes),
    decodeValue: (bytes) => form.decode(bytes),
  };
}

/** A version that fails its view's filter has no row. */
function rowCodecOf({ columns }: DimensionRecord): Codec<unknown> {
  const form = tableValues(columns);
  return {
    ...READ_ONLY,
    ordered: false,
    decodeValue: (bytes) => (form.isVisible?.(bytes) === false ? undefined : form.decode(bytes)),
  };
}
