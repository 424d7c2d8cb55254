import {
  type ChangeSet,
  EMPTY_PAGE,
  type MapChanges,
  type Page,
  type PageRequest,
} from '../../state/backends/backend.js';
import { stepsOf } from '../../state/backends/flags.js';
import { type ByteString, inRange } from '../../state/byte-string.js';
import { isGlobalKeysMap } from '../../state/stores/definition.js';
import { BucketReader } from './bucket-reader.js';
import { dropBucket, writeRows } from './bucket-rows.js';
import { type Bucket, Directory, type Place } from './directory.js';
import { writeGlobalKeys } from './global-keys.js';
import { addMaps, type Mark, readMark, timestampOf, writeMark } from './marks.js';
import { pagesOf, Upkeep } from './upkeep.js';

/**
 * One task's maps in Cassandra, as its owner writes them behind a log. Each row is written with the timestamp of the
 * offset at which it had that value, so whatever is written twice, or late by a former owner, changes nothing.
 *
 * Only replacing a bucket needs more. It takes a claim on the directory, and after that a commit which the log has
 * accepted: whoever claimed earlier is then behind for good, and whoever claims later stops the replacement.
 */
export class TaskRows {
  readonly place: Place;
  readonly #reader: BucketReader;
  readonly #upkeep: Upkeep;
  #directory!: Directory;
  #mark!: Mark;
  #purges = false;

  private constructor(place: Place) {
    this.place = place;
    this.#upkeep = new Upkeep(place.session);
    this.#reader = new BucketReader(place.session, {
      directory: () => this.#directory,
      confirm: (version) => version === this.#directory.version,
    });
  }

  static async open(place: Place): Promise<TaskRows> {
    const rows = new TaskRows(place);
    await rows.#claim();
    return rows;
  }

  get mark(): Mark {
    return this.#mark;
  }

  get(map: string, key: ByteString): Promise<ByteString | undefined> | undefined {
    return this.#mark.maps.has(map) ? this.#reader.get(map, key) : undefined;
  }

  page(map: string, request: PageRequest): Promise<Page> | Page {
    return this.#mark.maps.has(map) ? this.#reader.page(map, request) : EMPTY_PAGE;
  }

  /** Whether nobody has opened the task since. Throws if its state has been removed. */
  async isOwned(): Promise<boolean> {
    return (await this.#directory.look()).owner === this.#directory.owner;
  }

  /** Applies a commit that this process has just made, and that ends at `offset`. */
  async commit(changes: ChangeSet, offset: number, note?: string): Promise<void> {
    const isNew = offset > this.#mark.offset;
    if (isNew) await this.#write(changes, offset);
    await this.setMark({ offset, note, isWhole: offset > 0 });
    if (isNew && !(await this.#upkeep.run(this.#directory, timestampOf(offset)))) await this.#claim();
  }

  /** Applies a stretch of the log that this process has read. It proves nothing about who owns the task. */
  async replay(changes: ChangeSet, offset: number, note?: string): Promise<void> {
    while (offset > this.#mark.offset) {
      await this.#write(changes, offset);
      if (await this.isOwned()) await this.setMark({ offset, note, isWhole: false });
      else await this.#claim();
    }
  }

  async setMark(mark: Omit<Mark, 'maps'>): Promise<void> {
    if (mark.offset < this.#mark.offset) return;
    await writeMark(this.place, mark);
    this.#mark = { ...mark, isWhole: mark.isWhole || this.#mark.isWhole, maps: this.#mark.maps };
  }

  /** From now on a commit leaves no trace of a key that it deletes, at the cost of copying the key's bucket. */
  purgeDeletes(): void {
    this.#purges = true;
  }

  /** The mark is read last, so that nothing older than a bucket is ever written to it. */
  async #claim(): Promise<void> {
    const directory = await Directory.claim(this.place);
    await Promise.all(directory.spare.map((id) => dropBucket(this.place.session, id)));
    [this.#directory, this.#mark] = [directory, await readMark(this.place)];
  }

  async #write(changes: ChangeSet, offset: number): Promise<void> {
    const known = this.#mark.maps;
    const added = changes
      .filter(({ map, values }) => !known.has(map) && values.some((value) => value !== null))
      .map(({ map }) => map);
    if (added.length > 0) {
      await addMaps(this.place, added);
      this.#mark = { ...this.#mark, maps: new Set([...known, ...added]) };
      for (const map of added) this.#upkeep.noteSize(this.#directory.bucketOf(map, '').id, 0, 0);
    }
    const kept = changes.filter(({ map }) => this.#mark.maps.has(map));
    for (const step of stepsOf(kept)) await Promise.all(step.map((each) => this.#writeMap(each, timestampOf(offset))));
  }

  async #writeMap(changes: MapChanges, timestamp: number): Promise<void> {
    const { session } = this.place;
    const { map, cleared, keys, values } = changes;
    if (cleared) await clearMap(this.place, this.#directory, map, timestamp - 1);
    let bucket: Bucket | undefined;
    const bucketOf = (key: ByteString): Bucket =>
      bucket !== undefined && inRange(key, bucket) ? bucket : (bucket = this.#directory.bucketOf(map, key));
    keys.forEach((key, index) => {
      this.#upkeep.noteWrite(map, bucketOf(key), key, values[index]);
      if (this.#purges && values[index] === null) this.#upkeep.force(map, bucketOf(key));
    });
    await writeRows(session, changes, (key) => bucketOf(key).id, timestamp);
    if (isGlobalKeysMap(map)) await writeGlobalKeys(this.place, map, changes, timestamp);
  }
}

/** Removes all that was written to a map up to a timestamp. */
export async function clearMap(place: Place, directory: Directory, map: string, timestamp: number): Promise<void> {
  for (const id of directory.idsOf(map)) {
    for await (const { keys } of isGlobalKeysMap(map) ? pagesOf(place.session, id) : []) {
      await writeGlobalKeys(place, map, { keys, values: keys.map(() => null) }, timestamp);
    }
    await dropBucket(place.session, id, timestamp);
  }
}
