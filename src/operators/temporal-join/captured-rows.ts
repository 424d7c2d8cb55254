import { createHash } from 'node:crypto';
import { type ByteString, prefixEnd, prefixRange, toBytes } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { NewVersion } from '../../state/versions/version-index.js';
import { visit } from '../rows/byte-strings.js';

/** Keeps a row's rank negative when the number of its branch of a `UNION ALL` is added. */
const ROW_RANK_MIN = 2 ** 50;
/** Above that of any file, so that a captured change wins a tie with a row of history. */
const STORED_RANK = 2 ** 52;

/** Tells a dimension which row of its table a change is about, and whether a later change of it has been handed on. */
export function rowRank(primaryKey: Uint8Array, isLate: boolean): number {
  const hash = createHash('sha256').update(primaryKey).digest().readUIntBE(0, 6);
  return -(ROW_RANK_MIN + 2 * hash + Number(isLate));
}

export function isRowRank(rank: number): boolean {
  return rank < 0;
}

/** A time and its fine part, in bytes that sort as times do. */
type Start = ByteString;

const START_BYTES = 2 * FLOAT_BYTES;

/** What follows the dimension's key in the map. */
const Section = {
  /** By row: the start of its last change, and one more byte if that came late. */
  starts: 's',
  /** By start and row: the payload of each row that exists. */
  live: 'l',
  /** The start of the key's latest version that a delete has made. */
  ended: 'e',
} as const;

/**
 * The rows of captured tables that have each key of a dimension. A change never starts before its row's previous one,
 * and where a row is deleted or takes another key, the latest of the key's other rows takes its place.
 */
export class CapturedRows {
  readonly #map: OrderedMap;

  constructor(map: OrderedMap) {
    this.#map = map;
  }

  /** The versions that a change makes, the earliest first. Its rank is a {@link rowRank}. */
  async versionsFor(key: ByteString, change: NewVersion): Promise<NewVersion[]> {
    const isLate = change.rank % 2 !== 0;
    const row = encodeOrderedFloat(change.rank + Number(isLate));
    const payload = change.isDelete
      ? undefined
      : change.payload.toString('latin1', change.payloadStart, change.payloadEnd);
    const own = encodeOrderedFloat(change.time) + encodeOrderedFloat(change.fine);
    const known = await this.#map.get(key + Section.starts + row);
    const previous = known?.slice(0, START_BYTES);
    // A row that had this key only before its latest change comes late, and so does the delete that ends it.
    const endsLateRow = change.isDelete && known !== previous;
    if (isLate && previous !== undefined && !endsLateRow) return own < previous ? this.#history(key, own, payload) : [];

    const start = previous !== undefined && previous > own ? previous : own;
    this.#map.put(key + Section.starts + row, isLate ? `${start}\x01` : start);
    if (previous !== undefined) this.#map.delete(key + Section.live + previous + row);
    const ended = (await this.#map.get(key + Section.ended)) ?? '';
    if (payload === undefined) {
      if (start > ended) this.#map.put(key + Section.ended, start);
      const heir = await this.#latestUpTo(key, start);
      // A row that began after this one has been in force since.
      const isHidden = heir !== undefined && previous !== undefined && heir.start > previous && heir.start > ended;
      return [...(isHidden ? [] : [versionOf(start, heir?.payload)]), ...(await this.#restated(key, start, ended))];
    }
    this.#map.put(key + Section.live + start + row, payload);
    return [versionOf(start, payload), ...(await this.#restated(key, start, ended))];
  }

  /** Forgets a key's rows whose payload passes the test, or with no test all that is known of the key. */
  async erase(key: ByteString, isErased?: (payload: Buffer) => boolean): Promise<void> {
    const gone: ByteString[] = [];
    await visit(this.#map, prefixRange(isErased ? key + Section.live : key), (entry, value) => {
      if (isErased?.(toBytes(value)) ?? true) gone.push(entry);
      return true;
    });
    for (const entry of gone) this.#map.delete(entry);
  }

  /** A change that has been overtaken says only what was, and must not end another row that still exists. */
  async #history(key: ByteString, start: Start, payload: ByteString | undefined): Promise<NewVersion[]> {
    const ended = (await this.#map.get(key + Section.ended)) ?? '';
    const latest = await this.#latestUpTo(key, '\xff'.repeat(START_BYTES));
    return start < ended || (latest !== undefined && start < latest.start) ? [versionOf(start, payload)] : [];
  }

  /** A later version that a delete has made says which row was left, and a change before it can make that wrong. */
  async #restated(key: ByteString, start: Start, ended: Start): Promise<NewVersion[]> {
    return ended > start ? [versionOf(ended, (await this.#latestUpTo(key, ended))?.payload)] : [];
  }

  async #latestUpTo(key: ByteString, start: Start): Promise<{ start: Start; payload: ByteString } | undefined> {
    const from = key + Section.live;
    const cursor = this.#map.cursor({ from, below: prefixEnd(from + start) }, true);
    if (!(await cursor.next())) return undefined;
    return { start: cursor.key.slice(from.length, from.length + START_BYTES), payload: cursor.value };
  }
}

/** With no payload, a delete. */
function versionOf(start: Start, payload: ByteString | undefined): NewVersion {
  const version = new NewVersion();
  version.time = decodeFloat(start, 0);
  version.fine = decodeFloat(start, FLOAT_BYTES);
  version.rank = STORED_RANK;
  version.isDelete = payload === undefined;
  version.payload = toBytes(payload ?? '');
  version.payloadEnd = version.payload.length;
  return version;
}
