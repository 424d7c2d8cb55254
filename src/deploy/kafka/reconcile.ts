import type { Backend, ChangeSet } from '../../state/backends/backend.js';
import { ALL_KEYS } from '../../state/byte-string.js';
import type { SharedTask } from '../../backends/provider.js';
import { storageReader } from '../../state/storage.js';
import { WriteBuffer } from '../../state/write-buffer.js';

/**
 * For a shared task that has been behind for so long that the changelog may have compacted deletes away. `restore`
 * reads the whole log, here into memory, and one write then makes the back end the same.
 */
export async function reconcile<T>(
  { backend, maps }: SharedTask,
  restore: (target: Pick<Backend, 'apply'>) => Promise<T>,
): Promise<T> {
  const buffers = new Map<string, WriteBuffer>();
  const bufferOf = (map: string): WriteBuffer => {
    const buffer = buffers.get(map) ?? new WriteBuffer(false);
    buffers.set(map, buffer);
    return buffer;
  };
  for (const map of maps) {
    const cursor = storageReader(backend).map(map).raw.cursor(ALL_KEYS);
    while (await cursor.next()) bufferOf(map).write(cursor.key, null);
  }
  const restored = await restore({
    apply(changes: ChangeSet) {
      for (const { map, keys, values } of changes)
        keys.forEach((key, index) => bufferOf(map).write(key, values[index]));
    },
  });
  await backend.apply(Array.from(buffers, ([map, buffer]) => buffer.toChanges(map)));
  return restored;
}
