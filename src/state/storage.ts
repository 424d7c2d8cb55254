import type { Backend, ChangeSet, MapChanges } from './backends/backend.js';
import { ByteMap, ReadonlyByteMap } from './byte-map.js';
import type { ByteString } from './byte-string.js';
import { checkOpen, type MapHome, OrderedMap, OrderedReader } from './ordered-map.js';
import { type MapOverwrites, OverwriteTracker } from './overwrites.js';
import { CachedVersionTable } from './versions/cached-version-table.js';
import { CacheBudget } from './versions/eviction.js';
import type { VersionShape } from './versions/merge-tail.js';
import { chunkSource, IndexSource } from './versions/slice-sources.js';
import { VersionTable } from './versions/version-table.js';
import { type SliceSource, VersionView } from './versions/version-view.js';

export interface StorageOptions {
  /** The memory that the version tables of this storage share. */
  readonly cacheBytes?: number;
  /** Whether no later run will go on from its commits. */
  readonly isDisposable?: boolean;
  readonly peers?: Peers;
  readonly onClose?: () => Promise<void>;
}

export const DEFAULT_CACHE_BYTES = 256 * 2 ** 20;

const SWEEPS_MAP = '$sweeps';

/** Committed state, for queries. */
export interface StorageReader {
  map(name: string): ReadonlyByteMap;
  /** Queries on what `versions(name)` holds. */
  versionView(name: string): VersionView;
}

/** The tasks of an application, as one of them sees the others. */
export interface Peers {
  readonly task: number;
  readonly count: number;
  /** Absent if each task's state is on its own machine. */
  readonly reach?: PeerReach;
}

export interface PeerReach {
  /** The tasks whose map of global keys has the key. */
  writersOf(map: string, key: ByteString): Promise<number[]>;
  reader(task: number): Promise<StorageReader>;
}

/**
 * The state of one task: named maps that commit together. Names that start with `$` belong to this folder's code.
 * A commit is `takeChanges` and then `apply`; a changelog is written between the two.
 */
export class Storage {
  /**
   * Whether a commit moves the maps' entries to a back end, such as a disk. What is put in a map then need not fit in
   * memory, and an operator's own structures are caches of its maps.
   */
  readonly hasBackend: boolean;
  /**
   * Whether commits are checkpoints, from which a later run goes on. Positions and output must then commit with the
   * state, and the end of the input is only a pause. It implies `hasBackend`.
   */
  readonly resumable: boolean;
  /** Absent if the application has no other tasks. */
  readonly peers: Peers | undefined;
  /** Sees what has been applied and nothing later. With no back end, it sees every write. */
  readonly committed: StorageReader;
  readonly #home: MapHome;
  readonly #maps = new Map<string, ByteMap>();
  readonly #tables = new Map<string, VersionTable>();
  readonly #caches = new Map<string, CachedVersionTable>();
  readonly #indexSources = new WeakMap<VersionTable, IndexSource>();
  readonly #spilled = new Map<string, { readonly source: SliceSource; readonly files: { close(): void } }>();
  readonly #budget: CacheBudget;
  readonly #onClose: StorageOptions['onClose'];
  /** Taken and not yet applied, the oldest first. */
  readonly #taken: ChangeSet[] = [];
  #applying: Promise<unknown> = Promise.resolve();
  #isTracked: ((map: string) => boolean) | undefined;

  constructor(
    backend: Backend | undefined,
    { cacheBytes = DEFAULT_CACHE_BYTES, isDisposable, peers, onClose }: StorageOptions = {},
  ) {
    this.hasBackend = backend !== undefined;
    this.resumable = this.hasBackend && !isDisposable;
    this.peers = peers;
    this.#onClose = onClose;
    this.#budget = new CacheBudget(cacheBytes);
    this.#home = { backend, epoch: 0, bufferedBytes: 0, bufferedCount: 0, closed: false };
    this.committed = this.hasBackend ? readerOn(this.#home) : this;
  }

  /** The memory that a commit would free. Whoever writes should commit early when it grows large. */
  get uncommittedBytes(): number {
    if (!this.hasBackend) return 0;
    let bytes = this.#home.bufferedBytes;
    for (const cache of this.#caches.values()) bytes += cache.unflushedBytes;
    return bytes;
  }

  /** The most memory that a commit would need now. Changes that are spread over a large file need far more than their size. */
  get commitBytes(): number {
    let changeCount = this.#home.bufferedCount;
    for (const cache of this.#caches.values()) changeCount += cache.dirtyKeyCount;
    return this.uncommittedBytes + (this.#home.backend?.applyBytes?.(changeCount) ?? 0);
  }

  map(name: string): ByteMap {
    checkOpen(this.#home);
    let map = this.#maps.get(name);
    if (map === undefined) {
      this.#maps.set(name, (map = new ByteMap(new OrderedMap(name, this.#home))));
      this.#applyTracking(map.raw);
    }
    return map;
  }

  /** Says for which maps, open or not yet, `takeOverwrites` tells what writes have replaced. */
  track(isTracked: (map: string) => boolean): void {
    this.#isTracked = isTracked;
    for (const { raw } of this.#maps.values()) this.#applyTracking(raw);
  }

  /** What has changed in the tracked maps since the last call. Call it before each commit. */
  async takeOverwrites(): Promise<MapOverwrites[]> {
    for (const cache of this.#caches.values()) cache.flush();
    const taken: MapOverwrites[] = [];
    for (const [name, { raw }] of this.#maps) {
      const overwrites = await raw.tracker?.take(name, this.#home.backend);
      if (overwrites !== undefined && (overwrites.wasCleared || overwrites.entries.length > 0)) taken.push(overwrites);
    }
    return taken;
  }

  #applyTracking(map: OrderedMap): void {
    map.tracker = this.#isTracked?.(map.name) ? (map.tracker ?? new OverwriteTracker()) : undefined;
  }

  openedMaps(): string[] {
    return [...this.#maps.keys()];
  }

  /** A table of versions. With a back end it is a cache in front of chunks in the map of the same name. */
  versions(name: string, shape: VersionShape): VersionTable {
    let table = this.#tables.get(name);
    if (table === undefined) {
      const { raw } = this.map(name);
      table = this.hasBackend
        ? new CachedVersionTable(shape, raw, this.map(SWEEPS_MAP).raw, this.#budget)
        : new VersionTable(shape);
      this.#tables.set(name, table);
      if (table instanceof CachedVersionTable) this.#caches.set(name, table);
    }
    return table;
  }

  /** A table has moved to spill files. Its views now read `source`, and the files are closed with the storage. */
  noteSpilled(name: string, source: SliceSource, files: { close(): void }): void {
    this.#spilled.set(name, { source, files });
  }

  /** Sees what is not committed too. */
  versionView(name: string): VersionView {
    const { raw } = this.map(name);
    const chunks = chunkSource(raw, () => this.#caches.get(name)?.flush());
    if (this.hasBackend) return new VersionView(chunks);
    // The table may be opened after the view. Until then the map answers, and is empty.
    const source = (): SliceSource => {
      const spilled = this.#spilled.get(name);
      if (spilled !== undefined) return spilled.source;
      const table = this.#tables.get(name);
      if (table === undefined) return chunks;
      const index = this.#indexSources.get(table) ?? new IndexSource(table);
      this.#indexSources.set(table, index);
      return index;
    };
    return new VersionView({
      sliceAt: (key, position) => source().sliceAt(key, position),
      keys: (range, reverse) => source().keys(range, reverse),
    });
  }

  /** Removes all that is stored under a name, as part of the next commit. A table must then be opened anew. */
  drop(name: string): void {
    this.map(name).clear();
    this.unload(name);
  }

  /** Forgets the table of this name, with what it has not flushed, as its map is about to change beneath it. */
  unload(name: string): void {
    this.#tables.get(name)?.discard();
    this.#tables.delete(name);
    this.#caches.delete(name);
  }

  /** Ends the current commit. Its writes stay readable, and later writes go to the next one. */
  takeChanges(): ChangeSet {
    checkOpen(this.#home);
    if (!this.hasBackend) return [];
    for (const cache of this.#caches.values()) {
      cache.flush();
      // A table that is idle gives back here what it took while the others were small.
      cache.trim();
    }
    const changes: MapChanges[] = [];
    for (const map of this.#maps.values()) {
      const sealed = map.raw.seal();
      if (sealed !== undefined) changes.push(sealed);
    }
    this.#taken.push(changes);
    return changes;
  }

  /**
   * Makes changes from `takeChanges` durable, after any taken before them. `extra` goes into the same transaction,
   * for maps that are written in no other way, such as a changelog's offset. After a failure it may be called again.
   */
  apply(changes: ChangeSet, extra: ChangeSet = []): Promise<void> {
    const applied = this.#applying.then(async () => {
      checkOpen(this.#home);
      while (this.#taken.includes(changes)) {
        const [oldest] = this.#taken;
        await this.#home.backend?.apply(oldest === changes ? [...oldest, ...extra] : oldest);
        this.#taken.shift();
        for (const { map } of oldest) this.#maps.get(map)?.raw.release();
        this.#home.epoch++;
      }
    });
    this.#applying = applied.catch(() => undefined);
    return applied;
  }

  /** Atomic over all maps. It covers the writes made before the call, and none made while it runs. */
  async commit(): Promise<void> {
    await this.apply(this.takeChanges());
  }

  /** Waits for commits under way and discards the rest. To abort, close the storage and open it again. */
  async close(): Promise<void> {
    await this.#applying;
    if (this.#home.closed) return;
    this.#home.closed = true;
    this.#maps.clear();
    for (const table of this.#tables.values()) table.discard();
    for (const { files } of this.#spilled.values()) files.close();
    this.#spilled.clear();
    this.#tables.clear();
    this.#caches.clear();
    await this.#home.backend?.close();
    await this.#onClose?.();
  }
}

function readerOn(home: MapHome): StorageReader {
  return {
    map: (name) => new ReadonlyByteMap(new OrderedReader(name, home)),
    versionView: (name) => new VersionView(chunkSource(new OrderedReader(name, home))),
  };
}

/** State that lasts as long as the object. For commits in memory, use `new Storage(new MemoryBackend())`. */
export function memoryStorage(): Storage {
  return new Storage(undefined);
}

export interface OpenStorageReader extends StorageReader {
  close(): Promise<void>;
}

/** Reads a back end that someone else writes. */
export function storageReader(backend: Backend): OpenStorageReader {
  const home: MapHome = { backend, epoch: 0, bufferedBytes: 0, bufferedCount: 0, closed: false };
  return {
    ...readerOn(home),
    async close() {
      if (home.closed) return;
      home.closed = true;
      await backend.close();
    },
  };
}
