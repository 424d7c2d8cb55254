import { uncompressedName } from './compression.js';
import { blocksOf, type FileBookmark, lastStampOf } from './file-bookmark.js';
import { dirname } from './file-system/paths.js';
import type { ListedFile } from './listing.js';
import { statusInStamp } from './stamp.js';

/** What has become of a file. Unlike its bookmark, this stays when a run goes back. */
export type FileNote = {
  /** Where it was last seen: from the script, unless the table's path is absolute. Null if another file has that name now. */
  readonly path: string | null;
  /** Its time of creation, which tells it from a later file that got the same inode or ETag. */
  readonly bornAt?: number;
  /** An earlier run found it gone. */
  readonly isArchived?: boolean;
  /** Its rows were taken back, and are yet to be read again. */
  readonly isOwed?: boolean;
};

/** A file that has been read, in whole or in part. Its id is the name under which it was first listed. */
export interface KnownFile {
  readonly id: string;
  /** Absolute. */
  readonly path: string | undefined;
  readonly note: FileNote;
  readonly bookmark: FileBookmark | undefined;
}

export function hasSameId({ bookmark, note }: KnownFile, { status }: ListedFile): boolean {
  const stamp = bookmark && lastStampOf(bookmark);
  if (stamp === undefined || status === undefined) return false;
  return statusInStamp(stamp).id === status.id && (note.bornAt ?? status.createdAtMs) === status.createdAtMs;
}

/** Finds the known files that a listed one may have been, and whose content is worth comparing with it. */
export class Lookalikes {
  readonly #byTrait = new Map<string, KnownFile[]>();

  constructor(files: Iterable<KnownFile>) {
    for (const file of files) {
      const stamp = file.bookmark && lastStampOf(file.bookmark);
      if (stamp === undefined || blocksOf(file.bookmark) === 0) continue;
      const [id, sizeAndTime, ...weaker] = traitsOf(file.id, statusInStamp(stamp));
      // Two days' files may be equal by chance, so one that was archived needs more than a name or a size.
      for (const trait of [id, sizeAndTime, ...(file.note.isArchived ? [] : weaker)]) {
        const alike = this.#byTrait.get(trait) ?? [];
        this.#byTrait.set(trait, alike);
        alike.push(file);
      }
    }
  }

  /** The likeliest first. */
  *of(listed: ListedFile): Generator<KnownFile, void> {
    const seen = new Set<KnownFile>();
    for (const [index, trait] of (listed.status ? traitsOf(listed.name, listed.status) : []).entries()) {
      for (const file of this.#byTrait.get(trait) ?? []) {
        if (seen.has(file) || file.path === listed.path || (index === 0 && !hasSameId(file, listed))) continue;
        seen.add(file);
        yield file;
      }
    }
  }
}

/** What a file keeps when it is renamed, moved to another disk, compressed, copied or put into an archive folder. */
function traitsOf(name: string, { id, size, modifiedAtMs }: ReturnType<typeof statusInStamp>): string[] {
  const stem = uncompressedName(name);
  return [
    `id ${id}`,
    `size ${size} at ${modifiedAtMs}`,
    `path ${dirname(name)}/${stem}`,
    `size ${size}`,
    `name ${stem}`,
  ];
}
