import type { Backend, Page } from '../../state/backends/backend.js';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import { type StorageReader, storageReader } from '../../state/storage.js';
import { type Slice, VersionView } from '../../state/versions/version-view.js';
import { assert } from '../../types/errors.js';
import type { MapRead, TableRead } from '../../runtime/queries/peer.js';

function readOnly(reads: Pick<Backend, 'get' | 'page' | 'count'>): StorageReader {
  return storageReader({ ...reads, apply: () => assert(false, 'a query wrote'), close() {} });
}

/** The state of a task, wherever `ask` finds it at each read. */
export function taskReader(ask: (read: MapRead) => Promise<unknown>): StorageReader {
  return readOnly({
    get: async (map, key) => ((await ask({ kind: 'get', map, key })) as ByteString | null) ?? undefined,
    page: async (map, page) => (await ask({ kind: 'page', map, page })) as Page,
    count: async (map) => (await ask({ kind: 'count', map })) as number,
  });
}

/** A table that every task has whole, for an instance that runs no task. */
export function wholeTableReader(store: string, ask: (read: TableRead) => Promise<unknown>): StorageReader {
  const maps = readOnly({
    get: async () => ((await ask({ kind: 'whole', store })) as ByteString | null) ?? undefined,
    page: async (_, page) => (await ask({ kind: 'keys', store, page })) as Page,
  });
  const view = new VersionView({
    async sliceAt(key, { time, fine, tie }) {
      const text = (await ask({ kind: 'slice', store, key, position: [time, fine, tie].map(String) })) as string | null;
      return text === null ? undefined : (JSON.parse(text, revive) as Slice);
    },
    keys: (range, reverse) => maps.map(store).raw.cursor(range, reverse),
  });
  return { map: (name) => maps.map(name), versionView: () => view };
}

function revive(name: string, value: unknown): unknown {
  return typeof value !== 'string' ? value : name === 'payload' ? toBytes(value) : Number(value);
}
