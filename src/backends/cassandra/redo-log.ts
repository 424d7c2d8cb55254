import { randomUUID } from 'node:crypto';
import type { Backend, ChangeSet, MapChanges } from '../../state/backends/backend.js';
import { folderError, REDO_HEAD } from '../../state/backends/state-folder.js';
import { ALL_KEYS, type ByteString } from '../../state/byte-string.js';
import { decodeText, decodeWord, encodeText, encodeWord, WORD_BYTES } from '../../state/codecs/ordered-bytes.js';
import { storageReader } from '../../state/storage.js';
import type { StateFolders } from '../provider.js';

interface Head {
  readonly version: number;
  readonly id: string;
  readonly application: string;
  /** Of the last commit. */
  readonly number: number;
  /** Whether that commit's changes are still here. */
  readonly isHeld: boolean;
}

const REDO_VERSION = 1;
const CHANGES_MAP = '$redo/changes';
/** One of them is in every folder that has state of its own. */
const LOCAL_MAPS = ['pipeline/manifest', '$stores'];

/**
 * The changelog of a process without Kafka, in its state folder. A commit is made by writing it here. The next waits
 * until Cassandra has it, so only the last one is ever kept.
 */
export class RedoLog {
  readonly #folder: Backend;
  #head: Head;

  private constructor(folder: Backend, head: Head) {
    this.#folder = folder;
    this.#head = head;
  }

  static async open(folders: StateFolders, dir: string, application: string): Promise<RedoLog> {
    const folder = await folders.open(dir, { holdsRedoLog: true });
    try {
      const stored = await folder.get(REDO_HEAD.map, REDO_HEAD.key);
      if (stored !== undefined)
        return new RedoLog(folder, checked(JSON.parse(decodeText(stored)) as Head, dir, application));
      for (const map of LOCAL_MAPS) {
        if ((await folder.count?.(map)) === 0) continue;
        throw folderError(
          dir,
          "it holds state of the back end 'lmdb'; go back to that, or choose a new folder for 'cassandra'",
        );
      }
      const log = new RedoLog(folder, {
        version: REDO_VERSION,
        id: randomUUID(),
        application,
        number: 0,
        isHeld: false,
      });
      await log.#write(log.#head, []);
      return log;
    } catch (error) {
      await folder.close();
      throw error;
    }
  }

  get id(): string {
    return this.#head.id;
  }

  get number(): number {
    return this.#head.number;
  }

  /** The last commit, unless it is known to be applied. */
  async held(): Promise<ChangeSet | undefined> {
    if (!this.#head.isHeld) return undefined;
    const cursor = storageReader(this.#folder).map(CHANGES_MAP).raw.cursor(ALL_KEYS);
    const changes: MapChanges[] = [];
    while (await cursor.next()) changes.push(unpack(decodeText(cursor.key), cursor.value));
    return changes;
  }

  append(changes: ChangeSet): Promise<void> {
    return this.#write({ ...this.#head, number: this.#head.number + 1, isHeld: true }, changes);
  }

  /** Forgets the last commit, which Cassandra has. */
  async trim(): Promise<void> {
    if (this.#head.isHeld) await this.#write({ ...this.#head, isHeld: false }, []);
  }

  /** Leaves the folder as if it were new, and closes it. */
  async discard(): Promise<void> {
    await this.#folder.apply([CHANGES_MAP, REDO_HEAD.map].map((map) => ({ map, cleared: true, keys: [], values: [] })));
    await this.close();
  }

  async close(): Promise<void> {
    await this.#folder.close();
  }

  async #write(head: Head, changes: ChangeSet): Promise<void> {
    const entries = changes.map((each) => [encodeText(each.map), pack(each)]).sort(([a], [b]) => (a < b ? -1 : 1));
    await this.#folder.apply([
      { map: CHANGES_MAP, cleared: true, keys: entries.map(([key]) => key), values: entries.map(([, value]) => value) },
      { map: REDO_HEAD.map, cleared: false, keys: [REDO_HEAD.key], values: [encodeText(JSON.stringify(head))] },
    ]);
    this.#head = head;
  }
}

function checked(head: Head, dir: string, application: string): Head {
  if (head.version > REDO_VERSION) throw folderError(dir, 'a newer asof wrote its redo log; upgrade asof');
  if (head.application === application) return head;
  throw folderError(
    dir,
    `it belongs to the application ${head.application}, and not to ${application}; use that name, or another folder`,
  );
}

function pack({ cleared, keys, values }: MapChanges): ByteString {
  const entries = keys.map((key, index) => {
    const value = values[index];
    return encodeWord(key.length) + key + (value === null ? encodeWord(0) : encodeWord(value.length + 1) + value);
  });
  return (cleared ? '\x01' : '\0') + entries.join('');
}

function unpack(map: string, packed: ByteString): MapChanges {
  const keys: ByteString[] = [];
  const values: (ByteString | null)[] = [];
  for (let at = 1; at < packed.length; ) {
    const keyEnd = at + WORD_BYTES + decodeWord(packed, at);
    const lengthAndOne = decodeWord(packed, keyEnd);
    keys.push(packed.slice(at + WORD_BYTES, keyEnd));
    at = keyEnd + WORD_BYTES + Math.max(0, lengthAndOne - 1);
    values.push(lengthAndOne === 0 ? null : packed.slice(keyEnd + WORD_BYTES, at));
  }
  return { map, cleared: packed[0] === '\x01', keys, values };
}
