import { createHash } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { vi } from 'vitest';
import type {
  FileEntry,
  FileStatus,
  ListFilter,
  ReadableFile,
  StagedFile,
  StageOptions,
  WritableFileSystem,
} from '../../src/connectors/filesystem/file-system/file-system.js';
import * as registry from '../../src/connectors/filesystem/file-system/registry.js';
import { seededRandom } from './random.js';

export const BUCKET = 'memory://bucket';

const { fileSystemFor } = registry;

const PAGE_KEYS = 3;
const PART_BYTES = 64 << 10;

interface StoredObject {
  readonly bytes: Buffer;
  readonly status: FileStatus;
}

/** A store that serves the paths in {@link BUCKET} until the test ends. */
export function mountObjectStore(objects: Record<string, string | Uint8Array> = {}): ObjectStore {
  const store = new ObjectStore();
  for (const [name, content] of Object.entries(objects)) store.put(name, content);
  vi.spyOn(registry, 'fileSystemFor').mockImplementation((path, options) =>
    path.startsWith(`${BUCKET}/`) ? store : fileSystemFor(path, options),
  );
  return store;
}

/**
 * A file system that behaves as an object store does. Each request takes a while, and may be overtaken by a later one.
 * Keys are flat and listed in pages. An object is written whole, and never renamed or changed.
 */
export class ObjectStore implements WritableFileSystem {
  /** How many more changes it takes. After them it refuses every request, which is all that a killed client can do. */
  changesLeft = Infinity;
  bytesRead = 0;
  concurrentReadsMax = 0;
  readonly uploads = new Set<StagedFile>();
  readonly #objects = new Map<string, StoredObject>();
  readonly #random = seededRandom(1);
  #concurrentReads = 0;
  #lastChangeMs = 0;

  /** By a name within the bucket, as another program would. */
  put(name: string, content: string | Uint8Array): void {
    this.#store(`${BUCKET}/${name}`, Buffer.from(content));
  }

  delete(name: string): void {
    this.#objects.delete(`${BUCKET}/${name}`);
  }

  /** The text of each object that is not hidden. */
  contents(): Record<string, string> {
    const visible = [...this.#objects].filter(([path]) => !path.includes('/.'));
    return Object.fromEntries(
      visible.map(([path, { bytes }]) => [path.slice(BUCKET.length + 1), bytes.toString('latin1')]),
    );
  }

  async stat(path: string): Promise<FileStatus | undefined> {
    await this.#request();
    const folder = { kind: 'folder', id: '', size: 0, modifiedAtMs: 0, changedAtMs: 0, createdAtMs: 0 } as const;
    return this.#objects.get(path)?.status ?? (this.#keysBelow(path).length > 0 ? folder : undefined);
  }

  async list(folder: string, filter: ListFilter): Promise<FileEntry[]> {
    const entries: FileEntry[] = [];
    for (let after: string | undefined = ''; after !== undefined; ) {
      await this.#request();
      const page = this.#keysBelow(folder, after).slice(0, PAGE_KEYS);
      for (const key of page) {
        const name = key.slice(prefixOf(folder).length);
        if (filter.includes(name)) entries.push({ name, status: this.#get(key).status });
      }
      after = page.at(PAGE_KEYS - 1);
    }
    return entries;
  }

  async open(path: string): Promise<ReadableFile> {
    await this.#request();
    const { status } = this.#get(path);
    const read = async (target: Uint8Array, offset: number): Promise<number> => {
      this.concurrentReadsMax = Math.max(this.concurrentReadsMax, ++this.#concurrentReads);
      await this.#request().finally(() => this.#concurrentReads--);
      const { bytes, status: present } = this.#get(path);
      if (present.id !== status.id) throw systemError('ESTALE', 'the object has been replaced');
      const count = bytes.subarray(offset).copy(target);
      this.bytesRead += count;
      return count;
    };
    return { status, read, close() {} };
  }

  stage(path: string, { keptLength }: StageOptions): StagedFile {
    const parts: Buffer[] = keptLength === undefined ? [] : [this.#get(path).bytes.subarray(0, keptLength)];
    let unsentBytes = 0;
    const upload: StagedFile = {
      write(bytes) {
        parts.push(Buffer.from(bytes));
        unsentBytes += bytes.length;
      },
      drain: async () => {
        for (; unsentBytes >= PART_BYTES; unsentBytes -= PART_BYTES) await this.#request();
      },
      release() {},
      commit: async (key) => {
        await this.#change();
        if (!this.uploads.delete(upload)) throw systemError('ENOENT', 'there is no such upload');
        return this.#store(key, Buffer.concat(parts)).id;
      },
      discard: async () => {
        await this.#change();
        this.uploads.delete(upload);
      },
    };
    this.uploads.add(upload);
    return upload;
  }

  async create(path: string, text: string): Promise<boolean> {
    await this.#change();
    if (this.#objects.has(path)) return false;
    this.#store(path, Buffer.from(text));
    return true;
  }

  async replace(path: string, text: string): Promise<void> {
    await this.#change();
    this.#store(path, Buffer.from(text));
  }

  async touch(path: string): Promise<void> {
    await this.#change();
    this.#store(path, this.#get(path).bytes);
  }

  async remove(path: string): Promise<void> {
    await this.#change();
    this.#objects.delete(path);
  }

  /** Uploads are no objects, and the store itself expires them. */
  async removeAbandoned(): Promise<void> {}

  async checkWritable(): Promise<void> {}

  async #request(): Promise<void> {
    for (let turns = 1 + this.#random.below(3); turns > 0; turns--) await setImmediate();
    if (this.changesLeft < 0) throw systemError('ECONNRESET', 'the connection is lost');
  }

  #change(): Promise<void> {
    this.changesLeft--;
    return this.#request();
  }

  #get(path: string): StoredObject {
    const found = this.#objects.get(path);
    if (found === undefined) throw systemError('ENOENT', 'there is no such key');
    return found;
  }

  #store(path: string, bytes: Buffer): FileStatus {
    const at = (this.#lastChangeMs = Math.max(Date.now(), this.#lastChangeMs + 0.001));
    const id = createHash('md5').update(bytes).digest('hex');
    const status = {
      kind: 'file',
      id,
      size: bytes.length,
      modifiedAtMs: at,
      changedAtMs: at,
      createdAtMs: at,
    } as const;
    this.#objects.set(path, { bytes, status });
    return status;
  }

  #keysBelow(folder: string, after = ''): string[] {
    return [...this.#objects.keys()].filter((key) => key.startsWith(prefixOf(folder)) && key > after).sort();
  }
}

function prefixOf(folder: string): string {
  return folder.replace(/\/?$/, '/');
}

function systemError(code: string, message: string): Error {
  return Object.assign(new Error(message), { code, errno: -1, syscall: 'request' });
}
