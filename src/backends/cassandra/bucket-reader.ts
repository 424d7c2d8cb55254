import { EMPTY_PAGE, type Page, type PageRequest } from '../../state/backends/backend.js';
import { type ByteString, isEmptyRange, type KeyRange, rangePast } from '../../state/byte-string.js';
import { pageRowsAfter, type Rows, readKeys, readRange } from './bucket-rows.js';
import type { Directory } from './directory.js';
import type { CassandraSession } from './session.js';

/** Where a reader gets its directory. */
export interface Bearings {
  directory(): Directory;
  /** Whether this is still the directory's version. If not, `directory` gives a later one. */
  confirm(version: string | undefined): Promise<boolean> | boolean;
}

interface Gathering {
  readonly keys: Set<ByteString>;
  readonly found: Promise<Map<ByteString, ByteString | null> | undefined>;
}

const KEYS_PER_REQUEST = 100;
const DEAD_PAGE_GROWTH = 8;

/**
 * Reads one task's maps. A bucket that is replaced is dropped whole, so any row that comes back shows that the bucket
 * was still in use, and only an empty answer has to be checked against the directory.
 */
export class BucketReader {
  readonly #session: CassandraSession;
  readonly #bearings: Bearings;
  /** By bucket, the keys that have been asked for in this turn of the event loop. */
  readonly #gatherings = new Map<string, Gathering>();
  readonly #pageRows = new Map<string, number>();

  constructor(session: CassandraSession, bearings: Bearings) {
    this.#session = session;
    this.#bearings = bearings;
  }

  async get(map: string, key: ByteString): Promise<ByteString | undefined> {
    for (;;) {
      const found = await this.#gather(map, key);
      if (found !== undefined) return found.get(key) ?? undefined;
    }
  }

  async page(map: string, request: PageRequest): Promise<Page> {
    const { reverse } = request;
    let wanted = request.limit;
    for (let rest: KeyRange = request; !isEmptyRange(rest); ) {
      const directory = this.#bearings.directory();
      const { version } = directory;
      const bucket = reverse ? directory.bucketBefore(map, rest.below) : directory.bucketOf(map, rest.from);
      const from = bucket.from > rest.from ? bucket.from : rest.from;
      const endsFirst = bucket.below !== undefined && (rest.below === undefined || bucket.below < rest.below);
      const below = endsFirst ? bucket.below : rest.below;
      const limit = Math.min(wanted, this.#pageRows.get(map) ?? pageRowsAfter(undefined));
      const rows = await readRange(this.#session, bucket.id, { from, below, reverse, limit });
      if (rows.keys.length === 0 && !(await this.#bearings.confirm(version))) continue;
      if (rows.keys.length > 0) this.#pageRows.set(map, pageRowsAfter(rows));

      if (rows.keys.length === limit) rest = rangePast(rest, rows.keys[limit - 1], reverse);
      else if (reverse) rest = { from: rest.from, below: from };
      else rest = below === undefined ? { from: '', below: '' } : { from: below, below: rest.below };
      const { keys, values } = liveRows(rows);
      const kept = request.limit;
      if (keys.length > kept) return { keys: keys.slice(0, kept), values: values.slice(0, kept), more: true };
      if (keys.length > 0) return { keys, values, more: !isEmptyRange(rest) };
      if (rows.keys.length === limit) wanted *= DEAD_PAGE_GROWTH;
    }
    return EMPTY_PAGE;
  }

  /** The gets of a batch go out together, a few requests to each bucket. Undefined if the bucket has been replaced. */
  #gather(map: string, key: ByteString): Gathering['found'] {
    const directory = this.#bearings.directory();
    const { version } = directory;
    const { id } = directory.bucketOf(map, key);
    let gathering = this.#gatherings.get(id);
    if (gathering === undefined || gathering.keys.size === KEYS_PER_REQUEST) {
      const keys = new Set<ByteString>();
      const found = Promise.resolve().then(async () => {
        this.#gatherings.delete(id);
        const rows = await readKeys(this.#session, id, [...keys]);
        if (rows.keys.length === 0 && !(await this.#bearings.confirm(version))) return undefined;
        return new Map(rows.keys.map((each, index) => [each, rows.values[index]]));
      });
      this.#gatherings.set(id, (gathering = { keys, found }));
    }
    gathering.keys.add(key);
    return gathering.found;
  }
}

export function liveRows({ keys, values }: Rows): Pick<Page, 'keys' | 'values'> {
  return { keys: keys.filter((_, index) => values[index] !== null), values: values.filter((value) => value !== null) };
}
