import { type Backend, type ChangeSet, PAGE_BYTES, type Page, type PageRequest } from '../backends/backend.js';
import { ALL_KEYS, type ByteString, inRange, type KeyRange } from '../byte-string.js';
import { hashOf } from './bloom-filter.js';
import { type FileEntry, SortedFile } from './sorted-file.js';
import type { SpillFile } from './spill-file.js';

/** This many files of one level are merged into one of the next. */
const TIER_FILES = 4;

interface Tiered {
  readonly file: SortedFile;
  readonly level: number;
}

/** Maps in spill files, each a log-structured merge tree with tiers. Nothing outlasts it. */
export class SpillBackend implements Backend {
  readonly isLocal = true;
  readonly #newFile: () => SpillFile;
  /** The files of each map, the newest first. */
  readonly #maps = new Map<string, Tiered[]>();

  constructor(newFile: () => SpillFile) {
    this.#newFile = newFile;
  }

  get files(): SortedFile[] {
    return [...this.#maps.values()].flat().map(({ file }) => file);
  }

  get(map: string, key: ByteString): ByteString | undefined {
    const files = this.#maps.get(map);
    if (files === undefined) return undefined;
    const hash = hashOf(key);
    for (const { file } of files) {
      const value = file.get(key, hash);
      if (value !== undefined) return value ?? undefined;
    }
    return undefined;
  }

  page(map: string, request: PageRequest): Page {
    const [keys, values]: ByteString[][] = [[], []];
    let size = 0;
    for (const [key, value] of merged(this.#maps.get(map) ?? [], request, request.reverse)) {
      if (value === null) continue;
      keys.push(key);
      values.push(value);
      size += key.length + value.length;
      if (keys.length === request.limit || size > PAGE_BYTES) return { keys, values, more: true };
    }
    return { keys, values, more: false };
  }

  apply(changes: ChangeSet): void {
    for (const { map, cleared, keys, values } of changes) {
      const files = this.#maps.get(map) ?? [];
      this.#maps.set(map, files);
      if (cleared) for (const { file } of files.splice(0)) file.close();
      this.#add(files, zipped(keys, values), keys.length, 0);
      while (files.length >= TIER_FILES && files[TIER_FILES - 1].level === files[0].level) {
        const tier = files.splice(0, TIER_FILES);
        const count = tier.reduce((sum, { file }) => sum + file.count, 0);
        this.#add(files, merged(tier, ALL_KEYS, false), count, tier[0].level + 1);
        for (const { file } of tier) file.close();
      }
    }
  }

  close(): void {
    for (const file of this.files) file.close();
    this.#maps.clear();
  }

  #add(files: Tiered[], entries: Iterable<FileEntry>, countMax: number, level: number): void {
    const needed = withoutIdleDeletes(entries, files);
    const file = new SortedFile(this.#newFile(), needed, countMax);
    if (file.count > 0) files.unshift({ file, level });
    else file.close();
  }
}

function* zipped(keys: readonly ByteString[], values: readonly (ByteString | null)[]): Generator<FileEntry, void> {
  for (let index = 0; index < keys.length; index++) yield [keys[index], values[index]];
}

/** A delete is kept only while an older file may have its key. */
function* withoutIdleDeletes(entries: Iterable<FileEntry>, older: readonly Tiered[]): Generator<FileEntry, void> {
  for (const entry of entries) {
    const hash = entry[1] === null ? hashOf(entry[0]) : undefined;
    if (hash === undefined || older.some(({ file }) => file.mayHave(hash))) yield entry;
  }
}

/** The newest entry of each key in a range. The files are few, so each step looks at them all. */
function* merged(files: readonly Tiered[], range: KeyRange, reverse: boolean): Generator<FileEntry, void> {
  const scans = files.map(({ file }) => (reverse ? file.below(range.below) : file.from(range.from)));
  const heads = scans.map((scan) => scan.next().value);
  for (;;) {
    let nearest: FileEntry | undefined;
    for (const head of heads)
      if (head && (nearest === undefined || (reverse ? head[0] > nearest[0] : head[0] < nearest[0]))) nearest = head;
    if (nearest === undefined || !inRange(nearest[0], range)) return;
    yield nearest;
    for (let at = 0; at < heads.length; at++) if (heads[at]?.[0] === nearest[0]) heads[at] = scans[at].next().value;
  }
}
