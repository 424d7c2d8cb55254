import { assert } from '../../types/errors.js';
import type { Backend } from '../../state/backends/backend.js';
import { withLongKeys } from '../../state/backends/long-keys.js';
import { type StorageReader, storageReader } from '../../state/storage.js';
import { BucketReader } from './bucket-reader.js';
import { Directory, type Place } from './directory.js';

/** Reads what a task's owner has applied, from any process. Its reads fail through `rethrow`. */
export async function openTaskReader(place: Place, rethrow?: (error: unknown) => never): Promise<StorageReader> {
  let directory = await Directory.read(place);
  const reader = new BucketReader(place.session, {
    directory: () => directory,
    async confirm(version) {
      if ((await directory.look()).version === version) return true;
      if (directory.version === version) directory = await Directory.read(place);
      return false;
    },
  });
  const backend: Backend = {
    get: (map, key) => reader.get(map, key).catch(rethrow),
    page: (map, request) => reader.page(map, request).catch(rethrow),
    apply: () => assert(false, 'a reader writes'),
    close() {},
  };
  return storageReader(withLongKeys(backend));
}
