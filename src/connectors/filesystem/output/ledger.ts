import { AsofError } from '../../../types/errors.js';
import type { Bookmarks } from '../../connector.js';
import type { EarlierBookmarks } from '../../past.js';
import { isAbsolute, relative, resolve } from '../file-system/paths.js';
import { fileSystemAt, type Location } from '../location.js';
import type { FileTable } from '../table.js';
import { type Content, sameContent } from './content.js';
import { hashOf } from './target.js';

/** The files of version 1 have no record beside them. */
const VERSION = 2;

/** How much of a file a checkpoint covers. */
export type Extent = Content & { readonly stamp: string };

export type Entry = {
  readonly partition: string;
  readonly index: number;
  /** The path below the target. */
  readonly name: string;
  /** Stands for what rows must agree on to share the file, such as a header. */
  readonly shape: number;
  readonly extent: Extent;
};

type StoredEntry = Entry & { readonly version: number };

const PREFIX = /^output:"(?:[^"\\]|\\.)*":/;

/** What a durable sink has committed: a bookmark for each file. The runtime may take them back to an earlier checkpoint. */
export class Ledger {
  /** Stands for the name that the bookmarks are under. */
  readonly id: string;
  /** As they were at the start. The parts of each partition come in the order in which they were begun. */
  readonly entries: readonly Entry[];
  /** Whether it has entries, and all are from before outputs had a record. */
  readonly predatesRecord: boolean;
  readonly #bookmarks: Bookmarks;
  readonly #prefix: string;
  readonly #location: Location;

  /** `recordedId` finds the bookmarks again if the path has been spelled in another way since. */
  constructor({ location }: FileTable, bookmarks: Bookmarks, recordedId: string | undefined) {
    const names = bookmarks.names();
    const place = isAbsolute(location.written) ? location.path : relative(location.baseDir, location.path);
    const prefixes = new Set(names.flatMap((name) => PREFIX.exec(name) ?? []));
    const prefix = [...prefixes].find((each) => hashOf(each) === recordedId) ?? `output:${JSON.stringify(place)}:`;
    const entries = names.filter((name) => name.startsWith(prefix)).map((name) => bookmarks.get(name) as StoredEntry);
    if (entries.some(({ version }) => version > VERSION)) {
      throw new AsofError(
        'state',
        'the stored output positions were written by a newer asof; upgrade to go on with them',
      );
    }
    this.id = hashOf(prefix);
    this.entries = entries.sort((a, b) => a.index - b.index);
    this.predatesRecord = entries.length > 0 && entries.every(({ version }) => version === 1);
    this.#bookmarks = bookmarks;
    this.#prefix = prefix;
    this.#location = location;
  }

  /** The table's earlier paths at which a file that has gained rows since then is still there. */
  async strandedSince(earlier: EarlierBookmarks): Promise<string[]> {
    const paths = new Set<string>();
    for (const key of this.#bookmarks.names()) {
      const prefix = PREFIX.exec(key)?.[0];
      if (prefix === undefined || prefix === this.#prefix) continue;
      const { name, extent } = this.#bookmarks.get(key) as StoredEntry;
      const before = earlier.get(key) as StoredEntry | undefined;
      if (before !== undefined && sameContent(before.extent, extent)) continue;
      const path = resolve(this.#location.baseDir, JSON.parse(prefix.slice('output:'.length, -1)) as string);
      if (await fileSystemAt(path, this.#location)?.stat(resolve(path, name))) paths.add(path);
    }
    return [...paths];
  }

  note({ partition, index, name, shape, extent }: Entry): void {
    this.#bookmarks.set(this.#prefix + name, { version: VERSION, partition, index, name, shape, extent });
  }
}
