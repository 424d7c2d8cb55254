import {
  chmodSync,
  closeSync,
  constants,
  copyFileSync,
  fdatasyncSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { assert } from '../../../../types/errors.js';
import { systemCodeOf, writeFully } from '../../../local-disk.js';
import { changedOutput } from '../../faults.js';
import type { GrowingFile, StagedFile, StageOptions } from '../file-system.js';
import { isAlive, thisProcess } from './process-id.js';

const COPY_BYTES = 1 << 20;

/** Writes at the end of a file on the local disk, which it opens only while it needs to. */
export class LocalWriter implements GrowingFile {
  protected readonly path: string;
  protected readonly id: string;
  /** For messages. */
  readonly #name: string;
  #offset: number;
  #descriptor: number | undefined;

  constructor(path: string, id: string, offset: number, name = path, descriptor?: number) {
    this.path = path;
    this.id = id;
    this.#offset = offset;
    this.#name = name;
    this.#descriptor = descriptor;
  }

  write(bytes: Uint8Array): void {
    writeFully(this.open(), bytes, this.#offset);
    this.#offset += bytes.length;
  }

  writeStaged(staged: StagedFile): void {
    assert(staged instanceof LocalWriter, 'the file was staged on this disk');
    const chunk = Buffer.allocUnsafe(Math.min(COPY_BYTES, staged.#offset));
    for (let at = 0, count = 0; at < staged.#offset; at += count) {
      count = readSync(staged.open(), chunk, 0, chunk.length, at);
      if (count === 0) throw changedOutput(this.#name, 'truncated');
      this.write(chunk.subarray(0, count));
    }
  }

  drain(): void {}

  truncate(length: number): void {
    ftruncateSync(this.open(), length);
    this.#offset = length;
  }

  sync(): void {
    fdatasyncSync(this.open());
  }

  release(): void {
    const descriptor = this.#descriptor;
    this.#descriptor = undefined;
    if (descriptor !== undefined) closeSync(descriptor);
  }

  protected open(): number {
    if (this.#descriptor !== undefined) return this.#descriptor;
    const stats = statsOf(this.path);
    if (String(stats?.ino) !== this.id) throw changedOutput(this.#name, stats ? 'replaced' : 'removed');
    return (this.#descriptor = openSync(this.path, 'r+'));
  }
}

/** A hidden file, which a rename commits. Its name says which process writes it. */
export class LocalStagedFile extends LocalWriter implements StagedFile {
  static begin(path: string, { folder, keptLength }: StageOptions): LocalStagedFile {
    const { pid, space } = thisProcess();
    const hidden = join(folder, `.asof-${pid}-${Math.random().toString(16).slice(2, 14)}-${space}.tmp`);
    // The rows are as private while they are staged as the file that they are meant for.
    const earlier = statsOf(path);
    if (earlier === undefined) makeFolders(folder);
    const descriptor = openSync(hidden, 'wx+', earlier?.isFile() ? earlier.mode | 0o600 : undefined);
    const file = new LocalStagedFile(hidden, String(fstatSync(descriptor).ino), 0, path, descriptor);
    if (keptLength === undefined) return file;
    try {
      file.release();
      copyFileSync(path, hidden, constants.COPYFILE_FICLONE);
      // On some systems a copy makes its target anew.
      const copy = new LocalStagedFile(hidden, String(statSync(hidden).ino), 0, path);
      copy.truncate(keptLength);
      return copy;
    } catch (error) {
      file.discard();
      throw error;
    }
  }

  commit(path: string, isDurable: boolean): string {
    this.open();
    const replaced = statsOf(path);
    const oldFolder = replaced ? dirname(path) : makeFolders(dirname(path));
    if (replaced) chmodSync(this.path, replaced.mode);
    if (isDurable) this.sync();
    renameSync(this.path, path);
    this.release();
    for (let made = path; isDurable && made !== oldFolder; made = dirname(made)) syncPath(dirname(made));
    return this.id;
  }

  discard(): void {
    this.release();
    rmSync(this.path, { force: true });
  }
}

const STAGED_NAME = /^\.asof-(\d+)-[\da-f]+(?:-([\da-f]+))?\.tmp$/;
/** For the files of a process that cannot be seen from here, as in another container. */
const STAGED_AGE_MS_MAX = 24 * 3_600_000;

export function removeAbandoned(folder: string): void {
  const own = thisProcess().space;
  for (const name of statsOf(folder) ? readdirSync(folder) : []) {
    const match = STAGED_NAME.exec(name);
    if (match === null) continue;
    const [path, [, pid, space = own]] = [join(folder, name), match];
    const isAbandoned =
      space === own ? !isAlive({ pid: Number(pid) }) : Date.now() - (statsOf(path)?.mtimeMs ?? 0) > STAGED_AGE_MS_MAX;
    if (isAbandoned) rmSync(path, { force: true });
  }
}

/** Undefined if nothing is there. */
export function statsOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (systemCodeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Makes a file, or the names in a folder, survive a loss of power. */
export function syncPath(path: string): void {
  const isWindows = process.platform === 'win32';
  if (isWindows && statsOf(path)?.isDirectory()) return;
  const descriptor = openSync(path, isWindows ? 'r+' : 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Gives the deepest folder that was there already. */
export function makeFolders(path: string): string {
  const first = mkdirSync(path, { recursive: true });
  return first === undefined ? path : dirname(first);
}
