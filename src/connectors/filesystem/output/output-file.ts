import { checksum } from '../../../formats/binary/checksum.js';
import { assert } from '../../../types/errors.js';
import type { MaybePromise } from '../../../types/value.js';
import { attempt } from '../../local-disk.js';
import { changedOutput } from '../faults.js';
import type { FileStatus, FileWriter, GrowingFile, StagedFile } from '../file-system/file-system.js';
import { stampOf } from '../stamp.js';
import { type Content, NO_CONTENT } from './content.js';
import type { Extent } from './ledger.js';
import type { Target } from './target.js';

/** A file that is there already, and the start of it that stays. */
export interface Earlier {
  readonly status: FileStatus;
  readonly kept: Content;
  /** Whether the new bytes are added to the file itself. If not, they are added to a copy, which replaces it. */
  readonly growsInPlace: boolean;
}

/**
 * A file that is appended to. Until it is published, new bytes are staged, and whatever has its name is left as it is.
 * From then on they go to the file itself, which takes a store that can write in place.
 */
export class OutputFile {
  readonly #target: Target;
  readonly #earlier: Earlier | undefined;
  #path: string;
  #staged: StagedFile | undefined;
  #growing: GrowingFile | undefined;
  /** Set once it is published. */
  #id: string | undefined;
  #content: Content;
  /** What a roll-back goes back to, once it is published. */
  #secured: Content | undefined;

  /** A new part has no name yet, and `path` is then the output's. */
  constructor(target: Target, path: string, earlier?: Earlier) {
    this.#target = target;
    this.#path = path;
    this.#earlier = earlier;
    this.#content = earlier?.kept ?? NO_CONTENT;
  }

  get length(): number {
    return this.#content.length;
  }

  get content(): Content {
    return this.#content;
  }

  get isPublished(): boolean {
    return this.#id !== undefined;
  }

  /** The start of an earlier file that it goes on from. */
  get kept(): Content | undefined {
    return this.#earlier?.kept;
  }

  get growsInPlace(): boolean {
    return this.#earlier?.growsInPlace === true;
  }

  /** Whether the earlier file has more than is kept of it. */
  get hasSurplus(): boolean {
    return this.#earlier !== undefined && !this.isPublished && this.#earlier.status.size > this.#earlier.kept.length;
  }

  /** Whether it had a name, and someone has removed it. */
  async isRemoved(): Promise<boolean> {
    return (this.isPublished || this.#earlier !== undefined) && (await this.#status()) === undefined;
  }

  append(bytes: Uint8Array): void {
    const { length, checksum: before } = this.#content;
    this.#content = { length: length + bytes.length, checksum: checksum(bytes, before) };
    assert(this.#growing || !this.isPublished, 'a published file takes more only if it can grow');
    this.#attempt(() => (this.#growing ?? this.#stage()).write(bytes));
  }

  /** Resolves when the store can take more. */
  drain(): MaybePromise<void> {
    return this.#attempt(() => this.#writer?.drain());
  }

  /** Throws if publishing under `path` is sure to fail, or would destroy what someone wrote meanwhile. */
  checkPublishable(path: string): Promise<void> {
    const { fileSystem } = this.#target;
    return attempt('write', path, async () => {
      const status = await fileSystem.stat(path);
      if (status) await fileSystem.checkWritable(path, 'file');
      if (this.#earlier && (!status || stampOf(status) !== stampOf(this.#earlier.status)))
        throw changedOutput(path, status ? 'changed' : 'removed');
    });
  }

  /** Gives the file its name in one step. One that grows in place is cut to what stays of it, and gets the new bytes. */
  publish(path: string, isDurable: boolean): Promise<void> {
    const { inPlace } = this.#target.fileSystem;
    this.#path = path;
    return this.#attempt(async () => {
      if (this.#earlier?.growsInPlace) return this.#publishInPlace(this.#earlier);
      this.#id = await this.#stage().commit(path, isDurable);
      [this.#staged, this.#secured] = [undefined, this.#content];
      this.#growing = inPlace?.reopen(path, this.#id, this.length);
    });
  }

  /** Undefined if someone has removed, replaced or added to the published file. */
  async stamp(): Promise<string | undefined> {
    const status = await this.#status();
    return status && status.id === this.#id && status.size === this.length ? stampOf(status) : undefined;
  }

  /** Makes all so far survive a loss of power. */
  async sync(): Promise<Extent> {
    await this.#attempt(() => this.#growing?.sync());
    this.keep();
    const stamp = await this.stamp();
    if (stamp === undefined) throw changedOutput(this.#path, (await this.#status()) ? 'changed' : 'removed');
    return { ...this.#content, stamp };
  }

  /** Says that all so far stays, whatever happens to the run. */
  keep(): void {
    this.#secured = this.#content;
  }

  /** Takes back what was written since the last `sync` or `keep`, or all if the file was never published. */
  rollBack(): Promise<void> {
    return this.#attempt(async () => {
      this.release();
      await this.#discardStaged();
      const secured = this.#secured;
      if (secured === undefined || this.length === secured.length) return;
      const status = await this.#status();
      if (status && status.id === this.#id && status.size > secured.length)
        await this.#growing?.truncate(secured.length);
      this.release();
      this.#content = secured;
    });
  }

  /** Gives up the descriptor; the next write takes another. */
  release(): void {
    this.#attempt(() => this.#writer?.release());
  }

  get #writer(): FileWriter | undefined {
    return this.#growing ?? this.#staged;
  }

  #stage(): StagedFile {
    const { fileSystem, stagingDir: folder } = this.#target;
    const keptLength = this.growsInPlace ? undefined : this.kept?.length;
    return (this.#staged ??= fileSystem.stage(this.#path, { folder, keptLength }));
  }

  async #publishInPlace({ status, kept }: Earlier): Promise<void> {
    const file = this.#target.fileSystem.inPlace?.reopen(this.#path, status.id, kept.length);
    assert(file, 'the store can write in place');
    [this.#growing, this.#id, this.#secured] = [file, status.id, kept];
    if (status.size > kept.length) await file.truncate(kept.length);
    if (this.#staged) await file.writeStaged(this.#staged);
    await this.#discardStaged();
  }

  async #discardStaged(): Promise<void> {
    await this.#staged?.discard();
    this.#staged = undefined;
  }

  #status(): MaybePromise<FileStatus | undefined> {
    return this.#attempt(() => this.#target.fileSystem.stat(this.#path));
  }

  #attempt<T>(work: () => T): T {
    return attempt('write', this.#path, work);
  }
}
