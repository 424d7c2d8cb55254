import { accessSync, chownSync, constants, existsSync, realpathSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { MaybePromise } from '../../types/value.js';
import { type ByteString, prefixEnd } from '../../state/byte-string.js';
import { type Backend, type ChangeSet, EMPTY_PAGE, type Page, type PageRequest } from '../../state/backends/backend.js';
import type { FolderOptions } from '../provider.js';
import { checkFiles, checkRoom, DATA_FILE, OWNER_FILE } from './files.js';
import { checkOwnerId, lockFolder } from './folder-lock.js';
import { type Database, firstRead, openDatabase } from './lmdb-database.js';
import { readPage } from './lmdb-pages.js';
import { withLongKeys } from '../../state/backends/long-keys.js';
import { checkFolder, explainFault, folderError, REDO_HEAD, writeMarker } from '../../state/backends/state-folder.js';

/** The folders that are being read. The binding opens a file once per process, in the mode of its first user. */
const reading: string[] = [];

export async function openLmdbBackend(
  dir: string,
  { readOnly = false, holdsRedoLog }: FolderOptions = {},
): Promise<Backend> {
  let release: (() => MaybePromise<unknown>) | undefined;
  try {
    const { isCurrent } = await checkFolder(dir, !readOnly);
    await checkFiles(dir);
    const path = realpathSync(dir);
    if (readOnly) {
      if (statSync(join(path, DATA_FILE)).size === 0) throw folderError(dir, 'it holds no state yet');
      // A copy may lack the lock file, which LMDB then makes if it may.
      if (!existsSync(join(path, `${DATA_FILE}-lock`)) && isWritable(path)) await checkRoom(path);
      if ([OWNER_FILE, `${OWNER_FILE}-lock`].every((file) => isWritable(join(path, file)))) await checkOwnerId(dir);
      reading.push(path);
      release = () => reading.splice(reading.indexOf(path), 1);
    } else {
      if (reading.includes(path)) throw folderError(dir, 'this process has it open for reading; close that first');
      release = await lockFolder(dir);
    }
    const database = openDatabase(join(path, DATA_FILE), readOnly);
    const backend = new LmdbBackend(dir, database, release, isCurrent);
    try {
      const redoHead = firstRead(dir, () => backend.get(REDO_HEAD.map, REDO_HEAD.key));
      if (holdsRedoLog || redoHead === undefined) return withLongKeys(backend);
      throw folderError(
        dir,
        "its state is in Cassandra; keep 'asof.state.backend' = 'cassandra', or choose another folder",
      );
    } catch (error) {
      await database.close();
      throw error;
    }
  } catch (error) {
    await release?.();
    throw explainFault(dir, error);
  }
}

function isWritable(path: string): boolean {
  try {
    accessSync(path, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Writes a folder's data anew, as LMDB leaves what was deleted in the file's free space. */
export async function compactFolder(dir: string): Promise<void> {
  const unlock = await lockFolder(dir).catch((error: unknown) => Promise.reject(explainFault(dir, error)));
  const path = join(realpathSync(dir), DATA_FILE);
  const draft = `${path}.draft`;
  const removeDraft = (): void => [draft, `${draft}-lock`].forEach((file) => rmSync(file, { force: true }));
  try {
    removeDraft();
    const [source, target] = [openDatabase(path, false), openDatabase(draft, false)];
    try {
      // Only its owner may read it, so an administrator's copy must not become the administrator's.
      const { uid, gid } = statSync(path);
      if (statSync(draft).uid !== uid) chownSync(draft, uid, gid);
      const entries = source.getRange({ start: CATALOG })[Symbol.iterator]();
      for (let entry = entries.next(); !entry.done; ) {
        target.transactionSync(() => {
          for (let bytes = 0; !entry.done && bytes < COPY_STEP_BYTES; entry = entries.next()) {
            target.putSync(entry.value.key, entry.value.value);
            bytes += entry.value.key.length + entry.value.value.length;
          }
        });
      }
    } finally {
      await Promise.all([source.close(), target.close()]);
    }
    // Its table of readers counts the old file's transactions.
    rmSync(`${path}-lock`, { force: true });
    renameSync(draft, path);
  } catch (error) {
    throw explainFault(dir, error);
  } finally {
    removeDraft();
    await unlock();
  }
}

/** Every key starts with the two-byte number of its map. Number 0 is the catalog, from names to numbers. */
const CATALOG = '\0\0';
const MAPS_MAX = 0xfffe;
const DISK_PAGE_BYTES = 4096;
const CLEAR_STEP = 10_000;
const COPY_STEP_BYTES = 32 * 2 ** 20;

class LmdbBackend implements Backend {
  readonly isLocal = true;
  readonly #dir: string;
  readonly #database: Database;
  readonly #release: () => MaybePromise<unknown>;
  readonly #prefixes = new Map<string, ByteString>();
  /** Whether the folder is marked with this release's format version. */
  #isCurrent: boolean;
  #fileBytes: number | undefined;

  constructor(dir: string, database: Database, release: () => MaybePromise<unknown>, isCurrent: boolean) {
    this.#isCurrent = isCurrent;
    this.#dir = dir;
    this.#database = database;
    this.#release = release;
  }

  get(map: string, key: ByteString): ByteString | undefined {
    const prefix = this.#prefixOf(map);
    return prefix === undefined ? undefined : this.#database.get(prefix + key);
  }

  page(map: string, { from, below, reverse, limit }: PageRequest): Page {
    const prefix = this.#prefixOf(map);
    if (prefix === undefined) return EMPTY_PAGE;
    return readPage(this.#database, {
      low: prefix + from,
      high: below === undefined ? (prefixEnd(prefix) as ByteString) : prefix + below,
      reverse,
      limit,
    });
  }

  count(map: string): number {
    const prefix = this.#prefixOf(map);
    return prefix === undefined ? 0 : this.#countUnder(prefix);
  }

  /** LMDB copies each page that a transaction touches. */
  applyBytes(changeCount: number): number {
    this.#fileBytes ??= statSync(join(this.#dir, DATA_FILE), { throwIfNoEntry: false })?.size ?? 0;
    return Math.min(changeCount * DISK_PAGE_BYTES, this.#fileBytes);
  }

  apply(changes: ChangeSet): MaybePromise<void> {
    if (changes.length === 0) return;
    if (!this.#isCurrent) return this.#upgrade().then(() => this.apply(changes));
    const database = this.#database;
    this.#fileBytes = undefined;
    try {
      database.transactionSync(() => {
        for (const { map, cleared, keys, values } of changes) {
          const prefix = this.#prefixOf(map) ?? this.#register(map);
          if (cleared) this.#clear(prefix);
          for (let i = 0; i < keys.length; i++) {
            const value = values[i];
            if (value === null) database.removeSync(prefix + keys[i]);
            else database.putSync(prefix + keys[i], value);
          }
        }
      });
    } catch (error) {
      this.#prefixes.clear();
      throw explainFault(this.#dir, error);
    }
  }

  async close(): Promise<void> {
    await this.#database.close();
    await this.#release();
  }

  /** Only at the first commit, so that an earlier release can still open a folder that this one has refused. */
  async #upgrade(): Promise<void> {
    await writeMarker(this.#dir).catch((error: unknown) => Promise.reject(explainFault(this.#dir, error)));
    this.#isCurrent = true;
  }

  #prefixOf(map: string): ByteString | undefined {
    let prefix = this.#prefixes.get(map);
    if (prefix === undefined) {
      prefix = this.#database.get(catalogKey(map));
      if (prefix !== undefined) this.#prefixes.set(map, prefix);
    }
    return prefix;
  }

  #register(map: string): ByteString {
    const number = this.#countUnder(CATALOG) + 1;
    if (number > MAPS_MAX) throw new Error(`it holds ${MAPS_MAX} maps, which is the limit; use fewer stores`);
    const prefix = String.fromCharCode(number >> 8, number & 0xff);
    this.#database.putSync(catalogKey(map), prefix);
    return prefix;
  }

  #countUnder(prefix: ByteString): number {
    return this.#database.getKeysCount({ start: prefix, end: prefixEnd(prefix) });
  }

  #clear(prefix: ByteString): void {
    for (;;) {
      const keys = [...this.#database.getKeys({ start: prefix, end: prefixEnd(prefix), limit: CLEAR_STEP })];
      if (keys.length === 0) return;
      for (const key of keys) this.#database.removeSync(key);
    }
  }
}

function catalogKey(map: string): ByteString {
  return CATALOG + Buffer.from(map).toString('latin1');
}
