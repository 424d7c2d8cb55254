import type { ChangeSet, MapChanges } from '../../state/backends/backend.js';
import type { StorageReader } from '../../state/storage.js';
import type { SharedTask, SharedTasks } from '../provider.js';
import type { Generation } from './generations.js';
import { writersOf } from './global-keys.js';
import { loggedBackend, RANGE_CACHE_SHARE } from './logged-backend.js';
import type { CassandraSession } from './session.js';
import { openTaskReader } from './task-reader.js';
import { TaskRows } from './task-rows.js';

/** The tasks of one generation of an application. */
export class CassandraTasks implements SharedTasks {
  /** See `TaskRows.purgeDeletes`. */
  readonly #purgesDeletes: boolean;
  readonly #session: CassandraSession;
  readonly #generation: Generation;
  readonly #readers = new Map<number, Promise<StorageReader>>();

  constructor(session: CassandraSession, generation: Generation, { purgesDeletes }: { purgesDeletes: boolean }) {
    this.#purgesDeletes = purgesDeletes;
    this.#session = session;
    this.#generation = generation;
  }

  /** The note becomes the task's mark. */
  async task(task: number, noteMap: string, cacheBytes: number): Promise<SharedTask> {
    const place = { session: this.#session, generation: this.#generation.id, task };
    const rows = await TaskRows.open(place);
    let isOwn = false;
    const isNote = ({ map }: MapChanges): boolean => map === noteMap;
    const apply = async (changes: ChangeSet): Promise<void> => {
      const note = changes.find(isNote)?.values[0];
      // Without a note, nothing went into the changelog.
      if (typeof note !== 'string') return;
      const { offset } = JSON.parse(note) as { offset: number };
      const rest = changes.filter((each) => !isNote(each));
      await (isOwn ? rows.commit(rest, offset, note) : rows.replay(rest, offset, note));
    };
    return {
      backend: loggedBackend(rows, { apply, close() {} }, cacheBytes),
      peers: {
        task,
        count: this.#generation.taskCount,
        reach: { writersOf: (map, key) => writersOf(place, map, key), reader: (other) => this.#reader(other) },
      },
      note: rows.mark.note,
      maps: rows.mark.maps,
      cacheBytes: (1 - RANGE_CACHE_SHARE) * cacheBytes,
      own: async () => {
        isOwn = true;
        if (this.#purgesDeletes) rows.purgeDeletes();
        if (!rows.mark.isWhole && rows.mark.offset > 0) await rows.setMark({ ...rows.mark, isWhole: true });
      },
    };
  }

  #reader(task: number): Promise<StorageReader> {
    const reader =
      this.#readers.get(task) ?? openTaskReader({ session: this.#session, generation: this.#generation.id, task });
    this.#readers.set(task, reader);
    return reader;
  }
}
