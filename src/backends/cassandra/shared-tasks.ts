import type { Backend, ChangeSet, MapChanges } from '../../state/backends/backend.js';
import type { StorageReader } from '../../state/storage.js';
import type { Peers } from '../../state/stores/global-store.js';
import { type Generation, type GenerationRequest, openGeneration } from './generations.js';
import { writersOf } from './global-keys.js';
import { loggedBackend } from './logged-backend.js';
import type { CassandraSession } from './session.js';
import { openTaskReader } from './task-reader.js';
import { TaskRows } from './task-rows.js';

/** A task's back end, which takes what is read from the changelog until `own` is called, and commits after that. */
export interface SharedTask {
  readonly backend: Backend;
  readonly peers: Peers;
  readonly note: string | undefined;
  readonly maps: ReadonlySet<string>;
  own(): Promise<void>;
}

/** The tasks of an application whose changelog is in Kafka. Any process can open any of them. */
export class SharedTasks {
  /** See `TaskRows.purgeDeletes`. */
  purgesDeletes = false;
  readonly #session: CassandraSession;
  readonly #generation: Generation;
  readonly #readers = new Map<number, Promise<StorageReader>>();

  private constructor(session: CassandraSession, generation: Generation) {
    this.#session = session;
    this.#generation = generation;
  }

  static async open(session: CassandraSession, request: GenerationRequest): Promise<SharedTasks> {
    return new SharedTasks(session, await openGeneration(session, request));
  }

  /** The one value of `noteMap` says how far the changelog is applied, as JSON with an `offset`. It becomes the mark. */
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
      own: async () => {
        isOwn = true;
        if (this.purgesDeletes) rows.purgeDeletes();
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
