import { inputError } from '../faults.js';
import { type FileRef, type FileStatus, isWritable, type ReadableFile } from '../file-system/file-system.js';
import { ENDED, PAUSED, type RawInput } from './input.js';

const EDGE_BYTES = 512;

/** A file, up to the size that it had when it was opened. */
export class FileInput implements RawInput {
  readonly #ref: FileRef;
  readonly #follows: boolean;
  #file: ReadableFile | undefined;
  #status: FileStatus;
  #offset = 0;
  #edges: Buffer | undefined;

  static async open(ref: FileRef, follows = false): Promise<FileInput> {
    return new FileInput(ref, follows, await ref.fileSystem.open(ref.path));
  }

  private constructor(ref: FileRef, follows: boolean, file: ReadableFile) {
    this.#ref = ref;
    this.#follows = follows;
    this.#file = file;
    this.#status = file.status;
  }

  get status(): FileStatus {
    return this.#status;
  }

  get bytesRead(): number {
    return this.#offset;
  }

  seek(offset: number): void {
    this.#offset = offset;
  }

  async read(target: Buffer): Promise<number> {
    const count = Math.min(target.length, this.#status.size - this.#offset);
    if (count <= 0 || this.#file === undefined) return this.#follows ? PAUSED : ENDED;
    checkWholeRead(await this.#file.read(target.subarray(0, count), this.#offset), count);
    this.#offset += count;
    return count;
  }

  async ready(): Promise<void> {}

  /** Closes the file until it grows. False if it never will, as its store cannot append. */
  async park(): Promise<boolean> {
    const { fileSystem } = this.#ref;
    if (!isWritable(fileSystem) || !fileSystem.inPlace) return false;
    this.#edges = await this.#readEdges();
    this.close();
    return true;
  }

  /** Whether the file has only been appended to, by the look of its first and last bytes; if so, reading goes on. */
  async unpark(): Promise<boolean> {
    const before = this.#status;
    this.#file = await this.#ref.fileSystem.open(this.#ref.path);
    this.#status = this.#file.status;
    const grew = this.#status.id === before.id && this.#status.size > before.size;
    return grew && this.#edges?.equals(await this.#readEdges()) === true;
  }

  close(): void {
    this.#file?.close();
    this.#file = undefined;
  }

  async #readEdges(): Promise<Buffer> {
    const length = Math.min(EDGE_BYTES, this.#offset);
    const edges = Buffer.alloc(2 * length);
    await this.#file?.read(edges.subarray(0, length), 0);
    await this.#file?.read(edges.subarray(length), this.#offset - length);
    return edges;
  }
}

export function checkWholeRead(count: number, wanted: number): void {
  if (count < wanted) throw inputError('the file was truncated while it was being read');
}
